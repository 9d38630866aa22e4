package relay

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"
)

const (
	readyTimeout = 2 * time.Second
	// drainTimeout is how long requests in progress get at shutdown. Ingest needs five seconds at most.
	drainTimeout = 10 * time.Second
)

func (p *parts) addRoutes() {
	p.echo = echo.New()
	p.echo.POST("/webhooks/stripe", p.ingest.Handle)

	probe := []string{http.MethodGet, http.MethodHead}
	p.echo.Match(probe, "/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	p.echo.Match(probe, "/readyz", func(c echo.Context) error {
		ctx, cancel := context.WithTimeout(c.Request().Context(), readyTimeout)
		defer cancel()
		if p.store.Ping(ctx) != nil {
			return c.String(http.StatusServiceUnavailable, "the database does not take writes\n")
		}
		return c.String(http.StatusOK, "ready\n")
	})
}

// diagnostics serves what is for the operator's network alone.
func (p *parts) diagnostics() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(p.metrics.Registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	return mux
}

// serveHTTP serves until p.stopping ends. If it fails before that, it calls stop.
func (p *parts) serveHTTP(stop func(), listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       20 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          zap.NewStdLog(p.log),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		stop()
		return fmt.Errorf("serve on %s: %w", listener.Addr(), err)
	case <-p.stopping.Done():
	}

	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		_ = server.Close() // the requests that are left were promised nothing
	}
	return nil
}
