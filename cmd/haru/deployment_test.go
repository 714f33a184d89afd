package main

import (
	"testing"

	"github.com/haru/haru/internal/testenv"
)

const purgeOn = `{"enabled": true, "table": "products", "children": ["product_images"], "max_retries": 0}`

func TestScheduleRunBeforeAndAfterTheFirstScheduler(t *testing.T) {
	s := deployed(t)
	s.write("schedules/purge/config.json", purgeOn)
	s.haru(1, "schedule run dormancy").says("disabled", "schedules/dormancy/config.json")
	s.haru(1, "schedule run nothing").says("no schedule")
	s.elsewhere().haru(0, "schedule list --json").says(`"max_retries":0`)
	s.haru(1, "schedule run purge --wait 100ms").says("no worker took the run")

	s.start("worker")
	s.haru(1, "schedule run purge").says("purge failed", "products")
	_, err := s.db.Exec(demoTables)
	s.check(err)
	s.haru(0, "schedule run purge --dry-run").says("would delete 2500 rows")
	s.haru(0, "schedule run purge").says("deleted 2500 rows")
	s.expectRows(2500, "products")
	s.haru(0, "schedule history purge").says("deleted 2500 rows", "failed", "stopped")
	s.haru(0, "schedule stop purge").says("not running")

	s.elsewhere().haru(0, "migrate")
	s.env = append(s.env, "HARU_HTTP_ADDR=127.0.0.1:0")
	s.start("scheduler")
	testenv.Eventually(t, "doctor is content", func() bool { return s.command("haru", "doctor").Run() == nil })
	laptop := s.elsewhere()
	laptop.haru(0, "schedule run purge").says("deleted 0 rows")
	laptop.haru(0, "schedule list --json").says(`"max_retries":0`)
}

func TestDoctorGoesOnAfterAProblem(t *testing.T) {
	s := deployed(t)
	s.write("schedules/purge/config.json", purgeOn)
	s.relay.Stop()
	s.haru(1, "doctor").says("transports.relay in haru.yaml", "start `scheduler`", "start `worker`", "schedule purge", "found 4 problems")

	_, empty := testenv.EmptyPostgres(t)
	fresh := s.elsewhere("HARU_DATABASE_URL=" + empty)
	fresh.write("haru.yaml", "sendres: {}")
	fresh.haru(1, "doctor --json").says("sendres", "haru migrate", "the limiter loads")
	fresh.haru(0, "migrate")
	fresh.write("haru.yaml", "timezone: UTC")
	fresh.haru(0, "mail list").says("No mail")
}
