package workspace

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/local"
)

// What sources and publishers need of a workspace.

// maxSearch bounds the commits that Search reads.
const maxSearch = 100_000

// OpenRepository is Open, but refuses a plain directory.
func OpenRepository(ctx context.Context, opts Options) (*Workspace, error) {
	if !remote.IsURL(opts.Store) {
		path, err := realPath(opts.Store)
		if err == nil {
			_, err = local.Find(path)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", opts.Store, err)
		}
	}
	return Open(ctx, opts)
}

// Search shows found the history of a commit, the newest first, until it returns true. That takes in
// the commits that a reset took off the branch, as after a squash merge.
func (w *Workspace) Search(ctx context.Context, from Hash, found func(commit Revision, message string) (bool, error)) error {
	h, err := w.history(ctx)
	if err != nil {
		return err
	}
	retired, err := w.store.Ref(ctx, w.sideRef(retiredRefs))
	if err != nil {
		return err
	}
	var next frontier
	seen := map[Hash]bool{{}: true}
	for parents := []Hash{from, retired}; len(seen) < maxSearch; {
		for _, parent := range parents {
			if !seen[parent] {
				seen[parent] = true
				err = errors.Join(err, h.push(&next, parent))
			}
		}
		if err != nil || len(next) == 0 {
			return err
		}
		c := next.pop()
		var full object.Commit
		if err := w.decode(c.hash, &full); err != nil {
			return err
		}
		at, err := w.revision(c.hash)
		if err != nil {
			return err
		}
		if done, err := found(at, full.Message); done || err != nil {
			return err
		}
		parents = h.parents(c)
	}
	return nil
}

// Tag durably gives a commit a name in the store. Repeating it does nothing. If the
// name is another commit's, it fails with a *ConflictError.
func (w *Workspace) Tag(ctx context.Context, name string, commit Hash) error {
	ref := plumbing.NewTagReferenceName(name)
	switch {
	case w.opts.ReadOnly:
		return ErrReadOnly
	case ref.Validate() != nil || name == "HEAD" || plumbing.IsHash(name):
		return fmt.Errorf("%w %q: git does not allow it as the name of a tag", ErrBadRevision, name)
	case name == w.description.Branch || name == w.description.Follows:
		return fmt.Errorf("%w %q: it is the name of the branch", ErrBadRevision, name)
	case commit.IsZero():
		return &ConflictError{Reason: w.description.Branch + " has no commit yet"}
	}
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
