package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const (
	workers     = 3
	schedulers  = 2
	connections = 8
	// relayTimeout is short so that a stall can outlast it.
	relayTimeout = 8 * time.Second

	// faultSlot is the time that a fault and the recovery from it take on average.
	faultSlot = 15 * time.Second
	// seedsPerDeck consecutive seeds share one shuffled deck of all faults, so each of them comes up.
	seedsPerDeck = 3
)

// plan is all that a seed decides beforehand.
type plan struct {
	seed, mails int
	faults      []fault
	// load is the time over which mail is offered.
	load time.Duration
	soak bool
}

func makePlans(o options) ([]plan, error) {
	switch {
	case o.first < 1 || o.seeds < 1 || o.parallel < 1:
		return nil, errors.New("-first, -seeds and -parallel must be at least 1")
	case o.mails < 1000:
		return nil, errors.New("-mails must be at least 1000, or the faults find no mail to hit")
	case o.soak != 0 && (o.soak < 2*time.Minute || o.soak > 10*time.Hour):
		return nil, errors.New("-soak must be from 2m to 10h")
	}
	chosen, err := chooseFaults(o.faults)
	if err != nil {
		return nil, err
	}
	var plans []plan
	for seed := o.first; seed < o.first+o.seeds; seed++ {
		p := plan{seed: seed, mails: o.mails, faults: chosen, load: o.soak, soak: o.soak > 0}
		if chosen == nil && p.soak {
			p.faults = mildFaults(seed, int(o.soak/(3*faultSlot)))
		} else if chosen == nil {
			p.faults = dealFaults(seed)
		}
		if !p.soak {
			p.load = time.Duration(len(p.faults)) * faultSlot
		}
		plans = append(plans, p)
	}
	return plans, nil
}

func chooseFaults(list string) (chosen []fault, err error) {
	all := allFaults()
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		i := slices.IndexFunc(all, func(f fault) bool { return f.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no fault %q; choose from\n%s", name, faultNames())
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// dealFaults gives every seed a killed worker, and its share of the other faults.
func dealFaults(seed int) []fault {
	all := allFaults()
	hand, deck := []fault{all[0]}, shuffled((seed-1)/seedsPerDeck, all[1:])
	for i := (seed - 1) % seedsPerDeck; i < len(deck); i += seedsPerDeck {
		hand = append(hand, deck[i])
	}
	return shuffled(seed, hand)
}

func mildFaults(seed, count int) (hand []fault) {
	deck := shuffled(seed, slices.DeleteFunc(allFaults(), func(f fault) bool { return !f.mild }))
	for i := range count {
		hand = append(hand, deck[i%len(deck)])
	}
	return hand
}

func shuffled(seed int, faults []fault) []fault {
	newRandom(seed).Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults
}

func newRandom(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

// limits are what haru.yaml sets and the judge holds haru to, by sender.
type limits struct {
	perSecond, perDay map[string]int
	// windowCloses is the end of the office sender's business day.
	windowCloses time.Time
}

// limits puts each throttle at half as much again as its sender's load, so that it binds after every fault.
func (p plan) limits(now time.Time) limits {
	l := limits{
		perSecond:    map[string]int{},
		perDay:       map[string]int{shop: 2 * p.mails, capped: p.mails / 20},
		windowCloses: now.Add(max(5*time.Second, p.load/4) + time.Minute).Truncate(time.Minute),
	}
	for _, s := range streams() {
		l.perSecond[s.sender] += 1 + int(1.5*float64(p.mails*s.percent)/100/p.load.Seconds())
	}
	return l
}
