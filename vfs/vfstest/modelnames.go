package vfstest

import (
	"bytes"
	"cmp"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

// Create implements vfs.FS.
func (m *Model) Create(c *vfs.Caller, dir vfs.Ino, name string, spec vfs.NewNode) (made vfs.Created, err error) {
	if spec.How == vfs.Nameless {
		name = "nameless"
	}
	made.Dir, err = m.change(c, dir, func(d *node) error {
		if err := d.mayFind(c, name); err != nil {
			return err
		}
		if vfs.IsDots(name) {
			return syscall.EEXIST
		}
		if n := d.child(name); n != nil && spec.How != vfs.Nameless {
			made.Node, made.Existed = n.Attr, true
			return n.mayReuse(&spec)
		}
		n, err := m.newNodeLocked(c, d, &spec)
		if err != nil {
			return err
		}
		if spec.How != vfs.Nameless {
			m.attachLocked(d, name, n, n.Ctime)
		}
		made.Node = n.Attr
		return nil
	})
	if err != nil {
		return vfs.Created{}, err
	}
	return made, nil
}

func (n *node) mayReuse(spec *vfs.NewNode) error {
	switch {
	case spec.How == vfs.Reuse && n.Mode.IsDir():
		return syscall.EISDIR
	case spec.How == vfs.Reuse && n.Mode.IsRegular(),
		spec.How == vfs.Verify && n.verifier == spec.Verifier && n.verified == n.Ctime:
		return nil
	}
	return syscall.EEXIST
}

func (m *Model) newNodeLocked(c *vfs.Caller, d *node, spec *vfs.NewNode) (*node, error) {
	now := m.tickLocked()
	attr, err := c.NewAttr(&d.Attr, spec, now)
	if err := cmp.Or(c.MayAdd(&d.Attr), err); err != nil {
		return nil, err
	}
	if attr.Mode.IsDir() && d.depth() >= vfs.MaxDepth {
		return nil, syscall.ENAMETOOLONG
	}
	m.lastIno++
	attr.Ino = m.lastIno
	n := &node{Attr: attr, private: d.private}
	if len(spec.Data) > 0 {
		n.content = content{{0, bytes.Clone(spec.Data)}}
	}
	if n.Mode.IsRegular() {
		n.newDigest()
	}
	for _, x := range spec.Xattrs {
		n.setXattr(x)
	}
	if err := n.apply(c, &spec.Set, now); err != nil {
		return nil, err
	}
	switch spec.How {
	case vfs.Verify:
		n.verifier, n.verified = spec.Verifier, now
	case vfs.Nameless:
		n.holds = 1
	}
	m.nodes[n.Ino] = n
	return n, nil
}

// attachLocked makes name lead to n, in place of any other node. The caller counts n's link.
func (m *Model) attachLocked(d *node, name string, n *node, now vfs.Time) {
	if old := d.child(name); old != nil {
		d.lose(old, now)
		m.unlinkLocked(old)
	}
	d.put(name, n)
	if n.Mode.IsDir() {
		n.parent = d
		d.Nlink++
	}
	n.top, n.private = d.top, d.private
	n.Ctime, d.Mtime, d.Ctime = now, now, now
}

// lose records in the attributes of both that child is leaving n.
func (n *node) lose(child *node, now vfs.Time) {
	if child.Mode.IsDir() {
		n.Nlink--
	}
	child.Ctime, n.Mtime, n.Ctime = now, now, now
}

func (m *Model) unlinkLocked(n *node) {
	n.Nlink--
	if n.Mode.IsDir() {
		n.Nlink = 0
	}
	m.orphanLocked(n)
}

// Link implements vfs.FS.
func (m *Model) Link(c *vfs.Caller, ino, dir vfs.Ino, name string, replace vfs.Version) (linked vfs.Attr, change vfs.Change, err error) {
	change, err = m.change(c, dir, func(d *node) error {
		n, err := m.nodeLocked(c, ino)
		if err := cmp.Or(err, d.mayFind(c, name)); err != nil {
			return err
		}
		if err := cmp.Or(d.mayTake(c, name, replace), n.mayLink(c, d)); err != nil {
			return err
		}
		n.Nlink++
		m.attachLocked(d, name, n, m.tickLocked())
		linked = n.Attr
		return nil
	})
	return linked, change, err
}

// mayTake checks that name is free in n, or holds the version to replace.
func (n *node) mayTake(c *vfs.Caller, name string, replace vfs.Version) error {
	switch old := n.child(name); {
	case vfs.IsDots(name), old != nil && replace == vfs.Version{}:
		return syscall.EEXIST
	case replace == vfs.Version{}:
		return nil
	case old == nil || !replace.Matches(&old.Attr):
		return vfs.ErrChanged
	default:
		return n.mayRemove(c, old, vfs.Unlink)
	}
}

func (n *node) mayLink(c *vfs.Caller, d *node) error {
	if n.top != 0 && n.top != d.top {
		return syscall.EXDEV
	}
	switch err := c.MayAdd(&d.Attr); {
	case err != nil:
		return err
	case n.Mode.IsDir():
		return syscall.EPERM
	case n.Nlink == 0 && n.top != 0:
		return syscall.ENOENT
	case n.Nlink >= vfs.MaxLinks:
		return syscall.EMLINK
	}
	return nil
}

// Remove implements vfs.FS.
func (m *Model) Remove(c *vfs.Caller, dir vfs.Ino, name string, kind vfs.Removal, only vfs.Version) (vfs.Change, error) {
	return m.change(c, dir, func(d *node) error {
		n := d.child(name)
		switch err := d.mayFind(c, name); {
		case err != nil:
			return err
		case vfs.IsDots(name):
			return syscall.EINVAL
		case n == nil:
			return syscall.ENOENT
		case only != vfs.Version{} && !only.Matches(&n.Attr):
			return vfs.ErrChanged
		}
		if err := d.mayRemove(c, n, kind); err != nil {
			return err
		}
		if len(n.byName) > 0 {
			return syscall.ENOTEMPTY
		}
		d.delete(name)
		d.lose(n, m.tickLocked())
		m.unlinkLocked(n)
		return nil
	})
}

func (n *node) mayRemove(c *vfs.Caller, child *node, kind vfs.Removal) error {
	switch err := c.MayRemove(&n.Attr, &child.Attr); {
	case err != nil:
		return err
	case kind == vfs.Rmdir && !child.Mode.IsDir():
		return syscall.ENOTDIR
	case kind == vfs.Unlink && child.Mode.IsDir():
		return syscall.EISDIR
	}
	return nil
}

// Rename implements vfs.FS.
func (m *Model) Rename(c *vfs.Caller, fromDir vfs.Ino, fromName string, toDir vfs.Ino, toName string) (from, to vfs.Change, err error) {
	from, err = m.change(c, fromDir, func(src *node) error {
		dst, err := m.nodeLocked(c, toDir)
		if err != nil {
			return err
		}
		if err := mayRename(c, src, fromName, dst, toName); err != nil {
			return err
		}
		to.Before = dst.Attr
		if n := src.child(fromName); n != dst.child(toName) {
			now := m.tickLocked()
			src.delete(fromName)
			src.lose(n, now)
			m.attachLocked(dst, toName, n, now)
		}
		to.After = dst.Attr
		return nil
	})
	return from, to, err
}

func mayRename(c *vfs.Caller, src *node, fromName string, dst *node, toName string) error {
	n, old := src.child(fromName), dst.child(toName)
	switch err := cmp.Or(src.mayFind(c, fromName), dst.mayFind(c, toName)); {
	case err != nil:
		return err
	case src.top != dst.top:
		return syscall.EXDEV
	case vfs.IsDots(fromName) || vfs.IsDots(toName):
		return syscall.EINVAL
	case n == nil || dst.Nlink == 0:
		return syscall.ENOENT
	case n.contains(dst):
		return syscall.EINVAL
	case old != nil && old.contains(src):
		return syscall.ENOTEMPTY
	case old == n:
		return nil
	}
	mayArrive := c.MayAdd(&dst.Attr)
	if old != nil {
		mayArrive = dst.mayRemove(c, old, vfs.Removal(n.Mode.IsDir()))
	}
	switch err := cmp.Or(c.MayRemove(&src.Attr, &n.Attr), mayArrive); {
	case err != nil || !n.Mode.IsDir():
		return err
	case src != dst && c.May(&n.Attr, vfs.MayWrite) != nil:
		return syscall.EACCES
	case old != nil && len(old.byName) > 0:
		return syscall.ENOTEMPTY
	case dst.depth() >= vfs.MaxDepth:
		return syscall.ENAMETOOLONG
	}
	return nil
}
