package datajob

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/haru/haru/tasks/scheduling"
)

const (
	maxBatchSize = 10000
	maxDays      = 36500
)

// Source is the settings that every data job has.
type Source struct {
	Table string `json:"table"`
	// Where is an SQL condition that a row must meet too, or the job leaves it alone.
	Where string `json:"where,omitempty"`
	// ColumnTimezone is the zone of timestamp and date columns.
	ColumnTimezone   string              `json:"column_timezone,omitempty"`
	BatchSize        int                 `json:"batch_size"`
	Pause            scheduling.Duration `json:"pause"`
	StatementTimeout scheduling.Duration `json:"statement_timeout"`
	// LockTimeout bounds the wait for a lock on a whole table. Rows are not waited for.
	LockTimeout scheduling.Duration `json:"lock_timeout"`
}

// DefaultSource has no pause between batches.
func DefaultSource(table string, batchSize int) Source {
	return Source{
		Table: table, BatchSize: batchSize,
		StatementTimeout: scheduling.Duration(10 * time.Second),
		LockTimeout:      scheduling.Duration(2 * time.Second),
	}
}

// BatchOptions are the timeouts of the job's transactions.
func (s Source) BatchOptions() scheduling.BatchOptions {
	return scheduling.BatchOptions{StatementTimeout: time.Duration(s.StatementTimeout), LockTimeout: time.Duration(s.LockTimeout)}
}

// Validate checks what can be checked without the database.
func (s Source) Validate() error {
	switch {
	case strings.TrimSpace(s.Table) == "":
		return errors.New(`table is empty; write it as in SQL, such as shop."Product"`)
	case s.BatchSize < 1 || s.BatchSize > maxBatchSize:
		return fmt.Errorf("batch_size is %d; give 1 to %d", s.BatchSize, maxBatchSize)
	}
	if s.ColumnTimezone != "" {
		if _, err := time.LoadLocation(s.ColumnTimezone); err != nil || s.ColumnTimezone == "Local" {
			return fmt.Errorf(`column_timezone %q is not a zone; write a name such as "UTC" or "Asia/Seoul"`, s.ColumnTimezone)
		}
	}
	return cmp.Or(validTimeout("statement_timeout", s.StatementTimeout), validTimeout("lock_timeout", s.LockTimeout))
}

func validTimeout(key string, timeout scheduling.Duration) error {
	if d := time.Duration(timeout); d < time.Millisecond || d > time.Hour {
		return fmt.Errorf(`%s is %v; give "1ms" to "1h"`, key, d)
	}
	return nil
}

// ValidDays checks a retention period. Zero is refused, being what a forgotten value looks like.
func ValidDays(key string, days int) error {
	if days < 1 || days > maxDays {
		return fmt.Errorf("%s is %d; give 1 to %d", key, days, maxDays)
	}
	return nil
}

// DaysBefore counts in days of 24 hours, so that a change of the clocks shortens no retention period.
func DaysBefore(now time.Time, days int) time.Time {
	return now.Add(-time.Duration(days) * 24 * time.Hour)
}

// Accounts is the settings that describe a table of accounts.
type Accounts struct {
	Source

	EmailColumn string `json:"email_column"`
	// LastActiveColumns count by their latest value.
	LastActiveColumns []string `json:"last_active_columns"`
	StatusColumn      string   `json:"status_column"`
	ActiveValue       Scalar   `json:"active_value"`
	DormantValue      Scalar   `json:"dormant_value"`
	// DormantAtColumn, if any, holds when the account turned dormant.
	DormantAtColumn string `json:"dormant_at_column,omitempty"`
}

// DefaultAccounts is shared by the jobs on accounts, so that they agree where neither is told otherwise.
func DefaultAccounts() Accounts {
	return Accounts{
		Source:      DefaultSource("accounts", 500),
		EmailColumn: "email", LastActiveColumns: []string{"last_login_at", "created_at"},
		StatusColumn: "status", ActiveValue: "active", DormantValue: "dormant",
	}
}

// Validate checks what can be checked without the database.
func (a Accounts) Validate() error {
	switch {
	case len(a.LastActiveColumns) == 0:
		return errors.New(`last_active_columns is empty; name at least one, such as ["last_login_at"]`)
	case a.ActiveValue == a.DormantValue:
		return fmt.Errorf("active_value and dormant_value are both %q; they must differ", a.ActiveValue)
	}
	return a.Source.Validate()
}

// Scalar is a column's value, written in JSON as text, a number, true or false.
type Scalar string

// UnmarshalJSON keeps a number's digits as they were written.
func (s *Scalar) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		return json.Unmarshal(data, (*string)(s))
	case '{', '[', 'n':
		return fmt.Errorf("found %.40s; write text in double quotes, a number, true or false", data)
	}
	*s = Scalar(data)
	return nil
}

// Child is a table whose rows are deleted with the row that they refer to.
type Child struct {
	Table string `json:"table"`
	// Columns hold the parent's primary key where there is no foreign key to say so.
	Columns []string `json:"columns,omitempty"`
}

// UnmarshalJSON takes a table's name alone, too.
func (c *Child) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &c.Table)
	}
	type fields Child
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode((*fields)(c)); err != nil || c.Table == "" {
		return fmt.Errorf(`found %.60s; write a table's name, or {"table": "reviews", "columns": ["product_id"]}`, data)
	}
	return nil
}
