package adminapi

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"
)

// fessVersion is the release of Fess whose API this is.
const fessVersion = "15.9"

// Fess's statuses; 0 is success.
const (
	statusRefused      = 1
	statusFailed       = 2
	statusUnauthorized = 3
)

// response is the inside of every reply. Each route fills in a few of its fields.
type response struct {
	Version string `json:"version"`
	Status  int    `json:"status"`
	Message string `json:"message,omitempty"`

	ID      string `json:"id,omitempty"`
	Created *bool  `json:"created,omitempty"`

	Setting  *setting      `json:"setting,omitempty"`
	Log      *jobLog       `json:"log,omitempty"`
	Settings []setting     `json:"settings,omitzero"`
	Logs     []jobLog      `json:"logs,omitzero"`
	Records  []auditRecord `json:"records,omitzero"`
	Total    *int          `json:"total,omitempty"`

	RunID    string `json:"run_id,omitempty"`
	JobLogID string `json:"job_log_id,omitempty"`
	// JobLogIDCamel is the spelling that some releases of fessctl read.
	JobLogIDCamel string `json:"jobLogId,omitempty"`

	Engine *engine `json:"engine,omitempty"`
}

type engine struct {
	Status string `json:"status"`
}

func write(w http.ResponseWriter, code int, answer response) {
	answer.Version = fessVersion
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(map[string]response{"response": answer}) // An error means that the client has gone.
}

// millis is Fess's form of a time: epoch milliseconds as a string. It is blank for the zero time.
func millis(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return strconv.FormatInt(t.UnixMilli(), 10)
}

// showAll never returns nil, so that an empty page is [] and not absent.
func showAll[Item, Shown any](items []Item, show func(Item) Shown) []Shown {
	shown := make([]Shown, len(items))
	for i, item := range items {
		shown[i] = show(item)
	}
	return shown
}
