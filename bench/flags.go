package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/haru/haru/bench/rig"
	"github.com/haru/haru/bench/scenarios"
)

func parseFlags() ([]scenarios.Scenario, rig.Options, error) {
	// Four workers and a scheduler may need more than the default of 100.
	options := rig.Options{Postgres: map[string]string{"max_connections": "200"}}
	names := flag.String("scenarios", "", "which to run, separated by commas (default all)")
	systems := flag.String("systems", "", "which to run, separated by commas; haru stands for every haru-* too (default all)")
	rounds := flag.Int("rounds", 0, "rounds of each scenario (default its own)")
	scale := flag.Float64("scale", 1, "factor on every size, that of seeded data too")
	flag.StringVar(&options.Bin, "bin", "", "`folder` with worker, scheduler and haru (default: build them)")
	flag.Func("postgres", "a server setting as `name=value`, for all systems alike; may be repeated", func(setting string) error {
		name, value, _ := strings.Cut(setting, "=")
		options.Postgres[name] = value
		return nil
	})
	flag.Usage = usage
	flag.Parse()
	if *scale <= 0 || *rounds < 0 || flag.NArg() > 0 {
		return nil, options, errors.New("give only flags, with -scale and -rounds above zero; -h lists them")
	}
	chosen, err := choose(split(*names), split(*systems))
	for i := range chosen {
		chosen[i].Size = max(1, int(float64(chosen[i].Size)**scale))
		if *rounds > 0 {
			chosen[i].Rounds = *rounds
		}
	}
	return chosen, options, err
}

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

func choose(names, systems []string) (chosen []scenarios.Scenario, err error) {
	used := map[string]bool{}
	unwanted := func(patterns []string, name string) bool {
		wanted := len(patterns) == 0
		for _, pattern := range patterns {
			if name == pattern || strings.HasPrefix(name, pattern+"-") {
				used[pattern], wanted = true, true
			}
		}
		return !wanted
	}
	for _, scenario := range scenarios.All() {
		if len(names) > 0 && !slices.Contains(names, scenario.Name) {
			continue
		}
		used[scenario.Name] = true
		scenario.Entries = slices.DeleteFunc(scenario.Entries, func(e scenarios.Entry) bool { return unwanted(systems, e.Name) })
		if len(scenario.Entries) > 0 {
			chosen = append(chosen, scenario)
		}
	}
	for _, name := range slices.Concat(names, systems) {
		if !used[name] {
			return nil, fmt.Errorf("%q is neither a scenario nor a system of the chosen ones; -h lists them", name)
		}
	}
	return chosen, nil
}

func usage() {
	fmt.Fprintln(os.Stderr, "Usage: go run . [flags], as in go run . -scenarios bulk -systems haru-http,asynq -rounds 1 -scale 0.2")
	flag.PrintDefaults()
	fmt.Fprintln(os.Stderr, "\nScenario, size, rounds and systems:")
	for _, scenario := range scenarios.All() {
		var names []string
		for _, entry := range scenario.Entries {
			names = append(names, entry.Name)
		}
		fmt.Fprintf(os.Stderr, "  %-14s %8d %d  %s\n", scenario.Name, scenario.Size, scenario.Rounds, strings.Join(names, ", "))
	}
}
