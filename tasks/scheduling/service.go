package scheduling

import (
	"context"
	"fmt"
	"time"
)

// ScheduleStore is the record as operators use it. Each change is stored together
// with its audit record. Errors wrap ErrNotFound, ErrStale and ErrRunning.
type ScheduleStore interface {
	// Schedules orders by sort_order, then name.
	Schedules(ctx context.Context, page Page) (schedules []Schedule, total int, err error)
	Schedule(ctx context.Context, id string) (Schedule, error)
	// Configured returns the schedules that came from a file.
	Configured(ctx context.Context) ([]Schedule, error)
	// SaveSchedule inserts version 1, or replaces the version before s.Version.
	// It never moves SettledThrough back.
	SaveSchedule(ctx context.Context, s Schedule, audit AuditRecord) error
	// DeleteSchedule also stops the schedule's run.
	DeleteSchedule(ctx context.Context, audit AuditRecord) error
	StartRun(ctx context.Context, run RunRecord, audit AuditRecord) error
	// StopRun does nothing, and audits nothing, if the schedule is idle.
	StopRun(ctx context.Context, audit AuditRecord) error

	Runs(ctx context.Context, filter RunFilter, page Page) (runs []RunRecord, total int, err error)
	Run(ctx context.Context, id string) (RunRecord, error)
	// DeleteRun removes a finished run.
	DeleteRun(ctx context.Context, id string, audit AuditRecord) error
	Audit(ctx context.Context, page Page) (records []AuditRecord, total int, err error)
	Stats(ctx context.Context) ([]Stats, error)
}

// Service is what the admin API, the dashboard and the CLI call. An actor says,
// for the audit record, who asked. See [IsRefusal] for its errors.
type Service struct {
	setup      Setup
	store      ScheduleStore
	dispatcher Dispatcher
}

// NewService returns a Service. It holds no state, so any replica can take any call.
func NewService(setup Setup, store ScheduleStore, dispatcher Dispatcher) *Service {
	return &Service{setup: setup, store: store, dispatcher: dispatcher}
}

// List returns a page of schedules, by sort_order and then name, and how many there are.
func (s *Service) List(ctx context.Context, page Page) ([]Schedule, int, error) {
	schedules, total, err := s.store.Schedules(ctx, page)
	if err != nil {
		return nil, 0, err
	}
	return schedules, total, s.fillNextRuns(ctx, schedules)
}

// Get returns one schedule.
func (s *Service) Get(ctx context.Context, id string) (Schedule, error) {
	schedule, err := s.store.Schedule(ctx, id)
	if err != nil {
		return Schedule{}, err
	}
	one := []Schedule{schedule}
	err = s.fillNextRuns(ctx, one)
	return one[0], err
}

func (s *Service) fillNextRuns(ctx context.Context, schedules []Schedule) error {
	timetables, err := s.setup.Timetables.current(ctx)
	if err != nil {
		return err
	}
	for i, schedule := range schedules {
		// A schedule whose calendar has left haru.yaml has no next run; Check says why.
		if table, err := timetables.of(schedule.Timing); err == nil && schedule.Enabled {
			schedules[i].NextRun = table.Next(schedule.SettledThrough)
		}
	}
	return nil
}

// Preview returns up to count coming runs of a timing, enabled or not.
func (s *Service) Preview(ctx context.Context, timing Timing, count int) ([]time.Time, error) {
	timetables, err := s.setup.Timetables.current(ctx)
	if err != nil {
		return nil, err
	}
	table, err := timetables.of(timing)
	if err != nil {
		return nil, invalid(err)
	}
	var times []time.Time
	for next := table.Next(s.setup.Now()); !next.IsZero() && len(times) < count; next = table.Next(next) {
		times = append(times, next)
	}
	return times, nil
}

// Create stores a new schedule under an ID of 32 hex digits. Start spec from [DefaultSpec].
func (s *Service) Create(ctx context.Context, actor string, spec Spec) (Schedule, error) {
	return s.saveAndGet(ctx, actor, Schedule{ID: newID()}, spec)
}

// Update replaces a schedule's spec, if version is still its version. Start spec from
// what Get returned, so that fields which the caller does not know keep their values.
func (s *Service) Update(ctx context.Context, actor, id string, version int, spec Spec) (Schedule, error) {
	old, err := s.store.Schedule(ctx, id)
	if err != nil {
		return Schedule{}, err
	}
	if old.Version != version {
		return Schedule{}, fmt.Errorf("schedule %s was %w: its version_no is %d, not %d; read it again", id, ErrStale, old.Version, version)
	}
	return s.saveAndGet(ctx, actor, old, spec)
}

func (s *Service) saveAndGet(ctx context.Context, actor string, old Schedule, spec Spec) (Schedule, error) {
	if err := validateSpec(spec, s.setup.Timetables); err != nil {
		return Schedule{}, invalid(err)
	}
	if err := s.save(ctx, actor, old, spec); err != nil {
		return Schedule{}, err
	}
	return s.Get(ctx, old.ID)
}

// save stores spec as the version after old's.
func (s *Service) save(ctx context.Context, actor string, old Schedule, spec Spec) error {
	audit := s.audit(actor, "update", old.ID, describeChange(old.Spec, spec))
	next := old
	next.Spec, next.Version, next.UpdatedAt, next.UpdatedBy = spec, old.Version+1, audit.At, audit.Actor
	if old.Version == 0 {
		audit.Action, audit.Detail = "create", spec.Name
		next.CreatedAt, next.CreatedBy = audit.At, audit.Actor
	}
	if old.Version == 0 || !spec.sameTicks(old.Timing) {
		// A new, changed or re-enabled timetable owes nothing for the past.
		next.SettledThrough = audit.At
	}
	next.LookAt = audit.At
	return s.store.SaveSchedule(ctx, next, audit)
}

// Delete removes a schedule and stops its run. Its history stays.
func (s *Service) Delete(ctx context.Context, actor, id string) error {
	schedule, err := s.store.Schedule(ctx, id)
	if err != nil {
		return err
	}
	if schedule.Job != "" {
		return invalid(fmt.Errorf("schedule %s is built in or comes from %s, and would be back at the next start; disable it instead", id, configPath(id)))
	}
	return s.store.DeleteSchedule(ctx, s.audit(actor, "delete", id, schedule.Name))
}

// Audit returns a page of audit records, newest first, and how many there are.
func (s *Service) Audit(ctx context.Context, page Page) ([]AuditRecord, int, error) {
	return s.store.Audit(ctx, page)
}

func (s *Service) audit(actor, action, scheduleID, detail string) AuditRecord {
	if actor == "" {
		actor = "unknown"
	}
	return AuditRecord{At: s.setup.Now(), Actor: clip(actor), Action: action, ScheduleID: scheduleID, Detail: clip(detail)}
}

func invalid(err error) error { return fmt.Errorf("%w schedule: %w", ErrInvalid, err) }
