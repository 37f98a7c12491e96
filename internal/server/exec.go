package server

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"math"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/internal/attach"
	"github.com/wsfsd/wsfsd/internal/config"
	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/session/runtime"
)

// commands is where each workspace's commands run, and those that are running.
type commands struct {
	stopping  context.Context
	runtimes  map[string]runtime.Runtime  // by workspace
	sandboxes map[string]*runtime.Sandbox // for checks, which no launcher could find

	mu      sync.Mutex
	running map[string]*command // by id
}

type command struct {
	session *session.Session
	ctx     context.Context
	end     context.CancelCauseFunc
	stdin   *io.PipeWriter
	signals chan syscall.Signal
	sizes   chan runtime.Size
}

// openLocal prepares for control.LocalService. Every command ends when ctx does.
func (s *server) openLocal(ctx context.Context) (err error) {
	s.mounts = &mounts{byDir: map[string]mount{}}
	s.closers = append(s.closers, func() error { return s.mounts.end(nil) })
	s.commands = &commands{stopping: ctx, runtimes: map[string]runtime.Runtime{}, sandboxes: map[string]*runtime.Sandbox{}, running: map[string]*command{}}
	for _, w := range s.workspaces {
		r := s.Runtimes[w.Name()]
		if r.Kind == config.NoRuntime {
			continue
		}
		opts := runtime.SandboxOptions{Show: r.Show, Net: r.Net, Env: r.Env, Secrets: func() []string { return s.secrets(w.Name()) }, Log: s.Logger}
		sandbox := runtime.NewSandbox(opts)
		s.commands.runtimes[w.Name()], s.commands.sandboxes[w.Name()] = sandbox, sandbox
		if r.Kind == config.Command {
			s.commands.runtimes[w.Name()] = runtime.Launcher{Command: r.Command, Dir: r.Dir, Env: r.Env}
		}
		s.closers = append(s.closers, sandbox.Close)
	}
	s.attachments, err = attach.Open(s.State.Attachments(), s.sessions)
	return err
}

// secrets lists what would give a workspace's commands a key or another session's files.
func (s *server) secrets(workspace string) []string {
	paths := slices.Concat(s.ownFiles(), s.mounts.dirs(), s.attachments.Dirs())
	for _, w := range s.workspaces {
		if w.Name() != workspace {
			paths = append(paths, w.Describe().Location, w.Describe().GitDir)
		}
	}
	return paths
}

// untilStop returns a context that also ends when the server stops.
func (c *commands) untilStop(parent context.Context) (ctx context.Context, end context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	unwatch := context.AfterFunc(c.stopping, func() {
		cancel(control.Errorf(control.Unavailable, "the server is stopping, and has ended the command").WithHint("Start it again, and repeat the command."))
	})
	return ctx, func(cause error) {
		unwatch()
		cancel(cause)
	}
}

func texts(paths []control.Path) (all []string) {
	for _, p := range paths {
		all = append(all, string(p))
	}
	return all
}

func confined(c control.Confinement, args []string) runtime.Command {
	const longest = math.MaxInt64 / 2
	return runtime.Command{
		Args: args, Env: texts(c.Env), Net: c.Net, Show: texts(c.Show),
		Timeout: time.Duration(math.Ceil(min(max(c.Timeout*float64(time.Second), -1), longest))),
	}
}

type writerFunc func([]byte) error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f(p) }

