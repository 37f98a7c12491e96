package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
	"github.com/wsfsd/wsfsd/workspace/store/transfer"
)

// Replica says what another repository holds of the workspace's history. The zero Replica holds nothing.
type Replica struct {
	// Base is the revision that it was last brought to.
	Base Revision `json:"base"`
	// Head is its commit with Base.Tree: Base.Commit, or a stand-in that only it has.
	Head Hash `json:"head"`
	// Tip is the last of the workspace's commits that it was given, with all before it.
	Tip Hash `json:"tip"`
	// Shallow lists its commits whose parents the workspace lacked.
	Shallow []Hash `json:"shallow,omitempty"`
}

// HistoryPack is the objects that bring a Replica to a revision, and no others.
type HistoryPack struct {
	*pack.Builder
	// Replica is what the repository holds with them.
	Replica Replica
}

// servesWhole reports whether a revision's tree is all of its commit's.
func (w *Workspace) servesWhole(at Revision) (bool, error) {
	if at.Commit.IsZero() {
		return at.Tree == EmptyTree, nil
	}
	c, err := w.commit(at.Commit)
	return err == nil && c.tree == at.Tree, err
}

// Contains reports whether ancestor is the commit tip or comes before it. What is not a commit here does not.
func (w *Workspace) Contains(ctx context.Context, tip, ancestor Hash) (bool, error) {
	h, err := w.history(ctx)
	if err != nil || ancestor.IsZero() {
		return false, err
	}
	if header, err := w.header(ancestor); errors.Is(err, store.ErrMissing) || err == nil && header.Type != plumbing.CommitObject {
		return false, nil
	}
	return h.contains(tip, ancestor)
}

// PackHistory gathers what have lacks of a revision. After a merge, a session's
// base is the tree of no commit. It then gets a stand-in, on top of have.Head.
// The caller closes the result.
func (w *Workspace) PackHistory(ctx context.Context, have Replica, want Revision) (_ *HistoryPack, err error) {
	h, err := w.history(ctx)
	if err != nil {
		return nil, err
	}
	g := &gatherer{history: h, objects: map[Hash]bool{}, had: have.Base.Tree}
	g.HistoryPack = HistoryPack{pack.NewBuilder(w.cache.scratch), have}
	defer func() {
		if err != nil {
			g.Close()
		}
	}()
	whole, err := w.servesWhole(want)
	switch {
	case err != nil:
	case whole:
		err = g.commits(want.Commit)
	default:
		err = g.standIn(want)
	}
	if err != nil {
		return nil, err
	}
	g.Replica.Base = want
	return &g.HistoryPack, g.fill()
}

// gatherer finds the objects of a HistoryPack.
type gatherer struct {
	*history
	HistoryPack
	objects map[Hash]bool
	had     Hash // a tree that the replica has, or zero
}

// commits gathers a commit and all before it.
func (g *gatherer) commits(tip Hash) error {
	r := &g.Replica
	lacking, known := g.after(r.Tip, tip)
	if !known {
		g.had = Hash{}
	}
	r.Head, r.Tip, r.Shallow = tip, tip, slices.Clone(r.Shallow)
	for next := []Hash{tip}; len(next) > 0; {
		hash := next[len(next)-1]
		if next = next[:len(next)-1]; hash.IsZero() || g.objects[hash] || known && !lacking[hash] {
			continue
		}
		c, err := g.w.commit(hash)
		if err != nil {
			return err
		}
		if g.objects[hash] = true; g.shallow[hash] && !slices.Contains(r.Shallow, hash) {
			r.Shallow = append(r.Shallow, hash)
		}
		if err := g.tree(c.tree, g.had, 0); err != nil {
			return err
		}
		next = append(next, g.parents(c)...)
	}
	return nil
}

// after returns the commits that tip has and had has not. It cannot tell if
// had is gone from the store, or if the store has been deepened since.
func (g *gatherer) after(had, tip Hash) (commits map[Hash]bool, known bool) {
	if had.IsZero() || tip.IsZero() || slices.ContainsFunc(g.Replica.Shallow, func(h Hash) bool { return !g.shallow[h] }) {
		return nil, false
	}
	f, err := g.fork(tip, had)
	commits = map[Hash]bool{}
	for _, c := range f.left {
		commits[c.hash] = true
	}
	return commits, err == nil
}

// standIn gathers a tree, and a commit for it that reads like the one that landed it.
func (g *gatherer) standIn(want Revision) error {
	now := server().at(g.w.opts.now())
	c := object.Commit{Author: now, Message: "Changes that the branch held already\n"}
	if want.Commit != g.Replica.Base.Commit {
		if err := g.w.decode(want.Commit, &c); err != nil {
			return err
		}
	}
	author := identity{c.Author.Name, c.Author.Email}
	head, err := g.w.addCommit(g.Builder, want.Tree, author, c.Message, g.Replica.Head)
	if err != nil {
		return err
	}
	g.Replica.Head = head
	return g.tree(want.Tree, g.had, 0)
}

// tree gathers a tree, but for what it shares with one that the replica has.
// It reads the object as stored, since git needs even the entries that are not served.
func (g *gatherer) tree(hash, had Hash, depth int) error {
	switch {
	case hash == had, g.objects[hash]:
		return nil
	case hash == EmptyTree:
		return g.AddBytes(hash, plumbing.TreeObject, nil)
	case depth > maxDepth:
		return errTooDeep
	}
	g.objects[hash] = true
	old := emptyTree
	if !had.IsZero() {
		if t, err := g.w.Tree(had); err == nil { // git gc may have taken it
			old = t
		}
	}
	data, err := g.w.readWhole(hash, plumbing.TreeObject)
	for rest := string(data); err == nil && rest != ""; {
		var e TreeEntry
		if e, rest, err = cutEntry(rest); err != nil {
			return fmt.Errorf("tree %s: %w", hash, err)
		}
		switch was := old.entry(e.Name); {
		case e.Entry == was, e.Mode == filemode.Submodule:
		case !e.isDir():
			g.objects[e.Hash] = true
		case was.isDir():
			err = g.tree(e.Hash, was.Hash, depth+1)
		default:
			err = g.tree(e.Hash, Hash{}, depth+1)
		}
	}
	if err != nil {
		return err
	}
	return g.ctx.Err()
}

// fill puts the gathered objects in the pack.
func (g *gatherer) fill() error {
	return transfer.AsStored(g.ctx, g.Builder, g.w.store, transfer.Objects{Blobs: slices.Collect(maps.Keys(g.objects))})
}
