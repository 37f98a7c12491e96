package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

const (
	// maxSquashSearch bounds how many commits are tried in looking for a squash merge.
	maxSquashSearch = 100
	// maxBaseDepth bounds the merging of merge bases.
	maxBaseDepth = 8
)

// step is what brings a branch up to date with its upstream.
type step uint8

const (
	stay   step = iota // it holds the upstream already
	reset              // the upstream holds all that it ever had of its own
	retire             // a reset, where the upstream has its changes but not its commits
	join               // a merge commit
	stall              // they conflict
)

// keepUp plans one step. Our side of its merges is the upstream.
type keepUp struct {
	*history
	merge         merge
	tip, upstream *commit

	tree      Hash // of a join
	conflicts []string
}

// keepUpLocked brings the branch up to date if it can, and returns the head.
func (w *Workspace) keepUpLocked(ctx context.Context, at *position) (head Hash, err error) {
	k := keepUp{merge: merge{draft: w.newDraft(), oursLabel: "directory"}}
	if k.history, err = w.history(ctx); err != nil {
		return head, err
	}
	if k.tip, err = w.commit(at.tip); err != nil {
		return head, err
	}
	if k.upstream, err = w.commit(at.upstream); err != nil {
		return head, err
	}
	next, err := k.plan()
	if err != nil {
		return head, fmt.Errorf("bring %s up to date with %s: %w", branchName(w.target), branchName(w.upstream), err)
	}
	w.report(next, k.conflicts, at.tip)
	if next == stay || next == stall {
		w.settled = at.settlement
		if at.tip == at.upstream && w.checkMovable() == nil {
			err = w.noteFollowed(ctx, at.upstream) // The user, or a crash, may have left them equal.
		}
		return at.tip, err
	}
	if at.stuck = w.checkMovable(); at.stuck == nil {
		head, err = k.take(next)
	}
	if errors.Is(err, remote.ErrRefused) && next != join { // The host may allow only fast-forwards.
		k.tree = k.upstream.tree
		head, err = k.take(join)
	}
	if errors.Is(err, remote.ErrRefused) {
		at.stuck = err
	}
	switch {
	case at.stuck != nil && next == join:
		return at.tip, nil
	case at.stuck != nil:
		return at.upstream, nil
	case err != nil:
		return head, err
	}
	at.tip = head
	w.settled = at.settlement
	return at.tip, w.noteFollowed(ctx, at.upstream)
}

// report tells the user of conflicts, without naming a hidden path.
func (w *Workspace) report(next step, conflicts []string, tip Hash) {
	paths := make([]string, len(conflicts))
	for i, path := range conflicts {
		if paths[i] = path; w.hides(path) {
			paths[i] = "(hidden)"
		}
	}
	if next != stall {
		w.stalled.Store(nil)
		if len(paths) > 0 {
			w.log.Warn("the directory's edits replace those of sessions, which remain in the history", "paths", paths, "commit", tip.String())
		}
	} else if was := w.stalled.Swap(&paths); was == nil || !slices.Equal(*was, paths) {
		w.log.Warn("the branch conflicts with the one it follows, and stays behind until you merge them with git",
			"branch", branchName(w.target), "follows", branchName(w.upstream), "paths", paths)
	}
}

func (k *keepUp) plan() (step, error) {
	f, err := k.fork(k.tip.hash, k.upstream.hash)
	if err != nil {
		return stay, err
	}
	if k.tip.hash == k.upstream.hash {
		return stay, nil
	}
	if slices.Contains(f.bases, k.tip.hash) {
		return reset, nil
	}
	rewritten, hadOurs, err := k.rewritten()
	if err != nil {
		return stay, err
	}
	var base Hash
	switch discarded := rewritten != nil && !hadOurs; {
	case discarded && rewritten.hash == k.tip.hash:
		return reset, nil
	case discarded: // A merge from the common ancestor would bring back what the user threw away.
		base = rewritten.tree
	case slices.Contains(f.bases, k.upstream.hash):
		return stay, nil
	default:
		if base, err = k.baseTree(f.bases, 0); err != nil {
			return stay, err
		}
	}
	if k.tree, k.conflicts, err = k.merge.run(base, k.upstream.tree, k.tip.tree); err != nil || k.w.ownsStore() {
		return join, err // Nobody could resolve a conflict with a plain directory, so it wins.
	}
	// A squash merge holds all our changes, even if later commits went on to alter them.
	for _, c := range f.right[:min(len(f.right), maxSquashSearch)] {
		if held, err := k.holds(c, base, k.tip); held || err != nil {
			k.conflicts = nil
			return retire, err
		}
	}
	if len(k.conflicts) > 0 {
		if err := k.retryFromLaterBase(base, rewritten, f.left); err != nil {
			return stay, err
		}
	}
	switch {
	case len(k.conflicts) > 0:
		return stall, nil
	case k.tree == k.upstream.tree:
		return retire, nil
	}
	return join, nil
}

