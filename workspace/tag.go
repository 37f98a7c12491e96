package workspace

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/workspace/store"
)

// Tag durably gives a commit a name in the store. Repeating it does nothing. If the
// name is another commit's, it fails with a *ConflictError.
func (w *Workspace) Tag(ctx context.Context, name string, commit Hash) error {
	if w.opts.ReadOnly {
		return ErrReadOnly
	}
	if err := w.CheckTagName(name); err != nil {
		return err
	}
	if commit.IsZero() {
		return &ConflictError{Reason: w.description.Branch + " has no commit yet"}
	}
	ref := plumbing.NewTagReferenceName(name)
	err := w.store.SwapRef(ctx, ref, Hash{}, commit)
	if !errors.Is(err, store.ErrMoved) {
		return err
	}
	was, err := w.Resolve(ctx, ref.String())
	if err == nil && was.Commit != commit {
		err = &ConflictError{Reason: fmt.Sprintf("%s already names the commit %s", name, was.Commit)}
	}
	return err
}

// CheckTagName returns ErrBadRevision for a name that Tag refuses.
func (w *Workspace) CheckTagName(name string) error {
	switch {
	case plumbing.NewTagReferenceName(name).Validate() != nil || name == "HEAD" || plumbing.IsHash(name):
		return fmt.Errorf("%w %q: git does not allow it as the name of a tag", ErrBadRevision, name)
	case name == w.description.Branch || name == w.description.Follows:
		return fmt.Errorf("%w %q: it is the name of the branch", ErrBadRevision, name)
	}
	return nil
}
