package recipients

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

var errNoAddressColumn = errors.New("there is no email or to column; give the addresses' column one of these names")

// columns is what a header says about each position in a row.
type columns struct {
	// names has "" for a column without a header.
	names   []string
	address int
}

func newColumns(headers []string) (columns, error) {
	c := columns{names: make([]string, len(headers)), address: -1}
	seen := make(map[string]string, len(headers))
	for i, header := range headers {
		name := variableName(header)
		if other, repeated := seen[name]; repeated && name != "" {
			return c, fmt.Errorf("the columns %.64q and %.64q would both be {{.%.64s}}; rename one", other, header, name)
		}
		seen[name], c.names[i] = header, name
		if !isAddressHeader(header) {
			continue
		}
		if c.address >= 0 {
			return c, fmt.Errorf("both %.64q and %.64q could hold the address; rename the one that does not", headers[c.address], header)
		}
		c.address = i
	}
	if c.address < 0 {
		return c, errNoAddressColumn
	}
	return c, nil
}

func isAddressHeader(header string) bool {
	name := variableName(header)
	return name == "email" || name == "e_mail" || name == "to"
}

// variableName makes a header into a name that can follow the dot in a template.
func variableName(header string) string {
	// A Mac may store Korean letters decomposed, and a template would not match them.
	header = strings.ToLower(norm.NFC.String(header))
	words := strings.FieldsFunc(header, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && r != '_'
	})
	return strings.Clone(strings.Join(words, "_"))
}

// row builds a Row from the value at each position. A column without a name is left out.
func (c columns) row(line int, value func(position int) any) (Row, error) {
	to, isText := value(c.address).(string)
	if !isText {
		return Row{}, &Problem{Line: line, Cause: errors.New("the address is not text; write it in quotes")}
	}
	if to == "" {
		return Row{}, &Problem{Line: line, Cause: errNoAddress}
	}
	data := make(map[string]any, len(c.names)-1)
	for i, name := range c.names {
		if i != c.address && name != "" {
			data[name] = value(i)
		}
	}
	return Row{Line: line, To: to, Data: data}, nil
}

// cleanValue copies the value, so that a row that is kept does not keep the whole window alive.
func cleanValue(s string) string { return strings.Clone(unifyBreaks(strings.TrimSpace(s))) }
