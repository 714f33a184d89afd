// Package templates fills in mail templates: the files under templates/email in
// the settings folder, over the built-in ones.
package templates

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/haru/haru/tasks/email"
)

// rescanEvery is how stale a template may be after its file has changed.
const rescanEvery = 2 * time.Second

// ErrNotFound means that there is no template of that name.
var ErrNotFound = errors.New("no such template")

// Set is an email.Renderer. It notices changed files when it is used, so it needs no closing.
type Set struct {
	dir      string
	builtIn  map[string]*entry
	subjects subjectCache

	scanning sync.Mutex
	current  atomic.Pointer[snapshot]
}

// snapshot is the user's folder as one scan found it.
type snapshot struct {
	at      time.Time
	entries map[string]*entry
	err     error
}

// Load reads configDir/templates/email, which need not exist. With an empty
// configDir there are only the built-in templates. A broken file is an error.
func Load(configDir string) (*Set, error) {
	builtIn, err := loadBuiltIn()
	if err != nil {
		return nil, err
	}
	s := &Set{builtIn: builtIn}
	if configDir != "" {
		s.dir = filepath.Join(configDir, "templates", "email")
	}
	entries, err := loadFolder(s.dir, nil)
	if err != nil {
		return nil, err
	}
	s.current.Store(&snapshot{at: time.Now(), entries: entries})
	return s, nil
}

// Names lists the templates in order.
func (s *Set) Names() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.builtIn)), maps.Keys(s.recent().entries))
	slices.Sort(names)
	return slices.Compact(names)
}

// Err names the files that have been broken since Load. Their last good versions stay in use.
func (s *Set) Err() error { return s.recent().err }

// CheckTemplate implements email.Renderer.
func (s *Set) CheckTemplate(name, subject string) error {
	if _, err := s.find(name); err != nil {
		return err
	}
	_, err := s.subjects.parse(subject)
	return err
}

// Render implements email.Renderer.
func (s *Set) Render(content email.Content) (email.Rendered, error) {
	if content.Template == "" {
		return email.Rendered{Subject: content.Subject, Text: content.Text, HTML: content.HTML}, nil
	}
	found, err := s.find(content.Template)
	if err != nil {
		return email.Rendered{}, err
	}
	subject, err := s.subjects.parse(content.Subject)
	if err != nil {
		return email.Rendered{}, err
	}
	var rendered email.Rendered
	if rendered.Subject, err = subject.run(content.Data, MaxSubject); err != nil {
		return email.Rendered{}, err
	}
	if rendered.Text, err = found.text.run(content.Data, MaxBody); err != nil {
		return email.Rendered{}, err
	}
	if rendered.HTML, err = found.html.run(content.Data, MaxBody); err != nil {
		return email.Rendered{}, err
	}
	return rendered, nil
}

// find looks a name up among the files that a scan found, so no name leads out of the folder.
func (s *Set) find(name string) (*entry, error) {
	seen := s.recent()
	found := cmp.Or(seen.entries[name], s.builtIn[name])
	if found == nil && hasFile(s.dir, name) {
		// Mail for a template that was added a moment ago must not fail.
		s.scanning.Lock()
		found = s.rescan(seen).entries[name]
		s.scanning.Unlock()
	}
	switch {
	case found == nil:
		return nil, fmt.Errorf("%w: %.200q; add NAME.html or NAME.txt under templates/email", ErrNotFound, name)
	case found.html == nil && found.text == nil:
		return nil, found.err
	}
	return found, nil
}

// recent has one caller look at the folder again, when that is due, while the others go on.
func (s *Set) recent() *snapshot {
	seen := s.current.Load()
	if time.Since(seen.at) < rescanEvery || !s.scanning.TryLock() {
		return seen
	}
	defer s.scanning.Unlock()
	return s.rescan(seen)
}

// rescan replaces the snapshot that the caller has seen, unless another caller just did.
func (s *Set) rescan(seen *snapshot) *snapshot {
	if s.current.Load() == seen {
		entries, err := loadFolder(s.dir, seen.entries)
		s.current.Store(&snapshot{at: time.Now(), entries: entries, err: err})
	}
	return s.current.Load()
}
