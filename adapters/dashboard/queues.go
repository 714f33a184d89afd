package dashboard

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"

	"github.com/hibiken/asynqmon"
	"github.com/redis/go-redis/v9"
)

const queuesPath = "/queues"

// sharedRedis hands asynqmon our client, with its TLS, user and topology.
type sharedRedis struct{ client redis.UniversalClient }

func (s sharedRedis) MakeRedisClient() any { return s.client }

// newQueues embeds asynqmon. Its Close is never called: all it would do is close the shared client.
func newQueues(client redis.UniversalClient) http.Handler {
	monitor := asynqmon.New(asynqmon.Options{RootPath: queuesPath, RedisConnOpt: sharedRedis{client}})
	index, policy := selfContained(monitor)

	mux := http.NewServeMux()
	mux.Handle(queuesPath+"/api/", monitor)
	mux.HandleFunc("GET "+queuesPath+"/static/", func(w http.ResponseWriter, r *http.Request) {
		// The names hold a hash of the content.
		w.Header().Set("Cache-Control", "private, max-age=86400")
		monitor.ServeHTTP(w, r)
	})
	mux.HandleFunc(queuesPath+"/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(index)
	})
	return mux
}

// selfContained returns asynqmon's one page without its links to web fonts, and a policy that admits its own scripts only.
func selfContained(monitor http.Handler) (index []byte, policy string) {
	var original capture
	monitor.ServeHTTP(&original, &http.Request{Method: http.MethodGet, URL: &url.URL{Path: queuesPath + "/"}})
	index = regexp.MustCompile(`(<link [^>]*>)+`).ReplaceAll(original.Bytes(), []byte(`<link rel="icon" href="/static/icon.svg">`))

	policy = "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data:; connect-src 'self'; " +
		"form-action 'none'; base-uri 'none'; frame-ancestors 'none'; script-src 'self'"
	for _, script := range regexp.MustCompile(`(?s)<script>(.*?)</script>`).FindAllSubmatch(index, -1) {
		digest := sha256.Sum256(script[1])
		policy += " 'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"
	}
	return index, policy
}

// capture is a ResponseWriter that keeps the body.
type capture struct{ bytes.Buffer }

func (*capture) Header() http.Header { return http.Header{} }
func (*capture) WriteHeader(int)     {}
