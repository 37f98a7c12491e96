package vfs

// everyNode is the node of a lease that covers them all.
const everyNode Ino = 0

// BeginGrace holds the tree for clients that had locks or leases before a
// restart, until end is called. Meanwhile Settle waits. Changes wait too, but
// for no longer than RecallTime, since nobody knows which nodes were leased.
// A table has one grace at a time.
func (t *LockTable) BeginGrace() (end func()) {
	ended := make(chan struct{})
	t.mu.Lock()
	t.grace = ended
	t.mu.Unlock()
	lease := t.Leases.Grant(everyNode, func() {})
	t.Leases.mu.Lock()
	lease.recallLocked()
	t.Leases.mu.Unlock()
	return func() {
		lease.Return()
		t.mu.Lock()
		defer t.mu.Unlock()
		t.grace = nil
		close(ended)
	}
}

// Settle waits until the table knows every lock that could stand in the way of
// a new one. Those that are yet to be reclaimed are missing, and so are the read
// locks that the holder of a lease takes without asking. Call it before Test
// or Set. Its only error is ErrWouldBlock.
func (t *LockTable) Settle(c *Caller, ino Ino, kind LockKind) error {
	if kind == Unlock {
		return nil
	}
	t.mu.Lock()
	grace := t.grace
	t.mu.Unlock()
	if grace != nil {
		if c.NoWait {
			return ErrWouldBlock
		}
		<-grace
	}
	if kind == WriteLock {
		return t.Leases.Recall(c, ino)
	}
	return nil
}
