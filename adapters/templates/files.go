package templates

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

//go:embed defaults
var defaults embed.FS

const (
	htmlSuffix = ".html"
	textSuffix = ".txt"
	// maxDepth ends a walk through folders that link to each other.
	maxDepth = 8
)

// entry is one named template. It never changes once it is built.
type entry struct {
	html, text *program
	// version tells whether the files have changed since.
	version string
	// err is why that version could not be used; html and text are then the last good ones, if any.
	err error
}

func loadBuiltIn() (map[string]*entry, error) {
	files, err := fs.Sub(defaults, "defaults")
	if err != nil {
		return nil, err
	}
	return load(files, "built-in", nil)
}

// loadFolder reads dir and reuses what has not changed since before. It opens
// dir anew each time, as Kubernetes swaps a ConfigMap by moving a link.
func loadFolder(dir string, before map[string]*entry) (map[string]*entry, error) {
	if dir == "" {
		return before, nil
	}
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return before, nil
	} else if err != nil {
		return before, fmt.Errorf("read templates: %w", err)
	}
	defer func() { _ = root.Close() }()
	return load(root.FS(), dir, before)
}

func load(files fs.FS, dir string, before map[string]*entry) (map[string]*entry, error) {
	versions := map[string]string{}
	var problems []error
	entries := map[string]*entry{}
	if err := walk(files, ".", versions); err != nil {
		problems = append(problems, fmt.Errorf("read templates in %s: %w", dir, err))
		// What could not be seen has not been deleted.
		maps.Copy(entries, before)
	}
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		old := before[name]
		if old != nil && old.version == versions[name] && old.err == nil {
			entries[name] = old
			continue
		}
		fresh := &entry{version: versions[name]}
		if fresh.html, fresh.text, fresh.err = parseFiles(files, name); fresh.err != nil {
			problems = append(problems, fmt.Errorf("in %s: %w", dir, fresh.err))
			if old != nil {
				fresh.html, fresh.text = old.html, old.text
			}
		}
		entries[name] = fresh
	}
	return entries, errors.Join(problems...)
}

// walk notes a version for each template name. It follows links, which fs.WalkDir does not.
func walk(files fs.FS, dir string, versions map[string]string) error {
	children, err := fs.ReadDir(files, dir)
	for _, child := range children {
		file := path.Join(dir, child.Name())
		if !isVisible(file) {
			continue
		}
		info, statErr := fs.Stat(files, file)
		suffix := path.Ext(file)
		switch {
		case statErr != nil:
			err = errors.Join(err, statErr)
		case info.IsDir():
			err = errors.Join(err, walk(files, file, versions))
		case info.Mode().IsRegular() && (suffix == htmlSuffix || suffix == textSuffix):
			versions[strings.TrimSuffix(file, suffix)] += fmt.Sprintln(suffix, info.Size(), info.ModTime().UnixNano())
		}
	}
	return err
}

// isVisible leaves out editors' hidden files and a ConfigMap's ..data folders.
func isVisible(file string) bool {
	return fs.ValidPath(file) && !strings.Contains("/"+file, "/.") && strings.Count(file, "/") < maxDepth
}

// hasFile says whether a scan would find the template.
func hasFile(dir, name string) bool {
	return dir != "" && isVisible(name) && slices.ContainsFunc([]string{htmlSuffix, textSuffix}, func(suffix string) bool {
		info, err := os.Stat(filepath.Join(dir, name+suffix))
		return err == nil && info.Mode().IsRegular()
	})
}

func parseFiles(files fs.FS, name string) (html, text *program, err error) {
	html, htmlErr := parseFile(files, name+htmlSuffix, parseHTML)
	text, textErr := parseFile(files, name+textSuffix, parseText)
	if err := errors.Join(htmlErr, textErr); err != nil {
		return nil, nil, err
	}
	if html == nil && text == nil {
		// An editor that is saving leaves the file like this for a moment.
		return nil, nil, fmt.Errorf("template %s is empty; write it or remove the file", name)
	}
	return html, text, nil
}

// parseFile gives nil for a file that is absent or empty.
func parseFile(files fs.FS, file string, parse func(name, source string) (*program, error)) (*program, error) {
	source, err := fs.ReadFile(files, file)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case len(source) == 0:
		return nil, nil
	case !utf8.Valid(source):
		return nil, fmt.Errorf("%s is not UTF-8; save it in that encoding", file)
	}
	return parse(file, strings.TrimPrefix(string(source), "\ufeff"))
}
