package systems

import (
	"bytes"
	"encoding/csv"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/haru/haru/bench/workload"
)

// Bulk mail comes in batches of this size, from this many clients at once.
const (
	batchSize    = 1000
	batchClients = 2
)

// Feed is one of haru's entry points.
type Feed struct {
	queues bool
	pack   func(*Haru, []workload.Mail) (Submit, error)
}

// TaskPerMail enqueues an asynq task for each mail.
func TaskPerMail() Feed {
	return Feed{true, func(h *Haru, mails []workload.Mail) (Submit, error) {
		return enqueue(h.t, "haru", singly(mails)), nil
	}}
}

// TaskPerBatch enqueues an asynq task for each batch.
func TaskPerBatch() Feed {
	return Feed{true, func(h *Haru, mails []workload.Mail) (Submit, error) {
		return enqueue(h.t, "haru", batched(mails)), nil
	}}
}

// HTTP posts each batch.
func HTTP() Feed {
	return Feed{false, func(h *Haru, mails []workload.Mail) (Submit, error) {
		bodies := batched(mails)
		return func() error {
			return concurrently(batchClients, bodies, func(body []byte) error {
				return h.Call(http.MethodPost, "/api/v1/emails", body, nil)
			})
		}, nil
	}}
}

// SQL calls haru.send_email with each batch. That only stores the payload, so it goes on
// until a worker has accepted them all, as the other entry points have when they answer.
func SQL() Feed {
	return Feed{false, func(h *Haru, mails []workload.Mail) (Submit, error) {
		t, payloads := h.t, batched(mails)
		return func() error {
			err := concurrently(batchClients, payloads, func(payload []byte) error {
				_, err := t.DB.Exec(t.Ctx, "SELECT haru.send_email($1::jsonb)", payload)
				return err
			})
			if err != nil {
				return err
			}
			return t.Poll(10*time.Millisecond, func() (empty bool, err error) {
				err = t.DB.QueryRow(t.Ctx, "SELECT NOT EXISTS (SELECT FROM haru.inbox)").Scan(&empty)
				return empty, err
			})
		}, nil
	}}
}

// CSV runs haru send on one file.
func CSV() Feed {
	return Feed{false, func(h *Haru, mails []workload.Mail) (Submit, error) {
		rows := [][]string{{"email", "name", "order", "item", "total"}}
		for _, mail := range mails {
			rows = append(rows, []string{mail.To, mail.Data.Name, mail.Data.Order, mail.Data.Item, mail.Data.Total})
		}
		var content bytes.Buffer
		if err := csv.NewWriter(&content).WriteAll(rows); err != nil {
			return nil, err
		}
		path := filepath.Join(h.t.Dir, "people.csv")
		return func() error {
			return h.Command("send", path, "--template", workload.Template, "--subject", workload.Subject)
		}, os.WriteFile(path, content.Bytes(), 0o600)
	}}
}

func batched(mails []workload.Mail) (payloads [][]byte) {
	for batch := range slices.Chunk(mails, batchSize) {
		payloads = append(payloads, workload.JSON(map[string][]workload.Mail{"messages": batch}))
	}
	return payloads
}
