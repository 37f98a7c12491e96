package vfs

import (
	"errors"
	"io/fs"
	"iter"
	"strings"
	"sync"
)

// pageLen is how many entries an iterator asks for at a time.
const pageLen = 128

var entryPages = sync.Pool{New: func() any { return new([pageLen]Entry) }}

// Key returns what List sorts the entry by: its name, and a slash if it is a directory.
func (e *Entry) Key() string {
	if e.Attr.Mode.IsDir() {
		return e.Name + "/"
	}
	return e.Name
}

// Entries yields a directory's entries in ReadDir's order. The loop may change
// the directory. An error comes last.
func (t Tree) Entries(dir Ino, detail Detail) iter.Seq2[Entry, error] {
	return t.entriesAfter(dir, 0, detail)
}

func (t Tree) entriesAfter(dir Ino, after Cookie, detail Detail) iter.Seq2[Entry, error] {
	return pages(func(last Entry, out []Entry) (Page, error) {
		return t.FS.ReadDir(&t.Caller, dir, max(after, last.Cookie), detail, out)
	})
}

// Sorted is Entries in List's order.
func (t Tree) Sorted(dir Ino, detail Detail) iter.Seq2[Entry, error] {
	return pages(func(last Entry, out []Entry) (Page, error) {
		return t.FS.List(&t.Caller, dir, last.Key()+"\x00", detail, out)
	})
}

// pages yields the entries that next gives, each time after the last one so far.
func pages(next func(last Entry, out []Entry) (Page, error)) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		out := entryPages.Get().(*[pageLen]Entry)
		defer entryPages.Put(out)
		for last := (Entry{}); ; {
			page, err := next(last, out[:])
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for _, last = range out[:page.Len] {
				if !yield(last, nil) {
					return
				}
			}
			if page.End {
				return
			}
		}
	}
}

// Walk calls visit for each node below the directory at path, in git's order
// and with a directory before its entries. It follows no symlink below path.
// The paths that it gives are relative to path. If visit returns fs.SkipDir
// the node is not entered, and fs.SkipAll ends the walk with no error.
func (t Tree) Walk(path string, detail Detail, visit func(path string, node Attr) error) error {
	top, err := t.find(path, FollowAll)
	if err != nil {
		return pathError("walk", path, err)
	}
	var walk func(dir Ino, prefix string) error
	walk = func(dir Ino, prefix string) error {
		for e, err := range t.Sorted(dir, detail) {
			if err != nil {
				return pathError("walk", strings.Trim(path+"/"+prefix, "/"), err)
			}
			err = visit(prefix+e.Name, e.Attr)
			if err == nil && e.Attr.Mode.IsDir() {
				err = walk(e.Attr.Ino, prefix+e.Key())
			}
			if err != nil && !errors.Is(err, fs.SkipDir) {
				return err
			}
		}
		return nil
	}
	if err := walk(top.node.Ino, ""); !errors.Is(err, fs.SkipAll) {
		return err
	}
	return nil
}
