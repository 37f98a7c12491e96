package stacktest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/proto9p"
	"github.com/wsfsd/wsfsd/proto9p/p9test"
	"github.com/wsfsd/wsfsd/protonfs"
	"github.com/wsfsd/wsfsd/protonfs/nfstest"
	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
	"github.com/wsfsd/wsfsd/workspace"
)

type frontEnd interface {
	Serve(net.Listener) error
	Shutdown(context.Context) error
}

// protocol is a front end and its client.
type protocol struct {
	name  string
	lacks vfstest.Feature
	serve func(vfs.Exports, *slog.Logger) frontEnd
	// connect is given the client from before a restart, or nil.
	connect func(s *stack, old vfs.FS) vfs.FS
}

var protocols = []protocol{{
	name: "9p", lacks: p9test.Lacks,
	serve: func(e vfs.Exports, log *slog.Logger) frontEnd { return proto9p.NewServer(e, log) },
	connect: func(s *stack, _ vfs.FS) vfs.FS {
		conn, err := net.Dial("tcp", s.addr)
		s.check(err)
		s.Cleanup(func() { conn.Close() })
		client, err := p9test.Attach(conn, s.export())
		s.check(err)
		return client
	},
}, {
	name: "nfs3", lacks: nfstest.Lacks,
	serve: func(e vfs.Exports, log *slog.Logger) frontEnd { return protonfs.NewServer(e, log) },
	connect: func(s *stack, old vfs.FS) vfs.FS {
		if client, ok := old.(*nfstest.FS); ok { // its handles outlive the server
			s.check(client.Reconnect(s.addr))
			return client
		}
		client, err := nfstest.Mount(s.addr, s.export())
		s.check(err)
		s.Cleanup(func() { client.Close() })
		return client
	},
}}

// stack is a repository, a session on it, and one front end.
type stack struct {
	*testing.T
	protocol
	repo, state string

	sessions *session.Manager
	work     *session.Session
	addr     string
	stop     func()
}

func newStack(t *testing.T, p protocol) *stack {
	s, source := &stack{T: t, protocol: p, repo: t.TempDir(), state: t.TempDir()}, t.TempDir()
	s.check(rig.WriteTree(source, map[string]string{
		"a": "one\n", "b": "", "a.b": "#!/bin/sh\n", "c/a": "nested\n", "c/d/e": strings.Repeat("long ", 30_000),
		"c/d/f/g": "deep\n", "d/same/x": "x\n", "e/same/x": "x\n", ".gitignore": "/b*\n",
	}))
	s.check(rig.ImportRepo(s.repo, source))
	s.start()
	t.Cleanup(func() {
		s.stop()
		testenv.Git(t, s.repo, "fsck", "--strict")
		if report, err := session.Check(filepath.Join(s.state, "sessions")); err != nil || len(report.Problems) > 0 {
			t.Errorf("fsck: %+v, %v", report, err)
		}
	})
	return s
}

func (s *stack) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// Write fails the test. It is given the errors that the front end logs.
func (s *stack) Write(line []byte) (int, error) {
	s.Errorf("the server logged: %s", line)
	return len(line), nil
}

func (s *stack) start() {
	ctx := context.Background()
	ws, err := workspace.Open(ctx, workspace.Options{Name: "default", Store: s.repo, StateDir: filepath.Join(s.state, "workspace")})
	s.check(err)
	s.sessions, err = session.Open(session.Options{Dir: filepath.Join(s.state, "sessions"), Workspaces: []*workspace.Workspace{ws}})
	s.check(err)
	if s.work, err = s.sessions.Get("work"); errors.Is(err, session.ErrNotFound) {
		s.work, err = s.sessions.New(ctx, "work", session.Settings{})
	}
	s.check(err)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	s.addr = listener.Addr().String()
	server := s.serve(s.sessions.Exports(), slog.New(slog.NewTextHandler(s, &slog.HandlerOptions{Level: slog.LevelError})))
	served := make(chan error)
	go func() { served <- server.Serve(listener) }()
	s.stop = sync.OnceFunc(func() { s.check(errors.Join(server.Shutdown(ctx), <-served, s.sessions.Shutdown(), ws.Close())) })
}

func (s *stack) export() string { return s.work.Export(false).Credentials.Path }

func (s *stack) commit() error {
	_, err := s.work.Commit(context.Background(), session.CommitOptions{Message: "Save"})
	return err
}

func TestRandomOperationsAgreeWithTheModel(t *testing.T) {
	for _, p := range protocols {
		for seed := range uint64(seeds) {
			t.Run(fmt.Sprint(p.name, "/", seed), func(t *testing.T) {
				t.Parallel()
				s := newStack(t, p)
				client := p.connect(s, nil)
				disturb := func(random *rand.Rand) vfs.FS {
					switch random.IntN(3) {
					case 0:
						s.check(s.commit())
					case 1:
						s.check(s.sessions.Compact())
					default:
						s.stop()
						s.start()
						client = p.connect(s, client)
						return client
					}
					return nil
				}
				vfstest.Compare(t, vfstest.Target{FS: client, Lacks: p.lacks | vfstest.HugeFiles, Seed: seed, Steps: 1200, Disturb: disturb})
			})
		}
	}
}

func TestConcurrentClientsAreLinearizable(t *testing.T) {
	for _, p := range protocols {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			s := newStack(t, p)
			clients := make([]vfs.FS, 4)
			for i := range clients {
				clients[i] = p.connect(s, nil)
			}
			ctx, cancel := context.WithCancel(t.Context())
			var upkeep sync.WaitGroup
			defer upkeep.Wait()
			defer cancel()
			upkeep.Go(func() {
				for pace := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-pace {
					if err := errors.Join(s.commit(), s.sessions.Compact()); err != nil {
						t.Error(err)
						return
					}
				}
			})
			vfstest.Linearizable(t, clients...)
		})
	}
}
