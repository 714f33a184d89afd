package scheduling

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

// Catalog is the jobs that this process knows, each with its settings.
type Catalog struct {
	entries map[string]*entry
}

// entry is a job under one name: that of a folder in schedules/, or its own.
type entry struct {
	name   string
	job    Definition
	timing Timing
	keys   []configKey
	// scheduled is off for a job that needs a config.json and has none.
	scheduled bool
}

func configPath(name string) string { return path.Join("schedules", name, "config.json") }

// LoadCatalog reads each schedules/NAME/config.json in config, which is the root
// of HARU_CONFIG_DIR. A job without a file gets its defaults.
func LoadCatalog(jobs []Definition, config fs.FS, timetables Timetables) (*Catalog, error) {
	c := &Catalog{entries: map[string]*entry{}}
	byName := map[string]Definition{}
	for _, job := range jobs {
		t := job.traits()
		if byName[t.name] != nil {
			return nil, fmt.Errorf("two jobs are named %q; name each after its folder", t.name)
		}
		byName[t.name] = job
		c.entries[t.name] = &entry{name: t.name, job: job, timing: defaultTiming(t), scheduled: !t.needsConfig}
	}
	folders, err := fs.ReadDir(config, "schedules")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list the schedules' settings: %w", err)
	}
	var problems []error
	for _, folder := range folders {
		name := folder.Name()
		// Kubernetes mounts files through links into folders such as ..data.
		if strings.HasPrefix(name, ".") || folder.Type().IsRegular() {
			continue
		}
		data, err := fs.ReadFile(config, configPath(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			c.entries[name], err = loadEntry(name, data, byName, timetables)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", configPath(name), err))
		}
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	return c, nil
}

func defaultTiming(job traits) Timing {
	timing := DefaultSpec().Timing
	timing.Cron, timing.Enabled = job.cron, job.enabled
	return timing
}

func loadEntry(name string, data []byte, jobs map[string]Definition, timetables Timetables) (*entry, error) {
	if !namePattern.MatchString(name) {
		return nil, errors.New("the folder's name is the schedule's id; use up to 100 letters, digits, dots, dashes and underscores")
	}
	keys, err := splitKeys(data)
	if err != nil {
		return nil, err
	}
	e := &entry{name: name, scheduled: true}
	var shared []configKey
	for _, key := range keys {
		if slices.Contains(jsonKeys[commonKeys](), key.name) {
			shared = append(shared, key)
		} else {
			e.keys = append(e.keys, key)
		}
	}

	// The first pass finds the job, and the second lays the keys over that job's defaults.
	common := commonKeys{Job: name}
	if err := decodeKeys(shared, &common); err != nil {
		return nil, err
	}
	if e.job = jobs[common.Job]; e.job == nil {
		return nil, fmt.Errorf(`there is no job %q; set "job" to one of %s`, common.Job, strings.Join(slices.Sorted(maps.Keys(jobs)), ", "))
	}
	common.Timing = defaultTiming(e.job.traits())
	if err := decodeKeys(shared, &common); err != nil {
		return nil, err
	}
	e.timing = common.Timing
	if err := timetables.validate(e.timing); err != nil {
		return nil, err
	}

	job, err := e.instantiate()
	// A file that only keeps a job off need not supply what running it would take.
	if err == nil && (e.timing.Enabled || len(e.keys) > 0) {
		err = job.validate()
	}
	return e, err
}

func (e *entry) instantiate() (instance, error) { return e.job.instantiate(e.keys) }

func (c *Catalog) names() []string { return slices.Sorted(maps.Keys(c.entries)) }

// scheduled returns the entries that have a schedule, in alphabetical order.
func (c *Catalog) scheduled() []*entry {
	var entries []*entry
	for _, name := range c.names() {
		if e := c.entries[name]; e.scheduled {
			entries = append(entries, e)
		}
	}
	return entries
}

func (c *Catalog) lookup(name string) (*entry, error) {
	if e := c.entries[name]; e != nil {
		return e, nil
	}
	return nil, fmt.Errorf("no job is configured as %.100q here; the known ones are %s", name, strings.Join(c.names(), ", "))
}
