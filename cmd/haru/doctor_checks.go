package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hibiken/asynq"

	"github.com/haru/haru/adapters/config"
	"github.com/haru/haru/adapters/postgres"
	"github.com/haru/haru/adapters/redis"
	"github.com/haru/haru/cmd/internal/app"
	"github.com/haru/haru/tasks/email"
)

const (
	oldestPostgres = 14
	// Beyond skewWarning wake-ups come noticeably late, and beyond skewProblem asynq takes live servers for dead.
	skewWarning = time.Second
	skewProblem = 5 * time.Second
	// calendarHorizon is how far ahead holidays should be known.
	calendarHorizon = 60 * 24 * time.Hour
	// announceWithin is how long a server that has just started may take to show in Redis.
	announceWithin = 2 * time.Second
)

func checkSettings(ctx context.Context, env config.Env, f *findings) {
	settings, err := app.LoadSettings(env.ConfigDir)
	if !f.judge("settings", err, "haru.yaml and the schedules in "+env.ConfigDir+" are valid", "") {
		return
	}
	f.add(levelOK, "templates", count(len(settings.Templates.Names()), "template")+" without a mistake", "")
	mail := settings.File.Mail
	if len(mail.Senders) == 0 {
		f.add(levelWarning, "senders", "there are none, so no mail can be sent", "point HARU_CONFIG_DIR at a haru.yaml with transports and senders")
	}
	used := map[string]bool{}
	for _, sender := range mail.Senders {
		used[sender.Calendar] = true
	}
	year := time.Now().Add(calendarHorizon).Year()
	for _, name := range slices.Sorted(maps.Keys(used)) {
		calendar, _ := mail.Calendars.Lookup(name)
		if gap := coverageGap(calendar, year); gap != "" {
			f.add(levelWarning, "calendar "+name, fmt.Sprintf("%d: %s", year, gap), "upgrade haru, or add the days with `haru calendar close`")
		} else {
			f.add(levelOK, "calendar "+name, fmt.Sprintf("covers %d", year), "")
		}
	}

	names := slices.Sorted(maps.Keys(settings.Transports))
	results := make([]findings, len(names))
	var logins sync.WaitGroup
	for i, name := range names {
		if settings.File.Transports[name].SMTP == nil {
			results[i].add(levelSkipped, "transport "+name, "SendGrid's key is first tried with a mail", "")
			continue
		}
		logins.Go(func() {
			connection, err := settings.Transports[name].Connect(ctx)
			if results[i].judge("transport "+name, err, "the relay lets us in", "check the relay, and transports."+name+" in haru.yaml") {
				connection.Close()
			}
		})
	}
	logins.Wait()
	*f = append(*f, slices.Concat(results...)...)
}

func checkPostgres(ctx context.Context, env config.Env, f *findings) {
	db, err := openDatabase(ctx, env)
	if err != nil {
		f.judge("PostgreSQL", err, "", "")
		return
	}
	defer db.Close()
	var version int
	err = db.GetContext(ctx, &version, `SELECT current_setting('server_version_num')::int / 10000`)
	if err == nil && version < oldestPostgres {
		err = fmt.Errorf("version %d is too old; upgrade to %d or later", version, oldestPostgres)
	}
	f.judge("PostgreSQL", err, fmt.Sprint("version ", version), "")
	pending, err := postgres.Pending(ctx, db)
	if pending {
		err = errors.New("schema haru is missing or older than this release")
	}
	f.judge("schema", err, "up to date", "run `haru migrate`")
	checkClock(f, "PostgreSQL", func() (now time.Time, err error) {
		err = db.GetContext(ctx, &now, `SELECT clock_timestamp()`)
		return now, err
	})
}

