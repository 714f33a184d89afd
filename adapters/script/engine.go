// Package script runs schedules' JavaScript on goja.
//
// Go cannot limit or reclaim one goroutine's memory, nor survive a stack
// overflow, so scripts run in child processes of the same executable. A mistake
// costs at most that child. The jobs that a script executes run in the worker.
// Importing this package is what lets an executable serve as the child.
package script

import (
	"context"
	"errors"
	"fmt"

	"github.com/haru/haru/tasks/scheduling"
)

// maxIdle interpreters are kept, since starting one costs far more than a usual script.
const maxIdle = 8

// Engine is a scheduling.ScriptEngine. It is safe for concurrent use.
type Engine struct {
	idle chan *process
}

// NewEngine starts no process until a script needs one.
func NewEngine() *Engine {
	return &Engine{idle: make(chan *process, maxIdle)}
}

// Close ends the idle interpreters. They also end by themselves when the worker does.
func (e *Engine) Close() {
	for child := e.takeIdle(); child != nil; child = e.takeIdle() {
		child.end()
	}
}

// Run returns the script's value: a string as it is, anything else as JSON.
// Beside an error it returns the result of the last job that was executed.
func (e *Engine) Run(ctx context.Context, script scheduling.Script) (string, error) {
	child, err := e.begin(order{
		Source: script.Source, ScheduleID: script.ScheduleID, RunID: script.RunID,
		ScheduledAt: script.ScheduledAt.UnixMilli(), Zone: script.ScheduledAt.Location().String(),
	})
	if err != nil {
		return "", fmt.Errorf("start the script's interpreter: %w", err)
	}
	finished := false
	spare := context.AfterFunc(ctx, child.kill)
	defer func() { e.release(child, spare() && finished) }()

	host := &host{script: script}
	last, err := host.serve(ctx, child)
	finished = err == nil
	switch {
	case last.Op == opReturn:
		return last.Text, nil
	case ctx.Err() != nil:
		return host.lastResult, context.Cause(ctx)
	case !finished:
		return host.lastResult, child.causeOfDeath()
	case last.Execution > 0:
		return host.lastResult, host.outcomes[last.Execution-1]
	default:
		return host.lastResult, scheduling.Permanent(errors.New(last.Text))
	}
}

func (e *Engine) begin(o order) (*process, error) {
	for child := e.takeIdle(); child != nil; child = e.takeIdle() {
		if send(child, o) == nil {
			return child, nil
		}
		child.end() // It was killed while idle, which is no reason to fail a run.
	}
	child, err := startProcess()
	if err != nil {
		return nil, err
	}
	if err := send(child, o); err != nil {
		return nil, child.causeOfDeath()
	}
	return child, nil
}

func (e *Engine) takeIdle() *process {
	select {
	case child := <-e.idle:
		return child
	default:
		return nil
	}
}

func (e *Engine) release(child *process, reusable bool) {
	if reusable {
		select {
		case e.idle <- child:
			return
		default:
		}
	}
	child.end()
}
