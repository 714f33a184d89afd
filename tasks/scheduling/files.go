package scheduling

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

const fileActor = "config.json"

// SyncFiles gives each configured job its schedule, and removes those whose
// folder is gone. A Timing key is copied when it differs from what was last
// copied, so an edit through the API survives a restart and a changed file wins.
func (s *Service) SyncFiles(ctx context.Context) error {
	// Replicas that start together race for the same rows; whoever loses finds that row done.
	for tries := len(s.setup.Catalog.entries) + 3; ; tries-- {
		err := s.syncFiles(ctx)
		if lost := errors.Is(err, ErrStale) || errors.Is(err, ErrNotFound); !lost || tries == 0 {
			return err
		}
	}
}

func (s *Service) syncFiles(ctx context.Context) error {
	rows, err := s.store.Configured(ctx)
	if err != nil {
		return err
	}
	stored := map[string]Schedule{}
	for _, row := range rows {
		stored[row.ID] = row
	}
	for _, e := range s.setup.Catalog.scheduled() {
		row, found := stored[e.name]
		delete(stored, e.name)
		job, spec := e.job.traits().name, row.Spec
		switch {
		case !found:
			spec = e.firstSpec()
		case row.Job != job:
			spec.Timing = e.timing
		case *row.Copied != e.timing:
			for _, field := range differingFields(*row.Copied, e.timing) {
				reflect.ValueOf(&spec.Timing).Elem().FieldByIndex(field.Index).Set(reflect.ValueOf(e.timing).FieldByIndex(field.Index))
			}
		default:
			continue
		}
		row.ID, row.Job, row.Copied = e.name, job, &e.timing
		if err := s.save(ctx, fileActor, row, spec); err != nil {
			return err
		}
	}
	for id, row := range stored {
		if err := s.store.DeleteSchedule(ctx, s.audit(fileActor, "delete", id, row.Name)); err != nil {
			return err
		}
	}
	return nil
}

// SeedFiles gives the configured jobs their schedules if no job has one yet. It changes and
// removes nothing, so it is safe on a machine whose files are not the deployment's.
func (s *Service) SeedFiles(ctx context.Context) error {
	rows, err := s.store.Configured(ctx)
	if err != nil || len(rows) > 0 {
		return err
	}
	for _, e := range s.setup.Catalog.scheduled() {
		row := Schedule{ID: e.name, Job: e.job.traits().name, Copied: &e.timing}
		if err := s.save(ctx, fileActor, row, e.firstSpec()); err != nil && !errors.Is(err, ErrStale) {
			return err
		}
	}
	return nil
}

func (e *entry) firstSpec() Spec {
	spec := DefaultSpec()
	spec.Timing, spec.Name, spec.ScriptData = e.timing, e.name, jobScript(e.name)
	return spec
}

// differingFields compares two structs of comparable fields.
func differingFields[T Spec | Timing](a, b T) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(reflect.TypeFor[T]()), func(field reflect.StructField) bool {
		return field.Anonymous || reflect.ValueOf(a).FieldByIndex(field.Index).Equal(reflect.ValueOf(b).FieldByIndex(field.Index))
	})
}

// describeChange gives, for example, `cron: "0 3 * * *" to "0 4 * * *"`.
func describeChange[T Spec | Timing](from, to T) string {
	var changes []string
	for _, field := range differingFields(from, to) {
		show := func(of T) json.RawMessage {
			return fieldJSON(reflect.ValueOf(of).FieldByIndex(field.Index).Interface())
		}
		changes = append(changes, fmt.Sprintf("%s: %.200s to %.200s", field.Tag.Get("json"), show(from), show(to)))
	}
	return strings.Join(changes, "; ")
}
