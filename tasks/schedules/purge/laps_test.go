package purge_test

import "testing"

// The rows fill several stretches of the scan in two partitions, and each run begins where the last one stopped.
func TestCappedRunsCoverALargeTable(t *testing.T) {
	s := site(t, `
		CREATE TABLE products (id int, deleted_at timestamptz, padding char(900) DEFAULT '') PARTITION BY LIST ((id % 4 = 0));
		CREATE TABLE few PARTITION OF products FOR VALUES IN (true) WITH (fillfactor = 10);
		CREATE TABLE many PARTITION OF products FOR VALUES IN (false) WITH (fillfactor = 10);
		INSERT INTO products SELECT i, CASE WHEN i % 3 = 0 THEN `+old+` END FROM generate_series(1, 1800) i;`,
		`"pause": 0, "batch_size": 70, "max_rows": 250`)
	s.Succeed("purge", counts{"deleted": 250})
	s.Exec(`UPDATE products SET deleted_at = ` + old + ` WHERE id IN (1, 4)`)
	s.Succeed("purge", counts{"deleted": 250})
	s.Succeed("purge", counts{"deleted": 102})
	s.Expect(`SELECT count(*) || ' ' || count(deleted_at) FROM products`, "1198 0")
}
