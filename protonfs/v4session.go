package protonfs

import (
	"crypto/rand"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"syscall"

	"github.com/wsfsd/wsfsd/internal/wire"
	"github.com/wsfsd/wsfsd/internal/xdr"
	"github.com/wsfsd/wsfsd/vfs"
)

const (
	maxSessions = 2       // of one client. Another replaces the oldest.
	maxSlots    = 64      // of one session
	maxCached   = 4 << 10 // bytes in a reply that is kept
	maxMessage  = wire.MaxMessage
	// replyHeader is the part of a reply that comes before the COMPOUND's, and counts toward a session's limits.
	replyHeader = 24
)

// The flags of a SEQUENCE result.
const (
	callbackPathDown   = 0x1
	delegationsRevoked = 0x40
)

// sessionID begins with the ID of its client, and ends with random bytes.
type sessionID [16]byte

func (id sessionID) client() clientID { return clientID(binary.BigEndian.Uint64(id[:])) }

func (x *compound) readSessionID() (id sessionID) {
	copy(id[:], x.in.Fixed(len(id)))
	return id
}

// session is an NFSv4.1 session: the slots that make each request run once.
type session struct {
	id    sessionID
	fore  channel
	slots []slot
}

// slot holds the last request of a series. Its client's mu guards it.
type slot struct {
	sequence uint32
	used     bool
	busy     *conn   // on which the request is running, or waits to
	parked   *parked // as it was when it left for a worker
	// kept says that a retry must get reply, and not run again. A reply that was too long is empty.
	kept        bool
	reply       []byte
	stable      *vfs.Export
	fingerprint uint64 // of the request, if it is kept or parked
}

// channel is a channel_attrs4.
type channel struct{ request, response, cached, ops, slots uint32 }

func (x *compound) readChannel() channel {
	x.in.Uint32() // header padding
	ch := channel{x.in.Uint32(), x.in.Uint32(), x.in.Uint32(), x.in.Uint32(), x.in.Uint32()}
	for range x.in.UpTo(1) {
		x.in.Uint32() // for RDMA
	}
	return ch
}

func (ch channel) put(w *xdr.Writer) {
	for _, v := range [...]uint32{0, ch.request, ch.response, ch.cached, ch.ops, ch.slots, 0} {
		w.Uint32(v)
	}
}

func (cl *client) sessionLocked(id sessionID) *session {
	for _, s := range cl.sessions {
		if s.id == id {
			return s
		}
	}
	return nil
}

func (x *compound) createSession() error {
	const backChannelFlag = 0x2
	id, sequence, flags := clientID(x.in.Uint64()), x.in.Uint32(), x.in.Uint32()&backChannelFlag
	fore, back, target := x.readChannel(), x.readChannel(), x.readCallbackTarget()
	if err := x.argsError(); err != nil {
		return err
	}
	cl := x.findClient(id)
	if cl == nil {
		return errStaleClient
	}
	cl.mu.Lock()
	defer cl.mu.Unlock()
	switch {
	case cl.ended || cl.conn != x.conn && (cl.created != nil || !cl.moveLocked(x.conn)):
		return errStaleClient
	case sequence == cl.sequence && cl.created != nil:
		x.out.Fixed(cl.created)
		return nil
	case sequence != cl.sequence+1:
		return errMisordered
	case fore.slots == 0 || fore.ops == 0 || fore.response < 256:
		return errTooSmall
	}
	fore = channel{min(fore.request, maxMessage), min(fore.response, maxMessage), min(fore.cached, fore.response, maxCached), min(fore.ops, maxOps), min(fore.slots, maxSlots)}
	back.slots = min(back.slots, maxCallbacks)
	s := &session{fore: fore, slots: make([]slot, fore.slots)}
	binary.BigEndian.PutUint64(s.id[:], uint64(id))
	rand.Read(s.id[8:])
	if len(cl.sessions) == maxSessions {
		cl.dropSessionLocked(cl.sessions[0])
	}
	cl.sessions = append(cl.sessions, s)
	if back.slots == 0 || back.ops < 2 || target.credential == nil {
		flags = 0
	}
	if flags != 0 {
		cl.back.open(x.conn, s.id, x.minor, target, back.slots)
	}

	start := len(x.out.Buf)
	x.out.Fixed(s.id[:])
	x.out.Uint32(sequence)
	x.out.Uint32(flags)
	fore.put(&x.out)
	back.put(&x.out)
	cl.sequence, cl.created, cl.silent = sequence, slices.Clone(x.out.Buf[start:]), 0
	return nil
}

func (cl *client) dropSessionLocked(s *session) {
	cl.sessions = slices.DeleteFunc(cl.sessions, func(other *session) bool { return other == s })
	cl.back.close(s.id)
}

// inSession runs do on a session, under its client's lock.
func (x *compound) inSession(id sessionID, do func(*client, *session) error) error {
	if err := x.argsError(); err != nil {
		return err
	}
	cl := x.findClient(id.client())
	if cl == nil {
		return errBadSession
	}
	cl.mu.Lock()
	defer cl.mu.Unlock()
	s := cl.sessionLocked(id)
	if s == nil {
		return errBadSession
	}
	return do(cl, s)
}

