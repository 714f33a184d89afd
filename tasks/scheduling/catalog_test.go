package scheduling_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testjobs"
	"github.com/haru/haru/tasks/scheduling"
)

func TestWrongSettingsNameFileKeyAndRemedy(t *testing.T) {
	t.Parallel()
	for config, want := range map[string]string{
		`{"sise": 1}`:                `unknown key "sise"; use one of enabled, cron,`,
		`{"size": "1"}`:              `key "size": found string; write a whole number`,
		`{"size": 1, "size": 2}`:     `"size" appears twice`,
		`{"size": 0}`:                "size must be 1 or more",
		`{"pause": 100}`:             `key "pause": 100 is not a duration`,
		`{"enabled": "yes"}`:         `key "enabled": found string; write true or false`,
		`{"job": "chores"}`:          `set "job" to one of chore`,
		`{"cron": "0 3 * *"}`:        "write five",
		`{"timezone": "KST"}`:        "such as Asia/Seoul",
		`{"calendar": "mars"}`:       "calendar",
		`{"on_closed": "later"}`:     `write "skip" or "shift"`,
		`{"max_retries": -1}`:        "from 0 to 100",
		`{"max_duration": "0s"}`:     "above zero",
		"{\n\"size\": 1,\n}":         "line 3",
		`{} {}`:                      "one JSON object",
		`[]`:                         "one JSON object",
		``:                           "one JSON object",
		strings.Repeat("[", 100_000): "one JSON object",
	} {
		_, err := testjobs.Load(t, map[string]string{"chore": config}, chore(succeed))
		mentions(t, fmt.Sprint(err), "schedules/chore/config.json: ", want)
	}
	_, err := testjobs.Load(t, map[string]string{"chore": "\ufeff{\r\n\"pause\": 0}\r\n", "..data": "?", "second": `{"job": "chore"}`}, chore(succeed))
	must(t, err)
}

func TestADamagedFileIsLoadedOrRefusedByName(t *testing.T) {
	t.Parallel()
	const good = `{"job": "chore", "cron": "0 3 * * *", "size": 5, "pause": "1s", "max_retries": 2}`
	rapid.Check(t, func(r *rapid.T) {
		from := rapid.IntRange(0, len(good)).Draw(r, "from")
		damaged := good[:from] + rapid.String().Draw(r, "text") + good[rapid.IntRange(from, len(good)).Draw(r, "to"):]
		if _, err := testjobs.Load(t, map[string]string{"chore": damaged}, chore(succeed)); err != nil && !strings.HasPrefix(err.Error(), "schedules/chore/config.json: ") {
			r.Fatal(err)
		}
	})
}

func TestHooksAndGuards(t *testing.T) {
	t.Parallel()
	var calls []string
	job := chore(succeed)
	hook := func(name string) func(context.Context, scheduling.Env, settings) error {
		return func(_ context.Context, env scheduling.Env, s settings) error {
			calls = append(calls, name+" "+env.Schedule)
			if s.Size == 13 {
				panic("unlucky")
			}
			return nil
		}
	}
	job.Start, job.Stop = hook("start"), hook("stop")
	job.Wanted = func(_ context.Context, env scheduling.Env, _ settings, subjects []string) ([]bool, error) {
		port, err := scheduling.Port[fmt.Stringer](env)
		return []bool{subjects[0] == port.String()}, err
	}
	catalog, err := testjobs.Load(t, map[string]string{"a": `{"job": "chore"}`, "z": `{"job": "chore", "size": 13}`}, job)
	must(t, err)
	var wanted strings.Builder
	wanted.WriteString("kim")
	setup := scheduling.Setup{Catalog: catalog, Timetables: testjobs.Timetables(t), Log: testenv.Logger(t), Ports: []any{1, &wanted}}

	_, err = setup.StartJobs(t.Context())
	mentions(t, fmt.Sprint(err), "start hook of z", "unlucky")
	equal(t, "calls", strings.Join(calls, ", "), "start a, start chore, start z, stop chore, stop a")

	answers, err := setup.Wanted(t.Context(), "a", []string{"kim"})
	equal(t, "answers", fmt.Sprint(answers, err), "[true] <nil>")
	_, err = setup.Wanted(t.Context(), "a", []string{"kim", "lee"})
	mentions(t, fmt.Sprint(err), "1 answers for 2 subjects")
	_, err = setup.Wanted(t.Context(), "gone", []string{"kim"})
	equal(t, "an unknown schedule", errors.Is(err, scheduling.ErrNotFound), true)
}
