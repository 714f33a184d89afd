package dashboard_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hibiken/asynq"
	"github.com/hibiken/asynqmon"
	"github.com/redis/go-redis/v9"

	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/tasks/email"
)

func heldSite(t *testing.T) *site {
	t.Parallel()
	s := newSite(t, "")
	s.closeOffice("창립기념일")
	s.start("worker")
	s.send(email.Message{To: addresses(3)})
	return s
}

func TestEmbeddedAsynqmonWorksInABrowserAndFetchesNothingOutside(t *testing.T) {
	b := signedIn(t, heldSite(t))
	testenv.Eventually(t, "the lane is parked", func() bool {
		_, body := b.site.call(http.MethodGet, "/queues/api/queues/haru-deliver/scheduled_tasks", "", "")
		return strings.Contains(body, "창립기념일")
	})
	b.press("Queues")
	b.sees("haru-deliver", "haru-housekeeping")
	b.shoot("queues")
	b.open("/queues/queues/haru-deliver?status=scheduled")
	b.sees("email:deliver", "창립기념일")
	equal(t, "requests to other sites", eval[int](b,
		`performance.getEntriesByType("resource").filter(e => !e.name.startsWith(location.origin)).length`), 0)
	equal(t, "an action from the page", eval[int](b,
		`{ const r = new XMLHttpRequest(); r.open("POST", "/queues/api/queues/haru-deliver:pause", false); r.send(); r.status }`), http.StatusNoContent)
	b.noErrors()
}

func TestEmbeddedAsynqmonUsesTheSharedClient(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) string{
		"TLS and ACL": testenv.RedisTLS,
		"Cluster":     testenv.RedisCluster,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSiteOn(t, start(t), "")
			testenv.Eventually(t, "a queue shows", func() bool {
				_, body := s.call(http.MethodGet, "/queues/api/queues", "", "")
				return strings.Contains(body, "haru-housekeeping")
			})
			s.get("/queues/api/redis_info")
		})
	}
}

func TestStockAsynqmonShowsHaruAndItsRunNowIsStillGated(t *testing.T) {
	s := heldSite(t)
	options := must(redis.ParseURL(s.redisURL))(t)
	stock := asynqmon.New(asynqmon.Options{RedisConnOpt: asynq.RedisClientOpt{Addr: options.Addr, Password: options.Password}})
	defer stock.Close()
	call := func(method, path string) *httptest.ResponseRecorder {
		answer := httptest.NewRecorder()
		stock.ServeHTTP(answer, httptest.NewRequest(method, path, nil))
		return answer
	}
	const scheduled = "/api/queues/haru-deliver/scheduled_tasks"
	parkedAfter := func(earlier string) (id string) {
		testenv.Eventually(t, "the lane's task is scheduled", func() bool {
			var list struct {
				Tasks []struct{ ID, Payload string }
			}
			_ = json.Unmarshal(call(http.MethodGet, scheduled).Body.Bytes(), &list)
			for _, task := range list.Tasks {
				if task.ID != earlier && strings.Contains(task.Payload, "창립기념일") {
					id = task.ID
				}
			}
			return id != ""
		})
		return id
	}
	parked := parkedAfter("")
	for path, want := range map[string]string{"/api/queues": `"haru-deliver"`, "/api/scheduler_entries": "haru:sweep"} {
		testenv.Eventually(t, path+" shows "+want, func() bool { return strings.Contains(call(http.MethodGet, path).Body.String(), want) })
	}

	equal(t, "run now", call(http.MethodPost, scheduled+"/"+parked+":run").Code, http.StatusNoContent)
	parkedAfter(parked)
	equal(t, "mails at the relay", s.relay.Count(), 0)
	s.await(3, email.Queued)
}
