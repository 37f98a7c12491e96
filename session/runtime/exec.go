// Package runtime runs commands in sessions. Exec is the one way in, and a
// Runtime decides where the command runs: in a Sandbox on this machine, through
// a Launcher such as ssh, or with a provider of your own.
package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
)

// Runtime is a place where commands run.
type Runtime interface {
	// Run runs a command that Exec has checked, and returns its exit status, which
	// is 128 and the number for a signal. Once ctx ends, it ends the command and all
	// that it started. It writes no output after it has returned. An error means
	// that the command could not be run.
	Run(ctx context.Context, s *session.Session, cmd Command) (status int, err error)
}

// Command describes a command.
type Command struct {
	Args           []string
	Dir            string    // relative to the top of the session
	Env            []string  // NAME=VALUE, on top of what the runtime sets
	Stdin          io.Reader // nil is empty. A Read may still be waiting when Exec returns.
	Stdout, Stderr io.Writer // nil discards. They are never written at the same time.
	// MaxOutput is how many bytes of both streams are passed on. The rest is
	// dropped. Zero means DefaultMaxOutput, and a negative number no limit.
	MaxOutput int64
	Timeout   time.Duration // zero means none
	Signals   <-chan syscall.Signal
	Terminal  *Terminal // if set, the command has a terminal, and all its output goes to Stdout

	Net  bool     // asks a sandbox for the host's network
	Show []string // asks a sandbox for more of the host's folders, read-only
}

// Terminal is a command's own terminal.
type Terminal struct {
	Size    Size
	Resized <-chan Size
}

// Size is the size of a terminal.
type Size struct{ Rows, Columns uint16 }

// Result is how a command ended.
type Result struct {
	Status    int
	TimedOut  bool // and Status is StatusTimedOut
	Truncated bool // output was dropped
}

const (
	// DefaultMaxOutput is the default of Command.MaxOutput.
	DefaultMaxOutput = 64 << 20
	// StatusTimedOut is the status that timeout(1) gives.
	StatusTimedOut = 124
)

var (
	// ErrNoRuntime is the result of Exec without a Runtime.
	ErrNoRuntime = errors.New("no runtime is configured, so there is nowhere to run a command")
	// ErrBadCommand marks a Command that cannot be run anywhere.
	ErrBadCommand = errors.New("bad command")
	// ErrCannotStart marks a runtime that did not get as far as the command.
	ErrCannotStart = errors.New("the command was not run")

	errTimedOut = errors.New("timed out")
)

// Exec runs a command in a session and waits for it. A command that fails or
// times out is a Result, and no error. If ctx ends first, so does the command.
func Exec(ctx context.Context, rt Runtime, s *session.Session, cmd Command) (Result, error) {
	if rt == nil {
		return Result{}, ErrNoRuntime
	}
	if err := cmd.check(s); err != nil {
		return Result{}, fmt.Errorf("%w: %w", ErrBadCommand, err)
	}
	if cmd.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, cmd.Timeout, errTimedOut)
		defer cancel()
	}
	limit := &outputLimit{left: cmp.Or(cmd.MaxOutput, DefaultMaxOutput)}
	cmd.Dir, cmd.Stdout, cmd.Stderr = path.Clean(cmd.Dir), limit.on(cmd.Stdout), limit.on(cmd.Stderr)
	status, err := rt.Run(ctx, s, cmd)
	switch cause := context.Cause(ctx); {
	case cause == nil, err == nil && status == 0:
	case errors.Is(cause, errTimedOut):
		return Result{Status: StatusTimedOut, TimedOut: true, Truncated: limit.truncated}, nil
	default:
		return Result{}, cause
	}
	return Result{Status: status, Truncated: limit.truncated}, cmp.Or(err, limit.err)
}

func (c *Command) check(s *session.Session) error {
	switch {
	case len(c.Args) == 0 || c.Args[0] == "":
		return errors.New("it names no program")
	case c.Timeout < 0:
		return errors.New("the timeout is negative")
	case c.Dir != "" && !filepath.IsLocal(c.Dir):
		return fmt.Errorf("the directory %q is not a relative path inside the session", c.Dir)
	case slices.ContainsFunc(slices.Concat(c.Args, c.Env, c.Show), func(s string) bool { return strings.Contains(s, "\x00") }):
		return errors.New("it holds a NUL")
	}
	for _, variable := range c.Env {
		if strings.Index(variable, "=") < 1 {
			return errors.New("a variable is not of the form NAME=VALUE")
		}
	}
	dir, err := vfs.Tree{FS: s.FS(), Caller: vfs.Caller{Trusted: true}}.Stat(path.Clean(c.Dir))
	if err == nil && !dir.Mode.IsDir() {
		err = fmt.Errorf("%q is not a directory", c.Dir)
	}
	return err
}

// outputLimit is shared by a command's two streams.
type outputLimit struct {
	mu        sync.Mutex
	left      int64 // negative for no limit
	truncated bool
	err       error // the first of a writer
}

type limitedWriter struct {
	*outputLimit
	to io.Writer
}

func (l *outputLimit) on(w io.Writer) io.Writer {
	if w == nil {
		return io.Discard
	}
	return limitedWriter{l, w}
}

func (w limitedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	kept := p
	if w.left >= 0 {
		kept = p[:min(int64(len(p)), w.left)]
		w.left, w.truncated = w.left-int64(len(kept)), w.truncated || len(kept) < len(p)
	}
	if len(kept) > 0 {
		if n, err := w.to.Write(kept); err != nil {
			w.err = cmp.Or(w.err, err)
			return n, err
		}
	}
	return len(p), nil
}
