package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/haru/haru/tasks/scheduling"
)

const (
	// JobsQueue holds the runs that any worker may take. Each other target has a queue named after it.
	JobsQueue = "haru-jobs"
	// runTaskTimeout is above any max_duration, which the runner enforces itself.
	runTaskTimeout = 8 * 24 * time.Hour
	// rememberTaskFor is how long another service's task keeps its ID, so that a run taken over does not repeat it.
	rememberTaskFor = time.Hour
)

// RunQueue carries runs to workers as tasks of type job:NAME, and enqueues other services' tasks.
type RunQueue struct {
	client    *Client
	inspector *asynq.Inspector
}

// NewRunQueue returns a scheduling.Dispatcher and scheduling.TaskQueue.
func NewRunQueue(rdb redis.UniversalClient) *RunQueue {
	return &RunQueue{client: NewClient(rdb), inspector: asynq.NewInspectorFromRedisClient(rdb)}
}

type runPayload struct {
	RunID      string `json:"run_id"`
	ScheduleID string `json:"schedule"`
	Claims     int    `json:"claims"`
	Target     string `json:"target"`
}

func targetQueue(target string) string {
	if target == scheduling.AnyTarget {
		return JobsQueue
	}
	// Escaping keeps braces out of Redis's hash tag, and slashes out of asynqmon's links.
	return JobsQueue + "-" + url.QueryEscape(target)
}

func targetQueues(list string) []string {
	targets := scheduling.ParseTargets(list)
	if slices.Contains(targets, scheduling.AnyTarget) {
		return []string{JobsQueue}
	}
	for i, target := range targets {
		targets[i] = targetQueue(target)
	}
	return targets
}

func runTaskID(dispatch scheduling.Dispatch) string {
	return fmt.Sprintf("%s-%d", dispatch.RunID, dispatch.Claims)
}

// Dispatch makes sure that a task for the run waits in the queue of each of its targets.
func (q *RunQueue) Dispatch(ctx context.Context, dispatch scheduling.Dispatch) error {
	payload, err := json.Marshal(runPayload(dispatch))
	if err != nil {
		return err
	}
	id := runTaskID(dispatch)
	for _, queue := range targetQueues(dispatch.Target) {
		// asynq's retries only keep a dead worker's task out of the archive; by then it finds nothing to do.
		task := asynq.NewTask("job:"+dispatch.ScheduleID, payload, asynq.Queue(queue), asynq.MaxRetry(5), asynq.Timeout(runTaskTimeout))
		err := q.client.Enqueue(ctx, task, asynq.TaskID(id))
		if errors.Is(err, asynq.ErrTaskIDConflict) {
			err = nil
			// The ID also stays taken by a task that was archived, or whose worker died before claiming the run.
			if info, _ := q.inspector.GetTaskInfo(queue, id); info != nil && info.State != asynq.TaskStatePending {
				err = q.client.Enqueue(ctx, task, asynq.Unique(time.Minute))
			}
		}
		if err != nil && !errors.Is(err, asynq.ErrDuplicateTask) {
			return err
		}
	}
	return nil
}

// Withdraw removes the copies that wait for a run's other targets, which may have no worker to discard them.
func (q *RunQueue) Withdraw(dispatch scheduling.Dispatch) {
	if queues := targetQueues(dispatch.Target); len(queues) > 1 {
		for _, queue := range queues {
			// This fails for the copy being handled. Any other that stays is void and harmless.
			_ = q.inspector.DeleteTask(queue, runTaskID(dispatch))
		}
	}
}

// EnqueueOnce enqueues another service's task, unless one with this id was enqueued lately.
func (q *RunQueue) EnqueueOnce(ctx context.Context, id string, task scheduling.Task) error {
	err := q.client.Enqueue(ctx, asynq.NewTask(task.Type, task.Payload),
		asynq.Queue(task.Queue), asynq.TaskID(id), asynq.Retention(rememberTaskFor))
	if errors.Is(err, asynq.ErrTaskIDConflict) {
		return nil
	}
	return err
}
