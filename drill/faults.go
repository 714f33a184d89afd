package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// outageTime is how long a fault lasts unless it has a reason to last longer.
const outageTime = 6 * time.Second

// fault is one kind of trouble.
type fault struct {
	name string
	// inject returns when the trouble is over.
	inject func(ctx context.Context, i *injection) error
	// outage means that haru can do little meanwhile, so it must use little CPU.
	outage bool
	// mild faults leave haru's processes alive, which a soak needs.
	mild          bool
	needsSentinel bool
}

// injection is a fault under way. It notes in its incident what the fault may excuse.
type injection struct {
	*site
	*incident
	producer *producer
	random   *rand.Rand
}

// allFaults starts with the one that every seed has.
func allFaults() []fault {
	return slices.Concat(processFaults(), serverFaults(), linkFaults(), relayFaults())
}

func faultNames() string {
	var lines []string
	for line := range slices.Chunk(allFaults(), 5) {
		var names []string
		for _, f := range line {
			names = append(names, f.name)
		}
		lines = append(lines, strings.Join(names, ", "))
	}
	return strings.Join(lines, ",\n")
}