func (x *compound) destroySession() error {
	return x.inSession(x.readSessionID(), func(cl *client, s *session) error {
		if cl.conn != x.conn {
			return errBadSession
		}
		cl.dropSessionLocked(s)
		return nil
	})
}

func (x *compound) bindConnToSession() error {
	const fore, back, both = 1, 2, 3
	id, direction := x.readSessionID(), x.in.Uint32()
	x.in.Bool() // RDMA
	return x.inSession(id, func(cl *client, _ *session) error {
		if cl.conn != x.conn && !cl.moveLocked(x.conn) {
			return errBadSession
		}
		switch {
		case direction&back == 0 || !cl.back.bind(x.conn, id):
			direction = fore
		case direction != back:
			direction = both
		}
		x.out.Fixed(id[:])
		x.out.Uint32(direction)
		x.out.Bool(false)
		return nil
	})
}

func (x *compound) sequence() error {
	id, sequence, index := x.readSessionID(), x.in.Uint32(), x.in.Uint32()
	x.in.Uint32() // the client's highest slot
	cache := x.in.Bool()
	return x.inSession(id, func(cl *client, s *session) error {
		if index >= uint32(len(s.slots)) {
			return errBadSlot
		}
		slot := &s.slots[index]
		if err := x.checkConnLocked(cl, slot, sequence); err != nil {
			return err
		}
		cl.silent = 0
		if x.total > s.fore.ops {
			return errTooManyOps
		}
		if err := x.takeSlotLocked(slot, sequence); err != nil {
			return err
		}
		x.client, x.slot, x.cache, x.limit = cl, slot, cache, int(s.fore.response)-replyHeader
		if cache {
			x.limit = max(int(s.fore.cached)-replyHeader, x.written()+len(id)+5*4)
		}
		x.out.Fixed(id[:])
		for _, v := range [...]uint32{sequence, index, s.fore.slots - 1, s.fore.slots - 1, cl.flagsLocked()} {
			x.out.Uint32(v)
		}
		return nil
	})
}

// checkConnLocked lets a client move to a new connection, but turns away its
// clones: a snapshot of a guest has the guest's session and sequence numbers.
// One that is told BADSESSION starts over, as a client of its own.
func (x *compound) checkConnLocked(cl *client, slot *slot, sequence uint32) error {
	switch behind := int32(sequence-slot.sequence) < 0; {
	case cl.conn == x.conn, !behind && cl.moveLocked(x.conn):
		return nil
	case !cl.keyed.Load():
		return syscall.EINVAL // a mount with nconnect, which would start over for ever
	}
	return errBadSession
}

// takeSlotLocked begins a new request, or answers a retry.
func (x *compound) takeSlotLocked(s *slot, sequence uint32) error {
	retry := s.used && sequence == s.sequence
	switch {
	case !retry && sequence != s.sequence+1:
		return errMisordered
	case s.busy != nil && !s.busy.v4.closed.Load():
		return errDelay
	case !retry || !s.kept && s.parked == nil: // what changed nothing can run again
		*s = slot{sequence: sequence, used: true, busy: x.conn, reply: s.reply[:0]}
		return nil
	case s.fingerprint != x.fingerprint():
		return errFalseRetry
	case s.parked != nil:
		s.busy = x.conn
		x.resume(s.parked)
		return errResumed
	case len(s.reply) == 0:
		return errRetryUncached
	}
	x.out.Buf = append(x.out.Buf[:x.start], s.reply...)
	if s.stable != nil { // The reply was kept before it was stable.
		x.req.AfterSync(s.stable)
	}
	return errReplayed
}

// fingerprint tells a retry from another request with its numbers. It leaves out a WRITE's data.
func (x *compound) fingerprint() uint64 {
	const head = 1024
	return maphash.Bytes(x.server.seed, x.args[:min(len(x.args), head)])<<32 | uint64(len(x.args))
}

func (cl *client) park(s *slot, p *parked, fingerprint uint64) {
	cl.mu.Lock()
	defer cl.mu.Unlock()
	s.parked, s.fingerprint = p, fingerprint
}

// releaseSlot ends the request. A nil reply means that there is none.
func (x *compound) releaseSlot(reply []byte) {
	s, cl := x.slot, x.client
	if s == nil {
		return
	}
	x.slot = nil
	cl.mu.Lock()
	defer cl.mu.Unlock()
	s.busy, s.parked = nil, nil
	// A client with no key can change nothing, and gets no room in the cache.
	if s.kept = (x.cache || x.changed || reply == nil) && cl.keyed.Load(); s.kept {
		s.stable, s.fingerprint = x.stable, x.fingerprint()
		if len(reply) <= maxCached {
			s.reply = append(s.reply[:0], reply...)
		}
	}
}

func (cl *client) flagsLocked() (flags uint32) {
	if cl.back.down.Load() {
		flags |= callbackPathDown
	}
	if cl.checkRecallsLocked(); cl.revoked > 0 {
		flags |= delegationsRevoked
	}
	return flags
}
