package dashboard_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/haru/haru/adapters/dashboard"
	"github.com/haru/haru/domain"
	"github.com/haru/haru/internal/testenv"
)

var seoul = time.FixedZone("KST", 9*3600)

func today() domain.Date { return domain.DateOf(time.Now(), seoul) }

// browser is a headless Chromium that says yes to every confirmation.
type browser struct {
	t    *testing.T
	ctx  context.Context
	site *site

	mu     sync.Mutex
	errors []string
}

func newBrowser(t *testing.T, s *site) *browser {
	t.Helper()
	// Without --no-sandbox among them, chromedp adds it for root alone.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(must(exec.LookPath("chromium"))(t)), chromedp.NoFirstRun,
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		chromedp.WindowSize(1280, 900))
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	b := &browser{t: t, ctx: ctx, site: s}
	dialogs, console := chromedp.Events(ctx, page.JavascriptDialogOpening), chromedp.Console(ctx)
	go func() {
		for _, err := range dialogs {
			if err != nil {
				return
			}
			_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
		}
	}()
	go func() {
		for message, err := range console {
			if err == nil && (message.Type == "error" || message.Type == chromedp.ConsoleException) {
				b.mu.Lock()
				b.errors = append(b.errors, message.Text)
				b.mu.Unlock()
			}
		}
	}()
	return b
}

func signedIn(t *testing.T, s *site) *browser {
	t.Helper()
	b := newBrowser(t, s)
	b.do(chromedp.Navigate(dashboard.SignInLink(s.url, adminToken, time.Now())))
	return b
}

// noErrors also covers whatever the content security policy had to block.
func (b *browser) noErrors() {
	b.t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	equal(b.t, "errors in the console", strings.Join(b.errors, "\n"), "")
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, steps...))
}

func eval[T any](b *browser, format string, args ...any) T {
	b.t.Helper()
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...))))(b.t)
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.site.url + path))
}

func (b *browser) fill(selector, text string) {
	b.t.Helper()
	eval[string](b, `document.querySelector(%q).value = ""`, selector)
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// press clicks the first button or link of that text, and waits for the page that it leads to.
// It finds and clicks in one step, since a live update may replace the element.
func (b *browser) press(text string) {
	b.t.Helper()
	eval[bool](b, `window.left = true; setTimeout(() => [...document.querySelectorAll("button, a")].find(e => e.innerText.trim() == %q).click()); true`, text)
	b.until("the next page after "+text, `!window.left && document.readyState == "complete"`)
}

func (b *browser) until(what, condition string) {
	b.t.Helper()
	testenv.Eventually(b.t, what, func() bool {
		// It fails while one page gives way to the next.
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](condition))
		return err == nil && holds
	})
}

// sees does not reload, so what comes later must come by a live update.
func (b *browser) sees(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until("the page to say "+text, fmt.Sprintf(`document.body.innerText.includes(%q)`, text))
	}
}

func (b *browser) resize(width int64, scheme string) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, 800))
	must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	}))(b.t)
}

// shoot leaves a picture for go test -artifacts to keep.
func (b *browser) shoot(name string) {
	b.t.Helper()
	picture := must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))(b.t)
	check(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), picture, 0o600))
}
