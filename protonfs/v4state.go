package protonfs

import (
	"math"
	"syscall"

	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/internal/xdr"
	"github.com/wsfsd/wsfsd/vfs"
)

// The most opens, lock owners and delegations, together.
const (
	maxClientStates = 1 << 16
	maxStates       = 1 << 20
)

// stateID is a stateid4. Its last twelve bytes are the client's epoch and a serial number.
type stateID struct {
	seq    uint32
	epoch  uint32
	serial serial
}

type serial uint64

func (id stateID) put(w *xdr.Writer) {
	w.Uint32(id.seq)
	w.Uint32(id.epoch)
	w.Uint64(uint64(id.serial))
}

// advance marks a change of the state. Zero is left out, since it means "the latest".
func (id *stateID) advance() { id.seq = max(id.seq+1, 1) }

// anonymous reports whether id is one of the two that do I/O without an open.
func (id stateID) anonymous() bool {
	return id == stateID{} || id == stateID{math.MaxUint32, math.MaxUint32, math.MaxUint64}
}

func (x *compound) readStateID() stateID {
	id := stateID{x.in.Uint32(), x.in.Uint32(), serial(x.in.Uint64())}
	if id == (stateID{seq: 1}) && x.current.state.serial != 0 { // RFC 8881, section 16.2.3.1.2
		return x.current.state
	}
	return id
}

// putStateID writes the result of an operation, and makes it the current stateid.
func (x *compound) putStateID(id stateID) {
	x.current.state = id
	id.put(&x.out)
}

// state is what an open, a lock owner and a delegation have in common.
type state struct {
	id stateID
	node
}

func (s *state) common() *state { return s }

// stateHolder is an *open, a *locker or a *delegation.
type stateHolder interface{ common() *state }

// holdings is the state of one client.
type holdings struct {
	lastSerial  serial
	states      map[serial]stateHolder
	delegations map[node]*delegation
	revoked     int   // of the delegations
	revokedFor  ticks // while the client was there to hear of it
	tenancies   map[*vfs.Export]*tenancy
}

// tenancy is a client's part in one export.
type tenancy struct {
	locks    vfs.ClientID
	recorded recordKind // the kinds that are on disk
	failed   bool       // a record could not be written
}

func (cl *client) tenancyLocked(e *vfs.Export) *tenancy {
	t := cl.tenancies[e]
	if t == nil {
		if cl.tenancies == nil {
			cl.tenancies = map[*vfs.Export]*tenancy{}
		}
		t = &tenancy{locks: e.FS.Locks().NewClient()}
		cl.tenancies[e] = t
	}
	return t
}

// newStateLocked numbers a state, if there is room for another. keepLocked must follow.
func (cl *client) newStateLocked(n node) (state, error) {
	switch {
	case cl.ended:
		return state{}, errExpired
	case len(cl.states) >= maxClientStates || cl.server.clients.states.Load() >= maxStates:
		return state{}, syscall.ENOSPC
	}
	cl.tenancyLocked(n.export)
	cl.lastSerial++
	return state{stateID{1, cl.epoch, cl.lastSerial}, n}, nil
}

func (cl *client) keepLocked(s stateHolder) {
	if cl.states == nil {
		cl.states, cl.delegations = map[serial]stateHolder{}, map[node]*delegation{}
	}
	cl.states[s.common().id.serial] = s
	cl.server.clients.states.Add(1)
}

// dropLocked ends a state and all that depends on it.
func (cl *client) dropLocked(s stateHolder) {
	delete(cl.states, s.common().id.serial)
	cl.server.clients.states.Add(-1)
	switch s := s.(type) {
	case *open:
		cl.closeLocked(s)
	case *locker:
		s.release()
	case *delegation:
		cl.endDelegationLocked(s)
	}
}

