package testenv

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

var builtBinaries = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(scratch, "bin")
	build := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false",
		"-o", dir+string(filepath.Separator), "github.com/haru/haru/cmd/...")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return dir, nil
})

// Binaries returns the folder that holds haru, scheduler and worker, built once per test binary.
// go test's cache does not see their sources: use -count=1 after changing them.
func Binaries(t testing.TB) (dir string) {
	t.Helper()
	requireMain(t)
	dir, err := builtBinaries()
	must(t, err)
	return dir
}
