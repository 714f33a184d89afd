package purge_test

import (
	"fmt"
	"testing"
)

func TestTableShapes(t *testing.T) {
	t.Parallel()
	const guard = `CREATE FUNCTION guard() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		IF OLD.id = 2 THEN RAISE 'kim@example.com says no'; ELSIF OLD.id = 4 THEN RETURN NULL; END IF; RETURN OLD; END $$;`
	for name, tc := range map[string]struct {
		schema, keys, hold string
		left               map[string]string
		report             []string
	}{
		"quoted names, a composite key and a legal hold": {
			schema: `CREATE SCHEMA "My Shop"; CREATE DOMAIN stamp AS timestamptz;
				CREATE TABLE "My Shop"."Pro""duct%s" (id int, "Shop" uuid DEFAULT gen_random_uuid(), "deletedAt" stamp, PRIMARY KEY ("Shop", id));
				INSERT INTO "My Shop"."Pro""duct%s" (id, "deletedAt") VALUES (1, ` + old + `), (2, ` + old + `), (3, now() - interval '6 days');
				CREATE TABLE "Tag" (id int, "Shop" uuid, FOREIGN KEY (id, "Shop") REFERENCES "My Shop"."Pro""duct%s" (id, "Shop"));
				INSERT INTO "Tag" SELECT id, "Shop" FROM "My Shop"."Pro""duct%s";
				CREATE TABLE holds AS SELECT 2 AS product;`,
			keys: `"table": "\"My Shop\".\"Pro\"\"duct%s\"", "deleted_at_column": "deletedAt", "children": ["\"Tag\""],
				"where": "NOT EXISTS (SELECT FROM holds WHERE product = \"Pro\"\"duct%s\".id) OR id = 3 AND 'a' LIKE '%' -- legal"`,
			left: map[string]string{`"My Shop"."Pro""duct%s"`: "2,3", `"Tag"`: "2,3"},
		},
		"partitions whose rows share a ctid": {
			schema: `CREATE TABLE products (id int PRIMARY KEY, deleted_at timestamptz) PARTITION BY RANGE (id);
				CREATE TABLE low PARTITION OF products FOR VALUES FROM (0) TO (10);
				CREATE TABLE high PARTITION OF products FOR VALUES FROM (10) TO (20);
				INSERT INTO products VALUES (1, ` + old + `), (2, NULL), (3, ` + old + `), (11, NULL), (12, ` + old + `), (13, ` + old + `);
				CREATE TABLE reviews (id int REFERENCES products ON DELETE CASCADE) PARTITION BY LIST (id);
				CREATE TABLE some_reviews PARTITION OF reviews FOR VALUES IN (1, 2); CREATE TABLE others PARTITION OF reviews DEFAULT;
				INSERT INTO reviews VALUES (1), (2), (11), (12), (13);
				CREATE TABLE orders (id int REFERENCES high); INSERT INTO orders VALUES (13);`,
			keys: `"children": ["reviews"], "batch_size": 3`,
			left: map[string]string{"products": "2,11,13", "reviews": "2,11,13"},
		},
		"one partition of a table that is referred to": {
			schema: `CREATE TABLE everything (id int PRIMARY KEY, deleted_at timestamptz) PARTITION BY RANGE (id);
				CREATE TABLE products PARTITION OF everything FOR VALUES FROM (0) TO (10); CREATE TABLE rest PARTITION OF everything DEFAULT;
				INSERT INTO everything VALUES (1, ` + old + `), (11, ` + old + `);
				CREATE TABLE reviews (id int REFERENCES everything ON DELETE CASCADE); INSERT INTO reviews VALUES (1), (11);`,
			keys:   `"children": ["reviews"]`,
			left:   map[string]string{"everything": "11", "reviews": "11"},
			report: []string{"1 related rows deleted"},
		},
		"heirs": {
			schema: products(2) + `CREATE TABLE books () INHERITS (products);
				INSERT INTO books VALUES (1, ` + old + `), (5, NULL), (6, ` + old + `);
				CREATE TABLE reviews (id int REFERENCES products); INSERT INTO reviews VALUES (1);`,
			left: map[string]string{"ONLY products": "0,1", "books": "5"},
		},
		"a chain of children, one of them a tree, held at its end": {
			schema: products(3) + `CREATE TABLE options (id int PRIMARY KEY, product int REFERENCES products ON DELETE RESTRICT);
				CREATE TABLE comments (id int PRIMARY KEY, option int REFERENCES options ON DELETE CASCADE, reply_to int REFERENCES comments);
				CREATE TABLE reports (comment int CONSTRAINT reported REFERENCES comments);
				INSERT INTO options VALUES (0, 0), (1, 1), (2, 2);
				INSERT INTO comments VALUES (0, 0, NULL), (1, 1, NULL), (2, NULL, 1), (3, NULL, 2), (4, 2, NULL), (5, NULL, 4);
				INSERT INTO reports VALUES (5);`,
			keys:   `"children": ["comments", "options"]`,
			left:   map[string]string{"products": "0,2", "options": "0,2", "comments": "0,4,5"},
			report: []string{"1 rows skipped: foreign key reported", "3 related rows deleted from public.comments"},
		},
		"a self-reference never takes a live row along": {
			schema: products(6) + `ALTER TABLE products ADD parent int CONSTRAINT family REFERENCES products ON DELETE CASCADE;
				UPDATE products SET parent = CASE id WHEN 0 THEN 2 WHEN 2 THEN 1 WHEN 4 THEN 3 WHEN 5 THEN 4 WHEN 6 THEN 5 END;`,
			keys:   `"batch_size": 2`,
			left:   map[string]string{"products": "0,1,2"},
			report: []string{"2 rows skipped: foreign key family"},
		},
		"a parent that points back at its child": {
			schema: products(2) + `CREATE TABLE images (id int PRIMARY KEY, product int NOT NULL REFERENCES products);
				INSERT INTO images VALUES (1, 1), (2, 2); ALTER TABLE products ADD cover int REFERENCES images ON DELETE CASCADE;
				UPDATE products SET cover = CASE id WHEN 1 THEN 1 ELSE 2 END;`,
			keys: `"children": ["images"]`,
			left: map[string]string{"products": "0,2", "images": "2"},
		},
		"SET NULL beside an owning key": {
			schema: products(1) + `CREATE TABLE reviews (id int REFERENCES products, compared_with int REFERENCES products ON DELETE SET NULL);
				INSERT INTO reviews VALUES (1, 0), (0, 1);`,
			keys: `"children": ["reviews"]`,
			left: map[string]string{"products": "0", "reviews WHERE compared_with IS NULL": "0"},
		},
		"a child without a foreign key": {
			schema: products(1) + `CREATE TABLE likes (id bigint); INSERT INTO likes VALUES (0), (1), (1);`,
			keys:   `"children": [{"table": "likes", "columns": ["id"]}]`,
			left:   map[string]string{"products": "0", "likes": "0"},
		},
		"deferred constraints": {
			schema: products(5) + guard + `CREATE TABLE orders (id int REFERENCES products DEFERRABLE INITIALLY DEFERRED); INSERT INTO orders VALUES (3);
				CREATE CONSTRAINT TRIGGER guard AFTER DELETE ON products INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION guard();`,
			left: map[string]string{"products": "0,2,3"},
		},
		"triggers that refuse or cancel keep the children too": {
			schema: products(5) + guard + `CREATE TRIGGER guard BEFORE DELETE ON products FOR EACH ROW EXECUTE FUNCTION guard();
				CREATE TABLE reviews (id int REFERENCES products ON DELETE CASCADE); INSERT INTO reviews SELECT id FROM products;`,
			keys:   `"children": ["reviews"]`,
			left:   map[string]string{"products": "0,2,4", "reviews": "0,2,4"},
			report: []string{"1 rows skipped: refused by a trigger (SQLSTATE P0001)", "1 rows skipped: cancelled by a trigger"},
		},
		"a child's trigger keeps its parent, and one that counts does no harm": {
			schema: products(5) + guard + `CREATE TABLE reviews (id int REFERENCES products ON DELETE CASCADE); INSERT INTO reviews SELECT id FROM products;
				CREATE TRIGGER guard BEFORE DELETE ON reviews FOR EACH ROW EXECUTE FUNCTION guard();
				CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS
					$$ BEGIN UPDATE products SET deleted_at = deleted_at WHERE id = OLD.id; RETURN NULL; END $$;
				CREATE TRIGGER touch AFTER DELETE ON reviews FOR EACH ROW EXECUTE FUNCTION touch();`,
			keys: `"children": ["reviews"]`,
			left: map[string]string{"products": "0,2,4", "reviews": "0,2,4"},
		},
		"rows that the application holds": {
			schema: products(6) + `CREATE TABLE reviews (id int REFERENCES products ON DELETE CASCADE); INSERT INTO reviews VALUES (2), (5);
				CREATE TABLE banners (id int REFERENCES products ON DELETE SET NULL); INSERT INTO banners VALUES (3);`,
			keys: `"children": ["reviews"], "lock_timeout": "1h", "statement_timeout": "1h"`,
			hold: `SELECT FROM products WHERE id = 1 FOR UPDATE; SELECT FROM reviews WHERE id = 2 FOR SHARE;
				SELECT FROM banners FOR UPDATE; INSERT INTO reviews VALUES (4)`,
			left:   map[string]string{"products": "0,1,2,3,4", "reviews": "2"},
			report: []string{"4 rows skipped: locked by the application"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := site(t, tc.schema, tc.keys)
			if tc.hold != "" {
				defer s.Hold(tc.hold)()
			}
			s.Reported(s.Succeed("purge", nil), tc.report...)
			for table, want := range tc.left {
				s.Expect("SELECT id FROM "+table+" ORDER BY id", want)
			}
		})
	}
}

