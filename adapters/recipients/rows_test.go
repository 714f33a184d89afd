package recipients_test

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"github.com/haru/haru/adapters/recipients"
)

// The same cases on every run; -rapid.seed on the command line still picks others.
func init() { _ = flag.Set("rapid.seed", "2027") }

func readAll(file, encoding string) (rows []recipients.Row, errs []error) {
	for row, err := range recipients.Read(strings.NewReader(file), encoding) {
		if err != nil {
			errs = append(errs, err)
		} else {
			rows = append(rows, row)
		}
	}
	return rows, errs
}

func encoded(t *testing.T, to encoding.Encoding, text string) string {
	t.Helper()
	text, err := to.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestEveryWayOfSavingGivesTheSameRow(t *testing.T) {
	const plain = "email,first_name,order\nkim@example.com,김똠,42\n"
	tabbed := strings.NewReplacer(",", "\t", "\n", "\r\n").Replace(plain)
	for name, tc := range map[string]struct {
		file, encoding string
		line           int
	}{
		"plain":             {plain, "", 2},
		"byte order mark":   {"\ufeff" + plain, "cp949", 2},
		"Unicode text":      {encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), tabbed), "", 2},
		"cp949":             {encoded(t, korean.EUCKR, plain), "CP949", 2},
		"old Mac":           {strings.ReplaceAll(plain, "\n", "\r"), "utf-8", 2},
		"semicolons":        {"Order;E-Mail;First Name;;\r\n42;kim@example.com;김똠;;\r\n;;;;\r\n", "", 2},
		"sep line":          {"sep=:\nemail:first_name:order\nkim@example.com:김똠:42", "", 3},
		"title, empty rows": {"[공지] \"명단, 1월,,\n,,\n\n TO , FIRST NAME ,ORDER\n\n kim@example.com , \"김똠\" ,42\n", "", 6},
		"unnamed index":     {",email,first_name,order\n0,kim@example.com,김똠,42\n", "", 2},
		"JSON Lines":        {"\n" + `{ "Order" : 42, "to": "kim@example.com", "First Name": "\uae40똠" }` + "\r\n", "", 2},
	} {
		rows, errs := readAll(tc.file, tc.encoding)
		if len(rows) != 1 || errs != nil {
			t.Errorf("%s: got %v, %v", name, rows, errs)
			continue
		}
		got := fmt.Sprint(rows[0].Line, " ", rows[0].To, " ", rows[0].Data, " ", rows[0].Digest())
		// The digest is pinned: with another, a file that was sent before would be sent again.
		if want := fmt.Sprint(tc.line, " kim@example.com map[first_name:김똠 order:42] f527ea19ab25bbd099a1b610160735a7"); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestDigestTellsValuesApart(t *testing.T) {
	rows, _ := readAll("email,a,b\nk@x.com,1,23\nk@x.com,12,3\nk@x.com,23,1\nl@x.com,1,23\nk@x.com,김,\nK@X.com,"+norm.NFD.String("김"), "")
	digests := map[string]bool{}
	for _, row := range rows {
		digests[row.Digest()] = true
	}
	if len(rows) != 6 || len(digests) != 5 || rows[4].Digest() != rows[5].Digest() {
		t.Errorf("%d digests for %v; only the last two rows are the same", len(digests), rows)
	}
}

func TestReadingGoesOnAfterABadRow(t *testing.T) {
	long := strings.Repeat("x", 5*recipients.MaxRowBytes)
	for _, tc := range []struct{ bad, want string }{
		{",Kim", "address is empty"},
		{"k@x.com,Kim,Hana", "3 values but the header has 2"},
		{`k@x.com,"Kim`, "quote"},
		{`k@x.com,"Kim" Hana`, "quote"},
		{"k@x.com," + long, "longer than 256 KiB"},
		{`k@x.com,"` + long + `"`, "longer than 256 KiB"},
		{strings.Repeat("x,", 300), "more than 256 columns"},
		{`{"email": "k@x.com"`, "not JSON"},
		{`{"name": "Kim"}`, "no email or to column"},
		{`{}`, "no email or to column"},
		{`{"email": 7}`, "not text"},
		{`{"email": null}`, "address is empty"},
		{`{"email": "k@x.com", "to": "l@x.com"}`, "could hold the address"},
		{`{"email": "k@x.com", "name": "a", "Name": "b"}`, "{{.name}}"},
		{`{"email": "k@x.com", "data": {"a": 1}}`, `"data" holds an object`},
		{`{"email": "k@x.com", "a": "\u0000"}`, "cannot be stored"},
		{`{"email": "` + long + `"}`, "longer than 256 KiB"},
		{`{` + strings.Repeat(`"a":1,`, 300) + `"b":1}`, "more than 256 columns"},
	} {
		file := "email,name\r\na@x.com,\"two\r\nlines\"\r\n" + tc.bad + "\r\nb@x.com,\"B\"\r\n"
		if tc.bad[0] == '{' {
			file = `{"email":"a@x.com"}` + "\n\n\n" + tc.bad + "\n" + `{"email":"b@x.com"}`
		}
		rows, errs := readAll(file, "")
		problem, ok := errors.AsType[*recipients.Problem](errors.Join(errs...))
		if len(errs) != 1 || !ok || problem.Line != 4 || !strings.Contains(problem.Error(), tc.want) {
			t.Errorf("%.40s: got %v, want %s at line 4", tc.bad, errs, tc.want)
		}
		if len(rows) != 2 || rows[1].To != "b@x.com" || rows[1].Line != 5 {
			t.Errorf("%.40s: the other rows are %v", tc.bad, rows)
		}
	}
}

func TestAFileThatCannotBeReadSaysWhatToDo(t *testing.T) {
	const list = "email,name\nk@x.com,김하나\nl@x.com,이두리\n"
	for _, tc := range []struct{ file, encoding, want string }{
		{" \n", "", "empty"},
		{"k@x.com,Kim\n", "", "no email or to column"},
		{"Email,To\n", "", `both "Email" and "To"`},
		{"email,Name,name\n", "", "{{.name}}"},
		{"email" + strings.Repeat(",x", 256), "", "more than 256 columns"},
		{strings.Repeat("x", 1<<20), "", "longer than"},
		{encoded(t, korean.EUCKR, list), "", "line 2 is not UTF-8; pass --encoding cp949"},
		{list, "cp949", "line 2 is not cp949"},
		{encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), list), "", "--encoding utf-16le"},
		{list, "klingon", "not a known encoding"},
		{"PK\x03\x04", "", "workbook"},
		{"[\n {\"email\": \"k@x.com\"}\n]", "", "JSON array"},
	} {
		rows, errs := readAll(tc.file, tc.encoding)
		if _, perRow := errors.AsType[*recipients.Problem](errors.Join(errs...)); rows != nil || len(errs) != 1 || perRow ||
			!strings.Contains(errs[0].Error(), tc.want) {
			t.Errorf("%.40q: got %v, %v; want %s", tc.file, rows, errs, tc.want)
		}
	}
}

