package main

import (
	"fmt"
	"time"

	"github.com/haru/haru/adapters/config"
	"github.com/haru/haru/domain"
)

type cronCmd struct {
	Next cronNextCmd `cmd:"" help:"Print when a cron expression fires, one time a line."`
}

type cronNextCmd struct {
	Expression string `arg:"" help:"Five cron4j fields in quotes, such as '0 3 * * *'."`
	From       string `placeholder:"TIME" help:"Print the times after this one; now, by default."`
	Count      uint16 `default:"5" help:"How many times to print."`
	Timezone   string `placeholder:"ZONE" help:"By default the one in haru.yaml, or Asia/Seoul."`
}

func (cmd cronNextCmd) Run(c *console) error {
	cron, err := domain.ParseCron(cmd.Expression)
	if err != nil {
		return err
	}
	zone, err := cmd.zone(c)
	if err != nil {
		return err
	}
	tick, err := parseTime("--from", cmd.From, zone, time.Now())
	if err != nil {
		return err
	}
	for range cmd.Count {
		tick = cron.Next(tick, zone)
		c.printf("%s", tick.Format(time.RFC3339))
	}
	return nil
}

func (cmd cronNextCmd) zone(c *console) (*time.Location, error) {
	if cmd.Timezone != "" {
		zone, err := time.LoadLocation(cmd.Timezone)
		if err != nil {
			return nil, fmt.Errorf("--timezone: %q is not a zone such as Asia/Seoul", cmd.Timezone)
		}
		return zone, nil
	}
	env, err := c.environment()
	if err != nil {
		return nil, err
	}
	_, zone, err := config.LoadCalendars(env.ConfigDir)
	return zone, err
}
