package templates_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/haru/haru/adapters/templates"
	"github.com/haru/haru/tasks/email"
)

func wantHTML(t *testing.T, set *templates.Set, name, want string) {
	t.Helper()
	if got, err := set.Render(email.Content{Template: name}); got != (email.Rendered{HTML: want}) {
		t.Errorf("%s: got %+v, %v; want %q", name, got, err, want)
	}
}

func TestAFileOverridesBothPartsOfABuiltIn(t *testing.T) {
	t.Parallel()
	set := load(t, map[string]string{"account/dormancy_warning.html": "\ufeffmine", "b/c.txt": "x", ".swap.html": "{{", "notes.md": "{{"})
	wantHTML(t, set, "account/dormancy_warning", "mine")
	if got := set.Names(); !slices.Equal(got, []string{"account/dormancy_completed", "account/dormancy_warning", "b/c"}) {
		t.Error(got)
	}
}

func TestABrokenFileStopsLoad(t *testing.T) {
	t.Parallel()
	for source, says := range map[string]string{
		"one\ntwo {{end}}":               "order/a.html:2",
		"\n\n{{if .x}}<a href=\"{{end}}": "order/a.html:3",
		"\xc7\xcf\xb7\xe7":               "order/a.html is not UTF-8",
		"":                               "order/a is empty",
	} {
		if _, err := templates.Load(write(t, t.TempDir(), map[string]string{"order/a.html": source})); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: %v", source, err)
		}
	}
}

func TestNothingLeadsOutOfTheFolder(t *testing.T) {
	t.Parallel()
	dir := write(t, t.TempDir(), map[string]string{"a.html": "a", "../outside.html": "private"})
	set, err := templates.Load(dir)
	check(t, err)
	for _, name := range []string{"../outside", "x/../../outside", filepath.Join(dir, "templates", "outside"), "", "a\x00"} {
		if err := set.CheckTemplate(name, ""); !errors.Is(err, templates.ErrNotFound) {
			t.Errorf("%q: %v", name, err)
		}
	}
	check(t, os.Symlink("../outside.html", filepath.Join(dir, "templates", "email", "link.html")))
	if _, err := templates.Load(dir); err == nil || !strings.Contains(err.Error(), "link.html") {
		t.Errorf("a link out of the folder: %v", err)
	}
}

func TestChangesArePickedUp(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		set, err := templates.Load(dir)
		check(t, err)
		write(t, dir, map[string]string{"a.html": "new"})
		wantHTML(t, set, "a", "new")

		for _, edit := range []struct{ source, want string }{{"edited", "edited"}, {"{{", "edited"}, {"", "edited"}, {"mended!", "mended!"}} {
			write(t, dir, map[string]string{"a.html": edit.source})
			time.Sleep(3 * time.Second)
			wantHTML(t, set, "a", edit.want)
			if broken := edit.source != edit.want; (set.Err() != nil) != broken {
				t.Errorf("after %q: %v", edit.source, set.Err())
			}
		}

		check(t, os.Remove(filepath.Join(dir, "templates", "email", "a.html")))
		time.Sleep(3 * time.Second)
		if err := set.CheckTemplate("a", ""); !errors.Is(err, templates.ErrNotFound) {
			t.Error(err)
		}
	})
}

func TestAConfigMapSwapIsPickedUp(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		dir := write(t, t.TempDir(), map[string]string{"..v1/order/a.html": "first", "..v2/order/a.html": "second"})
		mount := filepath.Join(dir, "templates", "email")
		check(t, os.Symlink("..v1", filepath.Join(mount, "..data")))
		check(t, os.Symlink("..data/order", filepath.Join(mount, "order")))
		set, err := templates.Load(dir)
		check(t, err)
		wantHTML(t, set, "order/a", "first")

		check(t, os.Symlink("..v2", filepath.Join(mount, "..data_tmp")))
		check(t, os.Rename(filepath.Join(mount, "..data_tmp"), filepath.Join(mount, "..data")))
		time.Sleep(3 * time.Second)
		wantHTML(t, set, "order/a", "second")
	})
}
