package workspace

import "context"

// Rebased says how to bring a session up to the head.
type Rebased struct {
	Head Revision
	// Updates turn the session's files into their merge with Head. A file that was
	// merged by line has Open set, as has one that moves aside with content from changes.
	Updates []Change
	// Conflicts lists paths, sorted. A text has git's markers, a binary file stays
	// ours, and an edit wins over a deletion. Where a file meets a directory, ours
	// moves aside to "name~session".
	Conflicts []string
}

// Rebase merges base.Tree with changes onto the head. It writes no object of that merge.
func (w *Workspace) Rebase(ctx context.Context, base Revision, changes []Change) (r Rebased, err error) {
	if r.Head, err = w.Head(ctx); err != nil {
		return Rebased{}, err
	}
	d := w.newDraft()
	ours, err := d.apply(base.Tree, changes)
	if err != nil {
		return Rebased{}, err
	}
	m := merge{draft: d, oursLabel: SessionLabel, theirsLabel: w.description.Branch, markers: true}
	merged, conflicts, err := m.run(base.Tree, ours, r.Head.Tree)
	if err != nil {
		return Rebased{}, err
	}
	r.Conflicts = conflicts
	r.Updates, err = d.changes(ours, merged)
	return r, err
}
