// Package server wires workspaces, sessions, front ends and the control API
// into one process. It is the only package that knows all their concrete types.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/wsfsd/wsfsd/internal/attach"
	"github.com/wsfsd/wsfsd/internal/config"
	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/routes"
	"github.com/wsfsd/wsfsd/internal/shell"
	"github.com/wsfsd/wsfsd/internal/statedir"
	"github.com/wsfsd/wsfsd/internal/wire"
	"github.com/wsfsd/wsfsd/proto9p"
	"github.com/wsfsd/wsfsd/protonfs"
	"github.com/wsfsd/wsfsd/s3gw"
	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/remote"
)

const (
	// drainTime bounds how long a stalled client can delay a stop.
	drainTime = 10 * time.Second

	// firstSession is the session that the first start makes.
	firstSession = "main"
)

// Config says what to serve, and where.
type Config struct {
	State statedir.Dir
	// Workspaces need a Name. The server fills in StateDir, Exclude, Cache and Log.
	Workspaces []workspace.Options
	// Private lists folders besides State that a plain directory is served without, because they hold keys.
	Private                []string
	CacheMemory, CacheDisk int64                     // zero picks the default
	Runtimes               map[string]config.Runtime // by workspace. The default is a plain sandbox.
	Outside                map[string]Outside        // by workspace
	ConfigFile             string                    // kept from sessions and sandboxes
	ReadOnly               bool
	// Listen is what the user typed. A protocol that is absent is off, unless routes need it.
	Listen          map[control.Protocol]control.Address
	AllowRemote     bool
	TLSCert, TLSKey string   // PEM files, for S3 and HTTP
	HTTPHosts       []string // the names that HTTP answers to, besides localhost
	Routes          []routes.Route
	Version         string
	Logger          *slog.Logger
	// Ready is called once, when every listener is being served.
	Ready func(Greeting)
}

// Greeting is what a user should know once the server is ready.
type Greeting struct {
	Status  control.Status
	Session string // the session that the first start made, or ""
}

// frontEnd is a protocol server.
type frontEnd interface {
	Serve(net.Listener) error
	Shutdown(context.Context) error
	Stats() wire.Stats
}

// server implements control.Service. Its fields do not change once it is ready.
type server struct {
	Config
	started    time.Time
	listeners  map[control.Protocol]net.Listener
	addresses  map[control.Protocol]control.Address
	cert       *certificate // nil without TLS
	workspaces []*workspace.Workspace
	outsides   map[*workspace.Workspace]*outside
	sessions   *session.Manager
	admin      *admin
	gateway    *s3gw.Gateway
	frontEnds  map[control.Protocol]frontEnd

	shellBudget *shell.Budget // shared by every script
	commands    *commands
	mounts      *mounts
	attachments *attach.Store

	// closers undo the start, last first.
	closers []func() error
}

// Run serves until ctx ends. Then it answers what it has read, syncs, and returns nil.
func Run(ctx context.Context, config Config) (err error) {
	s := &server{Config: config, started: time.Now(), outsides: map[*workspace.Workspace]*outside{}, shellBudget: shell.NewBudget(shell.DefaultBudget)}
	endpoints, err := resolveEndpoints(&config)
	if err != nil {
		return err
	}
	if s.cert, err = loadCertificate(config.TLSCert, config.TLSKey); err != nil {
		return err
	}
	lock, err := claim(ctx, config.State)
	if err != nil {
		return err
	}
	defer lock.Close()
	defer func() { err = errors.Join(err, s.close()) }()

	// The control socket opens first, so that a command can tell a server that
	// is recovering from none at all.
	socket, err := listenControl(ctx, s)
	if err != nil {
		return err
	}
	defer socket.shutdown()

	err = s.listen(ctx, endpoints)
	if err == nil {
		err = s.open(socket.starting.follow(ctx, s.Logger))
	}
	if err != nil {
		if ctx.Err() != nil && errors.Is(err, context.Canceled) {
			return nil
		}
		socket.fail(err)
		return err
	}
	return s.serve(ctx, socket)
}

func (s *server) close() error {
	var errs []error
	for _, undo := range slices.Backward(s.closers) {
		errs = append(errs, undo())
	}
	return errors.Join(errs...)
}

// ownFiles lists the files and folders that hold the server's secrets. No workspace, source or sandbox may show them.
func (s *server) ownFiles() []string {
	return slices.DeleteFunc(append([]string{string(s.State), s.ConfigFile, s.TLSKey}, s.Private...), func(path string) bool { return path == "" })
}