func (s *server) Exec(ctx context.Context, req control.ExecRequest, send func(control.ExecEvent) error) error {
	sn, err := s.session(req.Name)
	if err != nil {
		return err
	}
	id, c := rand.Text(), &command{session: sn, signals: make(chan syscall.Signal), sizes: make(chan runtime.Size)}
	c.ctx, c.end = s.commands.untilStop(ctx)
	defer c.end(nil)
	more, stdin := io.Pipe()
	defer more.Close()
	if c.stdin = stdin; !req.MoreStdin {
		stdin.Close()
	}
	defer s.commands.add(id, c)()

	cmd := confined(req.Confinement, texts(req.Args))
	cmd.Dir, cmd.MaxOutput, cmd.Signals, cmd.Stdin = string(req.Dir), req.MaxOutput, c.signals, io.MultiReader(bytes.NewReader(req.Stdin), more)
	cmd.Stdout = writerFunc(func(p []byte) error { return send(control.ExecEvent{Stdout: p}) })
	cmd.Stderr = writerFunc(func(p []byte) error { return send(control.ExecEvent{Stderr: p}) })
	if req.Terminal != nil {
		cmd.Terminal = &runtime.Terminal{Size: runtime.Size(*req.Terminal), Resized: c.sizes}
	}
	if err := send(control.ExecEvent{ID: id}); err != nil {
		return err
	}
	rt := s.commands.runtimes[sn.Workspace().Name()]
	result, err := runtime.Exec(c.ctx, rt, sn, cmd)
	if err != nil {
		if _, launched := rt.(runtime.Launcher); launched && errors.Is(err, runtime.ErrCannotStart) {
			return control.Errorf(control.Failed, "%v", err).WithHint("Check the runtime's command in the config file.")
		}
		return s.explain(explainExec(err), req.Name)
	}
	return send(control.ExecEvent{Exit: (*control.Exit)(&result)})
}

func explainExec(err error) error {
	switch {
	case errors.Is(err, runtime.ErrNoRuntime):
		return control.Errorf(control.Failed, "%v", err).WithHint(`Set runtime = "sandbox" for the workspace in the config file.`)
	case errors.Is(err, runtime.ErrBadCommand):
		return control.Errorf(control.Invalid, "%v", err)
	case errors.Is(err, runtime.ErrCannotStart):
		return control.Errorf(control.Failed, "%v", err).WithHint("%s", hintCannotMount)
	}
	return err
}

func (c *commands) add(id string, cmd *command) (remove func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running[id] = cmd
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.running, id)
	}
}

func (s *server) ExecInput(_ context.Context, in control.ExecInput) (none control.None, err error) {
	s.commands.mu.Lock()
	c := s.commands.running[in.ID]
	s.commands.mu.Unlock()
	ended := control.Errorf(control.NotFound, "no such command is running, or its input has ended")
	if c == nil {
		return none, ended
	}
	if in.Signal != "" {
		sig := unix.SignalNum(in.Signal)
		if sig == 0 {
			return none, control.Errorf(control.Invalid, "there is no signal %q", in.Signal)
		}
		deliver(c.ctx, c.signals, sig)
	}
	if in.Resize != nil {
		deliver(c.ctx, c.sizes, runtime.Size(*in.Resize))
	}
	if len(in.Stdin) > 0 {
		if _, err := c.stdin.Write(in.Stdin); err != nil {
			return none, ended
		}
	}
	if in.EndStdin {
		c.stdin.Close()
	}
	return none, nil
}

func deliver[T any](ctx context.Context, to chan<- T, value T) {
	select {
	case to <- value:
	case <-ctx.Done():
	}
}

// check returns what runs a commit's check, or nil if it has none.
func (s *server) check(sn *session.Session, check *control.Check) func(context.Context, *session.Session) error {
	if check == nil {
		return nil
	}
	return func(ctx context.Context, merged *session.Session) error {
		sandbox := s.commands.sandboxes[sn.Workspace().Name()]
		if sandbox == nil {
			return explainExec(runtime.ErrNoRuntime)
		}
		defer sandbox.Forget(merged)
		ctx, end := s.commands.untilStop(ctx)
		defer end(nil)
		return explainExec(runtime.Check(sandbox, confined(check.Confinement, []string{"/bin/sh", "-c", string(check.Command)}))(ctx, merged))
	}
}

// closed ends all that was using a session on this machine.
func (s *server) closed(sn *session.Session) {
	s.commands.mu.Lock()
	for _, c := range s.commands.running {
		if c.session == sn {
			c.end(control.Errorf(control.NotFound, "the session was closed, which has ended the command").WithHint("`wsfsd ls` lists the sessions."))
		}
	}
	s.commands.mu.Unlock()
	if sandbox := s.commands.sandboxes[sn.Workspace().Name()]; sandbox != nil {
		sandbox.Forget(sn)
	}
	if err := errors.Join(s.mounts.end(sn), s.attachments.Forget(sn)); err != nil {
		s.Logger.Warn("could not tidy up after a session", "session", sn.Name(), "error", err)
	}
}
