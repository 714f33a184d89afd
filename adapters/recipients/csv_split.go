package recipients

import (
	"errors"
	"strings"
)

var errQuote = errors.New(`a value opens a quote that does not close at its end; close it, and write a quote inside a value as ""`)

// splitRow appends the cells of the first row in ahead, and returns the row's size without its line break.
// Past maxCells only empty cells are allowed, and they are dropped.
//
// encoding/csv has no limit on a row and cannot go back, so one stray quote would swallow the rest of the file.
func splitRow(cells []string, ahead string, separator byte, maxCells int) (_ []string, size int, err error) {
	ends := func(at int) bool {
		return at == len(ahead) || ahead[at] == separator || ahead[at] == '\n' || ahead[at] == '\r'
	}
	skipSpaces := func(at int) int {
		for !ends(at) && ahead[at] == ' ' {
			at++
		}
		return at
	}
	for at := 0; ; at++ {
		var cell string
		if at = skipSpaces(at); !ends(at) && ahead[at] == '"' {
			length := quotedLength(ahead[at+1:])
			if length < 0 && len(firstLine(ahead)) > MaxRowBytes {
				return nil, 0, errLongRow
			}
			if length < 0 {
				return nil, 0, errQuote
			}
			cell = strings.ReplaceAll(ahead[at+1:at+1+length], `""`, `"`)
			if at = skipSpaces(at + length + len(`""`)); !ends(at) {
				return nil, 0, errQuote
			}
		} else {
			start := at
			for !ends(at) {
				at++
			}
			cell = ahead[start:at]
		}
		switch {
		case at > MaxRowBytes:
			return nil, 0, errLongRow
		case len(cells) < maxCells:
			cells = append(cells, cell)
		case cell != "":
			return nil, 0, errManyColumns
		}
		if at == len(ahead) || ahead[at] != separator {
			return cells, at, nil
		}
	}
}

// quotedLength returns the position of the first quote that is not doubled, or -1.
func quotedLength(s string) int {
	for at := 0; ; at += len(`""`) {
		next := strings.IndexByte(s[at:], '"')
		if next < 0 {
			return -1
		}
		if at += next; !strings.HasPrefix(s[at:], `""`) {
			return at
		}
	}
}
