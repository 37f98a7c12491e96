package session

import (
	"fmt"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace/rules"
)

func (v *view) GetAttr(c *vfs.Caller, ino vfs.Ino) (vfs.Attr, error) {
	var n inode
	if err := v.look(c, func(t tree) error { return t.getShown(c, &n, ino) }); err != nil {
		return vfs.Attr{}, err
	}
	return n.Attr, nil
}

// Access leaves out writing to a file that a rule freezes, for the reason that vfs.ReadOnly does.
func (v *view) Access(c *vfs.Caller, ino vfs.Ino) (vfs.Access, vfs.Attr, error) {
	attr, err := v.GetAttr(c, ino)
	access := c.Access(&attr)
	if err == nil && v.origin.rules != nil && attr.Mode.IsRegular() && access&vfs.MayWrite != 0 {
		err = v.look(c, func(t tree) error {
			return t.eachVerdict(&inode{node: node{Attr: attr}}, func(_ slot, _ string, verdict rules.Verdict) error {
				if frozenBy(verdict) {
					access &^= vfs.MayWrite
				}
				return nil
			})
		})
	}
	if err != nil {
		return 0, attr, err
	}
	return access, attr, nil
}

// enter opens a directory in which the caller names an entry.
func (t tree) enter(c *vfs.Caller, dir *shownFolder, ino vfs.Ino, name string) error {
	if err := t.openShown(c, dir, ino); err != nil {
		return err
	}
	if err := c.May(&dir.Attr, vfs.MayExec); err != nil {
		return err
	}
	return vfs.CheckName(name)
}

func (v *view) Lookup(c *vfs.Caller, ino vfs.Ino, name string) (node, parent vfs.Attr, err error) {
	var n inode
	var dir shownFolder
	err = v.look(c, func(t tree) error {
		switch err := t.enter(c, &dir, ino, name); {
		case err != nil:
			return err
		case name == ".":
			n = dir.inode
			return nil
		case name == "..":
			above, _, err := t.parent(ino)
			if err != nil {
				return err
			}
			if dir.Nlink == 0 {
				return syscall.ENOENT
			}
			return t.get(&n, above)
		}
		e := t.find(&dir.folder, name)
		if !dir.shows(e) {
			return syscall.ENOENT
		}
		return t.child(&n, &dir.folder, e)
	})
	switch {
	case err == nil:
		return n.Attr, dir.Attr, nil
	case isErrno(err, syscall.ENOENT):
		return node, dir.Attr, err
	}
	return node, parent, err
}

// start is where a listing begins: after a cookie, or else at a key.
type start struct {
	byName bool
	after  vfs.Cookie
	from   string
}

func (v *view) ReadDir(c *vfs.Caller, dir vfs.Ino, after vfs.Cookie, detail vfs.Detail, out []vfs.Entry) (vfs.Page, error) {
	return v.list(c, dir, start{after: after}, detail, out)
}

func (v *view) List(c *vfs.Caller, dir vfs.Ino, from string, detail vfs.Detail, out []vfs.Entry) (vfs.Page, error) {
	return v.list(c, dir, start{byName: true, from: from}, detail, out)
}

func (v *view) list(c *vfs.Caller, ino vfs.Ino, at start, detail vfs.Detail, out []vfs.Entry) (page vfs.Page, err error) {
	err = v.look(c, func(t tree) (err error) {
		var dir shownFolder
		if err := t.openShown(c, &dir, ino); err != nil {
			return err
		}
		if err := c.May(&dir.Attr, vfs.MayRead); err != nil {
			return err
		}
		page = vfs.Page{End: true, Dir: dir.Attr}
		if page.Parent, _, err = t.parent(ino); err != nil || dir.Nlink == 0 {
			return err
		}
		var n inode
		add := func(e dirent) bool {
			switch {
			case !dir.shows(e):
				return true
			case page.Len == len(out):
				page.End = false
				return false
			case detail == vfs.WithAttrs:
				err = t.child(&n, &dir.folder, e)
			default:
				n.Ino, n.Mode = e.ino, e.typ
			}
			out[page.Len] = vfs.Entry{Name: e.name, Cookie: e.cookie, Attr: n.Attr}
			page.Len++
			return err == nil
		}
		if at.byName {
			t.byName(&dir.folder, at.from, add)
		} else {
			t.byCookie(&dir.folder, at.after, add)
		}
		return err
	})
	if err != nil {
		return vfs.Page{}, err
	}
	return page, nil
}

func (v *view) Read(c *vfs.Caller, ino vfs.Ino, off uint64, count int, out *vfs.Data) (vfs.Attr, error) {
	var n inode
	err := v.look(c, func(t tree) error {
		if err := t.getShown(c, &n, ino); err != nil {
			return err
		}
		if err := c.MayReadData(&n.Attr); err != nil || n.pristine {
			return err
		}
		return v.named(t, ino, t.read(&n, off, count, out))
	})
	if err == nil && n.pristine {
		// The origin never changes, so its blobs are read without the lock.
		t := tree{&v.m.untouched, v.origin, !c.NoWait}
		err = retry(c, func(bool) error { return v.named(t, ino, t.read(&n, off, count, out)) })
	}
	if err != nil {
		return vfs.Attr{}, err
	}
	return n.Attr, nil
}

// named says in which session and file a read failed.
func (v *view) named(t tree, ino vfs.Ino, err error) error {
	if _, isCold := err.(cold); isCold || err == nil { //nolint:errorlint // it is never wrapped
		return err
	}
	return fmt.Errorf("session %s: %w", v.name, t.naming(ino, err))
}

func (v *view) Xattrs(c *vfs.Caller, ino vfs.Ino, out []vfs.Xattr) ([]vfs.Xattr, error) {
	err := v.look(c, func(t tree) error {
		var n inode
		if err := t.getShown(c, &n, ino); err != nil {
			return err
		}
		if err := c.May(&n.Attr, vfs.MayRead); err != nil {
			return err
		}
		out = t.xattrsOf(ino, out)
		return nil
	})
	return out, err
}
