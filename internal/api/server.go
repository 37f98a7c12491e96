package api

import (
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/wire"
	"github.com/wsfsd/wsfsd/vfs"
)

// prefix starts every path of the API.
const prefix = "/v1/"

const (
	maxConnections = 4096
	maxHeaderBytes = 64 << 10
	headerTimeout  = 20 * time.Second
	idleTimeout    = 2 * time.Minute
)

// Config is what a Server serves, and to whom.
type Config struct {
	Backend
	Exports    vfs.Exports
	AdminToken func() string // asked at each request, since it can be replaced
	// Hosts and Certificate, which may be nil, hold the names that the server
	// answers to, besides localhost and IP addresses.
	Hosts       []string
	Certificate *x509.Certificate
	// Public serves the paths outside the API, to anyone.
	Public http.Handler
	Log    *slog.Logger
}

// Server is the HTTP front end.
type Server struct {
	config Config
	http   http.Server
	mux    *http.ServeMux
	public http.Handler

	requests map[string]*atomic.Uint64
	open     atomic.Int64
	accepted atomic.Uint64
	// handlers outlasts http.Server.Close, which does not wait.
	handlers sync.RWMutex
}

// New returns a server that is not yet listening.
func New(config Config) *Server {
	s := &Server{config: config, mux: http.NewServeMux(), requests: map[string]*atomic.Uint64{}}
	for _, e := range config.endpoints() {
		s.mux.Handle(e.pattern(), s.counted(e.id, s.guarded(e)))
	}
	s.mux.HandleFunc(prefix, func(w http.ResponseWriter, r *http.Request) {
		control.WriteError(w, control.Errorf(control.NotFound, "there is no operation %s %s", r.Method, r.URL.Path).
			WithHint("Most take POST. GET %s describes them all.", documentPath))
	})
	s.public = s.counted("route", config.Public)
	s.http = http.Server{
		Handler: s, MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(config.Log.Handler(), slog.LevelWarn),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				s.open.Add(1)
				s.accepted.Add(1)
			case http.StateClosed, http.StateHijacked:
				s.open.Add(-1)
			}
		},
	}
	return s
}

func (s *Server) counted(name string, h http.Handler) http.Handler {
	count := new(atomic.Uint64)
	s.requests[name] = count
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		count.Add(1)
		h.ServeHTTP(w, r)
	})
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.handlers.TryRLock() {
		panic(http.ErrAbortHandler)
	}
	defer s.handlers.RUnlock()
	// Whatever a browser is shown runs no script, sends no form, and has an origin of its own.
	w.Header().Set("Content-Security-Policy", "sandbox")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if r.ContentLength != 0 {
		// Until a token lifts this, a stranger cannot hold a connection with a body that never comes.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(headerTimeout))
	}
	switch err := s.checkHost(r); {
	case err != nil:
		control.WriteError(w, err)
	case strings.HasPrefix(r.URL.Path, prefix):
		w.Header().Set("Cache-Control", "no-store")
		s.mux.ServeHTTP(w, r)
	default:
		s.public.ServeHTTP(w, r)
	}
}

// Serve answers the connections of l, which it closes. It returns nil after Shutdown.
func (s *Server) Serve(l net.Listener) error {
	if err := s.http.Serve(netutil.LimitListener(l, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Shutdown finishes the requests in progress, or breaks them off when ctx ends.
// No handler is running when it returns. It may be called once.
func (s *Server) Shutdown(ctx context.Context) error {
	err := s.http.Shutdown(ctx)
	if err != nil {
		s.http.Close()
	}
	s.handlers.Lock()
	return err
}

// Stats returns the counts so far.
func (s *Server) Stats() wire.Stats {
	stats := wire.Stats{Connections: int(s.open.Load()), Accepted: s.accepted.Load(), Requests: map[string]uint64{}}
	for name, count := range s.requests {
		if n := count.Load(); n > 0 {
			stats.Requests[name] = n
		}
	}
	return stats
}
