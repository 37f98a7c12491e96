package wire

import (
	"errors"
	"fmt"
	"runtime/debug"
	"unsafe"

	"github.com/wsfsd/wsfsd/vfs"
)

// HeadLen is how much of a request's Msg is sure to reach Handler.Fail.
const HeadLen = 64

// NoOp is the Op of a request that is not counted.
const NoOp = -1

// The shortest spans that are sent from where they are. Shorter ones are
// cheaper to copy into the batch.
const (
	minLentBytes = 8 << 10
	minLentFile  = 64 << 10
)

var errPanic = errors.New("the request panicked")

// Tag is a protocol's name for a request that is in flight. Zero is none.
type Tag uint64

// Request is one message and its reply. It is reused, so a handler keeps
// neither it nor any of its slices.
type Request struct {
	// Msg is the message without its prefixes, in the receive buffer. A handler
	// leaves it unchanged.
	Msg []byte
	// Out is where the reply is appended, without its prefix. It already holds
	// earlier replies. It can move, so remember offsets into it, not slices.
	Out []byte
	// Caller is for the handler to fill in and pass to the FS, which saves
	// allocating one. It arrives with only NoWait set, or not, and with Groups
	// empty but with the capacity that it last had.
	Caller vfs.Caller
	// Data arrives empty, for FS.Read and then AppendData.
	Data vfs.Data
	// Op is set by the handler, to count the request under Protocol.Ops.
	Op int
	// Tag is set by a handler that lets later requests Follow this one.
	Tag Tag
	// State is the handler's own. It arrives nil, and is carried to the retry
	// on a worker and to Fail.
	State any

	conn    *Conn
	start   int    // of this reply's prefix in Out
	loans   []loan // of the whole batch
	lent    int    // bytes in loans
	busy    bool   // the client has several requests in flight
	failure error
	sync    *vfs.Export
	follow  Tag
}

// loan is a span that goes on the wire before Out[at].
type loan struct {
	at int
	vfs.Span
}

// Borrow returns b as a string without copying it, for a name in Msg that is
// passed to the FS. The string must not outlive the call of Handle.
func Borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Reply returns what has been appended to Out for this request. It lacks the
// spans that AppendData did not copy.
func (r *Request) Reply() []byte { return r.Out[r.start+PrefixLen:] }

// Len returns the length of the reply so far, with all that AppendData added.
func (r *Request) Len() int {
	n := len(r.Reply())
	for i := len(r.loans) - 1; i >= 0 && r.loans[i].at > r.start; i-- {
		n += r.loans[i].Len
	}
	return n
}

// Reset discards the reply so far, and undoes AfterSync and Follow.
func (r *Request) Reset() {
	r.Data.Release()
	r.dropLoans(r.start)
	r.Out = r.Out[:r.start+PrefixLen]
	r.failure, r.sync, r.follow = nil, nil, 0
}

// Grow makes room in Out for n more bytes, from a pool. It is worth calling
// before a reply of more than a few KiB.
func (r *Request) Grow(n int) {
	if need := len(r.Out) + n; need > cap(r.Out) {
		old := r.Out
		r.Out = append(r.conn.server.buffers.get(need), old...)
		r.conn.server.buffers.put(old)
	}
}

// AppendData moves the bytes of r.Data to the end of the reply, and empties it.
// More can be appended to Out afterwards. If the bytes cannot be read, the reply
// is replaced by that of Handler.Fail.
func (r *Request) AppendData() {
	for i := range r.Data.Spans {
		s := &r.Data.Spans[i]
		if r.lends(s) {
			r.loans = append(r.loans, loan{len(r.Out), *s})
			r.lent += s.Len
			s.File = nil
			continue
		}
		r.Grow(s.Len)
		at := len(r.Out)
		r.Out = r.Out[:at+s.Len]
		if err := s.CopyTo(r.Out[at:]); err != nil {
			r.failure = err
		}
	}
	r.Data.Release()
}

func (r *Request) lends(s *vfs.Span) bool {
	if s.Bytes != nil {
		return s.Len >= minLentBytes
	}
	// For a client that sends one request at a time, sendfile is the slower way.
	if s.File == nil || s.Len < minLentFile || !r.busy {
		return false
	}
	_, ok := s.File.Descriptor()
	return ok
}

