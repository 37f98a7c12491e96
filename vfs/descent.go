package vfs

import (
	"slices"
	"strings"
)

// descent visits names in git's order. Unlike Walk it goes on past a directory
// that it cannot list, and it allocates nothing for a file.
type descent struct {
	tree  Tree
	stop  <-chan struct{}
	visit func(prefix string, e *Entry) (enter bool)
	fail  func(prefix string, err error)
	stack []Entry // a page for each directory that is open
}

func (d *descent) enter(dir Ino, prefix string) {
	start := len(d.stack)
	d.stack = slices.Grow(d.stack, pageLen)[:start+pageLen]
	defer func() { d.stack = d.stack[:start] }()
	entries := d.stack[start:]
	for from := ""; ; from = entries[pageLen-1].Key() + "\x00" {
		select {
		case <-d.stop:
			return
		default:
		}
		page, err := d.tree.FS.List(&d.tree.Caller, dir, from, NamesOnly, entries)
		if err != nil {
			if !d.tree.wasRemoved(err) {
				d.fail(prefix, err)
			}
			return
		}
		for i := range page.Len {
			if e := &entries[i]; d.visit(prefix, e) && e.Attr.Mode.IsDir() {
				d.enter(e.Attr.Ino, prefix+e.Name+"/")
			}
		}
		if page.End {
			return
		}
	}
}

// asPrefix returns what goes before the names in the directory at path.
func asPrefix(path string) string {
	if path == "" || strings.HasSuffix(path, "/") {
		return path
	}
	return path + "/"
}
