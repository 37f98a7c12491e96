package session

import (
	"context"

	"github.com/wsfsd/wsfsd/workspace"
)

// Rebased is the result of Rebase.
type Rebased struct {
	Head      workspace.Revision
	Updated   int      // files that it changed
	Conflicts []string // that must be resolved before the next commit
}

// Rebase merges the workspace's head into the session's files, in one step, and
// makes it the base. Conflicts get git's markers. A checkpoint undoes it.
func (s *Session) Rebase(ctx context.Context) (result Rebased, err error) {
	done, err := s.beginOp(ctx)
	if err != nil {
		return result, err
	}
	defer done()
	f, err := s.freeze()
	if err != nil {
		return result, err
	}
	defer f.release()
	merged, err := f.merge(ctx)
	if err != nil {
		return result, err
	}
	err = s.redraft(func(d *draft) error {
		// Clients wait only if they have changed something meanwhile.
		if s.changedAt != f.changedAt {
			again := *f
			again.tree = tree{&s.state, s.origin, true}
			if merged, err = again.merge(ctx); err != nil {
				return err
			}
		}
		result, err = d.rebase(merged)
		return err
	})
	return result, err
}

func (f *frozen) merge(ctx context.Context) (workspace.Rebased, error) {
	if err := f.checkResolved(); err != nil {
		return workspace.Rebased{}, err
	}
	found, err := f.scan(ctx, withHashes)
	if err != nil {
		return workspace.Rebased{}, err
	}
	merged, err := f.ws.Rebase(ctx, f.base.Revision, found.changes)
	if err != nil {
		return merged, err
	}
	return merged, pin(f.ws, merged.Head.Commit)
}

func (d *draft) rebase(merged workspace.Rebased) (Rebased, error) {
	result, next := Rebased{Head: merged.Head}, d.s.meta
	if merged.Head == next.Base.Revision {
		return result, nil
	}
	if err := d.checkout(merged.Updates); err != nil {
		return result, err
	}
	shown := func(path string) bool { return !d.rules.At(path).Verdict(false).Hidden }
	for i := range merged.Updates {
		if shown(merged.Updates[i].Path) {
			result.Updated++
		}
	}
	next.Base = base{Revision: merged.Head, Rebased: d.now, Git: next.Base.Git}
	for _, path := range merged.Conflicts {
		if !shown(path) {
			continue
		}
		c, err := d.conflictAt(path)
		if err != nil {
			return result, err
		}
		next.Base.Conflicts, result.Conflicts = append(next.Base.Conflicts, c), append(result.Conflicts, path)
	}
	if len(merged.Updates) > 0 {
		next = next.borrowing(merged.Head.Commit)
	}
	_, err := d.commitWithUndoLocked(next)
	return result, err
}
