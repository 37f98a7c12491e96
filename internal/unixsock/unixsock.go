// Package unixsock opens unix sockets that are private to their user, at paths
// of any length.
package unixsock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// MaxPath is the longest path that fits in a socket address.
const MaxPath = len(unix.RawSockaddrUnix{}.Path) - 1

// Dial connects to the socket at an absolute path.
func Dial(ctx context.Context, path string) (conn net.Conn, err error) {
	err = withShortPath(path, func(short string) error {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", short)
		return err
	})
	return conn, err
}

// Absent reports whether an error from Dial means that nothing listens there.
func Absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOTDIR)
}

// Listen makes a socket of mode 0600 at an absolute path, and closing the
// listener removes it. It replaces a socket that a dead process left. It gives
// EADDRINUSE for a live one, and refuses any other kind of file.
func Listen(ctx context.Context, path string) (net.Listener, error) {
	if err := removeStale(ctx, path); err != nil {
		return nil, err
	}
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	unix.CloseOnExec(fd)
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()

	err = withShortPath(path, func(short string) error { return unix.Bind(fd, &unix.SockaddrUnix{Name: short}) })
	if err != nil {
		return nil, &fs.PathError{Op: "bind", Path: path, Err: err}
	}
	l, err := startListening(file, fd)
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	// The name goes first: once the socket is dead, another process may replace it.
	return &listener{l, sync.OnceValue(func() error { return errors.Join(os.Remove(path), l.Close()) })}, nil
}

// startListening sets the mode between bind and listen, when nobody can connect
// yet. net.Listen has no such step.
func startListening(file *os.File, fd int) (net.Listener, error) {
	if err := os.Chmod(file.Name(), 0o600); err != nil {
		return nil, err
	}
	if err := unix.Listen(fd, unix.SOMAXCONN); err != nil {
		return nil, os.NewSyscallError("listen", err)
	}
	return net.FileListener(file)
}

type listener struct {
	net.Listener
	close func() error
}

func (l *listener) Close() error { return l.close() }

func removeStale(ctx context.Context, path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().Type() != fs.ModeSocket:
		return fmt.Errorf("%s exists and is not a socket", path)
	}
	conn, err := Dial(ctx, path)
	if err == nil {
		conn.Close()
		return &fs.PathError{Op: "bind", Path: path, Err: syscall.EADDRINUSE}
	}
	if !Absent(err) {
		return err
	}
	return os.Remove(path)
}

// withShortPath calls use with a name for path that fits in a socket address.
func withShortPath(path string, use func(short string) error) error {
	if len(path) <= MaxPath {
		return use(path)
	}
	// Not TMPDIR, which may itself be too long.
	tmp, err := os.MkdirTemp("/tmp", "wsfsd")
	if err != nil {
		//nolint:errorlint // A missing /tmp must not read as a missing socket.
		return fmt.Errorf("shorten the socket path %s: %v", path, err)
	}
	defer os.RemoveAll(tmp)
	link := filepath.Join(tmp, "d")
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		return err
	}
	short := filepath.Join(link, filepath.Base(path))
	if len(short) > MaxPath {
		return syscall.ENAMETOOLONG
	}
	return use(short)
}
