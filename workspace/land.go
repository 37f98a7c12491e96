package workspace

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/internal/parallel"
	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

const (
	// maxPrepared bounds the proposals that hold a compressed pack while they wait.
	maxPrepared = 4
	// maxSwaps bounds the tries against a branch that other programs keep moving.
	maxSwaps = 100
)

// SessionLabel marks a session's side of a conflict.
const SessionLabel = "session"

// Proposal is a commit to be.
type Proposal struct {
	// Base.Tree is what Changes apply to, and the base of the three-way merge.
	// It need not be Base.Commit's tree, and history plays no part.
	Base    Revision
	Changes []Change
	Message string
	// Author is "Name <email>". If it is empty, git's configured identity is taken, else wsfsd's.
	Author string
	// IfHead, unless it is zero, must be the head.
	IfHead Hash
	// Check, if set, may refuse the merged commit. Its objects are readable, and the
	// branch has not moved yet. It holds up the queue, and must not call Land.
	Check func(ctx context.Context, merged Revision) error
	// Intent, if set, is called before each try to move the branch, once the
	// objects are durable and Landing.Tree is pinned.
	Intent func(Landing) error
}

// Landing is the outcome of a proposal.
type Landing struct {
	// Commit is zero if the head held all the changes already.
	Commit Hash
	// Tree is Base.Tree with Changes, and not the merged tree: it is the session's next base. It is pinned.
	Tree Hash
}

// landing is a proposal on its way.
type landing struct {
	Proposal
	draft  *draft
	author identity
	tree   Hash
	sent   Hash // the commit of the last try
}

// Land merges a proposal onto the head and commits it, in turn with other
// proposals. It fails with a *ConflictError or a *RefusedError and leaves the branch
// alone. After another error that follows an Intent, Landed tells the outcome.
func (w *Workspace) Land(ctx context.Context, p Proposal) (Landing, error) {
	if w.opts.ReadOnly {
		return Landing{}, ErrReadOnly
	}
	l, err := w.prepare(ctx, p)
	if err != nil {
		return Landing{}, err
	}
	if err := enter(ctx, w.lobby); err != nil {
		return Landing{}, err
	}
	defer func() { <-w.lobby }()
	b := pack.NewBuilder(w.cache.scratch)
	defer func() { b.Close() }()
	if err := addContents(ctx, b, p.Changes); err != nil {
		return Landing{}, err
	}
	if err := enter(ctx, w.queue); err != nil {
		return Landing{}, err
	}
	defer func() { <-w.queue }()
	for losses, again := 1, true; again; losses++ {
		began := time.Now()
		result, err := w.tryLanding(ctx, l, b)
		if !errors.Is(err, store.ErrMoved) {
			w.shared.note(err)
			return result, err
		}
		if again, err = w.standBack(ctx, losses, time.Since(began)); err != nil {
			return Landing{}, err
		}
		// The pin on l.tree keeps the contents, so the next pack needs only the merge.
		b.Close()
		b = pack.NewBuilder(w.cache.scratch)
	}
	return Landing{}, &ConflictError{Reason: "another program keeps moving " + w.description.Branch + ": commit again"}
}

