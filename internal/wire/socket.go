package wire

import (
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// descriptor is a net.Conn, or an os.File once it has been reopened.
type descriptor interface {
	io.Closer
	SetReadDeadline(t time.Time) error
}

// socket is a connection's descriptor. Only the reader replaces it, under both
// mu and sender.mu. So the reader and the sender use it freely, and others take mu.
type socket struct {
	remote net.Addr

	mu sync.Mutex
	descriptor
	raw    syscall.RawConn
	direct bool
}

// control calls f, unless the socket is closed.
func (s *socket) control(f func(fd uintptr)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.raw.Control(f)
}

// shutdown ends every read and write, now and later. Closing would wait for the reader, which may be the caller.
func (s *socket) shutdown() {
	s.control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
}

// wakeReader ends a wait in the poller. A direct wait soon ends by itself.
func (s *socket) wakeReader() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.SetReadDeadline(time.Unix(1, 0))
}
