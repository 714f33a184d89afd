// Drill runs haru's real programs on private servers, injects faults by a seeded
// script, and judges the outcome by the promises of docs/guarantees.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

type options struct {
	first, seeds, parallel, mails int
	faults, bin                   string
	soak                          time.Duration
	keep                          bool
}

func main() {
	var o options
	flag.IntVar(&o.seeds, "seeds", 1, "how many seeds to run")
	flag.IntVar(&o.first, "first", 1, "the first seed")
	flag.IntVar(&o.parallel, "parallel", 1, "how many seeds run at once")
	flag.IntVar(&o.mails, "mails", 100_000, "mails for each seed")
	flag.StringVar(&o.faults, "faults", "", "these faults, in order and separated by commas, in place of the seed's choice:\n"+faultNames())
	flag.StringVar(&o.bin, "bin", "", "a folder that holds worker and scheduler; by default they are built")
	flag.DurationVar(&o.soak, "soak", 0, "spread the mail over this time under mild faults, and require flat use of resources")
	flag.BoolVar(&o.keep, "keep", false, "keep the logs of seeds that pass too")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := runSeeds(ctx, o, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "drill:", err)
		os.Exit(1)
	}
}

func runSeeds(ctx context.Context, o options, out io.Writer) error {
	plans, err := makePlans(o)
	if err != nil {
		return err
	}
	if o.bin == "" {
		if o.bin, err = os.MkdirTemp("", "haru-drill-bin-"); err != nil {
			return err
		}
		defer os.RemoveAll(o.bin)
		if err := build(ctx, o.bin); err != nil {
			return err
		}
	}
	var (
		all    errgroup.Group
		mu     sync.Mutex
		failed []string
	)
	all.SetLimit(o.parallel)
	for _, p := range plans {
		all.Go(func() error {
			if ctx.Err() != nil {
				return errors.New("interrupted")
			}
			report, passed := runSeed(ctx, p, o)
			mu.Lock()
			defer mu.Unlock()
			if !passed {
				failed = append(failed, fmt.Sprint(p.seed))
			}
			_, err := io.WriteString(out, report)
			return err
		})
	}
	if err := all.Wait(); err != nil {
		return err
	}
	if len(failed) > 0 {
		return fmt.Errorf("%d of %d seeds failed: %s; repeat one with -first SEED", len(failed), len(plans), strings.Join(failed, ", "))
	}
	_, err = fmt.Fprintf(out, "every promise held in %d seed(s)\n", len(plans))
	return err
}

func build(ctx context.Context, dir string) error {
	const cmd = "github.com/haru/haru/cmd/"
	out, err := exec.CommandContext(ctx, "go", "build", "-o", dir+string(filepath.Separator), cmd+"worker", cmd+"scheduler").CombinedOutput()
	if err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}

func runSeed(ctx context.Context, p plan, o options) (report string, passed bool) {
	dir, err := os.MkdirTemp("", fmt.Sprintf("haru-drill-%d-", p.seed))
	if err != nil {
		return fmt.Sprintf("seed %d: %v\n", p.seed, err), false
	}
	if seen, err := perform(ctx, p, o.bin, dir); err != nil {
		report = fmt.Sprintf("seed %d: BROKE OFF: %v\n", p.seed, err)
	} else {
		v := judge(seen)
		report, passed = v.report(p.seed, seen), len(v.breaches) == 0
	}
	if passed && !o.keep {
		_ = os.RemoveAll(dir)
		return report, true
	}
	return report + "  logs and data: " + dir + "\n", passed
}
