package session

import (
	"slices"
	"syscall"
	"time"

	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
)

const (
	// orphanGrace is how long a node outlives its last name for NFSv3, which cannot hold it.
	orphanGrace = 15 * time.Second
	// restartGrace lets clients take their holds again after a restart.
	restartGrace = 2 * time.Minute
	reapBatch    = 1024
)

func (v *view) Hold(ino vfs.Ino) error {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if err := v.checkOpenLocked(); err != nil {
		return err
	}
	// Hold may not wait, so it lets a node pass that it would have to load.
	var n inode
	if err := (tree{&v.state, v.origin, false}).getShown(&vfs.Caller{Private: true}, &n, ino); isErrno(err, syscall.ESTALE) {
		return err
	}
	v.hold(ino)
	return nil
}

func (v *view) hold(ino vfs.Ino) {
	v.holdsMu.Lock()
	defer v.holdsMu.Unlock()
	if v.holds == nil {
		v.holds = map[heldBy]int{}
	}
	v.holds[heldBy{v, ino}]++
}

func (v *view) Release(ino vfs.Ino) {
	if ino == 0 {
		return
	}
	v.holdsMu.Lock()
	defer v.holdsMu.Unlock()
	if key := (heldBy{v, ino}); v.holds[key] > 1 {
		v.holds[key]--
	} else {
		delete(v.holds, key)
	}
}

// heldBy has the view, because the holds of a withdrawn key end with it.
type heldBy struct {
	view *view
	ino  vfs.Ino
}

// eachLooseLocked calls visit with the orphans that nobody holds, until it returns false.
func (s *Session) eachLooseLocked(visit func(ino vfs.Ino, since vfs.Time) bool) {
	s.holdsMu.Lock()
	defer s.holdsMu.Unlock()
	for c := s.state.orphans.Seek(0); c.Valid(); c.Next() {
		ino := vfs.Ino(c.Key())
		holds := func(v *view) bool { return s.holds[heldBy{v, ino}] > 0 }
		if !holds(s.own) && !holds(s.keyed) && !slices.ContainsFunc(s.followers, holds) && !visit(ino, *c.Value()) {
			return
		}
	}
}

// reap drops the orphans that nobody holds, and that have been orphans for grace.
func (s *Session) reap(grace time.Duration) {
	for s.reapSome(grace) == reapBatch { //nolint:revive // each batch lets other callers in
	}
}

func (s *Session) reapSome(grace time.Duration) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.state.orphans.Len() == 0 {
		return 0
	}
	tx := s.beginLocked(kindReap, false)
	tx.class = journal.Freeing
	s.eachLooseLocked(func(ino vfs.Ino, since vfs.Time) bool {
		if since < s.m.started && grace > 0 {
			since = s.m.started + vfs.Time(restartGrace)
		}
		if since+vfs.Time(grace) <= tx.now {
			tx.edits.drop(ino)
			count++
		}
		return count < reapBatch
	})
	if _, err := tx.commitLocked(); err != nil {
		return 0 // they wait for the next round
	}
	return count
}
