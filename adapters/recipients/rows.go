// Package recipients streams the rows of a mailing list: CSV as spreadsheets save it, or JSON Lines.
//
// The column email or to holds the address and the others become template variables. A variable's name is
// its header in lower case, with _ for spaces and punctuation: "First Name" is {{.first_name}}.
package recipients

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// The limits of one row. A file can have any number of rows.
const (
	MaxRowBytes = 256 << 10
	MaxColumns  = 256
)

var (
	errLongRow     = fmt.Errorf("the row is longer than %d KiB; shorten it", MaxRowBytes>>10)
	errManyColumns = fmt.Errorf("the row has more than %d columns; remove those that the template does not use", MaxColumns)
	errNoAddress   = errors.New("the address is empty; fill it in or remove the row")
)

// Row is one recipient.
type Row struct {
	// Line is where the row starts in the file, from 1.
	Line int
	// To is not empty, but has not been checked to be an address.
	To string
	// Data holds strings without their surrounding spaces; from JSON Lines also json.Number and bool.
	Data map[string]any
}

// Digest identifies the row's values in 32 hex digits. It does not depend on the file's format, encoding or
// separator, the order of columns and rows, or the letter case of headers and of the address.
// Keys are built from it, so a change to how it is computed would send old files again.
func (r Row) Digest() string {
	text := make([]byte, 0, 512)
	add := func(s string) {
		s = norm.NFC.String(s)
		text = append(binary.AppendUvarint(text, uint64(len(s))), s...)
	}
	add(strings.ToLower(r.To))
	names := slices.AppendSeq(make([]string, 0, 16), maps.Keys(r.Data))
	slices.Sort(names)
	for _, name := range names {
		add(name)
		value, ok := r.Data[name].(string)
		if !ok {
			value = fmt.Sprint(r.Data[name])
		}
		add(value)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// Problem is what is wrong with one row. The rows after it are still read.
type Problem struct {
	Line  int
	Cause error
}

func (p *Problem) Error() string { return fmt.Sprintf("line %d: %v", p.Line, p.Cause) }

// Read yields a file's rows in constant memory. A bad row is yielded as a *Problem and reading goes on;
// any other error concerns the whole file and is the last thing yielded.
//
// encoding is a name such as cp949, or "" for UTF-8; a byte order mark wins over it.
// A file that starts with { is JSON Lines, and any other is CSV.
func Read(file io.Reader, encoding string) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		next, err := open(file, encoding)
		if err != nil {
			yield(Row{}, err)
			return
		}
		for {
			row, err := next()
			if errors.Is(err, io.EOF) || !yield(row, err) {
				return
			}
			if _, goOn := errors.AsType[*Problem](err); err != nil && !goOn {
				return
			}
		}
	}
}

func open(file io.Reader, encoding string) (next func() (Row, error), err error) {
	text, err := newText(file, encoding)
	if err != nil {
		return nil, err
	}
	if err := text.fill(); err != nil {
		return nil, err
	}
	start := strings.TrimSpace(text.ahead)
	switch {
	case start == "":
		return nil, errors.New("the file is empty; it needs a header with an email column, then a row for each recipient")
	case strings.HasPrefix(start, "PK\x03\x04"), strings.HasPrefix(start, "\xd0\xcf\x11\xe0"):
		return nil, errors.New(`this is a workbook, not text; save it as "CSV UTF-8"`)
	case start[0] == '[' && strings.HasPrefix(strings.TrimSpace(start[1:]), "{"):
		return nil, errors.New("this is a JSON array; write one object on each line, as jq -c '.[]' does")
	case start[0] == '{':
		return (&jsonLines{text: text}).next, nil
	}
	table, err := newTable(text)
	if err != nil {
		return nil, err
	}
	return table.next, nil
}
