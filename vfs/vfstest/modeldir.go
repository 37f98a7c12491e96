package vfstest

import (
	"slices"
	"sort"
	"strings"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

// directory is the same entries three ways.
type directory struct {
	parent   *node
	byName   map[string]*entry
	byCookie []*entry
	byKey    []*entry
	cookies  vfs.Cookie // how many were issued
}

type entry struct {
	name, key string
	cookie    vfs.Cookie
	node      *node
}

// listKey returns what List sorts an entry by.
func listKey(name string, mode vfs.Mode) string {
	if mode.IsDir() {
		return name + "/"
	}
	return name
}

func (d *directory) afterCookie(after vfs.Cookie) int {
	return sort.Search(len(d.byCookie), func(i int) bool { return d.byCookie[i].cookie > after })
}

func (d *directory) fromKey(from string) int {
	return sort.Search(len(d.byKey), func(i int) bool { return d.byKey[i].key >= from })
}

// child returns the node of a name, or nil.
func (d *directory) child(name string) *node {
	if e := d.byName[name]; e != nil {
		return e.node
	}
	return nil
}

// put makes name lead to n. A name that is taken keeps its cookie, and its
// node must be a directory only if n is.
func (d *directory) put(name string, n *node) {
	if e := d.byName[name]; e != nil {
		e.node = n
		return
	}
	name = strings.Clone(name)
	e := &entry{name, listKey(name, n.Mode), vfs.FirstCookie + d.cookies, n}
	d.cookies++
	if d.byName == nil {
		d.byName = map[string]*entry{}
	}
	d.byName[name] = e
	d.byCookie = append(d.byCookie, e)
	d.byKey = slices.Insert(d.byKey, d.fromKey(e.key), e)
}

func (d *directory) delete(name string) {
	e := d.byName[name]
	i, j := d.afterCookie(e.cookie-1), d.fromKey(e.key)
	delete(d.byName, name)
	d.byCookie = slices.Delete(d.byCookie, i, i+1)
	d.byKey = slices.Delete(d.byKey, j, j+1)
}

// depth returns the number of directories above n.
func (n *node) depth() int {
	depth := 0
	for ; n.parent != n; n = n.parent {
		depth++
	}
	return depth
}

// contains reports whether dir is n or lies below it.
func (n *node) contains(dir *node) bool {
	for dir != n && dir.parent != dir {
		dir = dir.parent
	}
	return dir == n
}

// mayUse checks that n is a directory, and that the modes allow want.
func (n *node) mayUse(c *vfs.Caller, want vfs.Access) error {
	if !n.Mode.IsDir() {
		return syscall.ENOTDIR
	}
	return c.May(&n.Attr, want)
}

// mayFind checks looking for name in n.
func (n *node) mayFind(c *vfs.Caller, name string) error {
	if err := n.mayUse(c, vfs.MayExec); err != nil {
		return err
	}
	return vfs.CheckName(name)
}

// Lookup implements vfs.FS.
func (m *Model) Lookup(c *vfs.Caller, dir vfs.Ino, name string) (found, parent vfs.Attr, err error) {
	parent, err = m.view(c, dir, func(d *node) error {
		if err := d.mayFind(c, name); err != nil {
			return err
		}
		switch n := d.child(name); {
		case name == ".":
			found = d.Attr
		case name == ".." && d.Nlink > 0:
			found = d.parent.Attr
		case n != nil:
			found = n.Attr
		}
		return nil
	})
	if err == nil && found.Ino == 0 {
		err = syscall.ENOENT
	}
	return found, parent, err
}

// ReadDir implements vfs.FS.
func (m *Model) ReadDir(c *vfs.Caller, dir vfs.Ino, after vfs.Cookie, detail vfs.Detail, out []vfs.Entry) (vfs.Page, error) {
	return m.page(c, dir, detail, out, func(d *node) []*entry { return d.byCookie[d.afterCookie(after):] })
}

// List implements vfs.FS.
func (m *Model) List(c *vfs.Caller, dir vfs.Ino, from string, detail vfs.Detail, out []vfs.Entry) (vfs.Page, error) {
	return m.page(c, dir, detail, out, func(d *node) []*entry { return d.byKey[d.fromKey(from):] })
}

func (m *Model) page(c *vfs.Caller, dir vfs.Ino, detail vfs.Detail, out []vfs.Entry, rest func(*node) []*entry) (page vfs.Page, err error) {
	_, err = m.view(c, dir, func(d *node) error {
		if err := d.mayUse(c, vfs.MayRead); err != nil {
			return err
		}
		entries := rest(d)
		page = vfs.Page{Len: min(len(entries), len(out)), End: len(entries) <= len(out), Dir: d.Attr, Parent: d.parent.Ino}
		for i, e := range entries[:page.Len] {
			out[i] = vfs.Entry{Name: e.name, Cookie: e.cookie, Attr: e.node.Attr}
			if detail == vfs.NamesOnly {
				// No more than was promised, so that a caller that relies on more fails here too.
				out[i].Attr = vfs.Attr{Ino: e.node.Ino, Mode: e.node.Mode.Type()}
			}
		}
		return nil
	})
	return page, err
}