func TestWrongSettingsAreRefusedBeforeAnythingChanges(t *testing.T) {
	s := site(t, products(3)+`
		CREATE TABLE options (id int PRIMARY KEY, product int REFERENCES products ON DELETE CASCADE);
		CREATE TABLE order_lines (option int REFERENCES options ON DELETE CASCADE);
		CREATE TABLE strangers (name text); CREATE VIEW listing AS TABLE products;`, ``)
	const all = `"children": ["options", "order_lines"], `
	cases := [][2]string{
		{`"pause": 0`, "cascade to public.options"},
		{`"children": ["options"]`, "cascade to public.order_lines"},
		{`"children": ["options", "order_lines", "strangers"]`, "no foreign key leads from public.strangers"},
		{`"children": ["products"]`, "not the job's own"},
		{`"children": [{"table": "strangers", "columns": ["name"]}]`, "do not fit the primary key"},
		{`"table": "Produce"`, "no table Produce"},
		{`"table": "products; DROP TABLE products"`, "products; DROP"},
		{`"table": "listing"`, "name the table itself"},
		{`"table": "pg_class"`, "not one of the application's"},
		{`"deleted_at_column": "removed"`, "it has id, deleted_at"},
		{`"deleted_at_column": "id"`, "is integer"},
		{all + `"where": "colour = 1"`, "colour"},
		{all + `"where": "false) OR (true"`, "one SQL condition"},
		{all + `"where": "true); DELETE FROM products; SELECT (1"`, "one SQL condition"},
		{all + `"where": "id > $1"`, "one SQL condition"},
	}
	var schedules []string
	for i, tc := range cases {
		schedules = append(schedules, fmt.Sprint("wrong-", i), `"job": "purge", "max_retries": 3, `+tc[0])
	}
	s.Deploy(schedules...)
	for i, tc := range cases {
		s.Refused(fmt.Sprint("wrong-", i), tc[1])
	}
	s.Expect(remaining, "0,1,2,3")
}

func TestACascadeAddedDuringTheRunStopsIt(t *testing.T) {
	s := site(t, products(4)+`
		CREATE TABLE orders (id int); INSERT INTO orders VALUES (4);
		CREATE FUNCTION migrate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			ALTER TABLE orders ADD FOREIGN KEY (id) REFERENCES products ON DELETE CASCADE; RETURN NULL; END $$;
		CREATE TRIGGER migrate AFTER DELETE ON products EXECUTE FUNCTION migrate();`, `"batch_size": 2, "pause": 0`)
	s.Refused("purge", "changed during the run")
	s.Expect(`SELECT id FROM orders`, "4")
}
