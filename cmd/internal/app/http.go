package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// listen serves until the returned function is called, which lets requests under way finish.
func (a *App) listen(ctx context.Context, variable, addr string, handler http.Handler) (shutdown func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", variable, err)
	}
	server := &http.Server{
		Handler: withBodyDeadlines(handler), ErrorLog: slog.NewLogLogger(a.Log.Handler(), slog.LevelDebug), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			a.Log.ErrorContext(ctx, "the listener has failed", "listener", variable, "error", err)
		}
	}()
	a.Log.InfoContext(ctx, "listening", "listener", variable, "addr", listener.Addr().String())
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), a.Env.ShutdownTimeout)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
	}, nil
}

// readiness says what keeps this process from working. It fails from the moment that serving ends.
func (a *App) readiness(serving context.Context) func(context.Context) error {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		// The probes take no token, so the causes, which name hosts, stay out of the answer.
		switch {
		case serving.Err() != nil:
			return errors.New("draining")
		case a.Redis.Ping(ctx).Err() != nil:
			return errors.New("Redis does not answer")
		case a.DB.PingContext(ctx) != nil:
			return errors.New("PostgreSQL does not answer")
		}
		return nil
	}
}

// signals are the routes that every server has, without a token.
func signals(ready func(context.Context) error, metrics http.Handler) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if err := ready(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ready")
	})
	mux.Handle("GET /metrics", metrics)
	return mux
}
