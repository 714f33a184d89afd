package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/haru/haru/cmd/internal/app"
)

// console is what a command has of its surroundings. Results go to stdout and remarks to stderr.
type console struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// writeErr fails the command at its end, so that a full disk does not pass for a short list.
	writeErr error
	app      *app.App
}

// format is the flag of every command that lists.
type format struct {
	JSON bool `help:"Print JSON."`
}

func (c *console) printf(format string, args ...any) {
	_, err := io.WriteString(c.stdout, harmless(fmt.Sprintf(format, args...))+"\n")
	c.writeErr = cmp.Or(c.writeErr, err)
}

func (c *console) notef(format string, args ...any) {
	_, _ = io.WriteString(c.stderr, harmless(fmt.Sprintf(format, args...))+"\n")
}

func (c *console) printJSON(value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		c.printf("%s", text)
	}
	return err
}

// harmless spells out the characters that a terminal would obey, in a form that is also right inside JSON.
func harmless(text string) string {
	obeyed := func(r rune) bool {
		return unicode.IsControl(r) && r != '\n' && r != '\t' || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
	}
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\r\n", "\n"), string(unicode.ReplacementChar))
	if !strings.ContainsFunc(text, obeyed) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if obeyed(r) {
			out.WriteString(fmt.Sprintf(`\u%04x`, r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// count gives "1 mail" or "12,000 mails".
func count(n int, noun string) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "s"):
		return digits + " " + noun + "es"
	}
	return digits + " " + noun + "s"
}

func (c *console) onTerminal() bool {
	file, ok := c.stderr.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// progress draws on a terminal only, and leaves nothing behind once it is finished.
func (c *console) progress(total int64, what string) *progressbar.ProgressBar {
	return progressbar.NewOptions64(max(total, 1), progressbar.OptionSetDescription(what),
		progressbar.OptionSetWriter(c.stderr), progressbar.OptionSetVisibility(c.onTerminal()),
		progressbar.OptionThrottle(refresh), progressbar.OptionClearOnFinish())
}

// overwrite replaces the terminal's current line with a passing remark, or with nothing.
func (c *console) overwrite(remark string) {
	if c.onTerminal() {
		_, _ = fmt.Fprintf(c.stderr, "\r\x1b[K%.78s", harmless(oneLine(remark)))
	}
}
