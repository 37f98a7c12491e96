package session

import (
	"slices"

	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/internal/linediff"
	"github.com/wsfsd/wsfsd/internal/linemerge"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// conflict is a path that a rebase could not merge.
type conflict struct {
	Path []byte `json:"path"`
	// Unmarked is set where there are no lines to mark, as in a binary file. Any
	// change to the file after this time resolves it.
	Unmarked vfs.Time `json:"unmarked,omitempty"`
	// OwnMarkers counts the markers that are part of the text, as in a manual of git.
	OwnMarkers int `json:"own_markers,omitempty"`
}

// inspect returns the markers in the file at a path, and its Ctime, which is zero if it is gone.
func (t tree) inspect(path string) (found linemerge.Markers, ctime vfs.Time, err error) {
	var n inode
	switch err := t.resolve(&n, path); {
	case absent(err):
		return found, 0, nil
	case err != nil || !n.Mode.IsRegular() || n.Size > 3*linediff.MaxBytes:
		return found, n.Ctime, err
	}
	content, err := t.readAll(&n)
	return linemerge.CountMarkers(content, workspace.SessionLabel), n.Ctime, err
}

// conflictAt describes a conflict that the draft has just checked out.
func (d *draft) conflictAt(path string) (conflict, error) {
	found, _, err := d.inspect(path)
	if found.Opened == 0 {
		return conflict{Path: []byte(path), Unmarked: d.now}, err
	}
	return conflict{Path: []byte(path), OwnMarkers: found.All - 2*found.Opened}, err
}

func (t tree) remains(c conflict) (bool, error) {
	found, ctime, err := t.inspect(string(c.Path))
	if c.Unmarked != 0 {
		return ctime != 0 && ctime <= c.Unmarked, err
	}
	return found.Opened > 0 || found.All > c.OwnMarkers, err
}

// restoredConflicts returns the conflicts of a tree that the draft has been
// restored to. Restoring a file changes it, and that must not count as resolving it.
func (d *draft) restoredConflicts(old tree, conflicts []conflict) ([]conflict, error) {
	conflicts = slices.Clone(conflicts)
	for i, c := range conflicts {
		if c.Unmarked == 0 {
			continue
		}
		if remains, err := old.remains(c); err != nil {
			return nil, err
		} else if remains {
			conflicts[i].Unmarked = d.now
		}
	}
	return conflicts, nil
}

// checkResolved returns a *workspace.ConflictError while any conflict remains.
func (f *frozen) checkResolved() error {
	var paths []string
	for _, c := range f.base.Conflicts {
		if remains, err := f.remains(c); err != nil {
			return err
		} else if remains {
			paths = append(paths, string(c.Path))
		}
	}
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	return &workspace.ConflictError{Paths: paths, Reason: "the last rebase left conflicts: edit out the markers, or touch or remove a file that has none"}
}

// endConflicts forgets conflicts that were resolved in a way that left nothing to commit.
func (s *Session) endConflicts() error {
	return s.locked(func() error {
		next := s.meta
		if next.Base.Conflicts == nil {
			return nil
		}
		next.Base.Conflicts = nil
		return s.setMetaLocked(next, journal.Freeing)
	})
}
