package workspace

import (
	"errors"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/wsfsd/wsfsd/internal/patch"
)

// Change is what happens to one file, symlink or submodule. A file that becomes
// a directory is a deletion and some additions.
type Change struct {
	Path     string
	Old, New Entry
	// Size is that of New.
	Size int64
	// Open gives New's content. It is nil if the store has the blob, and is safe to call concurrently.
	Open func() (io.ReadCloser, error)
}

func compareChanges(a, b Change) int { return strings.Compare(a.Path, b.Path) }

var errTooDeep = errors.New("trees are nested deeper than git allows")

// differences yields each name that a and b hold differently, once, with its entry in each.
func differences(a, b *Tree) iter.Seq2[string, [2]Entry] {
	return func(yield func(string, [2]Entry) bool) {
		for x, y := a.all, b.all; len(x) > 0 || len(y) > 0; {
			var e TreeEntry
			var pair [2]Entry
			switch {
			case len(y) == 0 || len(x) > 0 && compareEntries(x[0], y[0]) < 0:
				e, x = x[0], x[1:]
				pair = [2]Entry{e.Entry, b.entry(e.Name)} // b may have it as the other kind
			case len(x) == 0 || x[0].Name != y[0].Name || x[0].isDir() != y[0].isDir():
				if e, y = y[0], y[1:]; !a.entry(e.Name).exists() {
					pair[1] = e.Entry
				}
			default:
				e, pair = x[0], [2]Entry{x[0].Entry, y[0].Entry}
				x, y = x[1:], y[1:]
			}
			if pair[0] != pair[1] && !yield(e.Name, pair) {
				return
			}
		}
	}
}

// diff lists the changes between two trees, sorted, without sizes or contents.
func (d *draft) diff(from, to Hash) ([]Change, error) {
	changes, err := d.appendDiff(nil, "", from, to)
	slices.SortFunc(changes, compareChanges)
	return changes, err
}

func (d *draft) appendDiff(changes []Change, dir string, from, to Hash) ([]Change, error) {
	if from == to {
		return changes, nil
	}
	if strings.Count(dir, "/") > maxDepth {
		return nil, errTooDeep
	}
	a, errA := d.tree(from)
	b, errB := d.tree(to)
	if err := errors.Join(errA, errB); err != nil {
		return nil, err
	}
	for name, pair := range differences(a, b) {
		oldFile, oldTree := pair[0].split()
		newFile, newTree := pair[1].split()
		if oldFile != newFile {
			changes = append(changes, Change{Path: dir + name, Old: oldFile, New: newFile})
		}
		if oldTree != newTree {
			var err error
			if changes, err = d.appendDiff(changes, dir+name+"/", oldTree, newTree); err != nil {
				return nil, err
			}
		}
	}
	return changes, nil
}

// changes is diff with sizes, and with the contents that the store lacks.
func (d *draft) changes(from, to Hash) ([]Change, error) {
	changes, err := d.diff(from, to)
	if err != nil {
		return nil, err
	}
	for i := range changes {
		if c := &changes[i]; c.New.isBlob() {
			source, err := d.blob(c.New.Hash)
			if err != nil {
				return nil, err
			}
			c.Size, c.Open = source.size, source.open
		}
	}
	return changes, nil
}

// Diff returns what turns one tree into another, sorted by path. It does not enter equal subtrees.
func (w *Workspace) Diff(from, to Hash) ([]Change, error) { return w.newDraft().changes(from, to) }

// PatchFiles prepares changes for printing.
func (w *Workspace) PatchFiles(changes []Change) ([]patch.File, error) {
	files := make([]patch.File, len(changes))
	for i, c := range changes {
		before, errOld := w.side(c.Old, source{})
		after, errNew := w.side(c.New, source{c.Size, c.Open})
		if err := errors.Join(errOld, errNew); err != nil {
			return nil, err
		}
		files[i] = patch.File{Path: c.Path, Old: before, New: after}
	}
	return files, nil
}

func (w *Workspace) side(e Entry, s source) (side patch.Side, err error) {
	side = patch.Side{Mode: e.Mode, Hash: e.Hash, Size: s.size, Open: s.open}
	if e.isBlob() && s.open == nil {
		side.Open = func() (io.ReadCloser, error) { return w.OpenBlob(e.Hash) }
		side.Size, err = w.BlobSize(e.Hash)
	}
	return side, err
}
