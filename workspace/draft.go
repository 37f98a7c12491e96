package workspace

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

// draft lays new objects over the store, so that trees can be edited and merged
// before anything is written. One goroutine uses it at a time.
type draft struct {
	w      *Workspace
	trees  map[Hash]*Tree
	merged map[Hash][]byte // blobs that a merge made
	lent   map[Hash]source // blobs that changes brought
}

// source is where a blob's content comes from. If open is nil, that is the store.
type source struct {
	size int64
	open func() (io.ReadCloser, error)
}

func (w *Workspace) newDraft() *draft {
	return &draft{w: w, trees: map[Hash]*Tree{}, merged: map[Hash][]byte{}, lent: map[Hash]source{}}
}

func (d *draft) tree(h Hash) (*Tree, error) {
	if t := d.trees[h]; t != nil {
		return t, nil
	}
	return d.w.Tree(h)
}

func (d *draft) blob(h Hash) (source, error) {
	if data, ok := d.merged[h]; ok {
		return source{int64(len(data)), func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }}, nil
	}
	if s, ok := d.lent[h]; ok {
		return s, nil
	}
	size, err := d.w.BlobSize(h)
	return source{size: size}, err
}

// content returns a blob, or false if it is larger than limit.
func (d *draft) content(h Hash, limit int64) (data []byte, ok bool, err error) {
	s, err := d.blob(h)
	if err != nil || s.size > limit {
		return nil, false, err
	}
	if s.open == nil {
		data, err = d.w.readWhole(h, plumbing.BlobObject)
		return data, err == nil, err
	}
	r, err := s.open()
	if err != nil {
		return nil, false, err
	}
	defer r.Close()
	data = make([]byte, s.size)
	_, err = io.ReadFull(r, data)
	return data, err == nil, err
}

func (d *draft) addBlob(data []byte) Hash {
	h := plumbing.ComputeHash(plumbing.BlobObject, data)
	d.merged[h] = data
	return h
}

// edit returns the tree that is t with some names set. An absent Entry deletes its name.
func (d *draft) edit(t *Tree, edits map[string]Entry) Hash {
	entries := slices.Clone(t.all)
	var added []TreeEntry
	for name, e := range edits {
		i, found := find(t.all, name)
		if found && e.isDir() == t.all[i].isDir() {
			entries[i].Entry = e
			continue
		}
		if found {
			entries[i].Entry = Entry{}
		}
		if e.exists() {
			added = append(added, TreeEntry{name, e})
		}
	}
	entries = slices.DeleteFunc(entries, func(e TreeEntry) bool { return !e.exists() })
	if len(added) > 0 {
		entries = append(entries, added...)
		slices.SortFunc(entries, compareEntries)
	}
	h := plumbing.ComputeHash(plumbing.TreeObject, encodeTree(entries))
	d.trees[h] = newTree(entries)
	return h
}

// dirEntry is absent for the empty tree, since git keeps no empty directory.
func dirEntry(tree Hash) Entry {
	if tree == EmptyTree {
		return Entry{}
	}
	return Entry{filemode.Dir, tree}
}

// apply returns the tree that is base with changes. It reads only the trees on their paths.
func (d *draft) apply(base Hash, changes []Change) (Hash, error) {
	if !slices.IsSortedFunc(changes, compareChanges) {
		changes = slices.SortedFunc(slices.Values(changes), compareChanges)
	}
	for i, c := range changes {
		if i > 0 && c.Path == changes[i-1].Path || c.New.isDir() || c.New.exists() && c.New.Hash.IsZero() {
			return Hash{}, fmt.Errorf("%w: the change to %s is malformed", ErrBadProposal, quotePath(c.Path))
		}
		if c.New.isBlob() && c.Open != nil {
			d.lent[c.New.Hash] = source{c.Size, c.Open}
		}
	}
	if len(changes) == 0 {
		return base, nil
	}
	return d.applyBelow(base, 0, changes)
}

// applyBelow takes changes whose paths all begin with the same depth bytes.
func (d *draft) applyBelow(base Hash, depth int, changes []Change) (Hash, error) {
	t, err := d.tree(base)
	if err != nil {
		return Hash{}, err
	}
	type parts struct {
		file Entry
		tree Hash
	}
	dir, touched := changes[0].Path[:depth], map[string]parts{}
	for len(changes) > 0 {
		name, _, below := strings.Cut(changes[0].Path[depth:], "/")
		p, ok := touched[name]
		if !ok {
			p.file, p.tree = t.entry(name).split()
		}
		n := 1
		if below {
			prefix := changes[0].Path[:depth+len(name)+1]
			for n < len(changes) && strings.HasPrefix(changes[n].Path, prefix) {
				n++
			}
			if p.tree, err = d.applyBelow(p.tree, len(prefix), changes[:n]); err != nil {
				return Hash{}, err
			}
		} else {
			p.file = changes[0].New
		}
		touched[name], changes = p, changes[n:]
	}
	edits := make(map[string]Entry, len(touched))
	for name, p := range touched {
		if edits[name] = p.file; !p.file.exists() {
			edits[name] = dirEntry(p.tree)
		} else if files, err := d.diff(EmptyTree, p.tree); err != nil {
			return Hash{}, err
		} else if len(files) > 0 {
			return Hash{}, &RefusedError{Path: dir + name, Reason: "it would be both a file and a directory"}
		}
	}
	return d.edit(t, edits), nil
}

// addTo adds to b the new trees and merged blobs that root needs. It does not ask
// whether the store has them: git gc could take that copy away.
func (d *draft) addTo(b *pack.Builder, root Hash) error {
	t := d.trees[root]
	if root == EmptyTree {
		t = emptyTree
	} else if t == nil {
		return nil
	}
	for _, e := range t.all {
		var err error
		if e.isDir() {
			err = d.addTo(b, e.Hash)
		} else if data, ok := d.merged[e.Hash]; ok {
			err = b.AddBytes(e.Hash, plumbing.BlobObject, data)
		}
		if err != nil {
			return err
		}
	}
	return b.AddBytes(root, plumbing.TreeObject, encodeTree(t.all))
}
