package wire

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrBacklog means that the client is not reading what is pushed to it.
var ErrBacklog = errors.New("the client has too many messages waiting")

// maxVector is the most pieces in one write, well under IOV_MAX.
const maxVector = 256

// sender writes one batch at a time.
type sender struct {
	onWritable func(fd uintptr) bool

	mu     sync.Mutex
	buf    []byte
	loans  []loan // those not wholly written
	within int    // bytes of the first that are written
	at     int    // the first byte of buf that is not written
	err    error
	pieces [][]byte
	vector vector
}

// Push queues a message that answers no request, and adds its prefix. It never
// waits, and may be called from anywhere. Messages keep their order. Errors:
// net.ErrClosed, ErrBacklog.
func (c *Conn) Push(msg []byte) error {
	prefix := c.server.protocol.Prefix(len(msg))
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed.Load():
		return net.ErrClosed
	case len(c.pushes) == MaxPushes:
		return ErrBacklog
	}
	c.pushes = append(c.pushes, slices.Concat(prefix[:], msg))
	if len(c.pushes) == 1 {
		c.server.running.Go(c.sendPushes)
	}
	return nil
}

func (c *Conn) sendPushes() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.pushes) > 0 {
		msg := c.pushes[0]
		c.mu.Unlock()
		c.send(msg, nil)
		c.mu.Lock()
		c.pushes = slices.Delete(c.pushes, 0, 1)
	}
	c.changed.Broadcast()
}

// send writes whole messages, and closes the connection if it cannot. It sets
// no deadline: a paused guest keeps its mount.
func (c *Conn) send(buf []byte, loans []loan) {
	if len(buf) == 0 {
		return
	}
	s := &c.sender
	s.mu.Lock()
	defer s.mu.Unlock()
	s.buf, s.loans, s.at, s.within, s.err = buf, loans, 0, 0, nil
	if err := c.sock.raw.Write(s.onWritable); err != nil || s.err != nil {
		if s.err != nil && !errors.Is(s.err, syscall.EPIPE) && !errors.Is(s.err, syscall.ECONNRESET) {
			c.server.log.Warn("reply not sent", "client", c.RemoteAddr(), "err", s.err)
		}
		c.Close()
	}
	s.buf, s.loans = nil, nil
}

// writable returns false to be called again when the socket has room.
func (s *sender) writable(fd uintptr) bool {
	for s.at < len(s.buf) || len(s.loans) > 0 {
		var n int
		var err error
		if len(s.loans) > 0 && s.loans[0].at == s.at && s.loans[0].Bytes == nil {
			n, err = s.sendFile(fd)
		} else {
			n, err = s.sendMemory(fd)
		}
		s.advance(max(n, 0))
		switch {
		case errors.Is(err, syscall.EAGAIN):
			return false
		case err != nil && !errors.Is(err, syscall.EINTR):
			s.err = err
			return true
		}
	}
	return true
}

// sendMemory writes what comes before the next file.
func (s *sender) sendMemory(fd uintptr) (int, error) {
	if len(s.loans) == 0 {
		return transmit(fd, s.buf[s.at:])
	}
	at, skip, more := s.at, s.within, false
	for i := range s.loans {
		l := &s.loans[i]
		if l.at > at {
			s.pieces, at = append(s.pieces, s.buf[at:l.at]), l.at
		}
		if more = l.Bytes == nil || len(s.pieces) >= maxVector; more {
			break
		}
		s.pieces, skip = append(s.pieces, l.Bytes[skip:l.Len]), 0
	}
	if !more && at < len(s.buf) {
		s.pieces = append(s.pieces, s.buf[at:])
	}
	n, err := s.vector.transmit(fd, s.pieces, more)
	s.pieces = slices.Delete(s.pieces, 0, len(s.pieces))
	return n, err
}

func (s *sender) sendFile(fd uintptr) (int, error) {
	l := &s.loans[0]
	file, _ := l.File.Descriptor()
	off := l.Off + int64(s.within)
	n, err := unix.Sendfile(int(fd), file, &off, l.Len-s.within)
	if n == 0 && err == nil {
		return 0, fmt.Errorf("send stored bytes: %w", io.ErrUnexpectedEOF)
	}
	return n, err
}

// advance records that n bytes were written.
func (s *sender) advance(n int) {
	for len(s.loans) > 0 {
		l := &s.loans[0]
		step := min(n, l.at-s.at)
		s.at, n = s.at+step, n-step
		step = min(n, l.Len-s.within)
		s.within, n = s.within+step, n-step
		if s.within < l.Len {
			return
		}
		s.loans, s.within = s.loans[1:], 0
	}
	s.at += n
}
