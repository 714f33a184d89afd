package scheduling

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Task is the script_data of a schedule whose script_type is task: an asynq task
// for another service's workers.
type Task struct {
	Type    string          `json:"type"`
	Queue   string          `json:"queue"`
	Payload json.RawMessage `json:"payload"`
}

func parseTask(data string) (Task, error) {
	task := Task{Queue: "default"}
	err := decodeStrictly([]byte(data), &task)
	if err == nil {
		err = task.validate()
	}
	if err != nil {
		return task, fmt.Errorf(`script_data: %w; a task looks like {"type": "report:build", "queue": "default", "payload": {}}`, err)
	}
	return task, nil
}

// validate keeps schedules away from haru's own tasks. Those are all on haru's
// queues, where only the public entry point for mail is open.
func (t Task) validate() error {
	switch {
	case strings.TrimSpace(t.Type) == "":
		return errors.New("type is required")
	case strings.TrimSpace(t.Queue) == "":
		return errors.New("queue is blank")
	case strings.HasPrefix(t.Type, "haru:") || t.Type == "email:deliver":
		return fmt.Errorf("type %q is internal to haru", t.Type)
	case strings.HasPrefix(t.Queue, "haru-") || t.Queue == "haru" && t.Type != "email:send":
		return fmt.Errorf("queue %q is haru's own, and a schedule may only put email:send on queue haru", t.Queue)
	}
	return nil
}
