package script

import (
	"context"
	"fmt"

	"github.com/haru/haru/tasks/scheduling"
)

// maxCalls bounds each of a script's components, executions and log lines, so
// that an endless loop cannot fill the worker's memory, the log or a mailbox.
const maxCalls = 1000

// host is the worker's side of one script.
type host struct {
	script     scheduling.Script
	components []scheduling.Component
	// outcomes has an entry for each execution.
	outcomes   []error
	lastResult string
	logged     int
}

// serve answers the interpreter's calls and returns the one that ends the script.
func (h *host) serve(ctx context.Context, child *process) (call, error) {
	for {
		var c call
		if err := child.output.Decode(&c); err != nil {
			return call{}, err
		}
		if c.Op == opReturn || c.Op == opThrow {
			return c, nil
		}
		a, err := h.answer(ctx, c)
		if ctx.Err() != nil { // A script must not get the chance to catch its own stop.
			return call{}, ctx.Err()
		}
		if err != nil {
			a.Error = err.Error()
		}
		if err := send(child, a); err != nil {
			return call{}, err
		}
	}
}

func (h *host) answer(ctx context.Context, c call) (answer, error) {
	switch c.Op {
	case opComponent:
		return h.component(c.Text)
	case opSet:
		return answer{}, h.components[c.Component].Set(c.Text, c.Argument)
	case opExecute:
		return h.execute(ctx, h.components[c.Component])
	default:
		h.log(c.Text)
		return answer{}, nil
	}
}

func (h *host) component(name string) (answer, error) {
	if len(h.components) == maxCalls {
		return answer{}, tooOften("getComponent")
	}
	component, err := h.script.Container.Component(name)
	if err != nil {
		return answer{}, err
	}
	h.components = append(h.components, component)
	return answer{Component: len(h.components) - 1, Setters: component.Setters()}, nil
}

func (h *host) execute(ctx context.Context, component scheduling.Component) (answer, error) {
	if len(h.outcomes) == maxCalls {
		return answer{}, tooOften("execute")
	}
	result, err := component.Execute(ctx)
	h.lastResult, h.outcomes = result, append(h.outcomes, err)
	return answer{Execution: len(h.outcomes), Result: result}, err
}

func (h *host) log(line string) {
	h.logged++
	if h.logged <= maxCalls {
		h.script.Log.Info("script output", "text", line)
	} else if h.logged == maxCalls+1 {
		h.script.Log.Warn("the rest of the script's output is dropped", "lines", maxCalls)
	}
}

func tooOften(method string) error {
	return fmt.Errorf("a script may call %s %d times; look for an endless loop", method, maxCalls)
}
