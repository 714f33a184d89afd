package datajob

import (
	"encoding/json"
	"fmt"

	"github.com/haru/haru/tasks/scheduling"
)

// Setters are all that a script may change in a data job: its pace. Which rows
// go, and how many one transaction may hold, is for the job's file to say.
func Setters[S any](source func(*S) *Source) map[string]scheduling.Setter[S] {
	setSize := scheduling.Set(func(s *S) *int { return &source(s).BatchSize })
	return map[string]scheduling.Setter[S]{
		"pause": scheduling.Set(func(s *S) *scheduling.Duration { return &source(s).Pause }),
		"batchSize": func(s *S, argument json.RawMessage) error {
			limit := source(s).BatchSize
			err := setSize(s, argument)
			if size := source(s).BatchSize; size > limit {
				// A script can catch the error and go on.
				source(s).BatchSize = limit
				return fmt.Errorf("%d is above batch_size, which is %d; a script can only lower it", size, limit)
			}
			return err
		},
	}
}
