package adminapi_test

import (
	"net/http/httptest"
	"testing"
	"time"

	"github.com/haru/haru/adapters/adminapi"
	"github.com/haru/haru/adapters/auth"
	"github.com/haru/haru/adapters/queue"
	"github.com/haru/haru/adapters/script"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testjobs"
	"github.com/haru/haru/tasks/schedules/email"
	"github.com/haru/haru/tasks/scheduling"
)

const (
	adminToken = "admin-token"
	sendToken  = "send-token"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// deployment is PostgreSQL and Redis with no schedule, worker or scheduler yet.
type deployment struct {
	*testjobs.Harness

	t     *testing.T
	clock *testenv.Clock
}

func deploy(t *testing.T) *deployment {
	t.Helper()
	t.Parallel()
	engine := script.NewEngine()
	t.Cleanup(engine.Close)
	clock := testenv.NewClock(time.Date(2027, 1, 4, 0, 10, 0, 0, time.UTC))
	options := testjobs.Options{Jobs: []scheduling.Definition{email.Job()}, Now: clock.Now, Scripts: engine}
	return &deployment{Harness: testjobs.NewIdle(t, options), t: t, clock: clock}
}

// replica serves the API once more, and returns a client that has the admin token.
func (d *deployment) replica() client {
	tokens := auth.Tokens{Admin: adminToken, Send: sendToken}
	server := httptest.NewServer(adminapi.New(queue.NewScheduleService(d.Setup, d.Redis), tokens, d.DB.PingContext, d.Log))
	d.t.Cleanup(server.Close)
	return client{t: d.t, url: server.URL, authorization: "Bearer " + adminToken}
}

func (d *deployment) startWorker() { d.StartWorker(d.WorkerConfig("worker")) }
