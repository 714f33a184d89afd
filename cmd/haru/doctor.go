package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/haru/haru/adapters/config"
)

// checkPatience bounds one check, so that a silent server does not hide the others' findings.
const checkPatience = 30 * time.Second

type level string

const (
	levelOK      level = "ok"
	levelWarning level = "warning"
	levelProblem level = "problem"
	levelSkipped level = "skipped"
)

type finding struct {
	Check  string `json:"check"`
	Level  level  `json:"level"`
	Detail string `json:"detail"`
	// Remedy is empty where Detail names it.
	Remedy string `json:"remedy,omitempty"`
}

type findings []finding

func (f *findings) add(level level, check, detail, remedy string) {
	*f = append(*f, finding{check, level, detail, remedy})
}

// judge adds err as a problem, or else what is fine, and reports whether it was fine.
func (f *findings) judge(check string, err error, fine, remedy string) bool {
	if err == nil {
		f.add(levelOK, check, fine, "")
		return true
	}
	for line := range strings.Lines(err.Error()) {
		f.add(levelProblem, check, strings.TrimSpace(line), remedy)
	}
	return false
}

func (f *findings) problems() (n int) {
	for _, each := range *f {
		if each.Level == levelProblem {
			n++
		}
	}
	return n
}

type doctorCmd struct{ format }

func (cmd doctorCmd) Run(ctx context.Context, c *console) error {
	var found findings
	env, err := c.environment()
	if err != nil {
		found.judge("environment", err, "", "")
	}
	checks := []func(context.Context, config.Env, *findings){checkSettings, checkPostgres, checkRedis}
	results := make([]findings, len(checks))
	limited, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() { check(limited, env, &results[i]) })
	}
	if running.Wait(); ctx.Err() != nil {
		return ctx.Err()
	}
	for _, result := range results {
		found = append(found, result...)
	}
	checkWork(ctx, env, &found)

	var t table
	for _, f := range found {
		if t.add(string(f.Level), f.Check, f.Detail); f.Remedy != "" {
			t.add("", "", "-> "+f.Remedy)
		}
	}
	if !cmd.JSON {
		t.flush(c)
	} else if err := c.printJSON(found); err != nil {
		return err
	}
	if problems := found.problems(); problems > 0 {
		return fmt.Errorf("found %s", count(problems, "problem"))
	}
	return nil
}

// checkWork looks at what only a whole installation can tell.
func checkWork(ctx context.Context, env config.Env, f *findings) {
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	a, err := openApp(ctx, env)
	if err != nil && f.problems() > 0 {
		f.add(levelSkipped, "jobs and mail", "these are checked once the settings and the schema are in order", "")
		return
	}
	if err != nil {
		f.judge("jobs and mail", err, "", "")
		return
	}
	defer a.Close()
	checkSchedules(ctx, a, f)
	checkMail(ctx, a, f)
}