// rewritten returns the upstream commit that the branch last took in, if the upstream
// has dropped it since, and whether a landed commit was dropped with it.
func (k *keepUp) rewritten() (followed *commit, hadOurs bool, err error) {
	h, err := k.w.store.Ref(k.ctx, k.w.sideRef(followedRefs))
	if err != nil || h.IsZero() {
		return nil, false, err
	}
	f, err := k.fork(h, k.upstream.hash)
	if err != nil || slices.Contains(f.bases, h) {
		return nil, false, err
	}
	if held, err := k.contains(k.tip.hash, h); err != nil || !held {
		return nil, false, err
	}
	followed, err = k.w.commit(h)
	return followed, slices.ContainsFunc(f.left, func(c *commit) bool { return c.ours }), err
}

// baseTree merges several merge bases into one, as git does after merges that cross.
func (k *keepUp) baseTree(bases []Hash, depth int) (tree Hash, err error) {
	tree = EmptyTree
	for i, h := range bases {
		c, err := k.w.commit(h)
		if err != nil {
			return tree, err
		}
		if i == 0 || depth == maxBaseDepth {
			tree = c.tree
			continue
		}
		f, err := k.fork(bases[0], h)
		if err != nil {
			return tree, err
		}
		base, err := k.baseTree(f.bases, depth+1)
		if err != nil {
			return tree, err
		}
		// With markers in the base, two different resolutions conflict again.
		m := k.merge
		m.markers = true
		if tree, _, err = m.run(base, tree, c.tree); err != nil {
			return tree, err
		}
	}
	return tree, nil
}

// holds reports whether holder has every change that c has made since base.
func (k *keepUp) holds(holder *commit, base Hash, c *commit) (bool, error) {
	tree, conflicts, err := k.merge.run(base, c.tree, holder.tree)
	return tree == holder.tree && len(conflicts) == 0, err
}

// retryFromLaterBase looks for a commit of the branch whose content the upstream
// has taken in by a squash or a rewrite, and merges from there.
func (k *keepUp) retryFromLaterBase(base Hash, rewritten *commit, own []*commit) error {
	later := rewritten
	for _, c := range own[:min(len(own), maxSquashSearch)] {
		if held, err := k.holds(k.upstream, base, c); err != nil {
			return err
		} else if held {
			later = c
			break
		}
	}
	if later == nil {
		return nil
	}
	tree, conflicts, err := k.merge.run(later.tree, k.upstream.tree, k.tip.tree)
	if err == nil && len(conflicts) == 0 {
		k.tree, k.conflicts = tree, nil
	}
	return err
}

// take carries out a step, and returns the new tip.
func (k *keepUp) take(next step) (tip Hash, err error) {
	w := k.w
	b := pack.NewBuilder(w.cache.scratch)
	defer b.Close()
	var retired, wasRetired Hash
	switch tip = k.upstream.hash; next {
	case join:
		message := fmt.Sprintf("Merge %s into %s\n", branchName(w.upstream), branchName(w.target))
		if err = k.merge.addTo(b, k.tree); err == nil {
			tip, err = w.addCommit(b, k.tree, server(), message, k.tip.hash, k.upstream.hash)
		}
	case retire:
		message := fmt.Sprintf("Keep the commits that were reset off %s\n", branchName(w.target))
		if wasRetired, err = w.store.Ref(k.ctx, w.sideRef(retiredRefs)); err == nil {
			retired, err = w.addCommit(b, k.tip.tree, server(), message, k.tip.hash, wasRetired)
		}
	}
	if err != nil {
		return tip, err
	}
	release, err := w.store.AddPack(k.ctx, b)
	if err != nil {
		return tip, err
	}
	defer release()
	if next == retire {
		if err := w.store.SwapRef(k.ctx, w.sideRef(retiredRefs), wasRetired, retired); err != nil {
			return tip, err
		}
	}
	return tip, w.store.SwapRef(k.ctx, w.target, k.tip.hash, tip)
}
