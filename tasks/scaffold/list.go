// Package scaffold writes source code in a checkout of haru: a new job's folder, and the list of all jobs.
package scaffold

import (
	"bytes"
	"embed"
	"fmt"
	"go/format"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"
)

const (
	jobsDir = "tasks/schedules"
	// ListFile is the generated list, from the checkout's root.
	ListFile = jobsDir + "/list.go"
)

//go:embed templates
var templates embed.FS

var moduleLine = regexp.MustCompile(`(?m)^module\s+(\S+)`)

// job is a folder's name, which may hold dashes, unlike its package's.
type job string

func (j job) Package() string { return strings.ReplaceAll(string(j), "-", "") }

// checkout is what templates see.
type checkout struct {
	Module string
	Jobs   []job
	// New is the job being added.
	New job
}

func readCheckout(root string) (checkout, error) {
	goMod, err := os.ReadFile(filepath.Join(root, "go.mod"))
	module := moduleLine.FindSubmatch(goMod)
	if _, statErr := os.Stat(filepath.Join(root, jobsDir)); err != nil || statErr != nil || module == nil {
		return checkout{}, fmt.Errorf("%s is not a checkout of haru; jobs are compiled in, so run this in the folder that holds go.mod and %s", root, jobsDir)
	}
	c := checkout{Module: string(module[1])}
	files, err := fs.Glob(os.DirFS(root), jobsDir+"/*/job.go")
	for _, file := range files {
		c.Jobs = append(c.Jobs, job(path.Base(path.Dir(file))))
	}
	return c, err
}

func (c checkout) render(name string) ([]byte, error) {
	source, err := template.ParseFS(templates, "templates/"+name+".tmpl")
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	if err := source.Execute(&text, c); err != nil {
		return nil, err
	}
	if strings.HasSuffix(name, ".go") {
		return format.Source(text.Bytes())
	}
	return text.Bytes(), nil
}

// List returns what ListFile should hold for the checkout at root.
func List(root string) ([]byte, error) {
	c, err := readCheckout(root)
	if err != nil {
		return nil, err
	}
	return c.render("list.go")
}

// WriteList brings ListFile up to date.
func WriteList(root string) error {
	list, err := List(root)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(root, ListFile), list, 0o644)
}