// AfterSync holds the reply until e.FS.Sync has returned. If that fails, the
// reply is replaced by that of Handler.Fail.
func (r *Request) AfterSync(e *vfs.Export) { r.sync = e }

// Follow holds the reply until that of the waiting request with the tag has
// been written. If there is none, it does nothing. It needs NoWait, and does
// not combine with AfterSync.
func (r *Request) Follow(tag Tag) { r.follow = tag }

// Drain waits until every earlier request of the connection has been answered.
// It needs NoWait.
func (r *Request) Drain() {
	r.conn.deferHeld()
	r.conn.awaitIdle()
}

// begin starts the reply to msg.
func (r *Request) begin(msg []byte, noWait bool) {
	r.Msg, r.Op, r.Tag, r.State = msg, NoOp, 0, nil
	r.Caller = vfs.Caller{Groups: r.Caller.Groups[:0], NoWait: noWait}
	r.failure, r.sync, r.follow = nil, nil, 0
	r.Grow(PrefixLen)
	r.start = len(r.Out)
	r.Out = r.Out[:r.start+PrefixLen]
}

// handle runs the handler, and settles all that needs no waiting.
func (r *Request) handle() (err error) {
	defer func() {
		if v := recover(); v != nil {
			r.conn.server.panicked(r.Op, v)
			r.fail(errPanic)
			err = nil
		}
	}()
	if err := r.conn.handler.Handle(r); err != nil {
		return err
	}
	r.Data.Release()
	if r.sync != nil && r.failure == nil {
		err := r.sync.FS.Sync(&r.Caller)
		if r.Caller.NoWait && errors.Is(err, vfs.ErrWouldBlock) {
			r.flatten()
		} else {
			r.sync, r.failure = nil, err
		}
	}
	if r.failure != nil {
		r.conn.server.log.Error("request failed", "op", r.conn.server.opName(r.Op), "err", r.failure)
		r.fail(r.failure)
	}
	return nil
}

func (r *Request) fail(cause error) {
	defer func() {
		if v := recover(); v != nil {
			r.conn.server.panicked(r.Op, v)
			r.Reset()
			r.conn.Close()
		}
	}()
	r.Reset()
	r.conn.handler.Fail(r, cause)
}

func (s *Server) panicked(op int, value any) {
	s.panics.Add(1)
	s.log.Error("request panicked", "op", s.opName(op), "panic", fmt.Sprint(value), "stack", string(debug.Stack()))
}

// flatten copies this reply's loans into Out, so that the reply can be kept.
func (r *Request) flatten() {
	extra := r.Len() - len(r.Reply())
	r.Grow(extra)
	end := len(r.Out)
	r.Out = r.Out[:end+extra]
	for i := len(r.loans) - 1; extra > 0; i-- {
		l := &r.loans[i]
		copy(r.Out[l.at+extra:], r.Out[l.at:end])
		end, extra = l.at, extra-l.Len
		if err := l.CopyTo(r.Out[l.at+extra:][:l.Len]); err != nil {
			r.failure = err
		}
	}
	r.dropLoans(r.start)
}

// finish frames the reply, or removes it if it is empty.
func (r *Request) finish() {
	if n := r.Len(); n > 0 {
		*(*[PrefixLen]byte)(r.Out[r.start:]) = r.conn.server.protocol.Prefix(n)
	} else {
		r.Out = r.Out[:r.start]
	}
}

// discard removes the reply with its prefix.
func (r *Request) discard() {
	r.Reset()
	r.Out = r.Out[:r.start]
}

// dropLoans ends the loans that come after an offset in Out.
func (r *Request) dropLoans(after int) {
	for n := len(r.loans); n > 0 && r.loans[n-1].at > after; n-- {
		l := &r.loans[n-1]
		if l.File != nil {
			l.File.Release()
		}
		r.lent -= l.Len
		*l = loan{}
		r.loans = r.loans[:n-1]
	}
}

// flush writes the batch.
func (r *Request) flush() {
	r.conn.send(r.Out, r.loans)
	r.dropLoans(0)
	r.Out = r.Out[:0]
}

// release gives the buffer back.
func (r *Request) release() {
	r.conn.server.buffers.put(r.Out)
	r.Out, r.Msg, r.State = nil, nil, nil
}