func enter(ctx context.Context, room chan<- struct{}) error {
	select {
	case room <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// prepare judges a proposal and builds its tree.
func (w *Workspace) prepare(ctx context.Context, p Proposal) (l *landing, err error) {
	l = &landing{Proposal: p, draft: w.newDraft(), author: w.author}
	if l.Message, err = cleanMessage(p.Message); err != nil {
		return nil, err
	}
	if p.Author != "" {
		if l.author, err = parseAuthor(p.Author); err != nil {
			return nil, err
		}
	}
	if l.tree, err = l.draft.apply(p.Base.Tree, p.Changes); err != nil {
		return nil, err
	}
	for _, c := range p.Changes {
		if err := l.draft.check(c); err != nil {
			return nil, err
		}
	}
	if w.opts.Validate != nil && len(p.Changes) > 0 {
		err = refusal(ctx, w.opts.Validate(ctx, p.Changes))
	}
	return l, err
}

// refusal turns a hook's error into a *RefusedError.
func refusal(ctx context.Context, err error) error {
	if _, typed := errors.AsType[*RefusedError](err); typed || err == nil || ctx.Err() != nil {
		return err
	}
	return &RefusedError{Reason: err.Error(), cause: err}
}

func addContents(ctx context.Context, b *pack.Builder, changes []Change) error {
	return parallel.For(ctx, len(changes), func(i int) error {
		c := &changes[i]
		if !c.New.isBlob() || c.Open == nil {
			return nil
		}
		content, err := c.Open()
		if err == nil {
			err = errors.Join(b.Add(c.New.Hash, pack.Header{Type: plumbing.BlobObject, Size: c.Size}, content), content.Close())
		}
		if err != nil {
			return fmt.Errorf("%s: %w", quotePath(c.Path), err)
		}
		return nil
	})
}

// tryLanding returns store.ErrMoved if the branch moved under it.
func (w *Workspace) tryLanding(ctx context.Context, l *landing, b *pack.Builder) (Landing, error) {
	at, err := w.position(ctx)
	if err != nil {
		return Landing{}, err
	}
	if w.shared != nil && !l.sent.IsZero() {
		// The last try may have lost only its reply.
		if landed, err := w.landed(ctx, l.sent); landed || err != nil {
			return Landing{Commit: l.sent, Tree: l.tree}, err
		}
	}
	merged, err := w.mergeOnto(at, l, b)
	if err != nil {
		return Landing{}, err
	}
	if l.tree != l.Base.Tree {
		if err := l.draft.addTo(b, l.tree); err != nil {
			return Landing{}, err
		}
	}
	release, err := w.store.AddPack(ctx, b)
	if err != nil {
		return Landing{}, err
	}
	defer release()
	if l.Check != nil && !merged.Commit.IsZero() {
		if err := refusal(ctx, l.Check(ctx, merged)); err != nil {
			return Landing{}, err
		}
	}
	if err := w.Pin(l.tree); err != nil {
		return Landing{}, err
	}
	result := Landing{Commit: merged.Commit, Tree: l.tree}
	if result.Commit.IsZero() {
		return result, nil
	}
	if l.Intent != nil {
		if err := l.Intent(result); err != nil {
			return Landing{}, err
		}
	}
	l.sent = result.Commit
	if err := w.advance(ctx, at, result.Commit); err != nil {
		return Landing{}, w.explainCheckedOut(err)
	}
	return result, nil
}

// mergeOnto adds the merge of l with the head to b. Its Commit is zero if none is needed.
func (w *Workspace) mergeOnto(at position, l *landing, b *pack.Builder) (merged Revision, err error) {
	branch := w.description.Branch
	if !l.IfHead.IsZero() && l.IfHead != at.head.Commit {
		return merged, &ConflictError{Reason: fmt.Sprintf("%s is at %s, not %s", branch, at.head.Commit, l.IfHead)}
	}
	tree, conflicts, err := merge{draft: l.draft, oursLabel: SessionLabel}.run(l.Base.Tree, l.tree, at.head.Tree)
	switch {
	case err != nil:
		return merged, err
	case len(conflicts) > 0:
		return merged, &ConflictError{Paths: conflicts, Reason: "these paths have changed on " + branch + " too: rebase the session, resolve them and commit again"}
	case tree == at.head.Tree:
		return Revision{Tree: tree}, nil
	}
	if err := errors.Join(at.stuck, w.checkMovable()); err != nil {
		return merged, w.explainCheckedOut(err)
	}
	whole, err := w.wholeRevision(at.head.Commit)
	if err != nil {
		return merged, err
	}
	if whole.Tree, err = l.draft.graft(whole.Tree, w.opts.Root, tree); err != nil {
		return merged, err
	}
	if err := l.draft.addTo(b, whole.Tree); err != nil {
		return merged, err
	}
	commit, err := w.addCommit(b, whole.Tree, l.author, l.Message, at.head.Commit)
	return Revision{Commit: commit, Tree: tree}, err
}

func (w *Workspace) explainCheckedOut(err error) error {
	if !errors.Is(err, store.ErrCheckedOut) {
		return err
	}
	if now := w.checkMovable(); now != nil {
		err = now // without the context that the store added
	}
	return &ConflictError{Reason: fmt.Sprintf("%s is %v: switch that work tree to another branch, or serve with another --branch", w.description.Branch, err)}
}

// Landed reports whether a commit from an Intent reached the branch, even if
// the branch has been reset since.
func (w *Workspace) Landed(ctx context.Context, commit Hash) (bool, error) {
	if err := w.refresh(ctx); err != nil {
		return false, err
	}
	return w.landed(ctx, commit)
}

func (w *Workspace) landed(ctx context.Context, commit Hash) (bool, error) {
	h, err := w.history(ctx)
	if err != nil {
		return false, err
	}
	if _, err := w.commit(commit); errors.Is(err, store.ErrMissing) {
		return false, nil
	}
	for _, ref := range []plumbing.ReferenceName{w.target, w.sideRef(retiredRefs)} {
		tip, err := w.store.Ref(ctx, ref)
		if err != nil {
			return false, err
		}
		if found, err := h.contains(tip, commit); found || err != nil {
			return found, err
		}
	}
	if w.upstream == "" {
		return false, nil
	}
	// The user may have merged the branch and deleted it.
	tip, err := w.store.Ref(ctx, w.upstream)
	if err != nil {
		return false, err
	}
	return h.contains(tip, commit)
}
