// Package testgrid is a mock of SendGrid on loopback: POST /v3/mail/send, held
// to the published specification, and the signing side of the event webhook.
package testgrid

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// APIKey is the only key that the mock takes.
const APIKey = "SG.testgrid" //nolint:gosec // opens nothing but this mock

const maxRequest = 30 << 20

// Options configure a Grid. The zero value accepts and records every valid request.
type Options struct {
	// OnMail gets each accepted request in place of the record. It is called concurrently.
	OnMail func(Request)
	// Hook sees each valid request first. If it returns true it has answered,
	// and the mail is not accepted. It hangs up by panic(http.ErrAbortHandler).
	Hook func(w http.ResponseWriter, r *http.Request, mail Request) bool
}

// Grid is a running mock. Its methods are safe for concurrent use.
type Grid struct {
	// URL is the transport's base_url, and WebhookKey its webhook_key.
	URL, WebhookKey string

	options  Options
	server   *http.Server
	listener net.Listener
	key      *ecdsa.PrivateKey
	accepted atomic.Int64

	mu    sync.Mutex
	mails []Request
}

// Start listens on a free port and serves until Stop.
func Start(options Options) (*Grid, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	g := &Grid{URL: "http://" + listener.Addr().String(), WebhookKey: base64.StdEncoding.EncodeToString(public), options: options, key: key, listener: listener}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v3/mail/send", g.send)
	g.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = g.server.Serve(listener) }() // it ends with Stop
	return g, nil
}

// Stop closes the port and every connection.
func (g *Grid) Stop() {
	_ = g.server.Close()
	_ = g.listener.Close() // Serve may not have taken it over yet
}

// Mails returns the record in order of acceptance.
func (g *Grid) Mails() []Request {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.mails)
}

// Count is the number of accepted requests, those given to OnMail included.
func (g *Grid) Count() int { return int(g.accepted.Load()) }

// Sign returns the headers with which SendGrid would post body to the event webhook.
func (g *Grid) Sign(body []byte) (http.Header, error) {
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	digest := sha256.Sum256(append([]byte(timestamp), body...))
	signature, err := ecdsa.SignASN1(rand.Reader, g.key, digest[:])
	return http.Header{
		"Content-Type":                           {"application/json"},
		"X-Twilio-Email-Event-Webhook-Signature": {base64.StdEncoding.EncodeToString(signature)},
		"X-Twilio-Email-Event-Webhook-Timestamp": {timestamp},
	}, err
}

func (g *Grid) send(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+APIKey {
		Refuse(w, http.StatusUnauthorized, "authorization required")
		return
	}
	if r.Header.Get("Content-Type") != "application/json" {
		Refuse(w, http.StatusUnsupportedMediaType, "the body must be application/json")
		return
	}
	var mail Request
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&mail)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		Refuse(w, http.StatusRequestEntityTooLarge, "content too large")
		return
	}
	if err = errors.Join(err, mail.validate()); err != nil {
		Refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	if g.options.Hook != nil && g.options.Hook(w, r, mail) {
		return
	}
	if g.options.OnMail != nil {
		g.options.OnMail(mail)
	} else {
		g.mu.Lock()
		g.mails = append(g.mails, mail)
		g.mu.Unlock()
	}
	w.Header().Set("X-Message-Id", "grid-"+strconv.FormatInt(g.accepted.Add(1), 10))
	w.WriteHeader(http.StatusAccepted)
}

// Refuse answers with an error in SendGrid's form.
func Refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string][]map[string]*string{"errors": {{"message": &message, "field": nil}}})
}
