package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/haru/haru/tasks/scheduling"
)

// process is the worker's handle on an interpreter.
type process struct {
	command *exec.Cmd
	stdin   io.WriteCloser
	output  *json.Decoder
	stderr  firstBytes
}

func startProcess() (*process, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// The environment leaves out the worker's, which holds its secrets.
	p := &process{command: &exec.Cmd{Path: executable, Args: []string{interpreterName}, Env: []string{"GOMAXPROCS=2"}}}
	p.command.Stderr = &p.stderr
	stdin, err := p.command.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := p.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.stdin, p.output = stdin, json.NewDecoder(stdout)
	return p, p.command.Start()
}

func send[T order | answer](p *process, message T) error {
	return json.NewEncoder(p.stdin).Encode(message)
}

func (p *process) kill() {
	_ = p.command.Process.Kill() // It fails only if the process is gone already.
}

// end may be called twice.
func (p *process) end() {
	p.kill()
	_ = p.command.Wait() // The exit status is in ProcessState.
}

// causeOfDeath explains why an interpreter stopped talking. Only a death from outside is worth a retry.
func (p *process) causeOfDeath() error {
	p.end()
	said := string(p.stderr)
	firstLine, _, _ := strings.Cut(said, "\n")
	switch {
	case said == "":
		return fmt.Errorf("the script's interpreter was ended from outside (%s)", p.command.ProcessState)
	case strings.Contains(said, "goroutine stack exceeds"):
		return scheduling.Permanent(errors.New(tooDeep))
	case strings.HasPrefix(said, "panic:"):
		return scheduling.Permanent(fmt.Errorf("the script crashed its interpreter: %s", firstLine))
	default: // Go's runtime has many ways to say that the kernel refused it memory.
		return scheduling.Permanent(fmt.Errorf(
			"the script needed more than %d MiB of memory; look for a string or an array that keeps growing (%s)", maxHeap>>20, firstLine))
	}
}

// firstBytes keeps the start of what is written to it, where Go names the reason for a crash.
type firstBytes []byte

func (b *firstBytes) Write(data []byte) (int, error) {
	const keep = 1024
	*b = append(*b, data[:min(len(data), keep-len(*b))]...)
	return len(data), nil
}
