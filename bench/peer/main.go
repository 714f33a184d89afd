// Command peer is the mail worker that a team would write by hand on asynq or River.
// Its one argument is asynq, asynq-default, river, or river-fill, which enqueues the JSON lines of its input.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: peer asynq|asynq-default|river|river-fill")
	}
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, mode string) error {
	if mode == "river-fill" {
		return fillRiver(ctx, os.Stdin)
	}
	mailer, err := newMailer(ctx)
	if err != nil {
		return err
	}
	switch mode {
	case "asynq":
		err = startTunedAsynq(mailer)
	case "asynq-default":
		err = startDefaultAsynq(mailer)
	case "river":
		err = startRiver(ctx, mailer)
	default:
		err = fmt.Errorf("there is no peer %q", mode)
	}
	if err != nil {
		return err
	}
	select {} // until a signal ends the process
}
