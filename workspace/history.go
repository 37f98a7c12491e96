package workspace

import (
	"context"
	"slices"
	"sort"
)

// history walks commits, and stops where a shallow repository does.
type history struct {
	w       *Workspace
	ctx     context.Context
	shallow map[Hash]bool
}

func (w *Workspace) history(ctx context.Context) (*history, error) {
	shallow, err := w.store.Shallow()
	return &history{w, ctx, shallow}, err
}

func (h *history) parents(c *commit) []Hash {
	if h.shallow[c.hash] {
		return nil
	}
	return c.parents
}

// frontier holds commits to visit. The newest is last, and of equals the first to come.
type frontier []*commit

func (h *history) push(f *frontier, hash Hash) error {
	c, err := h.w.commit(hash)
	if err != nil {
		return err
	}
	*f = slices.Insert(*f, sort.Search(len(*f), func(i int) bool { return (*f)[i].time >= c.time }), c)
	return h.ctx.Err()
}

func (f *frontier) pop() *commit {
	c := (*f)[len(*f)-1]
	*f = (*f)[:len(*f)-1]
	return c
}

// reach says from where a walk has come to a commit.
type reach uint8

const (
	fromLeft reach = 1 << iota
	fromRight
	belowBase // from a commit that both sides reach
	fromBoth  = fromLeft | fromRight
)

// fork is how two commits are related.
type fork struct {
	bases       []Hash    // the best common ancestors, the newest first
	left, right []*commit // what only one side has, the newest first
}

// fork walks back from two commits only as far as they differ.
func (h *history) fork(left, right Hash) (f fork, err error) {
	reached := map[Hash]reach{}
	var next frontier
	var visited []*commit
	mark := func(hash Hash, r reach) error {
		if reached[hash]&r == r {
			return nil
		}
		reached[hash] |= r
		return h.push(&next, hash)
	}
	if err = mark(left, fromLeft); err == nil {
		err = mark(right, fromRight)
	}
	seen := map[Hash]bool{}
	for err == nil && slices.ContainsFunc(next, func(c *commit) bool { return reached[c.hash]&belowBase == 0 }) {
		c := next.pop()
		if !seen[c.hash] {
			seen[c.hash], visited = true, append(visited, c)
		}
		r := reached[c.hash]
		if r == fromBoth {
			r |= belowBase
		}
		for _, parent := range h.parents(c) {
			if err = mark(parent, r); err != nil {
				break
			}
		}
	}
	for _, c := range visited {
		switch reached[c.hash] {
		case fromBoth:
			f.bases = append(f.bases, c.hash)
		case fromLeft:
			f.left = append(f.left, c)
		case fromRight:
			f.right = append(f.right, c)
		}
	}
	return f, err
}

// contains reports whether ancestor is tip or comes before it.
func (h *history) contains(tip, ancestor Hash) (bool, error) {
	if tip.IsZero() || ancestor.IsZero() {
		return false, nil
	}
	f, err := h.fork(tip, ancestor)
	return slices.Contains(f.bases, ancestor), err
}
