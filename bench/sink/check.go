package sink

import (
	"errors"
	"fmt"

	"github.com/haru/haru/bench/workload"
)

// ErrNotOnce means that a run lost, repeated or invented a mail, so that its figures are void.
var ErrNotOnce = errors.New("not exactly once")

// ExactlyOnce checks that each mail arrived once and is recorded as sent once, and that nothing else is.
func ExactlyOnce(mails []workload.Mail, arrivals []Arrival, recorded []string) error {
	arrived := make([]string, len(arrivals))
	for i, arrival := range arrivals {
		arrived[i] = arrival.To
	}
	return errors.Join(EachOnce("at the sink", mails, arrived), EachOnce("in the record", mails, recorded))
}

// EachOnce checks that the addresses found in a place are those of the mails.
func EachOnce(place string, mails []workload.Mail, found []string) error {
	times := make(map[string]int, len(found))
	for _, address := range found {
		times[address]++
	}
	var missing, repeated int
	for _, mail := range mails {
		if n := times[mail.To]; n == 0 {
			missing++
		} else if n > 1 {
			repeated++
		}
		delete(times, mail.To)
	}
	if missing+repeated+len(times) > 0 {
		return fmt.Errorf("%w %s: %d missing, %d repeated, %d unexpected", ErrNotOnce, place, missing, repeated, len(times))
	}
	return nil
}
