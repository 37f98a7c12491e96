// Package s3gw serves file trees as S3 buckets, in path style.
//
// An access key opens one bucket. A key is a path below its root, and an object
// is a regular file. Every write builds a nameless file, checks all that the
// client promised about it, and only then gives it its name, so it appears
// whole or not at all. The gateway keeps no state of its own: metadata is in an
// extended attribute, and uploads in progress are under vfs.Private.
package s3gw

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/wsfsd/wsfsd/internal/wire"
	"github.com/wsfsd/wsfsd/vfs"
)

const (
	maxConnections = 4096
	maxHeaderBytes = 64 << 10
	headerTimeout  = 20 * time.Second
	// stallTimeout is how long a body may make no progress, in either direction.
	stallTimeout = 2 * time.Minute
	// idleTimeout is above the time for which clients keep an idle connection,
	// so that it is they who close it and no request is lost to the race.
	idleTimeout = 2 * time.Minute
)

// Config is what a Gateway serves.
type Config struct {
	Exports vfs.Exports
	Admin   Admin            // may be nil
	Log     *slog.Logger     // nil discards
	Now     func() time.Time // nil is time.Now
}

// Admin is one more key, which opens every bucket, and makes and removes them.
type Admin interface {
	Credentials() vfs.Credentials
	// Buckets returns them sorted by name.
	Buckets() []Bucket
	Bucket(name string) (*vfs.Export, bool)
	// CreateBucket fails with fs.ErrExist, fs.ErrInvalid or syscall.EROFS.
	CreateBucket(ctx context.Context, name string) error
	// DeleteBucket fails with fs.ErrNotExist, or with syscall.ENOTEMPTY if the
	// bucket holds work that is in no commit.
	DeleteBucket(ctx context.Context, name string) error
}

// Bucket is an entry in the list of buckets.
type Bucket struct {
	Name    string
	Created time.Time
}

// Stats counts a Gateway's connections, and its requests by the name of the S3 operation.
type Stats = wire.Stats

// Gateway is an S3 server.
type Gateway struct {
	exports vfs.Exports
	admin   Admin
	log     *slog.Logger
	now     func() time.Time

	server *http.Server
	gate   gate
	routes map[route]*operation
	lastID atomic.Uint64

	signingKeys *otter.Cache[signingScope, []byte]
	md5s        *otter.Cache[contentID, [16]byte]
	blocks      sync.Pool // of *block
	batches     sync.Pool // of *batch
	documents   sync.Pool // of *document
}

// New returns a gateway that is not yet listening.
func New(cfg Config) *Gateway {
	g := &Gateway{
		exports:     cfg.Exports,
		admin:       cfg.Admin,
		log:         cmp.Or(cfg.Log, slog.New(slog.DiscardHandler)),
		now:         cfg.Now,
		routes:      newRoutes(),
		signingKeys: newCache[signingScope, []byte](4096),
		md5s:        newCache[contentID, [16]byte](1 << 16),
		blocks:      sync.Pool{New: func() any { return new(block) }},
		batches:     sync.Pool{New: func() any { return new(batch) }},
		documents:   sync.Pool{New: func() any { return new(document) }},
	}
	if g.now == nil {
		g.now = time.Now
	}
	g.lastID.Store(rand.Uint64())
	g.server = &http.Server{
		Handler:           g,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       stallTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(g.log.Handler(), slog.LevelWarn),
		ConnContext:       func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				g.gate.open.Add(-1)
			}
		},
	}
	return g
}

// newCache returns a bounded cache that starts no goroutines.
func newCache[K comparable, V any](size int) *otter.Cache[K, V] {
	return otter.Must(&otter.Options[K, V]{MaximumSize: size, Executor: func(task func()) { task() }})
}

// Serve answers the connections of l, which it closes. It returns nil after
// Shutdown. For https, pass a listener from tls.NewListener.
func (g *Gateway) Serve(l net.Listener) error {
	if err := g.server.Serve(listener{l, &g.gate}); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Shutdown stops accepting and finishes the requests in progress. If ctx ends
// first, it breaks them off.
func (g *Gateway) Shutdown(ctx context.Context) error {
	if err := g.server.Shutdown(ctx); err != nil {
		return errors.Join(err, g.server.Close())
	}
	return nil
}

// Stats returns the counts so far.
func (g *Gateway) Stats() Stats {
	s := Stats{
		Connections: int(g.gate.open.Load()), Accepted: g.gate.accepted.Load(), Refused: g.gate.refused.Load(),
		Requests: map[string]uint64{},
	}
	for _, op := range g.routes {
		if n := op.count.Load(); n > 0 {
			s.Requests[op.name] += n
		}
	}
	return s
}

// ServeHTTP answers one S3 request. The gateway must be at the root of its
// host, and not behind an http.ServeMux, which redirects some keys.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, hr *http.Request) {
	r := g.newRequest(w, hr)
	if err := r.serve(); err != nil {
		r.fail(err)
	}
}
