package protonfs

import (
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/internal/xdr"
)

const (
	maxCallbacks = 16 // in flight to one client
	// maxQueued is the most recalls that wait for a slot before the client gets no more delegations.
	maxQueued = 1024
	// recallPause is the wait before a recall that was refused is sent again. A
	// recall can overtake the reply that grants its delegation.
	recallPause = 20 * time.Millisecond

	opCallbackRecall   = 4
	opCallbackSequence = 11
)

// callbackTarget is how a client wants to be called.
type callbackTarget struct {
	program    uint32
	credential []byte // an opaque_auth, or nil if none that it offers will do
}

func (x *compound) readCallbackTarget() callbackTarget {
	const gss = 6
	target := callbackTarget{program: x.in.Uint32()}
	for range x.in.UpTo(16) {
		flavor, body := x.in.Uint32(), x.in.Rest()
		switch flavor {
		case uint32(nfs.AuthFlavorNull):
		case uint32(nfs.AuthFlavorUnix):
			x.in.Uint32() // stamp
			x.in.Opaque(maxMachineName)
			x.in.Uint64() // user and group
			x.in.Fixed(4 * int(x.in.UpTo(maxGroups)))
		case gss:
			x.in.Uint32() // service
			x.in.Opaque(maxOpaque)
			x.in.Opaque(maxOpaque)
			continue
		default:
			x.in.Fail()
		}
		if target.credential == nil && !x.in.Bad() {
			var w xdr.Writer
			w.Uint32(flavor)
			w.Opaque(body[:len(body)-len(x.in.Rest())])
			target.credential = w.Buf
		}
	}
	return target
}

func (x *compound) backChannelCtl() error {
	target := x.readCallbackTarget()
	if target.credential == nil {
		x.refuse(syscall.EINVAL)
	}
	if err := x.argsError(); err != nil {
		return err
	}
	b := &x.client.back
	b.mu.Lock()
	defer b.mu.Unlock()
	b.target = target
	return nil
}

// backChannel sends a client its recalls. No method waits, or calls the FS.
type backChannel struct {
	down    atomic.Bool // the client must bind a connection to it
	pending atomic.Bool // recalled is not empty

	mu       sync.Mutex
	conn     *conn // nil while none is bound
	session  sessionID
	minor    uint32
	target   callbackTarget
	slots    []callbackSlot
	queue    []*delegation // to be sent
	refused  []*delegation // to be queued again, by retry
	retry    *time.Timer
	recalled []*delegation // oldest first. The first is not settled.
}

type callbackSlot struct {
	sequence uint32 // of the last call that the client took
	xid      uint32
	sent     *delegation // nil if the slot is free
}

// open makes a session the one that carries callbacks.
func (b *backChannel) open(c *conn, session sessionID, minor uint32, target callbackTarget, slots uint32) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.useLocked(nil)
	b.session, b.minor, b.target, b.slots = session, minor, target, make([]callbackSlot, slots)
	b.useLocked(c)
}

func (b *backChannel) close(session sessionID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.session == session {
		b.useLocked(nil)
		b.session, b.slots = sessionID{}, nil
		b.down.Store(false)
	}
}

// bind reports whether the session carries callbacks.
func (b *backChannel) bind(c *conn, session sessionID) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.session == session && b.conn != c {
		b.useLocked(c)
	}
	return b.session == session
}

func (b *backChannel) unbind() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.useLocked(nil)
}

// useLocked changes the connection. What was in flight on the last one is sent again.
func (b *backChannel) useLocked(c *conn) {
	for i := range b.slots {
		if s := &b.slots[i]; s.sent != nil {
			b.queue, s.sent = append(b.queue, s.sent), nil
		}
	}
	if b.retry != nil {
		b.retry.Stop()
	}
	b.conn = c
	b.down.Store(c == nil && b.slots != nil)
	b.requeueLocked()
}

func (b *backChannel) requeueLocked() {
	b.queue, b.refused = append(b.queue, b.refused...), nil
	b.sendLocked()
}

