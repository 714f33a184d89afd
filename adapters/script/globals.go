package script

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/dop251/goja"
)

// Functions that a script calls throw by panicking with a JavaScript value, as goja has it.

// defineGlobals adds all that a script can reach beyond the language itself.
func (e *evaluation) defineGlobals(o order) {
	scheduledAt, err := e.vm.New(e.vm.Get("Date"), e.vm.ToValue(o.ScheduledAt))
	must(err)
	container, executor, console := e.vm.NewObject(), e.vm.NewObject(), e.vm.NewObject()
	must(errors.Join(
		container.Set("getComponent", e.getComponent),
		executor.Set("scheduleId", o.ScheduleID), executor.Set("runId", o.RunID), executor.Set("scheduledAt", scheduledAt),
		console.Set("log", e.log),
		e.vm.Set("container", container), e.vm.Set("executor", executor), e.vm.Set("console", console),
	))
}

func (e *evaluation) getComponent(name string) *goja.Object {
	found := e.ask(call{Op: opComponent, Text: name})
	methods := map[string]goja.Value{}
	object := e.vm.NewDynamicObject(component{e.vm, name, methods})
	for _, setter := range found.Setters {
		methods[setter] = e.vm.ToValue(func(c goja.FunctionCall) goja.Value {
			e.ask(call{Op: opSet, Component: found.Component, Text: setter, Argument: e.argument(setter, c)})
			return object
		})
	}
	methods["execute"] = e.vm.ToValue(func() string {
		return e.ask(call{Op: opExecute, Component: found.Component}).Result
	})
	return object
}

// argument refuses a missing value, which would set the zero value: dryRun() must not mean dryRun(false).
func (e *evaluation) argument(setter string, c goja.FunctionCall) json.RawMessage {
	value, err := e.stringify(goja.Undefined(), c.Argument(0))
	if err != nil {
		panic(err)
	}
	encoded := value.String()
	if len(c.Arguments) != 1 || goja.IsUndefined(value) || encoded == "null" {
		panic(e.vm.NewTypeError("%s takes one value, and not null or undefined", setter))
	}
	if e.argumentBytes += len(encoded); e.argumentBytes > maxArguments {
		panic(e.vm.NewTypeError("a script may pass %d MiB to setters in all", maxArguments>>20))
	}
	return json.RawMessage(encoded)
}

func (e *evaluation) log(values ...goja.Value) {
	words := make([]string, len(values))
	for i, value := range values {
		var err error
		if words[i], err = e.text(value); err != nil {
			panic(err)
		}
	}
	e.ask(call{Op: opLog, Text: strings.Join(words, " ")})
}

// ask makes a call to the worker and throws if it fails.
func (e *evaluation) ask(c call) answer {
	e.link.send(c)
	a := receive[answer](e.link)
	if a.Error == "" {
		return a
	}
	thrown, err := e.vm.New(e.vm.Get("Error"), e.vm.ToValue(a.Error))
	if err != nil {
		panic(err)
	}
	if a.Execution > 0 {
		e.failedExecutions[thrown] = a.Execution
	}
	panic(thrown)
}

// component is a job as a script sees it. Unlike a plain object it throws at a
// wrong name or an assignment, so that a job never runs with a setting silently missed.
type component struct {
	vm      *goja.Runtime
	name    string
	methods map[string]goja.Value
}

func (c component) Get(method string) goja.Value {
	if c.Has(method) {
		return c.methods[method]
	}
	if method == "toJSON" || method == "then" { // The component itself was returned.
		panic(c.vm.NewTypeError("component %s was not executed; end the chain with .execute()", c.name))
	}
	panic(c.vm.NewTypeError("component %s has no method %s; it has %s", c.name, method, strings.Join(c.Keys(), ", ")))
}

func (c component) Set(setting string, _ goja.Value) bool {
	panic(c.vm.NewTypeError("component %s is changed through its setters, not by assigning to %s", c.name, setting))
}

func (c component) Has(method string) bool { return c.methods[method] != nil }
func (c component) Delete(string) bool     { return false }
func (c component) Keys() []string         { return slices.Sorted(maps.Keys(c.methods)) }
