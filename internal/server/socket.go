package server

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"sync"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/unixsock"
)

const healthPath = "/healthz"

// controlSocket serves the control API, metrics, the health check and pprof.
// Until the server is ready it holds every request but those that ask whether it is.
type controlSocket struct {
	http     http.Server
	mux      *http.ServeMux
	serving  sync.WaitGroup
	shutdown func() // waits for the requests in progress. It may be called again.

	starting startProgress
	settle   sync.Once
	settled  chan struct{} // closed once the start has ended
	failure  error         // why it did not succeed
}

func listenControl(ctx context.Context, s *server) (*controlSocket, error) {
	l, err := unixsock.Listen(ctx, s.State.Socket())
	if err != nil {
		return nil, control.Errorf(control.Failed, "open the control socket: %v", err).
			WithHint("Pass --state with a directory on a local disk.")
	}
	c := &controlSocket{mux: http.NewServeMux(), settled: make(chan struct{})}
	stopping, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.backend(stopping).Register(c.mux)
	c.mux.HandleFunc("GET "+healthPath, s.serveHealth)
	c.mux.Handle("GET /metrics", s.metricsHandler())
	c.mux.HandleFunc("/debug/pprof/", pprof.Index)
	c.mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	c.mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	c.mux.HandleFunc("/debug/pprof/trace", pprof.Trace)

	// handlers outlasts http.Server.Close, which does not wait. The sessions must
	// not be shut down under a commit.
	var handlers sync.RWMutex
	c.http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handlers.TryRLock() {
			defer handlers.RUnlock()
			c.ServeHTTP(w, r)
		}
	})
	c.http.ErrorLog = slog.NewLogLogger(s.Logger.Handler(), slog.LevelError)
	c.serving.Go(func() {
		if err := c.http.Serve(l); stopping.Err() == nil {
			s.Logger.Error("the control socket failed", "error", err)
		}
	})
	c.shutdown = sync.OnceFunc(func() {
		stop()
		c.fail(context.Canceled)
		drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
		defer cancel()
		if c.http.Shutdown(drain) != nil {
			c.http.Close()
		}
		handlers.Lock()
		c.serving.Wait()
	})
	return c, nil
}

// open lets requests through.
func (c *controlSocket) open() { c.settle.Do(func() { close(c.settled) }) }

// fail answers the requests that were waiting for the start with its error.
func (c *controlSocket) fail(err error) {
	c.settle.Do(func() {
		c.failure = control.Errorf(control.Unavailable, "the server did not start: %v", err).
			WithHint("See what `wsfsd serve` printed, and start it again.")
		close(c.settled)
	})
}

func (c *controlSocket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	select {
	case <-c.settled:
	default:
		if r.URL.Path == healthPath || r.URL.Path == control.OpStatus.Describe().Path {
			control.WriteError(w, control.Errorf(control.Unavailable, "the server is still starting%s", c.starting.describe()).WithHint("Try again in a moment."))
			return
		}
		<-c.settled
	}
	if c.failure != nil {
		control.WriteError(w, c.failure)
		return
	}
	c.mux.ServeHTTP(w, r)
}

func (s *server) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if err := s.sessions.Health(); err != nil {
		control.WriteError(w, control.Errorf(control.Unavailable, "%v", err))
		return
	}
	fmt.Fprintln(w, "ok")
}

// stoppable ends watches when the server stops. Other requests are left to finish.
type stoppable struct {
	control.Service
	stopping context.Context
}

func (s stoppable) Watch(ctx context.Context, req control.WatchRequest, send func(control.Event) error) error {
	return runUntil(ctx, s.stopping, func(ctx context.Context) error { return s.Service.Watch(ctx, req, send) },
		control.Errorf(control.Unavailable, "the server is stopping").WithHint("Start it again, and resume with --after CURSOR."))
}

// runUntil cancels run when until ends, and then returns ended.
func runUntil(ctx, until context.Context, run func(context.Context) error, ended error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(until, cancel)()
	if err := run(ctx); until.Err() == nil {
		return err
	}
	return ended
}
