package script

import (
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"
	_ "time/tzdata" // Imported here so that it is ready before this package's init.
)

const (
	// interpreterName is the child's argv[0], and what ps shows.
	interpreterName = "haru-script"

	maxHeap  = 64 << 20
	maxStack = 16 << 20
	// maxMapped counts address space, touched or not, of which thread stacks and the runtime reserve much.
	maxMapped = 768 << 20
)

// An interpreter never reaches main. Were this a call for each main to make,
// one that forgot it would start a second worker in place of an interpreter.
func init() {
	if os.Args[0] == interpreterName {
		go interpret() // The goroutine of init is tied to one thread, which slows every exchange.
		select {}
	}
}

// interpret is the child's main: it runs the worker's scripts one after another.
func interpret() {
	// Ctrl-C and systemd signal the whole group. The worker drains, and ends its interpreters itself.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM)
	debug.SetMaxStack(maxStack)
	// One long copy can hold up watchHeap, so the kernel backs it. A refusal means that a lower limit is in force.
	_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: maxMapped, Max: maxMapped})
	// The collector works hard from here on, so that garbage alone does not reach maxHeap.
	debug.SetMemoryLimit(maxHeap / 2)

	link := &link{input: make(chan json.RawMessage), output: json.NewEncoder(os.Stdout)}
	go link.listen()
	for {
		o := receive[order](link)
		zone, err := time.LoadLocation(o.Zone)
		must(err)
		time.Local = zone // goja's Date knows no other zone.

		done := make(chan struct{})
		go watchHeap(done)
		last := evaluate(o, link)
		close(done)
		if heapSize() > maxHeap/4 { // One script's garbage must not count against the next.
			debug.FreeOSMemory()
		}
		link.send(last)
	}
}

// watchHeap ends the process once the heap passes maxHeap. A huge allocation
// counts from the moment it is made, so it is caught while it is being filled,
// when the system has provided only a small part of it.
func watchHeap(done <-chan struct{}) {
	for {
		time.Sleep(2 * time.Millisecond)
		select {
		case <-done:
			return
		default:
		}
		if heapSize() > maxHeap {
			fmt.Fprintln(os.Stderr, "out of memory")
			os.Exit(1)
		}
	}
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// link is the interpreter's line to the worker.
type link struct {
	input  chan json.RawMessage
	output *json.Encoder
}

// listen reads even while a script computes, so that an endless loop does not outlive a killed worker.
func (l *link) listen() {
	stdin := json.NewDecoder(os.Stdin)
	for {
		var message json.RawMessage
		if stdin.Decode(&message) != nil {
			os.Exit(0)
		}
		l.input <- message
	}
}

func (l *link) send(c call) {
	c.Text = fmt.Sprintf("%.*s", maxText, c.Text)
	must(l.output.Encode(c))
}

func receive[T order | answer](l *link) (message T) {
	must(json.Unmarshal(<-l.input, &message))
	return message
}

// must crashes the interpreter; the worker reports the reason as the run's error.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
