package sendgrid_test

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"reflect"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/haru/haru/adapters/sendgrid"
	"github.com/haru/haru/internal/testfeed"
	"github.com/haru/haru/internal/testgrid"
	"github.com/haru/haru/tasks/email"
)

func startGrid(t testing.TB, options testgrid.Options) *testgrid.Grid {
	t.Helper()
	grid, err := testgrid.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(grid.Stop)
	return grid
}

func send(ctx context.Context, t testing.TB, options sendgrid.Options, mails ...*email.Outgoing) []email.Outcome {
	t.Helper()
	if options.APIKey == "" {
		options.APIKey = testgrid.APIKey
	}
	transport, err := sendgrid.New(options)
	if err != nil {
		t.Fatal(err)
	}
	outcomes, _ := testfeed.Send(ctx, t, transport, mails...)
	return outcomes
}

func TestAMailBecomesAValidRequest(t *testing.T) {
	t.Parallel()
	m := testfeed.Mail("kim@example.com")
	m.Subject, m.Text, m.To.Name = "배송\nBcc: x", "안녕", "Kim, Hana"
	m.ReplyTo = &mail.Address{Address: "help@example.com"}
	m.Headers = map[string]string{"X-Note": "a\r\nb"}
	m.UnsubscribeURL = "https://example.com/u/1"
	m.Attachments = []email.Attachment{{Filename: "주문;1.csv", ContentType: "text/csv; charset=utf-8", Content: []byte("a,b")}}
	empty := testfeed.Mail("lee@example.com")
	empty.Rendered = email.Rendered{}

	grid := startGrid(t, testgrid.Options{})
	outcomes := send(t.Context(), t, sendgrid.Options{BaseURL: grid.URL + "/"}, m, empty)
	if testfeed.Verdicts(outcomes) != "AA" || outcomes[0].Reason != "202 queued as grid-1" {
		t.Fatal(outcomes)
	}
	want := testgrid.Request{
		Personalizations: []testgrid.Personalization{{
			To: []testgrid.Address{{Email: "kim@example.com", Name: "Kim Hana"}}, CustomArgs: map[string]string{"haru_reference": m.Reference},
		}},
		From: testgrid.Address{Email: "no-reply@example.com", Name: "하루"}, ReplyTo: &testgrid.Address{Email: "help@example.com"},
		Subject:     "배송 Bcc: x",
		Content:     []testgrid.Content{{Type: "text/plain", Value: "안녕"}, {Type: "text/html", Value: m.HTML}},
		Attachments: []testgrid.Attachment{{Content: []byte("a,b"), Type: "text/csv", Filename: "주문 1.csv"}},
		Headers: map[string]string{
			"Message-ID": "<" + m.MessageID + ">", "X-Note": "=?utf-8?b?YQ0KYg==?=",
			"List-Unsubscribe": "<https://example.com/u/1>", "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
		},
	}
	if got := grid.Mails()[0]; !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// The second of three mails meets the trouble, on a connection that is being reused.
func TestVerdicts(t *testing.T) {
	t.Parallel()
	const hangUp, stall = 0, 1
	for _, tc := range []struct {
		status        int
		message, want string
	}{
		{400, "bad\x00address", "ARA"}, {413, "", "ARA"},
		{403, "The from address does not match a verified Sender Identity.", "ARA"},
		{401, "", "AX"}, {403, "access forbidden", "AX"}, {404, "", "AX"}, {307, "", "AX"},
		{429, "", "AU"}, {500, "", "AU"}, {503, "", "AU"},
		{504, "", "A?"}, {hangUp, "", "A?"}, {stall, "", "A?"},
	} {
		t.Run(strconv.Itoa(tc.status), func(t *testing.T) {
			t.Parallel()
			var tries atomic.Int32
			grid := startGrid(t, testgrid.Options{Hook: func(w http.ResponseWriter, r *http.Request, m testgrid.Request) bool {
				if m.To() != "1@example.com" {
					return false
				}
				tries.Add(1)
				switch tc.status {
				case hangUp:
					panic(http.ErrAbortHandler)
				case stall:
					<-r.Context().Done()
				default:
					w.Header().Set("Location", r.URL.Path)
					w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Add(5*time.Minute).Unix(), 10))
					testgrid.Refuse(w, tc.status, tc.message)
				}
				return true
			}})
			outcomes := send(t.Context(), t, sendgrid.Options{BaseURL: grid.URL, Timeout: 2 * time.Second}, testfeed.Mails(3)...)
			if testfeed.Verdicts(outcomes) != tc.want || tries.Load() != 1 {
				t.Fatal(outcomes, tries.Load())
			}
			if got := outcomes[1]; !strings.Contains(got.Reason, strings.ReplaceAll(tc.message, "\x00", " ")) || (tc.status == 429 && got.RetryAfter < 4*time.Minute) {
				t.Error(got)
			}
		})
	}
}

func TestWhatWasNotWrittenIsNotInDoubt(t *testing.T) {
	t.Parallel()
	stopped := startGrid(t, testgrid.Options{})
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	impatient := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer impatient.Close()
	stopped.Stop()

	large := testfeed.Mail("kim@example.com")
	large.Attachments = []email.Attachment{{Filename: "large.bin", Content: make([]byte, 12<<20)}}
	got := send(t.Context(), t, sendgrid.Options{BaseURL: stopped.URL}, testfeed.Mails(1)...)
	got = append(got, send(t.Context(), t, sendgrid.Options{BaseURL: untrusted.URL}, testfeed.Mails(1)...)...)
	got = append(got, send(t.Context(), t, sendgrid.Options{BaseURL: impatient.URL}, large)...)
	got = append(got, send(t.Context(), t, sendgrid.Options{BaseURL: startGrid(t, testgrid.Options{}).URL, APIKey: "wrong"}, testfeed.Mails(1)...)...)
	if testfeed.Verdicts(got) != "UXIX" {
		t.Error(got)
	}
}

func TestNewRefusesBadOptions(t *testing.T) {
	t.Parallel()
	for _, options := range []sendgrid.Options{
		{}, {APIKey: "key\n"}, {APIKey: "key", BaseURL: "http://example.com"}, {APIKey: "key", BaseURL: "example.com"}, {APIKey: "key", Timeout: -1},
	} {
		if _, err := sendgrid.New(options); err == nil {
			t.Errorf("%+v was taken", options)
		}
	}
}

// BenchmarkSend includes the mock's work, as it runs in this process.
func BenchmarkSend(b *testing.B) {
	grid := startGrid(b, testgrid.Options{OnMail: func(testgrid.Request) {}})
	mails, html := testfeed.Mails(b.N), strings.Repeat("<p>주문하신 상품의 배송이 시작되었습니다.</p>\n", 39)
	for _, m := range mails {
		m.HTML = html
	}
	b.ResetTimer()
	if send(b.Context(), b, sendgrid.Options{BaseURL: grid.URL}, mails...); grid.Count() != b.N {
		b.Fatal(grid.Count())
	}
}
