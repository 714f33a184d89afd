// Package sendgrid delivers mail through SendGrid's v3 API and reads its event webhook.
package sendgrid

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/haru/haru/tasks/email"
)

const (
	defaultBaseURL = "https://api.sendgrid.com"
	defaultTimeout = time.Minute
	connectTimeout = 15 * time.Second
	// idleTimeout is short because a request that crosses the server's own idle close is in doubt.
	idleTimeout = 4 * time.Second
	maxIdle     = 1024
	maxResponse = 64 << 10
)

// Options say how to reach SendGrid.
type Options struct {
	APIKey string
	// BaseURL defaults to https://api.sendgrid.com. It may be http:// on loopback only.
	BaseURL string
	// Timeout bounds one request, a minute by default.
	Timeout time.Duration
}

// Transport is an email.Transport. It is safe for concurrent use.
type Transport struct {
	url, authorization string
	timeout            time.Duration
	// http is used without a Client, so no redirect is followed.
	http *http.Transport
}

// New checks the options. It does not connect.
func New(options Options) (*Transport, error) {
	if options.APIKey == "" || strings.ContainsFunc(options.APIKey, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("api_key is empty or holds a space or line break; copy it again from SendGrid")
	}
	base, err := url.Parse(cmp.Or(options.BaseURL, defaultBaseURL))
	if err != nil || base.Hostname() == "" || (base.Scheme != "https" && !isLoopbackHTTP(base)) {
		return nil, errors.New("base_url must look like " + defaultBaseURL + "; http:// is for loopback only")
	}
	if options.Timeout < 0 {
		return nil, errors.New("timeout must not be negative")
	}
	// HTTP/1.1 keeps one mail to a connection, so a broken one leaves one mail in doubt.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &Transport{
		url:           base.JoinPath("v3/mail/send").String(),
		authorization: "Bearer " + options.APIKey,
		timeout:       cmp.Or(options.Timeout, defaultTimeout),
		http: &http.Transport{
			Proxy: http.ProxyFromEnvironment, Protocols: &protocols,
			DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSHandshakeTimeout: connectTimeout,
			IdleConnTimeout: idleTimeout, MaxIdleConnsPerHost: maxIdle,
			MaxResponseHeaderBytes: maxResponse, WriteBufferSize: 16 << 10,
		},
	}, nil
}

func isLoopbackHTTP(u *url.URL) bool {
	return u.Scheme == "http" && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}

// Connect implements email.Transport. Sockets are pooled and opened on demand,
// so an outage or a wrong key shows as an Unavailable outcome and not here.
func (t *Transport) Connect(context.Context) (email.Connection, error) { return connection{t}, nil }

type connection struct{ transport *Transport }

// Close leaves the socket to the pool.
func (connection) Close() {}

func (c connection) Send(ctx context.Context, feed email.Feed) error {
	for ctx.Err() == nil {
		mail := feed.Next()
		if mail == nil {
			return nil
		}
		outcome, err := c.transport.post(ctx, mail)
		feed.Done(mail, outcome)
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	return ctx.Err()
}

// post sends one mail. The error is set when the trouble is not the mail's own.
func (t *Transport) post(ctx context.Context, mail *email.Outgoing) (email.Outcome, error) {
	var connected, written atomic.Bool
	timed, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	request, err := t.newRequest(httptrace.WithClientTrace(timed, &httptrace.ClientTrace{
		GotConn:      func(httptrace.GotConnInfo) { connected.Store(true) },
		WroteRequest: func(info httptrace.WroteRequestInfo) { written.Store(info.Err == nil) },
	}), mail)
	if err != nil {
		return email.Outcome{Verdict: email.Rejected, Reason: err.Error()}, nil //nolint:nilerr // the mail's own trouble
	}
	response, err := t.http.RoundTrip(request)
	if err != nil {
		outcome := email.Outcome{Verdict: email.Unavailable, Reason: storable("not sent: " + err.Error())}
		switch {
		case written.Load():
			outcome = email.Outcome{Verdict: email.InDoubt, Reason: storable("no answer from SendGrid: " + err.Error())}
		case connected.Load() || ctx.Err() != nil:
			outcome.Verdict = email.Interrupted
		default:
			_, outcome.Refused = errors.AsType[*tls.CertificateVerificationError](err)
		}
		return outcome, fmt.Errorf("call SendGrid: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxResponse)) // the status decides, with or without it
	outcome := judge(response, body)
	if outcome.Verdict == email.Accepted || outcome.Verdict == email.Rejected {
		return outcome, nil
	}
	return outcome, fmt.Errorf("SendGrid answered %d", response.StatusCode)
}

func (t *Transport) newRequest(ctx context.Context, mail *email.Outgoing) (*http.Request, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(newPayload(mail)); err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.url, &body)
	if err != nil {
		return nil, err
	}
	request.GetBody = nil // without it net/http cannot send the request again
	request.Header = http.Header{"Authorization": {t.authorization}, "Content-Type": {"application/json"}, "User-Agent": {"haru"}}
	return request, nil
}
