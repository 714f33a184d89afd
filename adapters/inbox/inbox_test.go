package inbox_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/haru/haru/adapters/inbox"
	"github.com/haru/haru/adapters/mime"
	"github.com/haru/haru/adapters/smtp"
	"github.com/haru/haru/internal/testfeed"
)

// This is also the client's test against go-smtp, a server that it was not written with.
func TestInboxSavesWhatTheClientPipelines(t *testing.T) {
	t.Parallel()
	mails := append(testfeed.Mails(20), testfeed.Mail("하나@example.com"))
	mails[1].Text = ".\n..two\n"
	mails[2].Subject = "배송이\r\n시작되었습니다\x1b"
	saved := make(chan inbox.Mail, len(mails))
	box, err := inbox.Start(inbox.Options{Dir: filepath.Join(t.TempDir(), "new"), OnMail: func(m inbox.Mail) { saved <- m }})
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	transport, err := smtp.New(smtp.Options{URL: box.URL()})
	if err != nil {
		t.Fatal(err)
	}
	if outcomes, err := testfeed.Send(t.Context(), t, transport, mails...); testfeed.Verdicts(outcomes) != strings.Repeat("A", len(mails)) {
		t.Fatal(outcomes, err)
	}
	for _, mail := range mails {
		got := <-saved
		content, err := os.ReadFile(got.File)
		want, _ := mime.Append(nil, mail)
		if got.To != mail.To.Address || got.Subject != "배송이 시작되었습니다" || filepath.Ext(got.File) != ".eml" || !bytes.Equal(content, want) {
			t.Errorf("%+v, %v:\n%s", got, err, content)
		}
	}
}
