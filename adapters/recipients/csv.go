package recipients

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// maxTitleRows is how many rows with text may stand above the header.
const maxTitleRows = 20

// table reads the rows under a CSV file's header.
type table struct {
	text      *text
	separator byte
	columns   columns
	cells     []string
}

// newTable reads up to the header: the first row with an address column.
func newTable(text *text) (*table, error) {
	separators := []byte{',', ';', '\t', '|'}
	for titles := 0; titles <= maxTitleRows; {
		ahead, err := text.peek()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		line := text.line
		separator, header, size := findHeader(ahead, separators)
		if header == nil {
			title := firstLine(ahead)
			if size = len(title); size > MaxRowBytes {
				return nil, fmt.Errorf("line %d: %w", line, errLongRow)
			}
			// Excel takes its separator from a line such as sep=;
			if named, ok := strings.CutPrefix(strings.ToLower(strings.TrimLeft(title, `"`)), "sep="); ok && named != "" {
				separators = []byte{named[0]}
			}
			if strings.Trim(title, ",;\t|\" ") != "" {
				titles++
			}
		}
		if err := text.take(size); err != nil {
			return nil, err
		}
		if header == nil {
			continue
		}
		if len(header) > MaxColumns {
			return nil, fmt.Errorf("line %d: %w", line, errManyColumns)
		}
		columns, err := newColumns(header)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		return &table{text: text, separator: separator, columns: columns}, nil
	}
	return nil, fmt.Errorf("no header in the first %d rows: %w", maxTitleRows+1, errNoAddressColumn)
}

// findHeader tries each separator on the next row. The one that makes the most cells wins,
// since "email;;" would also pass for a single column.
func findHeader(ahead string, separators []byte) (separator byte, header []string, size int) {
	for _, candidate := range separators {
		cells, n, err := splitRow(nil, ahead, candidate, MaxRowBytes+1)
		if err == nil && len(cells) > len(header) && slices.ContainsFunc(cells, isAddressHeader) {
			separator, header, size = candidate, cells, n
		}
	}
	return separator, trimEmpty(header), size
}

func (t *table) next() (Row, error) {
	for {
		ahead, err := t.text.peek()
		if err != nil {
			return Row{}, err
		}
		line, width := t.text.line, len(t.columns.names)
		cells, size, err := splitRow(t.cells[:0], ahead, t.separator, MaxColumns)
		if err != nil {
			return Row{}, t.text.reject(err)
		}
		if err := t.text.take(size); err != nil {
			return Row{}, err
		}
		t.cells, cells = cells, trimEmpty(cells)
		if len(cells) == 0 {
			continue
		}
		if len(cells) > width {
			return Row{}, &Problem{Line: line, Cause: fmt.Errorf(
				"the row has %d values but the header has %d; name the column, or put quotes around a value that holds %q",
				len(cells), width, t.separator)}
		}
		return t.columns.row(line, func(position int) any {
			// Excel leaves out the empty cells at the end of some rows.
			if position >= len(cells) {
				return ""
			}
			return cleanValue(cells[position])
		})
	}
}

func trimEmpty(cells []string) []string {
	for len(cells) > 0 && strings.TrimSpace(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}
