package runtime

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/session"
)

// Sandbox is a Runtime that confines commands with bubblewrap, and needs no root.
// A command sees the session, a HOME that belongs to the session, and the system's programs.
//
// A session's mount is kept for a while after a command, so that the next one finds the kernel's cache warm.
type Sandbox struct {
	opts   SandboxOptions
	spaces namespaces
}

// NewSandbox returns a Sandbox. Close it before the sessions are shut down.
func NewSandbox(opts SandboxOptions) *Sandbox {
	log := cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	return &Sandbox{opts: opts, spaces: namespaces{log: log, all: map[*session.Session]*kept{}}}
}

// Forget gives up a session's mount, once no command uses it.
func (b *Sandbox) Forget(s *session.Session) { b.spaces.forget(s) }

// Close gives up every mount. No command may be running.
func (b *Sandbox) Close() error {
	b.spaces.close()
	return nil
}

// The descriptors of bubblewrap, after the standard ones.
const (
	stderrFD = "3" // the command's. Descriptor 2 says why a sandbox did not start.
	argsFD   = "4"
	infoFD   = "5"
)

// initScript is process 1. When it ends the kernel kills the rest, and only then
// does bubblewrap exit. Its NUL says that the sandbox stands.
const initScript = `trap : HUP INT QUIT TERM; printf '\0' >&2; (exec "$@" 2>&` + stderrFD + ` ` + stderrFD + `>&-); exit $?`

// takeTerminal makes descriptor 0 the controlling terminal, by opening it again.
const takeTerminal = `true <>/proc/self/fd/0; `

// Run implements Runtime.
func (b *Sandbox) Run(ctx context.Context, s *session.Session, cmd Command) (int, error) {
	view, err := b.viewOf(s, &cmd)
	if err != nil {
		return 0, err
	}
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return 0, cannotStart(errors.New("bwrap is missing: install the package bubblewrap"))
	}
	space, release, err := b.spaces.acquire(s)
	if err != nil {
		return 0, cannotStart(err)
	}
	defer release()
	script := initScript
	if cmd.Terminal != nil {
		script = takeTerminal + script
	}
	process := space.command(append([]string{bwrap, "--args", argsFD, "--", "/bin/sh", "-c", script, "wsfsd"}, cmd.Args...))
	return confine(ctx, process, b.bwrapArgs(view, &cmd), &cmd)
}

func cannotStart(err error) error {
	return fmt.Errorf("%w: the sandbox cannot start: %w", ErrCannotStart, err)
}

// confine runs bubblewrap. Its options go through a file, since they hold the command's environment.
func confine(ctx context.Context, process *exec.Cmd, options []string, cmd *Command) (int, error) {
	fd, err := unix.MemfdCreate("options", unix.MFD_CLOEXEC)
	if err != nil {
		return 0, cannotStart(err)
	}
	args := os.NewFile(uintptr(fd), "options")
	defer args.Close()
	if _, err := args.WriteAt([]byte(strings.Join(options, "\x00")+"\x00"), 0); err != nil {
		return 0, cannotStart(err)
	}
	info, infoEnd, err := os.Pipe()
	if err != nil {
		return 0, cannotStart(err)
	}
	defer info.Close()
	defer infoEnd.Close()
	streams, err := openStreams(cmd)
	if err != nil {
		return 0, cannotStart(err)
	}
	defer streams.close()

	setup := &setupLog{started: make(chan struct{})}
	process.Stdin, process.Stdout, process.Stderr = streams.stdin, streams.stdout, setup
	process.ExtraFiles = []*os.File{streams.stderr, args, infoEnd}
	// Bubblewrap would pass on a descriptor that this process inherited.
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	if err := process.Start(); err != nil {
		return 0, cannotStart(err)
	}
	infoEnd.Close()
	var first struct {
		PID int `json:"child-pid"`
	}
	_ = json.NewDecoder(info).Decode(&first) // without it, bubblewrap has failed and says why
	_, _ = io.Copy(io.Discard, info)
	status, err := streams.supervise(ctx, process, cmd, func(sig syscall.Signal) {
		switch {
		case first.PID <= 1:
			_ = process.Process.Kill()
		case sig == syscall.SIGKILL || !setup.hasStarted():
			_ = syscall.Kill(first.PID, syscall.SIGKILL)
		default:
			_ = syscall.Kill(-first.PID, sig)
		}
	})
	if err == nil && !setup.hasStarted() {
		err = cannotStart(errors.New(cmp.Or(string(bytes.TrimSpace(setup.text)), "it was stopped")))
	}
	return status, err
}

// setupLog keeps what is written before initScript's NUL.
type setupLog struct {
	text    tail
	started chan struct{}
}

func (l *setupLog) hasStarted() bool {
	select {
	case <-l.started:
		return true
	default:
		return false
	}
}

func (l *setupLog) Write(p []byte) (int, error) {
	switch {
	case l.hasStarted():
	case bytes.IndexByte(p, 0) >= 0:
		close(l.started)
	default:
		return l.text.Write(p)
	}
	return len(p), nil
}

func endWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
