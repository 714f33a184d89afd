package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/haru/haru/internal/testrelay"
)

// misbehaviour is what the relay does at one stage, to every nth mail that reaches it.
type misbehaviour struct {
	stage  testrelay.Stage
	every  int64
	action testrelay.Action
	// inDoubt means that the client has sent the dot and gets no answer that it can read.
	inDoubt bool
}

func relayFaults() []fault {
	hangUp := testrelay.Action{HangUp: true}
	reply := func(text string) testrelay.Action { return testrelay.Action{Reply: text} }
	return []fault{
		{name: "relay-down", outage: true, mild: true, inject: func(ctx context.Context, i *injection) error {
			i.cuts = workers * connections
			i.sink.relay.Stop()
			pause(ctx, outageTime)
			return i.sink.relay.Restart()
		}},
		relayFault("relay-refuses",
			misbehaviour{testrelay.AtGreeting, 2, testrelay.Action{Reply: "421 4.3.2 too busy", HangUp: true}, false},
			misbehaviour{testrelay.AtMail, 11, testrelay.Action{Reply: "421 4.7.0 too many mails", HangUp: true}, false},
			misbehaviour{testrelay.AtRcpt, 7, reply("450 4.2.0 greylisted"), false},
			misbehaviour{testrelay.AtDot, 5, reply("451 4.3.0 queue full"), false}),
		relayFault("relay-stalls",
			misbehaviour{testrelay.AtRcpt, 9, testrelay.Action{Stall: 2 * time.Second}, false},
			misbehaviour{testrelay.AfterAccept, 13, testrelay.Action{Stall: relayTimeout + time.Second}, true}),
		relayFault("relay-hangs-up-before-dot",
			misbehaviour{testrelay.AtData, 7, hangUp, false}, misbehaviour{testrelay.BeforeBody, 11, hangUp, true}),
		relayFault("relay-hangs-up-after-dot",
			misbehaviour{testrelay.AtDot, 11, hangUp, true}, misbehaviour{testrelay.AfterAccept, 7, hangUp, true}),
		relayFault("relay-nonsense",
			misbehaviour{testrelay.AtGreeting, 3, reply("HTTP/1.1 400 Bad Request"), false},
			misbehaviour{testrelay.AtRcpt, 13, reply("\x00\xff banana"), false},
			misbehaviour{testrelay.AtDot, 17, reply(strings.Repeat("9", 100_000)), true},
			misbehaviour{testrelay.AfterAccept, 11, reply("ok then"), true}),
		{name: "poison", mild: true, inject: poison},
	}
}

func relayFault(name string, ways ...misbehaviour) fault {
	return fault{name: name, mild: true, inject: func(ctx context.Context, i *injection) error {
		var cuts atomic.Int64
		seen := make([]atomic.Int64, len(ways))
		i.delaysWire = slices.ContainsFunc(ways, func(m misbehaviour) bool { return m.action.Stall > 0 })
		i.sink.relay.SetHook(func(event testrelay.Event) testrelay.Action {
			for n, way := range ways {
				if event.Stage == way.stage && seen[n].Add(1)%way.every == 0 {
					if way.inDoubt {
						cuts.Add(1)
					}
					return way.action
				}
			}
			return ordinary(event)
		})
		pause(ctx, outageTime)
		i.sink.relay.SetHook(ordinary)
		// A stall that has begun is still part of the fault.
		var longest time.Duration
		for _, way := range ways {
			longest = max(longest, way.action.Stall)
		}
		pause(ctx, max(longest, 100*time.Millisecond))
		i.cuts = int(cuts.Load())
		return ctx.Err()
	}}
}

// poison offers what can never be sent, on the lanes of good mail. Its addresses
// make the relay hang up, which is all that is wrong with the last two.
func poison(ctx context.Context, i *injection) error {
	bad := func(onUnknown string) message {
		return newMessage(fmt.Sprint(poisonMark, i.random.Uint64()), streams()[0], onUnknown)
	}
	noData, noTemplate := bad("hold"), bad("hold")
	noData.Data, noTemplate.Template = nil, "absent"
	for _, payload := range [][]byte{[]byte("\x00\xff{"), []byte(strings.Repeat("[", 1_000_000))} {
		if err := i.producer.insist(ctx, &batch{route: byTask}, payload); err != nil {
			return err
		}
	}
	for _, r := range []route{byTask, bySQL} {
		for _, payload := range [][]byte{[]byte(`{"to": 7}`), encode(noData), encode(noTemplate), encode(bad("hold")), encode(bad("resend"))} {
			if err := i.producer.insist(ctx, &batch{route: r}, payload); err != nil {
				return err
			}
		}
	}
	return nil
}
