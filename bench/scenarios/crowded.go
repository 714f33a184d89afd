package scenarios

import (
	"context"
	_ "embed"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/haru/haru/bench/rig"
	"github.com/haru/haru/bench/sink"
	"github.com/haru/haru/bench/systems"
	"github.com/haru/haru/bench/workload"
)

const (
	activeSenders = 1000
	// historyPerMail makes 5,000,000 finished rows at the usual size.
	historyPerMail = 100
)

//go:embed history.sql
var historySQL string

func crowded() Scenario {
	clean := haru(systems.TaskPerBatch())
	many := systems.Setup{Senders: activeSenders}.Open(systems.TaskPerBatch())
	return Scenario{
		Name: "crowded", Size: 50_000, Rounds: 3,
		About: "%s mails in batches by task: on a clean database; on one with 100 times as many finished rows; " +
			"spread over 1,000 senders; and while another transaction stays open.",
		Entries: []Entry{
			{"haru-clean", drain(clean)},
			{"haru-history", drain(after(storeHistory, clean))},
			{"haru-senders", drainEdited(many, func(i int, mail *workload.Mail) { mail.Sender = systems.NumberedSender(i % activeSenders) })},
			{"haru-long-tx", drain(after(holdTransaction, clean))},
		},
		Targets: atLeast(0.7, mailRate, "haru-clean", "haru-history", "haru-senders", "haru-long-tx"),
	}
}

func after(prepare func(*rig.Trial, *sink.Sink) error, open systems.Opener) systems.Opener {
	return func(t *rig.Trial, s *sink.Sink) (systems.Mailer, error) {
		if err := prepare(t, s); err != nil {
			return systems.Mailer{}, err
		}
		return open(t, s)
	}
}

// storeHistory seeds its database once. Each round then adds its own mail to the history.
func storeHistory(t *rig.Trial, s *sink.Sink) error {
	return t.UseLasting("history", func() error {
		if _, err := systems.StartHaru(t, s, systems.Setup{}); err != nil {
			return err
		}
		t.StopProcesses()
		return t.Exec(strings.ReplaceAll(historySQL, ":rows", strconv.Itoa(t.Size*historyPerMail)), "VACUUM ANALYZE")
	})
}

// holdTransaction keeps a snapshot and a transaction ID, so that no dead row can be cleared.
func holdTransaction(t *rig.Trial, _ *sink.Sink) error {
	tx, err := t.DB.BeginTx(t.Ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead})
	if err != nil {
		return err
	}
	t.Cleanup(func() { _ = tx.Rollback(context.WithoutCancel(t.Ctx)) })
	_, err = tx.Exec(t.Ctx, "SELECT pg_current_xact_id()")
	return err
}