// findLocked returns the state that id names.
func (cl *client) findLocked(id stateID) (stateHolder, error) {
	s := cl.states[id.serial]
	if s == nil || id.epoch != cl.epoch {
		return nil, errBadStateID
	}
	switch age := int32(s.common().id.seq - id.seq); {
	case id.seq == 0, age == 0:
	case age > 0:
		return nil, errOldStateID
	default:
		return nil, errBadStateID
	}
	if d, ok := s.(*delegation); ok && d.revoked {
		return d, errRevoked
	}
	return s, nil
}

// findOnLocked is findLocked for a state that must be of one type, and on one node.
func findOnLocked[S stateHolder](cl *client, id stateID, n node) (S, error) {
	found, err := cl.findLocked(id)
	s, ok := found.(S)
	if found != nil && (!ok || found.common().node != n) {
		err = errBadStateID
	}
	return s, err
}

// authorize checks the stateid of a READ, a WRITE or a truncation. An open has
// had its modes checked, and stays good whatever becomes of them.
func (x *compound) authorize(id stateID, want share) error {
	if id.anonymous() {
		if x.server.shares.conflicts(x.current.node, nil, want, 0) {
			return errLocked
		}
		return nil
	}
	cl := x.client
	cl.mu.Lock()
	defer cl.mu.Unlock()
	found, err := findOnLocked[stateHolder](cl, id, x.current.node)
	if err != nil {
		return err
	}
	var granted share
	switch s := found.(type) {
	case *open:
		granted = s.access
	case *locker:
		granted = s.open.access
	}
	// A client reads through an open for writing, to fill the rest of a page.
	if x.caller.Trusted = granted&want != 0; !x.caller.Trusted && want == shareWrite {
		return errOpenMode
	}
	return nil
}

func (x *compound) testStateID() error {
	count := x.in.UpTo(uint32(len(x.in.Rest()) / 16))
	x.out.Uint32(count)
	cl := x.client
	cl.mu.Lock()
	defer cl.mu.Unlock()
	for range count {
		status := nfs.NFSStatusOk
		if _, err := cl.findLocked(x.readStateID()); err != nil {
			status = x.status(err)
		}
		x.out.Uint32(uint32(status))
	}
	return x.argsError()
}

func (x *compound) freeStateID() error {
	id := x.readStateID()
	if err := x.argsError(); err != nil {
		return err
	}
	cl := x.client
	cl.mu.Lock()
	defer cl.mu.Unlock()
	s, err := cl.findLocked(id)
	if s == nil {
		return err
	}
	if l, ok := s.(*locker); err == nil && (!ok || l.holds()) {
		return errLocksHeld
	}
	cl.dropLocked(s)
	return nil
}

// excludesLocked reports whether the client keeps others from locking or opening a file.
func (cl *client) excludesLocked() bool {
	for _, s := range cl.states {
		if o, ok := s.(*open); ok && o.deny != 0 {
			return true
		}
		if l, ok := s.(*locker); ok && l.holds() {
			return true
		}
	}
	return false
}

func (cl *client) withdrawn(e *vfs.Export) bool {
	present, _ := cl.server.exports.ByHandle(e.Credentials.Handle)
	return present != e
}

// dropWithdrawnLocked ends the state under keys that are gone, which the client
// can no longer close. It returns the records of that state.
func (cl *client) dropWithdrawnLocked() (records []record) {
	for e, t := range cl.tenancies {
		if !cl.withdrawn(e) {
			continue
		}
		for _, s := range cl.states {
			if s.common().export == e {
				cl.dropLocked(s)
			}
		}
		records = append(records, t.recorded.records(cl.id.lineage(), e)...)
		delete(cl.tenancies, e)
	}
	return records
}

// free ends the client and all of its state.
func (cl *client) free() {
	cl.mu.Lock()
	defer cl.mu.Unlock()
	cl.ended, cl.sessions = true, nil
	for _, s := range cl.states {
		cl.dropLocked(s)
	}
	cl.holdings = holdings{}
	cl.back.unbind()
}
