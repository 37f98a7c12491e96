package session

import (
	"context"
	"path"
	"slices"

	"github.com/wsfsd/wsfsd/workspace"
)

// Rollback replaces the session's files in one step, under any live mounts.
// With to empty it returns to the base and leaves ignored files alone. With a
// label, or an age such as "5m", it returns wholly to that checkpoint. It first
// makes the checkpoint that undoes it, and returns that.
func (s *Session) Rollback(ctx context.Context, to string) (undo Checkpoint, err error) {
	done, err := s.beginOp(ctx)
	if err != nil {
		return undo, err
	}
	defer done()
	if to == "" {
		// Most of the reading is done now, and remembered, before clients have to wait.
		if _, err := s.ChangedPaths(ctx); err != nil {
			return undo, err
		}
	}
	err = s.redraft(func(d *draft) (err error) {
		next := s.meta
		if to == "" {
			next, err = d.revert(ctx, next)
		} else {
			next, err = d.returnTo(to, next)
		}
		if err == nil {
			undo, err = d.commitWithUndoLocked(next)
		}
		return err
	})
	return undo, err
}

func (d *draft) commitWithUndoLocked(next meta) (Checkpoint, error) {
	s := d.s
	if err := d.checkLeases(); err != nil {
		return Checkpoint{}, err
	}
	undo, err := s.checkpointLocked(asUndo, "")
	if err != nil {
		return undo, err
	}
	next.LastCheckpoint = s.meta.LastCheckpoint
	if err := d.commitLocked(next); err != nil {
		return undo, err
	}
	s.m.stalePins.Store(true)
	return undo, nil
}

// scan compares the draft with a base.
func (d *draft) scan(ctx context.Context, against base) (*findings, error) {
	found, err := (&frozen{tree: d.tree, m: d.s.m, base: against}).scan(ctx, pathsOnly)
	d.s.frozenAt, d.now = d.s.m.clock.tick(), d.s.m.clock.tick() // the memo has seen these stamps
	return found, err
}

// revert takes the draft back to the base.
func (d *draft) revert(ctx context.Context, next meta) (meta, error) {
	found, err := d.scan(ctx, next.Base)
	if err != nil {
		return next, err
	}
	// A file that only the base's rules ignore is spared too, so those come back first.
	ignoreFiles := slices.DeleteFunc(slices.Clone(found.changes), func(c workspace.Change) bool {
		return path.Base(c.Path) != ignoreFile || c.Old == workspace.Entry{}
	})
	if len(ignoreFiles) > 0 {
		if err := d.checkout(reversed(ignoreFiles)); err != nil {
			return next, err
		}
		before := found.paths()
		if found, err = d.scan(ctx, next.Base); err != nil {
			return next, err
		}
		found.changes = slices.DeleteFunc(found.changes, func(c workspace.Change) bool {
			_, changed := slices.BinarySearch(before, c.Path)
			return !changed
		})
	}
	if err := d.checkout(reversed(found.changes)); err != nil {
		return next, err
	}
	next.Base.Conflicts = nil
	return next.borrowing(next.Base.Commit).borrowing(next.Base.Tree), d.prune(found.emptyDirs)
}

func reversed(changes []workspace.Change) []workspace.Change {
	back := make([]workspace.Change, len(changes))
	for i, c := range changes {
		back[i] = workspace.Change{Path: c.Path, New: c.Old}
	}
	return back
}

// returnTo takes the draft back to a checkpoint.
func (d *draft) returnTo(to string, next meta) (meta, error) {
	c, err := d.s.findLocked(to)
	if err != nil || c == nil {
		return next, err
	}
	// Against a base with work that the checkpoint never had, a commit would revert that work.
	if c.Base.Rebased != next.Base.Rebased {
		next.Base = c.Base
	}
	next.Base.Git = c.Base.Git
	old := tree{&c.state, d.origin, true}
	if err := d.restore(old, next.Base.Tree); err != nil {
		return next, err
	}
	next.Base.Conflicts, err = d.restoredConflicts(old, c.Base.Conflicts)
	return next, err
}
