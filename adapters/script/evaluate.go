package script

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
)

const (
	maxCallDepth = 5000
	tooDeep      = "the script nests too deeply; look for a function that calls itself without end"
	// fileName is what errors call the script.
	fileName = "script"
)

// evaluation is one script in a runtime of its own, so nothing carries over to the next.
type evaluation struct {
	vm   *goja.Runtime
	link *link
	// stringify and toString are taken before the script can replace them.
	stringify, toString goja.Callable
	// failedExecutions maps the errors that execute has thrown to their executions.
	failedExecutions map[*goja.Object]int
	argumentBytes    int
}

// evaluate runs a script and returns the call that ends it.
func evaluate(o order, link *link) call {
	vm := goja.New()
	vm.SetMaxCallStackSize(maxCallDepth)
	vm.SetParserOptions(parser.WithDisableSourceMaps)
	e := &evaluation{vm: vm, link: link, failedExecutions: map[*goja.Object]int{}}
	e.stringify, _ = goja.AssertFunction(vm.Get("JSON").ToObject(vm).Get("stringify"))
	e.toString, _ = goja.AssertFunction(vm.Get("String"))
	e.defineGlobals(o)

	result, err := e.run(o.Source)
	if err != nil {
		return e.failure(err)
	}
	return call{Op: opReturn, Text: result}
}

func (e *evaluation) run(source string) (string, error) {
	program, err := compile("(" + strings.TrimRight(source, "; \t\r\n") + "\n)")
	if err != nil {
		program, err = compile("(function(){" + source + "\n})()")
	}
	if err != nil {
		return "", err
	}
	value, err := e.vm.RunProgram(program)
	if err != nil {
		return "", err
	}
	if value, err = settled(value); err != nil || goja.IsUndefined(value) || goja.IsNull(value) {
		return "", err
	}
	return e.text(value)
}

// compile turns source maps off, as goja would read the file that a comment names.
func compile(source string) (*goja.Program, error) {
	tree, err := goja.Parse(fileName, source, parser.WithDisableSourceMaps)
	if err != nil {
		return nil, err
	}
	return goja.CompileAST(tree, false)
}

// rejection is the error of a script that returned a rejected promise.
type rejection struct{ reason goja.Value }

func (r rejection) Error() string     { return "the script's promise was rejected" }
func (r rejection) Value() goja.Value { return r.reason }

// settled looks inside a promise, so that a throw in an async function does not pass for success.
func settled(value goja.Value) (goja.Value, error) {
	object, ok := value.(*goja.Object)
	if !ok || object.ExportType() != reflect.TypeFor[*goja.Promise]() {
		return value, nil
	}
	promise, _ := object.Export().(*goja.Promise)
	switch promise.State() {
	case goja.PromiseStateFulfilled:
		return promise.Result(), nil
	case goja.PromiseStateRejected:
		return nil, rejection{promise.Result()}
	default:
		return nil, errors.New("the script returned a promise that never settles")
	}
}

// text gives data as JSON, and errors, functions and primitives as String does.
func (e *evaluation) text(value goja.Value) (string, error) {
	convert := e.toString
	if object, ok := value.(*goja.Object); ok && object.ClassName() != "Error" && object.ClassName() != "Function" {
		convert = e.stringify
	}
	converted, err := convert(goja.Undefined(), value)
	if err != nil {
		return "", err
	}
	return converted.String(), nil
}

// thrown is an error that carries a JavaScript value.
type thrown interface {
	error
	Value() goja.Value
}

func (e *evaluation) failure(err error) call {
	if _, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return call{Op: opThrow, Text: tooDeep}
	}
	throw, ok := errors.AsType[thrown](err)
	if !ok {
		return call{Op: opThrow, Text: err.Error()}
	}
	text, textErr := e.text(throw.Value())
	if textErr != nil {
		text = "the script threw a value that cannot be shown"
	}
	object, _ := throw.Value().(*goja.Object)
	return call{Op: opThrow, Text: text + place(err), Execution: e.failedExecutions[object]}
}

// place names the line that threw. The column is left out, since the wrapper shifts it.
func place(err error) string {
	if exception, ok := errors.AsType[*goja.Exception](err); ok {
		for _, frame := range exception.Stack() {
			if frame.SrcName() == fileName {
				return fmt.Sprintf(" (line %d)", frame.Position().Line)
			}
		}
	}
	return ""
}
