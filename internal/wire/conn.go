package wire

import (
	"errors"
	"net"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

// tick is how often an active connection is checked for having gone idle.
const tick = time.Second

// maxLent is how many lent bytes a batch gathers before it is written.
const maxLent = 4 << 20

// Conn is one client's connection.
type Conn struct {
	server   *Server
	sock     socket
	handler  Handler
	sender   sender
	ownSlot  chan struct{} // lets one worker run when the shared slots are taken
	admitted atomic.Bool
	stopping atomic.Bool // read no more
	closed   atomic.Bool // and write no more

	// These belong to the goroutine that is reading.
	onReadable func(fd uintptr) bool
	in         inbox
	batch      Request
	held       []*job // replies of this batch that wait for a sync
	spare      *job   // an ended sync, for reuse
	burst      burst
	handedOff  bool // a worker has been started
	ticking    bool // the read deadline is set
	active     bool // bytes have come since the last tick
	large      bool // the server knows of a large message before any key

	mu       sync.Mutex
	changed  sync.Cond // a job has ended
	jobs     []*job    // all that are unanswered, oldest first
	queue    []*job    // those that wait for a worker
	requests int       // in jobs
	bytes    int       // in jobs
	workers  int
	pushes   [][]byte
	inline   *job        // the sync that the reader is waiting for
	relief   *time.Timer // takes over the reading from that reader
	armed    bool        // relief is running
	slowSync bool
	exports  []*vfs.Export
}

func newConn(s *Server, sock net.Conn, raw syscall.RawConn) *Conn {
	c := &Conn{server: s, sock: socket{remote: sock.RemoteAddr(), descriptor: sock, raw: raw}, ownSlot: make(chan struct{}, 1)}
	c.onReadable, c.sender.onWritable = c.readable, c.sender.writable
	c.batch.conn, c.changed.L = c, &c.mu
	return c
}

// RemoteAddr returns the client's address. It does not identify the client.
func (c *Conn) RemoteAddr() net.Addr { return c.sock.remote }

// HungUp reports whether the connection will bring no more requests, even if
// the reader has yet to see that. It never waits, and may be called from anywhere.
func (c *Conn) HungUp() bool {
	ended := true
	if !c.stopping.Load() {
		c.sock.control(func(fd uintptr) { ended = hungUp(fd) })
	}
	return ended
}

// Admit records that the client has shown the key of e. From then on the
// connection is never closed to make room, and it counts once in e.Clients
// until it ends. It takes a lock, so call it when the export differs from the
// last one, not for every request.
func (c *Conn) Admit(e *vfs.Export) {
	if !c.admitted.Swap(true) {
		c.server.admit(c)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.exports, e) {
		c.exports = append(c.exports, e)
		e.Clients.Add(1)
	}
}

// Close ends the connection without answering what is in flight. It does not
// wait, and may be called from anywhere.
func (c *Conn) Close() {
	c.closed.Store(true)
	c.stopping.Store(true)
	c.sock.shutdown()
}

// stop ends the connection once what has been read is answered.
func (c *Conn) stop() {
	c.stopping.Store(true)
	c.sock.wakeReader()
}

// read serves the connection until it ends, or until another goroutine has
// taken over the reading.
func (c *Conn) read() {
	for !c.stopping.Load() {
		switch err := c.sock.raw.Read(c.onReadable); {
		case errors.Is(err, os.ErrDeadlineExceeded):
			c.ticking, c.active = false, false
			_ = c.sock.SetReadDeadline(time.Time{})
		case err != nil:
			c.Close()
		case len(c.held) > 0:
			if !c.syncInline() {
				return
			}
		case c.sock.direct:
			c.goPolled()
		case !c.stopping.Load(): // so a burst ended the read
			c.goDirect()
		}
	}
	c.end()
}

// readable answers all that the socket holds. It returns false to be called
// again when there is more. A direct reader waits here until there is a pause.
//
// The poller reports edges, and forgets none while RawConn.Read has not
// returned. So a short read proves that waiting is safe, which saves the read
// that would give EAGAIN. What it can hide is an end of file that came with the
// last bytes, and the next tick finds that.
func (c *Conn) readable(fd uintptr) bool {
	for first, interrupted := true, false; !c.stopping.Load(); first = false {
		space := c.in.space(&c.server.buffers)
		n, err := receive(fd, space, (first || c.sock.direct) && len(space) <= smallSize)
		switch {
		case errors.Is(err, syscall.EINTR):
			// Preemption can come more often than directWait, and would start it afresh each time.
			if interrupted && c.sock.direct {
				return true
			}
			interrupted = true
			continue
		case errors.Is(err, syscall.EAGAIN):
			if !c.active {
				c.rest()
			}
			return c.sock.direct
		case err != nil:
			c.Close()
			return true
		case n == 0:
			c.stopping.Store(true)
			return true
		}
		c.in.filled(n)
		c.active, interrupted = true, false
		if !c.ticking {
			c.ticking = true
			_ = c.sock.SetReadDeadline(time.Now().Add(tick))
		}
		if err := c.answerBatch(); err != nil {
			c.server.log.Debug("closing a connection", "client", c.RemoteAddr(), "err", err)
			c.stopping.Store(true)
		}
		drained := n < len(space)
		if drained && len(c.held) == 1 {
			return true
		}
		if len(c.held) > 0 {
			c.deferHeld()
			c.awaitRoom(0)
		}
		switch {
		case c.sock.direct && c.handedOff:
			// A worker starts sooner on this thread than on one that must be woken.
			c.handedOff = false
			runtime.Gosched()
		case drained && !c.sock.direct:
			return c.burst.count() || c.stopping.Load()
		}
	}
	return true
}

// rest gives back the buffers of a connection that has nothing to read.
func (c *Conn) rest() {
	c.batch.release()
	if c.in.unread() == 0 {
		c.in.release(&c.server.buffers)
	}
}

func (c *Conn) answerBatch() error {
	r := &c.batch
	defer r.flush()
	for count := 0; !c.closed.Load(); count++ {
		msg, ok, err := c.in.message(c.server.protocol)
		if !ok {
			if count > 0 {
				r.busy = count > 1
			}
			c.checkLarge()
			return err
		}
		r.busy = r.busy || c.in.unread() > 0
		if err := c.answer(msg); err != nil {
			return err
		}
		if len(r.Out) >= batchBytes || r.lent >= maxLent {
			r.flush()
		}
	}
	return nil
}

// checkLarge tells the server if a client with no key is about to need a large buffer.
func (c *Conn) checkLarge() {
	if !c.large && c.in.unread()+c.in.lack+overRead > smallSize && !c.admitted.Load() {
		c.large = true
		c.server.noteLarge(c)
	}
}

func (c *Conn) answer(msg []byte) error {
	r := &c.batch
	r.begin(msg, true)
	err := r.handle()
	c.server.count(r.Op)
	switch {
	case err == nil:
		r.finish()
		if r.sync != nil {
			c.hold(r)
		} else if r.follow != 0 {
			c.follow(r)
		}
	case errors.Is(err, vfs.ErrWouldBlock):
		r.discard()
		c.deferRequest(r)
	default:
		r.discard()
		return err
	}
	return nil
}

// end runs on the last reader.
func (c *Conn) end() {
	if !c.closed.Load() {
		c.awaitIdle()
	}
	c.Close()
	_ = c.sock.Close()
	if c.sock.direct {
		c.server.direct.Add(-1)
	}
	c.awaitIdle()
	if c.relief != nil {
		c.relief.Stop()
	}
	c.batch.release()
	c.in.release(&c.server.buffers)
	c.closeHandler()
	for _, e := range c.exports {
		e.Clients.Add(-1)
	}
	c.server.remove(c)
}

func (c *Conn) closeHandler() {
	defer func() {
		if v := recover(); v != nil {
			c.server.panicked(NoOp, v)
		}
	}()
	c.handler.Close()
}
