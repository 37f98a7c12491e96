package workspace

import (
	"cmp"
	"context"
	"errors"
	"net/url"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/store"
)

const (
	// followedRefs holds, for each branch, the upstream commit that it last took in.
	followedRefs = "refs/wsfsd/followed/"
	// retiredRefs holds, for each branch, the commits that resets took off it.
	retiredRefs = "refs/wsfsd/retired/"
)

// settlement is a pair of tips between which there is nothing to do.
type settlement struct{ tip, upstream Hash }

// position is where the branch stands.
type position struct {
	settlement
	head  Revision
	stuck error // why tip could not be moved, if it had to be
}

func (w *Workspace) sideRef(prefix string) plumbing.ReferenceName {
	return plumbing.ReferenceName(prefix + url.PathEscape(branchName(w.target)))
}

// Head returns where a new session starts. If commits go to wsfsd/<branch>, it
// first brings that up to date with <branch>.
func (w *Workspace) Head(ctx context.Context) (Revision, error) {
	at, err := w.position(ctx)
	return at.head, err
}

func (w *Workspace) position(ctx context.Context) (at position, err error) {
	if err := w.refresh(ctx); err != nil {
		return at, err
	}
	w.headMu.Lock()
	defer w.headMu.Unlock()
	for range maxSwaps {
		if at, err = w.positionLocked(ctx); !errors.Is(err, store.ErrMoved) {
			return at, err
		}
		if err := w.refresh(ctx); err != nil {
			return at, err
		}
	}
	return position{}, &ConflictError{Reason: "another program keeps moving " + w.description.Branch + ": try again"}
}

func (w *Workspace) tips(ctx context.Context) (at settlement, err error) {
	if at.tip, err = w.store.Ref(ctx, w.target); err == nil && w.upstream != "" {
		at.upstream, err = w.store.Ref(ctx, w.upstream)
	}
	return at, err
}

func (w *Workspace) positionLocked(ctx context.Context) (at position, err error) {
	if at.settlement, err = w.tips(ctx); err != nil {
		return at, err
	}
	head := cmp.Or(at.tip, at.upstream, w.start)
	if at.tip.IsZero() || at.upstream.IsZero() {
		w.stalled.Store(nil)
	} else if at.settlement != w.settled {
		if head, err = w.keepUpLocked(ctx, &at); err != nil {
			return at, err
		}
	}
	at.head, err = w.revision(head)
	return at, err
}

// checkMovable says why the branch must not move now, if it must not.
func (w *Workspace) checkMovable() error {
	switch {
	case w.opts.ReadOnly && !w.ownsStore():
		return ErrReadOnly
	case w.local != nil:
		return w.local.CheckNotCheckedOut(w.target)
	}
	return nil
}

// advance moves the branch from where it stood to a child of that head.
func (w *Workspace) advance(ctx context.Context, at position, to Hash) error {
	if at.tip.IsZero() && !at.upstream.IsZero() {
		if err := w.noteFollowed(ctx, at.upstream); err != nil {
			return err
		}
	}
	if err := w.store.SwapRef(ctx, w.target, at.tip, to); err != nil {
		return err
	}
	w.headMu.Lock()
	defer w.headMu.Unlock()
	// A branch that held its upstream still does. A stalled one may have been freed.
	if at.tip.IsZero() || w.settled == at.settlement && w.stalled.Load() == nil {
		w.settled = settlement{to, at.upstream}
	}
	return nil
}

func (w *Workspace) noteFollowed(ctx context.Context, upstream Hash) error {
	ref := w.sideRef(followedRefs)
	was, err := w.store.Ref(ctx, ref)
	if err != nil || was == upstream {
		return err
	}
	if err := w.store.SwapRef(ctx, ref, was, upstream); !errors.Is(err, store.ErrMoved) && !errors.Is(err, remote.ErrRefused) {
		return err
	}
	return nil // Another server has just noted its own, or the host takes only branches.
}