func checkClock(f *findings, server string, read func() (time.Time, error)) {
	before := time.Now()
	theirs, err := read()
	// A slow answer is not skew: only what lies outside the round trip counts.
	skew := max(before.Sub(theirs), -time.Since(theirs), 0).Round(time.Millisecond)
	check, detail, remedy := server+" clock", fmt.Sprintf("is %s off this machine's", skew), "run NTP on both machines"
	switch {
	case err != nil || skew < skewWarning:
		f.judge(check, err, "agrees with this machine's", "")
	case skew < skewProblem:
		f.add(levelWarning, check, detail, remedy)
	default:
		f.add(levelProblem, check, detail, remedy)
	}
}

func checkRedis(ctx context.Context, env config.Env, f *findings) {
	if err := env.RequireRedis(); err != nil {
		f.judge("Redis", err, "", "")
		return
	}
	client, err := redis.Open(env.RedisURL)
	var servers []redis.ServerInfo
	if err == nil {
		defer client.Close()
		servers, err = redis.CheckServer(ctx, client)
	}
	if err != nil {
		f.judge("Redis", err, "", "check HARU_REDIS_URL, and that the server is running")
		return
	}
	for _, server := range servers {
		f.judge("Redis", server.Unusable(), "version "+server.Version, "")
		for _, warning := range server.Warnings() {
			f.add(levelWarning, "Redis", warning, "")
		}
	}
	f.judge("Redis function", redis.NewLimiter(client).Load(ctx), "the limiter loads", "let the Redis user run FUNCTION LOAD and FCALL")
	checkClock(f, "Redis", func() (time.Time, error) { return client.Time(ctx).Result() })

	inspector, deadline := asynq.NewInspectorFromRedisClient(client), time.Now().Add(announceWithin)
	alive := func(look func(*asynq.Inspector) (int, error)) (int, error) {
		for ; ; time.Sleep(refresh) {
			if n, err := look(inspector); n > 0 || err != nil {
				return n, err
			}
			if time.Now().After(deadline) {
				return 0, errors.New("none is running")
			}
		}
	}
	_, err = alive(liveSchedulerEntries)
	f.judge("scheduler", err, "running", "start `scheduler` with the same HARU_* variables")
	workers, err := alive(liveWorkers)
	f.judge("worker", err, fmt.Sprint(workers, " running"), "start `worker` with the same HARU_* variables")
}

func checkSchedules(ctx context.Context, a *app.App, f *findings) {
	found, err := a.Schedules.Check(ctx)
	if len(found) == 0 {
		f.judge("schedules", err, "each enabled job's settings fit its tables and indexes", "")
	}
	for _, each := range found {
		level := levelProblem
		if each.Warning {
			level = levelWarning
		}
		f.add(level, "schedule "+each.Schedule, each.Problem, each.Remedy)
	}
}

func checkMail(ctx context.Context, a *app.App, f *findings) {
	overview, err := a.Desk.Overview(ctx)
	before := len(*f)
	for _, lane := range overview.Lanes {
		detail := fmt.Sprintf("%s of sender %s held: %s", count(lane.Waiting, string(lane.Class)+" mail"), lane.Sender, lane.Hold.Reason)
		switch lane.Hold.Kind {
		case email.HeldBySettings:
			f.add(levelProblem, "mail", detail, "put it back in haru.yaml, or `haru mail cancel --sender "+shellWord(lane.Sender)+"`")
		case email.HeldByTransport:
			f.add(levelWarning, "mail", detail, "check the transport; the mail leaves once it works")
		}
	}
	for _, pause := range overview.Pauses {
		f.add(levelWarning, "mail", "sender "+pause.Sender+" is paused", "`haru mail resume "+shellWord(pause.Sender)+"`")
	}
	if overview.Unknown > 0 {
		f.add(levelWarning, "mail", count(overview.Unknown, "mail")+" with an unknown outcome",
			"see `haru mail list --status unknown` and the relay's log, then `haru mail settle`, `resend` or `cancel`")
	}
	if len(*f) == before {
		f.judge("mail", err, "nothing needs an operator", "")
	}
}
