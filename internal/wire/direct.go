package wire

import (
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// Waiting in Go's poller takes two system calls and a pass through the
// scheduler, which is up to a sixth of the cost of a lone request. So the reader of a
// client that keeps asking waits in the kernel's receive call instead. Its
// socket then blocks, and must be out of the poller, or each request would wake
// a second thread too.
//
// To the runtime, such a direct reader is a goroutine that computes: it keeps
// its processor, and the signal that preempts it ends the wait.
const (
	// A connection goes direct after burstReads reads within burstTime,
	burstReads = 128
	burstTime  = 50 * time.Millisecond
	// and goes back after this long with nothing to read.
	directWait = 10 * time.Millisecond
	// One processor in this many may be kept by a direct reader.
	directShare = 4
)

// burst measures how fast a polled connection is read.
type burst struct {
	reads int
	began time.Time
}

// count records a read, and reports whether it completes a burst.
func (b *burst) count() bool {
	if b.reads++; b.reads < burstReads {
		return false
	}
	began := b.began
	*b = burst{began: time.Now()}
	return b.began.Sub(began) < burstTime
}

// goDirect leaves the reader polled if there is no processor or descriptor to spare.
func (c *Conn) goDirect() {
	spare := int(c.server.direct.Add(1)) <= runtime.GOMAXPROCS(0)/directShare
	if !canGoDirect || !spare || c.reopen(true) != nil {
		c.server.direct.Add(-1)
	}
}

// goPolled ends goDirect. If it fails, the reader tries again after its next wait.
func (c *Conn) goPolled() {
	if c.reopen(false) == nil {
		c.server.direct.Add(-1)
		c.ticking, c.active = false, false
	}
}

// reopen replaces the socket's descriptor, which is the only way into or out of the poller.
func (c *Conn) reopen(direct bool) error {
	c.sender.mu.Lock()
	defer c.sender.mu.Unlock()
	s := &c.sock
	s.mu.Lock()
	defer s.mu.Unlock()
	var fd int
	var err error
	_ = s.raw.Control(func(old uintptr) { fd, err = unix.FcntlInt(old, unix.F_DUPFD_CLOEXEC, 0) })
	if err != nil {
		return err
	}
	// None of these calls can fail on an open socket.
	wait := unix.NsecToTimeval(directWait.Nanoseconds())
	_ = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &wait)
	_ = unix.SetNonblock(fd, !direct)
	file := os.NewFile(uintptr(fd), "socket") // it joins the poller unless it blocks
	_ = s.Close()
	s.descriptor, s.direct = file, direct
	s.raw, _ = file.SyscallConn()
	return nil
}
