package protonfs

import (
	"encoding/binary"
	"errors"
	"slices"
	"syscall"

	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/internal/xdr"
	"github.com/wsfsd/wsfsd/vfs"
)

const (
	maxOpaque = 1024 // bytes in a tag or an owner's name
	maxOps    = 64   // in one COMPOUND

	// A change can wait for a delegation that only a later request of the same
	// connection brings back. These keep a worker, and room to read, for that request.
	maxContending      = 12
	maxContendingBytes = 4 << 20
)

var (
	// errReplayed means that SEQUENCE has written the whole reply, from the cache.
	errReplayed = errors.New("the reply was cached")
	// errResumed means that SEQUENCE has taken over a COMPOUND that a closed connection left half done.
	errResumed = errors.New("the request was resumed")
)

// place is a current or saved file handle, with the stateid that goes with it.
type place struct {
	node  // with no export, the pseudo-root
	set   bool
	state stateID
}

// progress is what the operations of a COMPOUND leave for those after them.
type progress struct {
	minor, total, done uint32
	countAt            int // where the reply has its number of results
	limit              int // of the reply's length
	current, saved     place
	client             *client
	slot               *slot
	cache              bool        // the client asked for the reply to be kept
	changed            bool        // an operation that must not run twice has run
	stable             *vfs.Export // the reply waits for its sync
}

// parked is a COMPOUND on its way to a worker.
type parked struct {
	progress
	reply     []byte
	unread    int // bytes of arguments
	contended bool
}

// compound is one NFSv4 request (RFC 8881, section 16.2).
type compound struct {
	*call
	progress
	args  []byte
	start int // of the reply in out.Buf
	// attr describes the current node, if an operation has just read it. Otherwise its Ino is zero.
	attr      vfs.Attr
	contended bool // the operation can wait for a delegation
}

func (c *call) compound() error {
	x := &c.v4
	*x = compound{call: c, args: c.in.Rest(), start: len(c.out.Buf)}
	// Deferred, so that a panic does not leave the slot busy.
	defer x.leave()
	if p, ok := c.req.State.(*parked); ok {
		if p.contended {
			defer c.conn.v4.contend(-1, len(c.req.Msg))
		}
		x.resume(p)
		return x.run()
	}
	tag := c.in.Opaque(maxOpaque)
	x.minor, x.total, x.limit = c.in.Uint32(), c.in.Uint32(), maxMessage
	if c.in.Bad() {
		return errGarbage
	}
	c.out.Uint32(0)
	c.out.Opaque(tag)
	x.countAt = x.written()
	c.out.Uint32(0)
	if x.minor != 1 && x.minor != 2 {
		x.finish(nfs.NFSStatus(errMinorVersion))
		return nil
	}
	return x.run()
}

func (x *compound) written() int { return len(x.out.Buf) - x.start }

// room returns how many more bytes the reply can take.
func (x *compound) room() int { return x.limit - x.written() }

func (x *compound) run() error {
	status := nfs.NFSStatusOk
	for status == nfs.NFSStatusOk && x.done < x.total {
		at, unread := len(x.out.Buf), len(x.in.Rest())
		number := x.in.Uint32()
		if number < opFirst || number > opLastV42 || number > opLastV41 && x.minor == 1 {
			number = opIllegal
		}
		x.out.Uint64(uint64(number) << 32)
		err := x.step(number)
		switch {
		case err == nil:
			x.done++
			continue
		case errors.Is(err, errResumed):
			continue
		case errors.Is(err, errReplayed):
			return nil
		case wouldBlock(err):
			if x.park(at, unread) {
				return err
			}
			err = errDelay
		case errors.Is(err, errGarbage):
			err = errBadXDR
		}
		x.done++
		x.nodes[0] = x.current.node
		status = x.status(err)
		binary.BigEndian.PutUint32(x.out.Buf[at+4:], uint32(status))
		if status != nfs.NFSStatus(errDenied) { // which alone has a body
			x.out.Buf = x.out.Buf[:at+8]
		}
		if number == opSetAttr {
			bitmap{}.put(&x.out)
		}
	}
	x.finish(status)
	return nil
}

// step runs one operation.
func (x *compound) step(number uint32) error {
	if x.in.Bad() {
		return errGarbage
	}
	if number == opIllegal {
		return errIllegalOp
	}
	o := &x.server.operations[number]
	x.name(o)
	if err := x.admit(number, o); err != nil {
		return err
	}
	x.caller.Trusted, x.caller.Lease, x.contended = false, nil, o.is(contends)
	// A reply can wait for only one sync.
	if x.stable != nil && o.is(onTree) && x.stable != x.current.export {
		if err := x.stable.FS.Sync(&x.caller); err != nil {
			return err
		}
		x.stable = nil
	}
	if err := o.body(x); err != nil {
		return err
	}
	x.changed = x.changed || o.is(once)
	if o.is(edits) {
		x.stable = x.current.export
	}
	if x.room() < 0 {
		return x.tooBig()
	}
	return nil
}

func (x *compound) tooBig() error {
	if x.cache {
		return errTooBigToCache
	}
	return errReplyTooBig
}

// name counts the request once, under the operation that it was sent for.
func (x *compound) name(o *operation) {
	ops := x.server.operations
	if o.op != 0 && (x.done == 0 || x.req.Op == ops[opSequence].op || x.req.Op == ops[opGetAttr].op) {
		x.req.Op = o.op
	}
}

// admit checks that an operation may run at this point.
func (x *compound) admit(number uint32, o *operation) error {
	switch first := x.done == 0; {
	case number == opSequence && !first:
		return errSequencePos
	case first && o.is(alone) && x.total > 1:
		return errNotOnlyOp
	case first && !o.is(alone) && number != opSequence:
		return errNotInSession
	case o.body == nil:
		return errNotSupported
	case o.is(onHandle|onTree) && !x.current.set:
		return errNoHandle
	case o.is(onTree) && x.current.export == nil:
		if o.is(once) {
			return syscall.EROFS
		}
		return syscall.EISDIR
	}
	return nil
}

// park saves the COMPOUND as it was before the operation at hand, and reports
// whether there was room for it to wait.
func (x *compound) park(at, unread int) bool {
	if x.contended && !x.conn.v4.contend(1, len(x.req.Msg)) {
		return false
	}
	p := &parked{x.progress, slices.Clone(x.out.Buf[x.start:at]), unread, x.contended}
	if x.slot != nil {
		x.client.park(x.slot, p, x.fingerprint())
	}
	x.req.State, x.slot = p, nil
	return true
}

func (x *compound) resume(p *parked) {
	x.progress = p.progress
	x.out.Buf = append(x.out.Buf[:x.start], p.reply...)
	x.in = xdr.NewReader(x.args[len(x.args)-p.unread:])
}

func (x *compound) finish(status nfs.NFSStatus) {
	reply := x.out.Buf[x.start:]
	binary.BigEndian.PutUint32(reply, uint32(status))
	binary.BigEndian.PutUint32(reply[x.countAt:], x.done)
	if x.stable != nil {
		x.req.AfterSync(x.stable)
	}
	x.releaseSlot(reply)
}

// leave lets go of the slot, and of the buffer that an idle connection must not keep alive.
func (x *compound) leave() {
	x.releaseSlot(nil)
	x.args = nil
}
