package main

import (
	"bytes"
	"crypto/rand"
	"net/mail"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/haru/haru/internal/testrelay"
)

// sink is the relay and its log.
type sink struct {
	relay    *testrelay.Relay
	password string

	mu       sync.Mutex
	arrivals []arrival
}

func startSink() (s *sink, err error) {
	s = &sink{password: rand.Text()}
	s.relay, err = testrelay.Start(testrelay.Options{
		Username: "drill", Password: s.password, RoundTrip: 3 * time.Millisecond, KeepData: true, OnMail: s.note, Hook: ordinary,
	})
	return s, err
}

// ordinary is the relay between faults. Its refusal quotes the address, as real ones do.
func ordinary(event testrelay.Event) testrelay.Action {
	switch {
	case event.Stage == testrelay.AtRcpt && strings.HasPrefix(event.To, goneMark):
		return testrelay.Action{Reply: "550 5.1.1 <" + event.To + ">: no such user"}
	case event.Stage == testrelay.AtDot && strings.HasPrefix(event.To, poisonMark):
		return testrelay.Action{HangUp: true}
	}
	return testrelay.Action{}
}

func (s *sink) note(m testrelay.Mail) {
	a := arrival{recipient: m.To, began: m.Began}
	a.sender, _, _ = strings.Cut(m.From, "@")
	if message, err := mail.ReadMessage(bytes.NewReader(m.Data)); err == nil {
		a.messageID = strings.Clone(message.Header.Get("Message-ID"))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arrivals = append(s.arrivals, a)
}

// since returns the arrivals after the first n.
func (s *sink) since(n int) []arrival {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.arrivals[n:])
}
