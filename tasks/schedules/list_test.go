package schedules_test

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/haru/haru/internal/testjobs"
	"github.com/haru/haru/tasks/scaffold"
	"github.com/haru/haru/tasks/schedules"
)

func read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Error(err)
	}
	return data
}

func TestTheListIsNotStale(t *testing.T) {
	want, err := scaffold.List("../..")
	if err != nil || !bytes.Equal(read(t, "list.go"), want) {
		t.Errorf("list.go does not match the folders (%v); run go generate ./tasks/schedules", err)
	}
}

func TestEachJobHasAWorkingExampleAndItsDocs(t *testing.T) {
	files, _ := filepath.Glob("*/job.go")
	for i, file := range files {
		name := filepath.Dir(file)
		// Loading it with the i-th job alone also shows that the job is named after its folder.
		example := map[string]string{name: string(read(t, path.Join(name, "config.example.json")))}
		if _, err := testjobs.Load(t, example, schedules.All()[min(i, len(schedules.All())-1)]); err != nil {
			t.Error(err)
		}
		read(t, "../../docs/jobs/"+name+".md")
		if !bytes.Contains(read(t, "../../docs/schedules.md"), []byte("| ["+name+"](jobs/"+name+".md) |")) {
			t.Errorf("the table in docs/schedules.md has no row for %s", name)
		}
	}
}
