package main

import (
	"strings"

	"github.com/hibiken/asynq"
)

// Other asynq applications may share the Redis, so only haru's own queues count.
func isHaruQueue(name string) bool { return name == "haru" || strings.HasPrefix(name, "haru-") }

// liveSchedulerEntries counts the periodic entries that running schedulers have announced.
func liveSchedulerEntries(inspector *asynq.Inspector) (n int, err error) {
	entries, err := inspector.SchedulerEntries()
	for _, entry := range entries {
		if strings.HasPrefix(entry.Task.Type(), "haru:") {
			n++
		}
	}
	return n, err
}

// liveWorkers counts processes, each of which runs several asynq servers.
func liveWorkers(inspector *asynq.Inspector) (int, error) {
	type process struct {
		host string
		pid  int
	}
	servers, err := inspector.Servers()
	processes := map[process]bool{}
	for _, server := range servers {
		for name := range server.Queues {
			if isHaruQueue(name) && server.Status == "active" {
				processes[process{server.Host, server.PID}] = true
			}
		}
	}
	return len(processes), err
}
