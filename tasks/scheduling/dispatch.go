package scheduling

import "context"

// Dispatch tells workers of a pending run.
type Dispatch struct {
	RunID, ScheduleID string
	// Claims is the run's count when it was dispatched. A dispatch is void once that has moved on.
	Claims int
	Target string
}

// Dispatcher carries dispatches to workers. It may lose or repeat them.
type Dispatcher interface {
	Dispatch(ctx context.Context, dispatch Dispatch) error
}

func (r RunRecord) dispatch() Dispatch {
	return Dispatch{RunID: r.ID, ScheduleID: r.ScheduleID, Claims: r.Claims, Target: r.Spec.Target}
}
