package vfs

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// RecallTime is how long a change waits for a lease to come back before it revokes it.
	RecallTime = 10 * time.Second
	// contested is how long a node takes no new lease after a change had to recall one.
	contested = 30 * time.Second
)

// Lease is a promise that a node's content, attributes and names will not
// change until its holder has been told. NFSv4 calls it a read delegation.
type Lease struct {
	table  *LeaseTable
	ino    Ino
	recall func()
	ended  chan struct{}

	// LeaseTable.mu guards these.
	recalled *time.Timer
	revoked  bool
}

// LeaseTable holds the leases on one tree. An FS calls Break before each change
// to a node, under the lock that orders that change with GetAttr. So whatever
// a holder reads after Grant is covered. The zero value is empty.
type LeaseTable struct {
	count atomic.Int32

	mu        sync.Mutex
	nodes     map[Ino][]*Lease
	contested map[Ino]time.Time // until when
}

// Grant returns a lease, or nil if the node is foreign or has been changing. recall runs at
// most once, under locks: it must neither wait nor call the FS or the table.
func (t *LeaseTable) Grant(ino Ino, recall func()) *Lease {
	t.mu.Lock()
	defer t.mu.Unlock()
	if until, ok := t.contested[ino]; ino.IsForeign() || ok && time.Now().Before(until) {
		return nil
	}
	if t.nodes == nil {
		t.nodes, t.contested = map[Ino][]*Lease{}, map[Ino]time.Time{}
	}
	l := &Lease{table: t, ino: ino, recall: recall, ended: make(chan struct{})}
	t.nodes[ino] = append(t.nodes[ino], l)
	t.count.Add(1)
	return l
}

// Break recalls a node's leases, all but own, which may be nil. It returns nil
// if there are none. Otherwise the change must not be made yet: call wait,
// without any lock, and start over.
func (t *LeaseTable) Break(ino Ino, own *Lease) (wait func()) {
	if t.count.Load() == 0 {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	leases := append(t.breakLocked(ino, own), t.nodes[everyNode]...)
	if len(leases) == 0 {
		return nil
	}
	return func() {
		for _, l := range leases {
			<-l.ended
		}
	}
}

func (t *LeaseTable) breakLocked(ino Ino, own *Lease) (recalled []*Lease) {
	for _, l := range t.nodes[ino] {
		if l != own {
			l.recallLocked()
			recalled = append(recalled, l)
		}
	}
	if len(recalled) > 0 {
		t.contestLocked(ino)
	}
	return recalled
}

// Recall is Break and its wait, for a caller that is about to need the node to
// itself. Its only error is ErrWouldBlock.
func (t *LeaseTable) Recall(c *Caller, ino Ino) error {
	if wait := t.Break(ino, c.Lease); wait != nil {
		if c.NoWait {
			return ErrWouldBlock
		}
		wait()
	}
	return nil
}

// leased reports whether a node has leases, and recalls them.
func (t *LeaseTable) leased(ino Ino) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.breakLocked(ino, nil)) > 0
}

func (t *LeaseTable) contestLocked(ino Ino) {
	now := time.Now()
	if n := len(t.contested); n >= 1024 && n&(n-1) == 0 {
		for other, until := range t.contested {
			if until.Before(now) {
				delete(t.contested, other)
			}
		}
	}
	t.contested[ino] = now.Add(contested)
}

func (l *Lease) recallLocked() {
	if l.recalled != nil {
		return
	}
	t := l.table
	l.recalled = time.AfterFunc(RecallTime, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		l.endLocked(true)
	})
	l.recall()
}

// RevokeAll recalls every lease and ends it at once, when the keys that took them are withdrawn.
func (t *LeaseTable) RevokeAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, leases := range t.nodes {
		for _, l := range slices.Clone(leases) {
			l.recallLocked()
			l.endLocked(true)
		}
	}
}

// Return ends the lease. It may be called more than once.
func (l *Lease) Return() {
	l.table.mu.Lock()
	defer l.table.mu.Unlock()
	l.endLocked(false)
}

// Revoked reports whether the lease ended without its holder returning it.
func (l *Lease) Revoked() bool {
	l.table.mu.Lock()
	defer l.table.mu.Unlock()
	return l.revoked
}

func (l *Lease) endLocked(revoked bool) {
	t := l.table
	i := slices.Index(t.nodes[l.ino], l)
	if i < 0 {
		return
	}
	if t.nodes[l.ino] = slices.Delete(t.nodes[l.ino], i, i+1); len(t.nodes[l.ino]) == 0 {
		delete(t.nodes, l.ino)
	}
	if l.recalled != nil {
		l.recalled.Stop()
	}
	l.revoked = revoked
	t.count.Add(-1)
	close(l.ended)
}
