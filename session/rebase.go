package session

import (
	"context"
	"slices"

	"github.com/wsfsd/wsfsd/internal/linediff"
	"github.com/wsfsd/wsfsd/internal/linemerge"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// Rebased is the result of Rebase.
type Rebased struct {
	Head      workspace.Revision
	Updated   int      // files that it changed
	Conflicts []string // that must be resolved before the next commit
}

// conflict is a path that a rebase could not merge.
type conflict struct {
	Path []byte `json:"path"`
	// Unmarked is set where there are no lines to mark, as in a binary file. Any
	// change to the file after this time resolves it.
	Unmarked vfs.Time `json:"unmarked,omitempty"`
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
		marked, _, err := d.inspect(path)
		if err != nil {
			return result, err
		}
		c := conflict{Path: []byte(path)}
		if !marked {
			c.Unmarked = d.now
		}
		next.Base.Conflicts, result.Conflicts = append(next.Base.Conflicts, c), append(result.Conflicts, path)
	}
	if len(merged.Updates) > 0 {
		next = next.borrowing(merged.Head.Commit)
	}
	_, err := d.commitWithUndoLocked(next)
	return result, err
}

// inspect reports whether the file at a path has conflict markers, and its Ctime, which is zero if it is gone.
func (t tree) inspect(path string) (marked bool, ctime vfs.Time, err error) {
	var n inode
	switch err := t.resolve(&n, path); {
	case absent(err):
		return false, 0, nil
	case err != nil || !n.Mode.IsRegular() || n.Size > 3*linediff.MaxBytes:
		return false, n.Ctime, err
	}
	content, err := t.readAll(&n)
	return linemerge.HasMarkers(content), n.Ctime, err
}

// checkResolved returns a *workspace.ConflictError while any conflict remains.
func (f *frozen) checkResolved() error {
	var paths []string
	for _, c := range f.base.Conflicts {
		marked, ctime, err := f.inspect(string(c.Path))
		if err != nil {
			return err
		}
		if marked && c.Unmarked == 0 || ctime != 0 && ctime <= c.Unmarked {
			paths = append(paths, string(c.Path))
		}
	}
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	return &workspace.ConflictError{Paths: paths, Reason: "the last rebase left conflicts: edit out the markers, or touch or remove a file that has none"}
}
