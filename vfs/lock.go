package vfs

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
)

// MaxLocks is the most ranges that one LockTable holds.
const MaxLocks = 1 << 16

// LockKind is the type of a byte-range lock.
type LockKind uint8

// The kinds of lock.
const (
	Unlock LockKind = iota
	ReadLock
	WriteLock
)

// ClientID identifies a holder of locks across all front ends. Cloned guests
// share addresses and names, so the table issues it.
type ClientID uint64

// LockOwner is one process or open file of a client.
type LockOwner struct {
	Client ClientID
	ID     uint64
}

// Lock is a lock on the bytes from First to Last, both included.
type Lock struct {
	Owner       LockOwner
	Kind        LockKind
	First, Last uint64
}

// ToEnd is the Last of a lock that covers the file however it grows.
const ToEnd = ^uint64(0)

func (l Lock) overlaps(o Lock) bool { return l.First <= o.Last && o.First <= l.Last }

// LockTable holds advisory byte-range locks, with the rules of fcntl(2). It
// never waits: clients poll. The zero value is empty.
type LockTable struct {
	Leases LeaseTable

	clients atomic.Uint64

	mu    sync.Mutex
	nodes map[Ino][]Lock
	count int
	grace chan struct{} // nil, or closed at the end of BeginGrace's time
}

// NewClient returns an identity that no other user of this table has.
func (t *LockTable) NewClient() ClientID { return ClientID(t.clients.Add(1)) }

// Test returns a lock of another owner that stands in the way of l.
func (t *LockTable) Test(ino Ino, l Lock) (Lock, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.conflictLocked(ino, l)
}

func (t *LockTable) conflictLocked(ino Ino, l Lock) (Lock, bool) {
	for _, held := range t.nodes[ino] {
		if l.Kind != Unlock && held.Owner != l.Owner && held.overlaps(l) && (held.Kind == WriteLock || l.Kind == WriteLock) {
			return held, true
		}
	}
	return Lock{}, false
}

// Set takes, changes or drops the owner's lock on a range. It returns EAGAIN
// with the lock in the way, ENOLCK past MaxLocks, or EINVAL for an empty range.
func (t *LockTable) Set(ino Ino, l Lock) (Lock, error) {
	if l.First > l.Last {
		return Lock{}, syscall.EINVAL
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if held, ok := t.conflictLocked(ino, l); ok {
		return held, syscall.EAGAIN
	}
	if l.Kind == WriteLock && t.Leases.leased(ino) { // since Settle
		return Lock{Kind: ReadLock, Last: ToEnd}, syscall.EAGAIN
	}
	next := withLock(t.nodes[ino], l)
	if t.count+len(next)-len(t.nodes[ino]) > MaxLocks {
		return Lock{}, syscall.ENOLCK
	}
	t.replaceLocked(ino, next)
	return Lock{}, nil
}

// withLock cuts l's range out of its owner's locks and joins those that it touches.
func withLock(locks []Lock, l Lock) []Lock {
	next := make([]Lock, 0, len(locks)+2)
	joined := l
	for _, held := range locks {
		adjacent := held.Last != ToEnd && held.Last+1 == l.First || l.Last != ToEnd && l.Last+1 == held.First
		switch {
		case held.Owner == l.Owner && held.Kind == l.Kind && (adjacent || held.overlaps(l)):
			joined.First, joined.Last = min(joined.First, held.First), max(joined.Last, held.Last)
		case held.Owner == l.Owner && held.overlaps(l):
			if held.First < l.First {
				next = append(next, Lock{held.Owner, held.Kind, held.First, l.First - 1})
			}
			if held.Last > l.Last {
				next = append(next, Lock{held.Owner, held.Kind, l.Last + 1, held.Last})
			}
		default:
			next = append(next, held)
		}
	}
	if l.Kind != Unlock {
		next = append(next, joined)
	}
	slices.SortStableFunc(next, func(a, b Lock) int { return cmp.Compare(a.First, b.First) })
	return next
}

func (t *LockTable) replaceLocked(ino Ino, locks []Lock) {
	t.count += len(locks) - len(t.nodes[ino])
	if len(locks) == 0 {
		delete(t.nodes, ino)
		return
	}
	if t.nodes == nil {
		t.nodes = map[Ino][]Lock{}
	}
	t.nodes[ino] = locks
}

// Holds reports whether an owner has any lock on a node.
func (t *LockTable) Holds(ino Ino, owner LockOwner) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.nodes[ino], func(l Lock) bool { return l.Owner == owner })
}

// DropClient ends every lock of a client that has gone.
func (t *LockTable) DropClient(client ClientID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for ino, locks := range t.nodes {
		t.replaceLocked(ino, slices.DeleteFunc(locks, func(l Lock) bool { return l.Owner.Client == client }))
	}
}

// Clear ends every lock and lease, when the keys that took them are withdrawn.
func (t *LockTable) Clear() {
	t.Leases.RevokeAll()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.nodes, t.count = nil, 0
}