// open recovers the state.
func (s *server) open(ctx context.Context) (err error) {
	cache, err := workspace.NewCache(s.State.Cache(), s.CacheMemory, s.CacheDisk)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, cache.Close)
	for _, opts := range s.Workspaces {
		opts.StateDir, opts.Cache, opts.Log = s.State.Workspace(opts.Name), cache, s.Logger
		opts.ReadOnly = opts.ReadOnly || s.ReadOnly
		opts.Exclude = s.ownFiles()
		w, err := workspace.Open(ctx, opts)
		if err != nil {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			hint := "`wsfsd doctor`, run inside a repository, checks that it can be served."
			if remote.IsURL(opts.Store) {
				hint = "Check the store's address and secrets, and start again."
			} else if _, err := os.Stat(opts.Store); opts.Store != "" && errors.Is(err, fs.ErrNotExist) {
				hint = "Correct the path, or make an empty store there with `git init --bare`."
			}
			return control.Errorf(control.Failed, "open the workspace %s: %v", opts.Name, err).WithHint("%s", hint)
		}
		s.workspaces, s.closers = append(s.workspaces, w), append(s.closers, w.Close)
		if err := s.openOutside(w, cache); err != nil {
			return err
		}
	}
	s.sessions, err = session.Open(session.Options{
		Dir: s.State.Sessions(), Workspaces: s.workspaces, ReadOnly: s.ReadOnly, Log: s.Logger, Wrap: s.showLive, Live: s.livePaths,
	})
	if err != nil {
		return control.Errorf(control.Failed, "open the sessions: %v", err).
			WithHint("`wsfsd fsck` checks the state. To start afresh beside it, pass another --state DIR.")
	}
	s.closers = append(s.closers, s.sessions.Shutdown)
	if s.admin, err = openAdmin(s.State); err != nil {
		return err
	}
	if err := s.openLocal(ctx); err != nil {
		return err
	}

	exports := s.sessions.Exports()
	nfs := protonfs.NewServer(exports, s.Logger.With("protocol", control.NFS))
	var keys []*vfs.Export
	for _, each := range s.sessions.List() {
		keys = append(keys, each.Export(false), each.Export(true))
	}
	if err := nfs.Recover(s.State.NFSClients(), keys); err != nil {
		return err
	}
	s.gateway = s3gw.New(s3gw.Config{Exports: exports, Admin: buckets{s}, Log: s.Logger.With("protocol", control.S3)})
	s.frontEnds = map[control.Protocol]frontEnd{
		control.NineP: proto9p.NewServer(exports, s.Logger.With("protocol", control.NineP)),
		control.NFS:   nfs,
		control.S3:    s.gateway,
		control.HTTP:  s.newHTTP(ctx),
	}
	return nil
}

// serve runs the front ends until ctx ends or one of them fails.
func (s *server) serve(parent context.Context, socket *controlSocket) error {
	ctx, stop := context.WithCancel(parent)
	defer stop()
	greeting := Greeting{Session: s.startFirstSession(ctx)}

	var running sync.WaitGroup
	failures := make(chan error, len(s.listeners))
	for proto, l := range s.listeners {
		if (proto == control.S3 || proto == control.HTTP) && s.cert != nil {
			l = tls.NewListener(l, s.cert.config)
		}
		running.Go(func() {
			if err := s.frontEnds[proto].Serve(l); err != nil {
				failures <- fmt.Errorf("serve %s: %w", proto, err)
			}
		})
	}
	running.Go(func() { s.expireUploads(ctx) })
	s.noteUncommittedEdits(ctx)
	greeting.Status = s.status()
	s.Logger.Info("ready", "state", string(s.State), "sessions", greeting.Status.Sessions, "took", time.Since(s.started).Round(time.Millisecond))
	s.Ready(greeting)
	socket.open()

	var err error
	select {
	case <-ctx.Done():
	case err = <-failures:
	}
	s.Logger.Info("stopping")
	stop()
	running.Go(socket.shutdown)
	for proto, f := range s.frontEnds {
		running.Go(func() {
			drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
			defer cancel()
			if err := f.Shutdown(drain); err != nil {
				s.Logger.Warn("dropped clients that did not finish", "protocol", proto, "error", err)
			}
		})
	}
	running.Wait()
	return err
}

// startFirstSession returns the name of the session that it made, if any. The
// server is useful without it, so a failure is only logged.
func (s *server) startFirstSession(ctx context.Context) string {
	_, absent := s.sessions.Get(firstSession)
	afresh := absent != nil && s.workspaces[0].Describe().Kind == workspace.KindMemory
	if !s.sessions.FirstStart() && !afresh {
		return ""
	}
	if _, err := s.New(ctx, control.NewRequest{Name: firstSession, Workspace: s.workspaces[0].Name()}); err != nil {
		s.Logger.Warn("could not start the first session", "error", err)
		return ""
	}
	return firstSession
}

func (s *server) noteUncommittedEdits(ctx context.Context) {
	for _, w := range s.workspaces {
		switch edited, err := w.HasUncommittedEdits(ctx); {
		case err != nil && ctx.Err() == nil:
			s.Logger.Warn("cannot tell whether the work tree has edits that are not served", "workspace", w.Name(), "error", err)
		case edited:
			s.Logger.Warn("the work tree has uncommitted edits, which are not served: commit them for new sessions to see them",
				"path", w.Describe().Location)
		}
	}
}
