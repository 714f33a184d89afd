package script

import "encoding/json"

// The worker and an interpreter take turns, one JSON value each, over the
// interpreter's standard input and output. The worker opens with an order; the
// interpreter makes calls, each of which gets an answer, until its last one ends the script.

type order struct {
	Source     string
	ScheduleID string
	RunID      string
	// ScheduledAt is in Unix milliseconds.
	ScheduledAt int64
	Zone        string
}

type operation string

const (
	opComponent operation = "component"
	opSet       operation = "set"
	opExecute   operation = "execute"
	opLog       operation = "log"
	opReturn    operation = "return"
	opThrow     operation = "throw"
)

type call struct {
	Op operation
	// Component is a number from an earlier answer.
	Component int
	// Text is the name of the component or setter, the line to log, the result or the error.
	Text     string
	Argument json.RawMessage
	// Execution, with opThrow, is the failed execution whose error the script let through, or 0.
	Execution int
}

type answer struct {
	Error     string
	Component int
	Setters   []string
	// Execution counts from 1.
	Execution int
	Result    string
}

const (
	// maxText, in characters, is more than the history keeps of a result or an error.
	maxText = 5000
	// maxArguments bounds, in bytes, what one script can make the worker hold.
	maxArguments = 4 << 20
)
