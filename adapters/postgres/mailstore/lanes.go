package mailstore

import (
	"context"
	"time"

	"github.com/haru/haru/tasks/email"
)

// OpenTurn implements email.Lanes.
func (s *Store) OpenTurn(ctx context.Context, wake email.Wake, lostAt time.Time) (email.Lane, bool, error) {
	if err := s.turning.Acquire(ctx, 1); err != nil {
		return email.Lane{}, false, err
	}
	defer s.turning.Release(1)
	return getJSON[email.Lane](ctx, s.db, `SELECT haru.open_turn($1, $2, $3)`, wake.Lane, wake.Generation, lostAt)
}

// Park implements email.Lanes.
func (s *Store) Park(ctx context.Context, wake email.Wake, transport string, hold email.Hold, now time.Time) ([]email.Wake, error) {
	if err := s.turning.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.turning.Release(1)
	wakes, _, err := getJSON[[]email.Wake](ctx, s.db, `SELECT haru.park($1, $2, $3, $4, $5, $6, $7, $8)`,
		wake.Lane, wake.Generation, now, transport, hold.Kind, hold.Reason, nullTime(hold.Until), hold.Stamp)
	return wakes, err
}
