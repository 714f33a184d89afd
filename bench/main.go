// Command bench measures haru beside its peers on private servers. It writes Markdown
// to standard output and its progress to standard error.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/haru/haru/bench/rig"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	chosen, options, err := parseFlags()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	r, err := rig.Open(ctx, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()

	facts, err := r.Describe(ctx)
	if err != nil {
		return err
	}
	fmt.Print("# Benchmark\n\nFigures are medians over interleaved rounds, with the range in brackets. Ratios are taken within a round.\n\n")
	for _, fact := range facts {
		fmt.Println("-", fact)
	}
	fmt.Println()
	for _, scenario := range chosen {
		text, failure := scenario.Run(ctx, r, os.Stderr)
		fmt.Print(text)
		if err = errors.Join(err, failure); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return err
}
