package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// The senders. office has the window that closes, and capped the daily limit that binds.
const (
	shop   = "shop"
	news   = "news"
	office = "office"
	capped = "capped"
)

const (
	recipientDomain = "@drill.example"
	// An address with goneMark is rejected by the relay; mail to one with poisonMark makes it hang up.
	goneMark   = "gone-"
	poisonMark = "poison-"

	transactional = "transactional"
)

// stream is the mail of one sender and class.
type stream struct {
	sender, class string
	percent       int
}

func streams() []stream {
	return []stream{
		{shop, "business", 35}, {shop, transactional, 15}, {news, "bulk", 25}, {news, "marketing", 5},
		{office, "business", 10}, {capped, "business", 10},
	}
}

// message is a mail as the entry points take it. Each has its own recipient, by which the sink's log knows it.
type message struct {
	Key       string            `json:"key"`
	To        string            `json:"to"`
	Sender    string            `json:"sender"`
	Class     string            `json:"class"`
	OnUnknown string            `json:"on_unknown"`
	Subject   string            `json:"subject"`
	Template  string            `json:"template"`
	Data      map[string]string `json:"data"`
}

func newMessage(key string, s stream, onUnknown string) message {
	return message{
		Key: key, To: key + recipientDomain, Sender: s.sender, Class: s.class, OnUnknown: onUnknown,
		Subject: "주문 {{.order}}", Template: "order", Data: map[string]string{"order": key},
	}
}

func (m message) deliverable() bool {
	return !strings.HasPrefix(m.To, goneMark) && !strings.HasPrefix(m.To, poisonMark)
}

func drawMessage(random *rand.Rand, number int) message {
	key := fmt.Sprintf("m%d", number)
	if random.IntN(500) == 0 {
		key = goneMark + key
	}
	all, share := streams(), random.IntN(100)
	for ; share >= all[0].percent; all = all[1:] {
		share -= all[0].percent
	}
	return newMessage(key, all[0], pick(random, "hold", "resend"))
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
