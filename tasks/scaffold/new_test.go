package scaffold_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/haru/haru/tasks/scaffold"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func smallCheckout(t *testing.T) (root string) {
	root = t.TempDir()
	must(t, os.CopyFS(root, fstest.MapFS{
		"go.mod":                             {Data: []byte("module github.com/haru/haru\n")},
		"tasks/schedules/run-history/job.go": {},
		"docs/schedules.md":                  {Data: []byte("|---|\n| [run-history](jobs/run-history.md) | Prunes |\n\nMore.\n")},
	}))
	return root
}

func TestANewJobCompilesAndPassesItsTest(t *testing.T) {
	root := smallCheckout(t)
	written, err := scaffold.NewJob(root, "order-count")
	must(t, err)
	table, err := os.ReadFile(filepath.Join(root, "docs/schedules.md"))
	must(t, err)
	if len(written) != 6 || !strings.HasPrefix(string(table), "|---|\n| [order-count](jobs/order-count.md) |") || !strings.HasSuffix(string(table), "Prunes |\n\nMore.\n") {
		t.Errorf("wrote %v, with the table\n%s", written, table)
	}

	// An overlay lays the new files over this checkout without touching it.
	here, err := filepath.Abs("../..")
	must(t, err)
	replace := map[string]string{}
	for _, file := range written {
		replace[filepath.Join(here, file)] = filepath.Join(root, file)
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	must(t, err)
	overlayFile, binary := filepath.Join(root, "overlay.json"), filepath.Join(root, "job.test")
	must(t, os.WriteFile(overlayFile, overlay, 0o600))
	for _, command := range [][]string{
		{"go", "build", "-overlay", overlayFile, "../schedules"},
		{"go", "test", "-overlay", overlayFile, "-vet=off", "-c", "-o", binary, "github.com/haru/haru/tasks/schedules/order-count"},
		{binary},
	} {
		if output, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", command, err, output)
		}
	}
}

func TestBadNamesAndPlacesAreRefused(t *testing.T) {
	root := smallCheckout(t)
	for _, name := range []string{"", "../x", "Report", "a--b", "type", "main", "string", "run-history", "runhistory"} {
		if written, err := scaffold.NewJob(root, name); err == nil || len(written) > 0 {
			t.Errorf("%q: wrote %v, error %v", name, written, err)
		}
	}
	if _, err := scaffold.NewJob(t.TempDir(), "report"); err == nil || !strings.Contains(err.Error(), "not a checkout") {
		t.Errorf("outside a checkout: %v", err)
	}
}
