package redis_test

import (
	"testing"
	"time"

	"github.com/haru/haru/adapters/redis"
	"github.com/haru/haru/domain"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/tasks/email"
)

func TestLimiter(t *testing.T) {
	t.Parallel()
	hourly := domain.Rate{Count: 1, Per: time.Hour}
	paced := func(rank, mails, unused int) email.Ask {
		return email.Ask{Sender: "a", Rank: rank, Rate: hourly, Mails: mails, Unused: unused}
	}
	slotted := func(rank, mails, held int) email.Ask {
		return email.Ask{Sender: "a", Rank: rank, Concurrency: 3, Mails: mails, Held: held, KeepSlots: min(held, 2), MaxSlots: 2, PerSlot: 4}
	}
	type step struct {
		holder, serial int64
		ask            email.Ask
		mails, slots   int
		bound          email.Bound
	}
	for name, tc := range map[string]struct {
		transport domain.Rate
		steps     []step
	}{
		"a repeated call gets the same answer and spends nothing": {steps: []step{
			{1, 1, paced(1, 1, 0), 1, 0, email.Unbound}, {1, 1, paced(1, 1, 0), 1, 0, email.Unbound},
			{1, 2, paced(1, 1, 0), 0, 0, email.BySenderRate},
		}},
		"a refund is granted again, and no more than that": {steps: []step{
			{1, 1, paced(2, 5, 0), 1, 0, email.BySenderRate}, {1, 2, paced(0, 0, 50), 0, 0, email.Unbound},
			{2, 1, paced(2, 5, 0), 1, 0, email.BySenderRate},
		}},
		"bulk yields to business mail that waits": {steps: []step{
			{1, 1, paced(1, 2, 0), 1, 0, email.BySenderRate}, {2, 1, paced(2, 1, 1), 0, 0, email.BySenderRate},
			{1, 2, paced(1, 1, 0), 1, 0, email.Unbound}, {2, 2, paced(2, 1, 1), 1, 0, email.Unbound},
		}},
		"a transport's throttle holds all senders": {transport: hourly, steps: []step{
			{1, 1, email.Ask{Sender: "a", Mails: 1}, 1, 0, email.Unbound}, {2, 1, email.Ask{Sender: "b", Mails: 1}, 0, 0, email.ByTransportRate},
		}},
		"slots are shared, and given back": {steps: []step{
			{1, 1, slotted(2, 8, 0), 8, 2, email.Unbound}, {2, 1, slotted(2, 8, 0), 4, 1, email.ByConcurrency},
			{3, 1, slotted(2, 8, 0), 0, 0, email.ByConcurrency}, {1, 2, slotted(0, 0, 0), 0, 0, email.Unbound},
			{3, 2, slotted(2, 1, 0), 1, 1, email.Unbound},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, _ := testenv.Redis(t)
			for i, s := range tc.steps {
				grants, err := redis.NewLimiter(client).Grant(t.Context(),
					email.GrantRequest{Holder: s.holder, Serial: s.serial, Transport: "relay", Rate: tc.transport, Asks: []email.Ask{s.ask}})
				if err != nil {
					t.Fatal(err)
				}
				if got := grants[0]; got.Mails != s.mails || got.Slots != s.slots || got.Bound != s.bound || got.Mails == 0 && got.Bound != email.Unbound && got.Wait <= 0 {
					t.Fatalf("step %d: got %+v, want %+v", i+1, got, s)
				}
			}
		})
	}
}
