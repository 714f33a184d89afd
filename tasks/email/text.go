package email

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// isPlainText reports whether text is valid UTF-8 on one line.
func isPlainText(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return r != '\t' && unicode.IsControl(r) })
}

// storable makes outside text fit for the record: valid UTF-8, no NUL, and maxRunes at most.
func storable(text string, maxRunes int) string {
	if len(text) <= maxRunes && isPlainText(text) {
		return text
	}
	return fmt.Sprintf("%.*s", maxRunes, strings.ReplaceAll(strings.ToValidUTF8(text, "?"), "\x00", ""))
}

// clip shortens a caller's text for use in a refusal.
func clip(text string) string {
	return fmt.Sprintf("%.60q", text)
}
