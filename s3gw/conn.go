package s3gw

import (
	"errors"
	"io"
	"net"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/vfs"
)

// gate counts the connections of all of a gateway's listeners.
type gate struct {
	open              atomic.Int64
	accepted, refused atomic.Uint64
}

// listener drops connections past the limit, and lets the rest use sendfile(2).
type listener struct {
	net.Listener
	gate *gate
}

func (l listener) Accept() (net.Conn, error) {
	for {
		c, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if l.gate.open.Load() >= maxConnections {
			l.gate.refused.Add(1)
			c.Close()
			continue
		}
		l.gate.open.Add(1)
		l.gate.accepted.Add(1)
		if s, ok := c.(socket); ok {
			return &plainConn{socket: s}, nil
		}
		return c, nil
	}
}

// socket is a TCP or unix connection without TLS.
type socket interface {
	net.Conn
	syscall.Conn
	CloseWrite() error
}

// fileSection is what is left to send of a span of a lent file.
type fileSection struct {
	file     vfs.File
	off, end int64
}

func (s *fileSection) Read(p []byte) (int, error) {
	n, err := io.NewSectionReader(s.file, s.off, s.end-s.off).Read(p)
	s.off += int64(n)
	return n, err
}

// plainConn is a connection that makes fewer copies and system calls for a
// response than net/http would.
type plainConn struct {
	socket
	gathered []byte // non-nil while writes are held back
}

// connKey finds a request's net.Conn in its context.
type connKey struct{}

func (c *plainConn) Write(p []byte) (int, error) {
	if c.gathered == nil {
		return c.socket.Write(p)
	}
	c.gathered = append(c.gathered, p...)
	return len(p), nil
}

// gather sends with one call all that write writes. Package net/http has a
// buffer of 4 KiB, so even a small object would take two.
func (c *plainConn) gather(buf []byte, write func() error) error {
	c.gathered = buf[:0]
	err := write()
	buf, c.gathered = c.gathered, nil
	if err == nil {
		_, err = c.socket.Write(buf)
	}
	return err
}

// ReadFrom sends a fileSection without copying it. Package net would use the
// descriptor's own position, which the file's other readers share.
func (c *plainConn) ReadFrom(r io.Reader) (int64, error) {
	if s, ok := r.(*fileSection); ok {
		if fd, ok := s.file.Descriptor(); ok {
			start := s.off
			err := c.sendfile(fd, s)
			return s.off - start, err
		}
	}
	return io.Copy(c.socket, r)
}

func (c *plainConn) sendfile(fd int, s *fileSection) error {
	raw, err := c.SyscallConn()
	if err != nil {
		return err
	}
	var failure error
	err = raw.Write(func(out uintptr) bool {
		for s.off < s.end && failure == nil {
			off := s.off // Linux advances it, and macOS does not
			n, err := unix.Sendfile(int(out), fd, &off, int(s.end-s.off))
			s.off += int64(max(n, 0))
			switch {
			case errors.Is(err, unix.EAGAIN):
				return false
			case errors.Is(err, unix.EINTR):
			case err == nil && n == 0:
				failure = io.ErrUnexpectedEOF
			default:
				failure = err
			}
		}
		return true
	})
	return errors.Join(err, failure)
}