func TestAFailedReadIsNotTheEndOfTheFile(t *testing.T) {
	var last error
	for _, last = range recipients.Read(io.MultiReader(strings.NewReader("email\nk@x.c"), iotest.ErrReader(io.ErrUnexpectedEOF)), "") {
	}
	if !errors.Is(last, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", last)
	}
}

func TestALongFileIsReadOnlyALittleAhead(t *testing.T) {
	const count, row = 60_000, "k@x.com,\"김\r\n하나\",0123456789012345678901234567890123456789\r\n"
	file := strings.NewReader("email,name,note\r\n" + strings.Repeat(row, count))
	n := 0
	for got, err := range recipients.Read(file, "") {
		if err != nil || got.Line != 2+2*n || got.Data["name"] != "김\n하나" {
			t.Fatalf("row %d: %v, %v", n, got, err)
		}
		if n++; (count-n)*len(row)-file.Len() > 1<<20 {
			t.Fatalf("at row %d only %d bytes are unread", n, file.Len())
		}
	}
	if n != count {
		t.Errorf("read %d rows", n)
	}
}

func TestWhatTheStandardLibraryWritesIsReadBack(t *testing.T) {
	value := rapid.Map(rapid.StringOfN(rapid.RuneFrom([]rune("a김 ,;\t|\"\n\\{}<")), 0, 12, -1), strings.TrimSpace)
	rapid.Check(t, func(t *rapid.T) {
		header := rapid.Permutation([]string{"email", "name", "note", "이름"}).Draw(t, "header")
		var table, lines strings.Builder
		writer := csv.NewWriter(&table)
		writer.Comma = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "separator")
		writer.UseCRLF = rapid.Bool().Draw(t, "CRLF")
		records := [][]string{header}
		var want []recipients.Row
		for i := range rapid.IntRange(1, 5).Draw(t, "rows") {
			cells := rapid.SliceOfN(value, 4, 4).Draw(t, "cells")
			to := fmt.Sprintf("user%d@example.com", i)
			cells[slices.Index(header, "email")] = to
			data := map[string]any{}
			for column, name := range header {
				data[name] = cells[column]
			}
			if err := json.NewEncoder(&lines).Encode(data); err != nil {
				t.Fatal(err)
			}
			delete(data, "email")
			records, want = append(records, cells), append(want, recipients.Row{To: to, Data: data})
		}
		if err := writer.WriteAll(records); err != nil {
			t.Fatal(err)
		}
		for _, file := range []string{table.String(), lines.String()} {
			rows, errs := readAll(file, "")
			if errs != nil || !slices.EqualFunc(rows, want, func(a, b recipients.Row) bool { return a.To == b.To && maps.Equal(a.Data, b.Data) }) {
				t.Fatalf("%q gave %v, %v", file, rows, errs)
			}
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add("sep=;\r\ntitle\r\nEmail;a\r\nk@x.com;\"b\"\"\n\"\r\n;\"")
	f.Add(`{"to":"k@x.com", "a":1e3,"b":true,"c":null,"d":"\"\\"}` + "\n[1]\n")
	f.Fuzz(func(t *testing.T, file string) {
		rows, _ := readAll(file, "")
		line := 0
		for _, row := range rows {
			if _, err := json.Marshal(row.Data); err != nil || row.To == "" || row.Line <= line {
				t.Fatalf("after line %d: %v, %v", line, row, err)
			}
			line = row.Line
		}
	})
}
