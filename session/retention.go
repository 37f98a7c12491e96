package session

import (
	"slices"
	"time"

	"github.com/wsfsd/wsfsd/internal/cowtree"
	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
)

// When automatic checkpoints are made and pruned. docs/sessions.md states the same policy.
const (
	// A change that follows a pause is likely to start a new command, so the state before it is kept.
	autoAfterPause = 2 * time.Second
	autoWhileBusy  = 30 * time.Second

	keepAllFor    = time.Minute
	recentFor     = 15 * time.Minute
	recentSpacing = 20 * time.Second
	oldFor        = 24 * time.Hour
	oldSpacing    = 30 * time.Minute
	// oldBudget bounds the bytes that only the old ones keep alive.
	oldBudget = 64 << 20
	keepUndos = 8

	pruneEvery = 10 * time.Second
)

// autoCheckpointLocked runs before each change.
func (s *Session) autoCheckpointLocked() {
	if n := len(s.checkpoints); n > 0 {
		last, now := s.checkpoints[n-1], vfs.Time(s.m.clock.wall().UnixNano())
		if last.ChangedAt == s.changedAt || time.Duration(now-s.changedAt) < autoAfterPause && time.Duration(now-last.Taken) < autoWhileBusy {
			return
		}
	}
	if !s.m.shortOfSpace.Load() {
		_, _ = s.checkpointLocked(byTime, "") // the change itself will meet any fault of the disk
	}
}

// pruneCheckpoints applies the policy. Short of space, it drops every byTime checkpoint.
func (s *Session) pruneCheckpoints(shortOfSpace bool) {
	now := vfs.Time(s.m.clock.wall().UnixNano())
	if !shortOfSpace && time.Duration(now-s.prunedAt) < pruneEvery {
		return
	}
	s.prunedAt = now
	s.mu.RLock()
	all := slices.Clone(s.checkpoints)
	s.mu.RUnlock()
	if len(all) == 0 {
		return
	}

	expired := s.expired(all, now, shortOfSpace)
	if len(expired) == 0 {
		return
	}
	_ = s.locked(func() error { // a failure leaves them for the next round
		if _, err := s.appendLocked(s.m.record(s.id, kindForget, encode(expired)), nil, journal.Freeing); err != nil {
			return err
		}
		s.forgetLocked(expired)
		s.m.stalePins.Store(true)
		return nil
	})
}

func (s *Session) forgetLocked(ids []checkpointID) {
	s.checkpoints = slices.DeleteFunc(s.checkpoints, func(c *checkpoint) bool { return slices.Contains(ids, c.ID) })
}

// expired chooses among all, which is oldest first, and counts what they held as garbage.
func (s *Session) expired(all []*checkpoint, now vfs.Time, shortOfSpace bool) (ids []checkpointID) {
	var newer *checkpoint // the nearest that stays
	undos, budget := 0, int64(oldBudget)
	for i, c := range slices.Backward(all) {
		age, keep := time.Duration(now-c.Taken), true
		// The first in each stretch of time stays, since it undoes all that followed.
		follows := func(spacing time.Duration) bool {
			return i > 0 && all[i-1].Taken/vfs.Time(spacing) == c.Taken/vfs.Time(spacing)
		}
		switch {
		case c.Kind == byHand:
		case c.Kind == asUndo && undos < keepUndos && age < oldFor:
			undos++
		case shortOfSpace, age >= oldFor:
			keep = false
		case age >= recentFor:
			if keep = !follows(oldSpacing); keep {
				budget -= s.heldBy(c, newer)
				keep = budget >= 0
			}
		case age >= keepAllFor:
			keep = !follows(recentSpacing)
		}
		if keep {
			newer = c
		} else {
			ids = append(ids, c.ID)
			s.m.garbage.Add(s.heldBy(c, newer))
		}
	}
	return ids
}

// heldBy returns the bytes that c has and a newer checkpoint has not. Without one it compares with the present.
func (s *Session) heldBy(c, newer *checkpoint) int64 {
	if newer != nil && c.heldAgainst == newer.ID {
		return c.held
	}
	c.held, c.heldAgainst = 0, 0
	compare := func(other *state) {
		cowtree.Diff(&c.state.extents, &other.extents, func(_ extentKey, old, _ *extent) {
			if old != nil && old.inJournal() {
				c.held += int64(old.len)
			}
		})
	}
	if newer != nil {
		compare(&newer.state)
		c.heldAgainst = newer.ID
	} else if f, err := s.freeze(); err == nil {
		defer f.release()
		compare(f.state)
	}
	return c.held
}