// ready reports whether a recall would be sent soon.
func (b *backChannel) ready() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.conn != nil && len(b.queue) < maxQueued
}

func (b *backChannel) recall(d *delegation) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queue, b.recalled = append(b.queue, d), append(b.recalled, d)
	b.pending.Store(true)
	b.sendLocked()
}

// settle notes that d has ended. A recall that is queued still goes out, since the client may not know.
func (b *backChannel) settle(d *delegation) {
	b.mu.Lock()
	defer b.mu.Unlock()
	d.settled = true
	for len(b.recalled) > 0 && b.recalled[0].settled {
		b.recalled = b.recalled[1:]
	}
	if len(b.recalled) == 0 {
		b.recalled = nil
		b.pending.Store(false)
	}
}

// oldest returns the delegation whose recall has been out the longest, or nil.
func (b *backChannel) oldest() *delegation {
	if !b.pending.Load() {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.recalled) == 0 {
		return nil
	}
	return b.recalled[0]
}

func (b *backChannel) sendLocked() {
	for i := range b.slots {
		s := &b.slots[i]
		if b.conn == nil || len(b.queue) == 0 {
			return
		}
		if s.sent == nil {
			s.xid, s.sent, b.queue = b.conn.v4.xid.Add(1), b.queue[0], b.queue[1:]
			if b.conn.link.Push(b.encodeLocked(i)) != nil {
				b.conn.link.Close() // The client reconnects, and binds again.
			}
		}
	}
}

// encodeLocked returns the CB_COMPOUND of a slot.
func (b *backChannel) encodeLocked(index int) []byte {
	const version, procedure = 1, 1
	s, w := &b.slots[index], xdr.Writer{Buf: make([]byte, 0, 256)}
	put := func(words ...uint32) {
		for _, word := range words {
			w.Uint32(word)
		}
	}
	put(s.xid, msgCall, rpcVersion, b.target.program, version, procedure)
	w.Fixed(b.target.credential)
	put(0, 0)             // no verifier
	put(0, b.minor, 0, 2) // no tag, no ident, two operations
	put(opCallbackSequence)
	w.Fixed(b.session[:])
	put(s.sequence+1, uint32(index), uint32(len(b.slots)-1), 0, 0) // no caching, no referring calls
	put(opCallbackRecall)
	s.sent.id.put(&w)
	w.Bool(false) // The file is not about to be truncated.
	putHandle(&w, s.sent.export, s.sent.ino)
	return w.Buf
}

// answered takes an RPC reply, from after its type. It ignores one to another client's call.
func (b *backChannel) answered(c *conn, xid uint32, in xdr.Reader) {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.IndexFunc(b.slots, func(s callbackSlot) bool { return s.sent != nil && s.xid == xid })
	if i < 0 || b.conn != c {
		return
	}
	s := &b.slots[i]
	taken, done := readCallbackReply(&in)
	if taken {
		s.sequence++
	}
	if !done && !s.sent.settled {
		if b.refused = append(b.refused, s.sent); len(b.refused) == 1 {
			b.retry = time.AfterFunc(recallPause, func() {
				b.mu.Lock()
				defer b.mu.Unlock()
				b.requeueLocked()
			})
		}
	}
	s.sent = nil
	b.sendLocked()
}

// readCallbackReply reports whether the client's slot has moved on, and whether it accepted the recall.
func readCallbackReply(in *xdr.Reader) (taken, done bool) {
	accepted := in.Uint32() == msgAccepted
	in.Uint32()
	in.Opaque(maxAuthBytes)
	accepted = accepted && acceptStat(in.Uint32()) == rpcSuccess
	status := in.Uint32()
	in.Opaque(maxOpaque)
	in.Uint64() // the number of results, and the first one's operation
	first := statusError(in.Uint32())
	if !accepted || in.Bad() {
		return false, false
	}
	return first == 0 || first == errRetryUncached || first == errFalseRetry, status == 0
}
