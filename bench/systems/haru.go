package systems

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"time"

	"github.com/haru/haru/adapters/localservers"
	"github.com/haru/haru/bench/rig"
	"github.com/haru/haru/bench/sink"
	"github.com/haru/haru/bench/workload"
)

// Haru is a deployment of the real programs.
type Haru struct {
	t         *rig.Trial
	setup     Setup
	env       []string
	token     string
	scheduler string
	workers   []string
}

// StartHaru starts a scheduler, which migrates, and no workers yet.
func StartHaru(t *rig.Trial, s *sink.Sink, setup Setup) (h *Haru, err error) {
	dir := filepath.Join(t.Dir, "config")
	h = &Haru{t: t, setup: setup, token: rand.Text()}
	h.env = []string{
		"HARU_DATABASE_URL=" + t.DatabaseURL, "HARU_REDIS_URL=" + t.RedisURL, "HARU_CONFIG_DIR=" + dir, "HARU_ADMIN_TOKEN=" + h.token,
	}
	if err := setup.write(dir, s); err != nil {
		return nil, err
	}
	if h.scheduler, err = h.spawn(rig.Scheduler); err != nil {
		return nil, err
	}
	return h, h.awaitReady(h.scheduler)
}

// Open is the Opener of a deployment that is fed in one way.
func (setup Setup) Open(feed Feed) Opener {
	return func(t *rig.Trial, s *sink.Sink) (Mailer, error) {
		h, err := StartHaru(t, s, setup)
		if err != nil {
			return Mailer{}, err
		}
		return h.Mailer(feed)
	}
}

// Mailer's record holds the mail that is accepted from now on.
func (h *Haru) Mailer(feed Feed) (Mailer, error) {
	var lastID int64
	err := h.t.DB.QueryRow(h.t.Ctx, "SELECT coalesce(max(id), 0) FROM haru.mail").Scan(&lastID)
	start := h.StartWorkers
	if feed.queues {
		start = h.spawnWorkers
	}
	return Mailer{
		Pack: func(mails []workload.Mail) (Submit, error) { return feed.pack(h, mails) }, Queues: feed.queues, Start: start,
		Record: Record{
			// "+ 0" keeps the planner from using this condition to find a mail.
			rows:    fmt.Sprintf("(SELECT * FROM haru.messages WHERE id + 0 > %d) AS messages", lastID),
			indexed: "lower(recipient)", valueOf: func(mail workload.Mail) string { return mail.To },
		},
	}, err
}

// StartWorkers starts those that are not running, and waits until all are ready and the
// periodic tasks have begun, without which nobody looks at the SQL inbox.
func (h *Haru) StartWorkers() error {
	if err := h.spawnWorkers(); err != nil {
		return err
	}
	if err := concurrently(1, h.workers, h.awaitReady); err != nil {
		return err
	}
	return h.t.Poll(10*time.Millisecond, func() (swept bool, err error) {
		err = h.t.DB.QueryRow(h.t.Ctx, "SELECT last_at > 'epoch' FROM haru.sweeps").Scan(&swept)
		return swept, err
	})
}

func (h *Haru) spawnWorkers() error {
	for len(h.workers) < max(1, h.setup.Workers) {
		addr, err := h.spawn(rig.Worker)
		if err != nil {
			return err
		}
		h.workers = append(h.workers, addr)
	}
	return nil
}

func (h *Haru) spawn(part rig.Part) (addr string, err error) {
	port, err := localservers.FreePort()
	if err != nil {
		return "", err
	}
	addr = fmt.Sprint("127.0.0.1:", port)
	return addr, h.t.Spawn(part, append([]string{"HARU_HTTP_ADDR=" + addr}, h.env...), h.t.Haru(string(part)))
}

func (h *Haru) awaitReady(addr string) error {
	return h.t.Poll(10*time.Millisecond, func() (bool, error) {
		_, err := h.request(http.MethodGet, addr, "/readyz", nil)
		return err == nil, nil
	})
}

// Command runs the CLI.
func (h *Haru) Command(args ...string) error {
	return rig.Run(rig.Command(h.t.Ctx, h.env, h.t.Haru("haru"), args...))
}

// Call makes a request of the scheduler, and decodes the answer into reply unless that is nil.
func (h *Haru) Call(method, path string, body []byte, reply any) error {
	answer, err := h.request(method, h.scheduler, path, body)
	if err != nil || reply == nil {
		return err
	}
	return json.Unmarshal(answer, reply)
}

func (h *Haru) request(method, addr, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(h.t.Ctx, method, "http://"+addr+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+h.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %.500s", method, path, response.Status, answer)
	}
	return answer, err
}

// RunJob starts a schedule through the admin API and waits for it. It returns how long a worker had it.
func (h *Haru) RunJob(schedule string) (time.Duration, error) {
	var reply struct {
		Response struct {
			RunID string `json:"run_id"`
			Log   struct {
				Status string `json:"run_status"`
				Result string `json:"script_result"`
			}
		}
	}
	if err := h.Call(http.MethodPut, "/api/admin/scheduler/"+schedule+"/start", nil, &reply); err != nil {
		return 0, err
	}
	id, log := reply.Response.RunID, &reply.Response.Log
	var worked time.Duration
	err := h.t.Poll(10*time.Millisecond, func() (done bool, err error) {
		err = h.t.DB.QueryRow(h.t.Ctx, `SELECT finished_at IS NOT NULL, worked_ms * 1000000 FROM haru.runs WHERE id = $1`, id).
			Scan(&done, (*int64)(&worked))
		return done, err
	})
	if err == nil {
		err = h.Call(http.MethodGet, "/api/admin/joblog/log/"+id, nil, &reply)
	}
	if err == nil && log.Status != "ok" {
		err = fmt.Errorf("%s ended as %s: %s", schedule, log.Status, log.Result)
	}
	return worked, err
}
