package runtime

import (
	"context"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// drainTime is how long a stream may stay silent and open once the command has
// ended. A daemon that a launcher left behind can hold it for good.
const drainTime = time.Second

// streams connects a Command's reader and writers to the descriptors of a process.
type streams struct {
	stdin, stdout, stderr *os.File // the process's ends
	terminal              *os.File // our end of them, if they are a terminal
	ours                  []*os.File
	ended                 chan struct{}
	copying               sync.WaitGroup
}

func openStreams(cmd *Command) (*streams, error) {
	s := &streams{ended: make(chan struct{})}
	open := s.openPipes
	if cmd.Terminal != nil {
		open = s.openTerminal
	}
	if err := open(cmd); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *streams) openPipes(cmd *Command) (err error) {
	var input *os.File
	if s.stdin, input, err = os.Pipe(); err != nil {
		return err
	}
	s.ours = append(s.ours, input)
	go func() {
		feed(input, cmd.Stdin)
		input.Close()
	}()
	if s.stdout, err = s.pipeTo(cmd.Stdout); err != nil {
		return err
	}
	s.stderr, err = s.pipeTo(cmd.Stderr)
	return err
}

func (s *streams) pipeTo(w io.Writer) (*os.File, error) {
	ours, theirs, err := os.Pipe()
	if err == nil {
		s.drain(w, ours)
	}
	return theirs, err
}

func (s *streams) openTerminal(cmd *Command) error {
	master, theirs, err := pty.Open()
	if err != nil {
		return err
	}
	defer master.Close()
	s.stdin, s.stdout, s.stderr = theirs, theirs, theirs
	// The library leaves its file blocking, and such a read has no deadline.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	err = unix.SetNonblock(fd, true)
	s.terminal = os.NewFile(uintptr(fd), "terminal")
	s.resize(cmd.Terminal.Size)
	s.drain(cmd.Stdout, s.terminal)
	go feed(s.terminal, cmd.Stdin)
	return err
}

func (s *streams) resize(size Size) {
	if conn, err := s.terminal.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { // it fails only once the terminal is closed
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Columns})
		})
	}
}

// feed ends with its reader, or at the first write after the command has ended.
func feed(to io.Writer, from io.Reader) {
	if from != nil {
		_, _ = io.Copy(to, from)
	}
}

// drain copies output. If w fails it closes the stream, as a pipeline would.
func (s *streams) drain(w io.Writer, from *os.File) {
	s.ours = append(s.ours, from)
	s.copying.Go(func() {
		defer from.Close()
		buf := make([]byte, 64<<10)
		for {
			n, err := from.Read(buf)
			if _, writeErr := w.Write(buf[:n]); err != nil || writeErr != nil {
				return
			}
			select {
			case <-s.ended: // the time that w took does not count
				_ = from.SetReadDeadline(time.Now().Add(drainTime))
			default:
			}
		}
	})
}

// close waits for the last output.
func (s *streams) close() {
	close(s.ended)
	for _, f := range []*os.File{s.stdin, s.stdout, s.stderr} {
		f.Close()
	}
	for _, f := range s.ours {
		_ = f.SetReadDeadline(time.Now().Add(drainTime))
	}
	s.copying.Wait()
	for _, f := range s.ours {
		f.Close()
	}
}

// supervise waits for a process that has started. Meanwhile it passes on cmd's
// signals and sizes, and sends SIGKILL if ctx ends.
func (s *streams) supervise(ctx context.Context, process *exec.Cmd, cmd *Command, signal func(syscall.Signal)) (status int, err error) {
	var resized <-chan Size
	if cmd.Terminal != nil {
		resized = cmd.Terminal.Resized
	}
	exited := make(chan error, 1)
	go func() { exited <- process.Wait() }()
	for stop, signals := ctx.Done(), cmd.Signals; ; {
		select {
		case <-stop:
			stop = nil
			signal(syscall.SIGKILL)
		case sig, open := <-signals:
			if !open {
				signals = nil
				continue
			}
			signal(sig)
		case size, open := <-resized:
			if !open {
				resized = nil
				continue
			}
			s.resize(size)
		case err := <-exited:
			if process.ProcessState == nil {
				return 0, err
			}
			if wait := process.ProcessState.Sys().(syscall.WaitStatus); wait.Signaled() {
				return 128 + int(wait.Signal()), nil
			}
			return process.ProcessState.ExitCode(), nil
		}
	}
}
