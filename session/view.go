package session

import (
	"maps"
	"syscall"

	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
)

// view is a session as a vfs.FS. Each key has its own, so that it can be withdrawn.
type view struct {
	*Session
	stale     func(Stale) // of a follower
	withdrawn bool        // guarded by Session.mu
}

// withdrawLocked ends the view and its holds.
func (v *view) withdrawLocked() {
	v.withdrawn = true
	v.holdsMu.Lock()
	defer v.holdsMu.Unlock()
	maps.DeleteFunc(v.holds, func(h heldBy, _ int) bool { return h.view == v })
}

func isErrno(err error, errno syscall.Errno) bool {
	e, ok := err.(syscall.Errno) //nolint:errorlint // only a bare errno is an expected failure
	return ok && e == errno
}

// retry runs attempt until nothing that it needs is cold. After a few rounds it
// lets attempt wait, since a cache may drop one thing while it loads the next.
func retry(c *vfs.Caller, attempt func(wait bool) error) error {
	const rounds = 6
	for round := 0; ; round++ {
		err := attempt(round >= rounds)
		load, isCold := err.(cold) //nolint:errorlint // it is never wrapped
		switch {
		case !isCold:
			return err
		case c.NoWait:
			return vfs.ErrWouldBlock
		}
		if err := load(); err != nil {
			return err
		}
	}
}

func (v *view) checkOpenLocked() error {
	if v.withdrawn || v.closed {
		return syscall.ESTALE
	}
	return nil
}

// look runs op, perhaps more than once, on the present tree.
func (v *view) look(c *vfs.Caller, op func(tree) error) error {
	return retry(c, func(wait bool) error {
		v.mu.RLock()
		defer v.mu.RUnlock()
		if err := v.checkOpenLocked(); err != nil {
			return err
		}
		return op(tree{&v.state, v.origin, wait})
	})
}

// mutate runs op, perhaps more than once, and makes the edits of the run that succeeds.
func (v *view) mutate(c *vfs.Caller, op func(*txn) error) error {
	var done *notice
	defer func() { done.send(v) }()
	attempt := func(wait bool) error {
		v.mu.Lock()
		defer v.mu.Unlock()
		if err := v.checkOpenLocked(); err != nil {
			return err
		}
		v.autoCheckpointLocked()
		tx := v.beginLocked(kindEdits, wait)
		tx.notice, tx.lease = v.noticeLocked(v), c.Lease
		if tx.notice != nil && c.NoWait {
			return vfs.ErrWouldBlock // a follower's cache must be dropped before the change is acknowledged
		}
		if err := op(tx); err != nil {
			return err
		}
		changed, err := tx.commitLocked()
		if changed {
			v.changedLocked(tx.now)
			done = tx.notice
		}
		return err
	}
	err := retry(c, attempt)
	switch {
	case isErrno(err, syscall.EDQUOT):
		v.reap(0)
	case isErrno(err, syscall.ENOSPC) && v.m.journal.Stats().Full:
		if c.NoWait {
			return vfs.ErrWouldBlock
		}
		v.m.makeRoom()
	default:
		return err
	}
	return retry(c, attempt)
}

func (v *view) Sync(c *vfs.Caller) error {
	v.mu.RLock()
	end, scratch, err := v.end, v.meta.Settings.Scratch, v.checkOpenLocked()
	v.mu.RUnlock()
	switch {
	case err != nil, scratch, v.m.journal.Synced(end):
		return err
	case c.NoWait:
		return vfs.ErrWouldBlock
	}
	return v.m.journal.Sync(end)
}

func (v *view) Locks() *vfs.LockTable { return &v.locks }

// appendLocked adds one of the session's records to the journal.
func (s *Session) appendLocked(record, data []byte, class journal.Class) (journal.Record, error) {
	at, err := s.m.journal.Append(record, data, class)
	if err == nil {
		s.end = at.End
	}
	return at, err
}

// absent reports whether err says that a path leads nowhere.
func absent(err error) bool { return isErrno(err, syscall.ENOENT) || isErrno(err, syscall.ENOTDIR) }
