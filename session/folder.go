package session

import (
	"sort"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// folder is a directory with its entries in memory.
type folder struct {
	inode
	listing *workspace.Tree // its entries in the origin, or nil
}

// dirent is a name in a folder.
type dirent struct {
	entry
	cookie   vfs.Cookie
	original bool // it is the origin's entry with that cookie
}

func (e *dirent) index() int { return int(e.cookie - vfs.FirstCookie) }

// open fills in dir, or returns ENOTDIR.
func (t tree) open(dir *folder, ino vfs.Ino) (err error) {
	if err := t.get(&dir.inode, ino); err != nil {
		return err
	}
	dir.listing = nil
	switch {
	case !dir.Mode.IsDir():
		return syscall.ENOTDIR
	case dir.block.shape != nil:
		dir.listing, err = t.gitTree(dir.block.shape)
	}
	return err
}

func (f *folder) originals() []workspace.TreeEntry {
	if f.listing == nil {
		return nil
	}
	return f.listing.Entries
}

func (f *folder) original(i int) dirent {
	e := &f.listing.Entries[i]
	return dirent{entry{e.Name, f.block.first + vfs.Ino(i), typeOf(e.Mode)}, vfs.FirstCookie + vfs.Cookie(i), true}
}

func (t tree) hides(dir *folder, i int) bool {
	return !dir.pristine && t.entries.Get(slot{dir.Ino, vfs.FirstCookie + vfs.Cookie(i)}) != nil
}

func (t tree) stored(dir vfs.Ino, cookie vfs.Cookie) dirent {
	return dirent{entry: *t.entries.Get(slot{dir, cookie}), cookie: cookie}
}

// find returns a zero ino for a name that is free. Its cookie is then the one
// that the name had in the origin, or zero.
func (t tree) find(dir *folder, name string) dirent {
	if dir.listing != nil {
		if i, ok := dir.listing.Find(name); ok {
			if t.hides(dir, i) {
				return t.stored(dir.Ino, vfs.FirstCookie+vfs.Cookie(i))
			}
			return dir.original(i)
		}
	}
	if !dir.pristine {
		for _, isDir := range [...]bool{false, true} {
			if cookie := t.names.Get(nameKey{dir.Ino, name, isDir}); cookie != nil {
				return t.stored(dir.Ino, *cookie)
			}
		}
	}
	return dirent{}
}

// untouched reports whether e still is the origin's entry and the origin's node.
func (t tree) untouched(dir *folder, e dirent) bool {
	return e.original && (dir.pristine || t.nodes.Get(inoKey(e.ino)) == nil)
}

// child fills in n with the node that e names.
func (t tree) child(n *inode, dir *folder, e dirent) error {
	if t.untouched(dir, e) {
		return t.pristineEntry(n, dir.block, dir.listing, e.index())
	}
	return t.get(n, e.ino)
}

// byCookie calls visit with the entries after a cookie, until it returns false.
func (t tree) byCookie(dir *folder, after vfs.Cookie, visit func(dirent) bool) {
	if after >= dir.next {
		return
	}
	from := max(after+1, vfs.FirstCookie)
	c := t.entries.Seek(slot{dir.Ino, from})
	for i := int(from - vfs.FirstCookie); ; i++ {
		var e dirent
		switch mine := c.Valid() && c.Key().dir == dir.Ino; {
		case i < len(dir.originals()) && (!mine || int(c.Key().cookie-vfs.FirstCookie) != i):
			e = dir.original(i)
		case mine:
			e = dirent{entry: *c.Value(), cookie: c.Key().cookie}
			c.Next()
		default:
			return
		}
		if e.ino != 0 && !visit(e) {
			return
		}
	}
}

// byName calls visit, in git's order, with the entries from a key on, until it returns false.
func (t tree) byName(dir *folder, from string, visit func(dirent) bool) {
	start, originals := nameKey{ino: dir.Ino, name: from}, dir.originals()
	// git sorts a submodule as a file, and a listing sorts it as a directory.
	key := func(e *workspace.TreeEntry) nameKey { return nameKey{dir.Ino, e.Name, typeOf(e.Mode).IsDir()} }
	order := originOrder(dir, key)
	at := func(i int) int {
		if order != nil {
			return order[i]
		}
		return i
	}
	i := sort.Search(len(originals), func(i int) bool { return key(&originals[at(i)]).Compare(start) >= 0 })
	for c := t.names.Seek(start); ; {
		var e dirent
		switch mine := c.Valid() && c.Key().ino == dir.Ino; {
		case i < len(originals) && (!mine || key(&originals[at(i)]).Compare(c.Key()) < 0):
			if !t.hides(dir, at(i)) {
				e = dir.original(at(i))
			}
			i++
		case mine:
			e = t.stored(dir.Ino, *c.Value())
			c.Next()
		default:
			return
		}
		if e.ino != 0 && !visit(e) {
			return
		}
	}
}

// originOrder returns the indexes of the origin's entries in order of key, or nil if they are in it.
func originOrder(dir *folder, key func(*workspace.TreeEntry) nameKey) []int {
	originals := dir.originals()
	if dir.listing == nil || int(dir.block.subdirs) == len(dir.block.subs) {
		return nil
	}
	order := make([]int, len(originals))
	for i := range order {
		order[i] = i
	}
	for i := len(order) - 1; i >= 0; i-- {
		if originals[i].Mode != filemode.Submodule {
			continue
		}
		for j := i; j+1 < len(order) && key(&originals[order[j]]).Compare(key(&originals[order[j+1]])) > 0; j++ {
			order[j], order[j+1] = order[j+1], order[j]
		}
	}
	return order
}

// all returns a folder's entries.
func (t tree) all(dir *folder) []dirent {
	var all []dirent
	t.byCookie(dir, 0, func(e dirent) bool {
		all = append(all, e)
		return true
	})
	return all
}

// empty reports whether a directory has no entries.
func (t tree) empty(ino vfs.Ino) (bool, error) {
	var dir folder
	if err := t.open(&dir, ino); err != nil {
		return false, err
	}
	empty := true
	t.byCookie(&dir, 0, func(dirent) bool {
		empty = false
		return false
	})
	return empty, nil
}
