// Package transfer finds the objects that one store lacks of another, and packs them.
package transfer

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/wsfsd/wsfsd/workspace/progress"
	"github.com/wsfsd/wsfsd/workspace/store"
)

const (
	// maxDecoded is the largest commit, tag or tree.
	maxDecoded = 128 << 20
	maxDepth   = 4096
	// maxBoundary bounds the receiver's trees that new ones are compared with.
	maxBoundary = 4
)

// emptyTree is in every repository, whether it is stored or not.
var emptyTree = plumbing.ComputeHash(plumbing.TreeObject, nil)

// Walk finds objects. Over all its calls, it returns each once.
type Walk struct {
	from store.Store
	has  func(plumbing.Hash) (bool, error)
	seen map[plumbing.Hash]bool

	found Objects
	meter *progress.Meter
}

// Objects lists objects in an order that keeps neighbours in a tree together.
type Objects struct {
	Structure []plumbing.Hash // commits, tags and trees
	Blobs     []plumbing.Hash
}

// NewWalk leaves out what has reports, and all that this names.
func NewWalk(from store.Store, has func(plumbing.Hash) (bool, error)) *Walk {
	return &Walk{from: from, has: has, seen: map[plumbing.Hash]bool{}}
}

// Snapshot returns the objects of a commit's tree.
func (w *Walk) Snapshot(ctx context.Context, commit plumbing.Hash) (Objects, error) {
	defer w.begin(ctx)()
	var c object.Commit
	err := w.decode(commit, &c)
	if err == nil {
		err = w.tree(ctx, c.TreeHash, nil, 0)
	}
	return w.found, err
}

func (w *Walk) begin(ctx context.Context) (finish func()) {
	w.found, w.meter = Objects{}, progress.Start(ctx, "counting", progress.Objects, 0)
	return w.meter.Finish
}

// History returns tips, and all that they name.
func (w *Walk) History(ctx context.Context, tips ...plumbing.Hash) (Objects, error) {
	defer w.begin(ctx)()
	trees, boundary, err := w.commits(ctx, slices.Clone(tips))
	for i := 0; i < len(trees) && err == nil; i++ {
		err = w.tree(ctx, trees[i], boundary, 0)
	}
	return w.found, err
}

// commits returns the trees of the new commits, and of some that the receiver has.
func (w *Walk) commits(ctx context.Context, next []plumbing.Hash) (trees, boundary []plumbing.Hash, err error) {
	shallow, err := w.from.Shallow()
	for ; err == nil && len(next) > 0; next = next[1:] {
		h := next[0]
		if w.seen[h] {
			continue
		}
		header, err := w.from.Stat(h)
		if err != nil {
			return nil, nil, err
		}
		if header.Type == plumbing.TreeObject {
			trees = append(trees, h)
			continue
		}
		isNew, err := w.add(h, header.Type)
		var c object.Commit
		var tag object.Tag
		switch {
		case err != nil:
		case header.Type == plumbing.TagObject && isNew:
			err = w.decode(h, &tag)
			next = append(next, tag.Target)
		case header.Type != plumbing.CommitObject:
		case isNew:
			err = w.decode(h, &c)
			if trees = append(trees, c.TreeHash); !shallow[h] {
				next = append(next, c.ParentHashes...)
			}
		case len(boundary) < maxBoundary:
			err = w.decode(h, &c)
			boundary = append(boundary, c.TreeHash)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, nil, err
		}
	}
	return trees, boundary, err
}

// add lists an object unless it has been seen, or the receiver has it.
func (w *Walk) add(h plumbing.Hash, t plumbing.ObjectType) (isNew bool, err error) {
	if w.seen[h] {
		return false, nil
	}
	w.seen[h] = true
	if has, err := w.has(h); has || err != nil {
		return false, err
	}
	if w.meter.Add(1); t == plumbing.BlobObject {
		w.found.Blobs = append(w.found.Blobs, h)
	} else {
		w.found.Structure = append(w.found.Structure, h)
	}
	return true, nil
}

// tree lists a tree, but for what it shares with the receiver's trees of the same path.
func (w *Walk) tree(ctx context.Context, h plumbing.Hash, held []plumbing.Hash, depth int) error {
	if slices.Contains(held, h) {
		return nil
	}
	if isNew, err := w.add(h, plumbing.TreeObject); !isNew {
		return err
	}
	if depth > maxDepth {
		return fmt.Errorf("tree %s is more than %d directories deep", h, maxDepth)
	}
	heldFiles, heldDirs := map[plumbing.Hash]bool{}, map[string][]plumbing.Hash{}
	var t object.Tree
	for _, old := range held {
		if err := w.decode(old, &t); err != nil {
			return err
		}
		for _, e := range t.Entries {
			if e.Mode == filemode.Dir {
				heldDirs[e.Name] = append(heldDirs[e.Name], e.Hash)
			} else if e.Mode != filemode.Submodule {
				heldFiles[e.Hash] = true
			}
		}
	}
	err := cmp.Or(w.decode(h, &t), ctx.Err())
	for i := 0; i < len(t.Entries) && err == nil; i++ {
		switch e := t.Entries[i]; {
		case e.Mode == filemode.Dir:
			err = w.tree(ctx, e.Hash, heldDirs[e.Name], depth+1)
		case e.Mode != filemode.Submodule && !heldFiles[e.Hash]:
			_, err = w.add(e.Hash, plumbing.BlobObject)
		}
	}
	return err
}

func (w *Walk) decode(h plumbing.Hash, into object.Object) error {
	o, err := read(w.from, h, maxDecoded)
	if err != nil {
		return err
	}
	if o.Data == nil {
		return fmt.Errorf("%s %s is too large: %d bytes", o.Type, h, o.Size)
	}
	if err := o.Decode(into); err != nil {
		return fmt.Errorf("%s %s: %w", into.Type(), h, err)
	}
	return nil
}
