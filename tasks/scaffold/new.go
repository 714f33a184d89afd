package scaffold

import (
	"fmt"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const tableFile = "docs/schedules.md"

var (
	jobName = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)
	jobRows = regexp.MustCompile(`(?m)(^\| \[[^\]]+\]\(jobs/.*\n)+`)
)

// NewJob adds a working job to the checkout at root: its folder with a test, its
// docs page, its row in the table of jobs and its line in the list. It returns
// the files that it wrote, from root, and overwrites no job or page.
func NewJob(root, name string) (written []string, err error) {
	c, err := readCheckout(root)
	if err != nil {
		return nil, err
	}
	c.New = job(name)
	if err := c.checkNewName(); err != nil {
		return nil, err
	}
	folder, page := jobsDir+"/"+name, "docs/jobs/"+name+".md"
	for _, file := range []string{folder, page} {
		if _, err := os.Lstat(filepath.Join(root, file)); err == nil {
			return nil, fmt.Errorf("%s exists already; choose another name", file)
		}
	}

	// Everything is prepared before the first write, so that a refusal leaves nothing behind.
	contents := map[string][]byte{}
	if contents[tableFile], err = c.tableWithNewRow(root); err != nil {
		return nil, err
	}
	for file, source := range map[string]string{
		folder + "/job.go": "job.go", folder + "/job_test.go": "job_test.go",
		folder + "/config.example.json": "config.example.json", page: "page.md",
	} {
		if contents[file], err = c.render(source); err != nil {
			return nil, err
		}
	}
	for file, content := range contents {
		target := filepath.Join(root, file)
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return written, err
		}
		if err := os.WriteFile(target, content, 0o644); err != nil {
			return written, err
		}
		written = append(written, file)
	}
	return slices.Sorted(slices.Values(append(written, ListFile))), WriteList(root)
}

func (c checkout) checkNewName() error {
	name, pkg := string(c.New), c.New.Package()
	switch {
	case len(name) > 60 || !jobName.MatchString(name):
		return fmt.Errorf("%.100q cannot name a job; use up to 60 lower-case letters, digits and single dashes, such as weekly-report", name)
	case token.IsKeyword(pkg) || types.Universe.Lookup(pkg) != nil ||
		slices.Contains([]string{"main", "init", "internal", "vendor", "testdata", "documentation", "scheduling"}, pkg):
		return fmt.Errorf("%q cannot name the job's Go package; add a word, such as %s-job", pkg, name)
	}
	for _, other := range c.Jobs {
		if other.Package() == pkg {
			return fmt.Errorf("the job %s exists already; choose another name", other)
		}
	}
	return nil
}

func (c checkout) tableWithNewRow(root string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(root, tableFile))
	if err != nil {
		return nil, err
	}
	span := jobRows.FindIndex(data)
	if span == nil {
		return nil, fmt.Errorf("%s has lost its table of jobs; restore it", tableFile)
	}
	row, err := c.render("row.md")
	rows := slices.Sorted(strings.Lines(string(data[span[0]:span[1]]) + string(row)))
	return slices.Concat(data[:span[0]], []byte(strings.Join(rows, "")), data[span[1]:]), err
}
