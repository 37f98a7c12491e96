package live

import (
	"slices"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

// The calls that change something, on their way to the session or to a mount.

// writable returns the mount that a node is in, or else the session's own node for it.
func (v *view) writable(c *vfs.Caller, ino vfs.Ino) (m *mount, own vfs.Ino, err error) {
	if !ino.IsForeign() {
		return nil, ino, nil
	}
	m, j, err := v.enter(c, ino)
	switch {
	case err != nil:
	case j != nil:
		own, err = v.makeOwnDir(c, j)
	case !m.Writable:
		err = syscall.EROFS
	case c.NoWait:
		err = vfs.ErrWouldBlock
	}
	return m, own, err
}

// writableName is writable for a name in dir, which gives taken if it is a graft's.
func (v *view) writableName(c *vfs.Caller, dir vfs.Ino, name string, taken syscall.Errno) (*mount, vfs.Ino, error) {
	if slices.Contains(v.names, name) {
		_, j, err := v.enterDir(c, dir)
		if err != nil {
			return nil, 0, err
		}
		if j != nil {
			if g := v.graftNamed(j, name); g != nil && g.key == g.name {
				return nil, 0, syscall.EROFS
			} else if g != nil && !v.isOwnFile(c, dir, g) {
				return nil, 0, taken
			}
		}
	}
	return v.writable(c, dir)
}

// isOwnFile reports whether the session has a file where a junction would be. That shows, and can be removed.
func (v *view) isOwnFile(c *vfs.Caller, dir vfs.Ino, g *graft) bool {
	found, _, err := v.Lookup(c, dir, g.name)
	return err == nil && !found.Mode.IsDir()
}

// renumbered gives a change the number that the caller knows the node by.
func renumbered(change vfs.Change, ino vfs.Ino) vfs.Change {
	change.Before.Ino, change.After.Ino = ino, ino
	return change
}

func (v *view) SetAttr(c *vfs.Caller, ino vfs.Ino, set vfs.SetAttr) (vfs.Change, error) {
	m, own, err := v.writable(c, ino)
	switch {
	case err != nil:
		return vfs.Change{}, err
	case m != nil:
		return v.editor(c, m).setAttr(ino, set)
	}
	change, err := v.fs.SetAttr(c, own, set)
	return renumbered(change, ino), err
}

func (v *view) SetXattr(c *vfs.Caller, ino vfs.Ino, x vfs.Xattr, how vfs.XattrOp) (vfs.Change, error) {
	m, own, err := v.writable(c, ino)
	switch {
	case err != nil:
		return vfs.Change{}, err
	case m != nil && how == vfs.XattrRemove:
		return vfs.Change{}, syscall.ENODATA
	case m != nil:
		return vfs.Change{}, syscall.EOPNOTSUPP
	}
	change, err := v.fs.SetXattr(c, own, x, how)
	return renumbered(change, ino), err
}

func (v *view) Write(c *vfs.Caller, ino vfs.Ino, off uint64, data []byte) (vfs.Change, error) {
	if !ino.IsForeign() {
		return v.fs.Write(c, ino, off, data)
	}
	m, _, err := v.writable(c, ino)
	switch {
	case err != nil:
		return vfs.Change{}, err
	case m == nil:
		return vfs.Change{}, syscall.EISDIR
	}
	return v.editor(c, m).write(ino, off, data)
}

// Clone out of a source copies, since the session cannot share bytes that it does not store.
func (v *view) Clone(c *vfs.Caller, dst, src vfs.Ino, off, n uint64) (change vfs.Change, err error) {
	switch {
	case dst.IsForeign():
		return change, syscall.EXDEV
	case !src.IsForeign():
		return v.fs.Clone(c, dst, src, off, n)
	case c.NoWait:
		return change, vfs.ErrWouldBlock
	}
	held, _, err := v.borrow(c, src)
	if err != nil {
		return change, err
	}
	defer held.Release()
	off = min(off, uint64(held.size))
	n = min(n, uint64(held.size)-off)
	buf := make([]byte, min(n, vfs.MaxWrite))
	for first := true; first || n > 0; first = false {
		part := buf[:min(n, vfs.MaxWrite)]
		if got, err := held.ReadAt(part, int64(off)); got < len(part) {
			return change, err
		}
		step, err := v.fs.Write(c, dst, vfs.Append, part)
		if err != nil {
			return change, err
		}
		if change.After = step.After; first {
			change.Before = step.Before
		}
		off, n = off+uint64(len(part)), n-uint64(len(part))
	}
	return change, nil
}

// Create makes a nameless file in the session. Link then sends it to the source whole.
func (v *view) Create(c *vfs.Caller, dir vfs.Ino, name string, spec vfs.NewNode) (made vfs.Created, err error) {
	m, own, err := v.writableName(c, dir, name, syscall.EEXIST)
	switch {
	case err != nil:
		return made, err
	case m != nil && spec.How != vfs.Nameless:
		return v.editor(c, m).create(dir, name, spec)
	case m != nil:
		attr, err := v.GetAttr(c, dir)
		if err == nil {
			made, err = v.fs.Create(c, vfs.Root, "", spec)
		}
		made.Dir = vfs.Change{Before: attr, After: attr}
		return made, err
	}
	made, err = v.fs.Create(c, own, name, spec)
	made.Dir = renumbered(made.Dir, dir)
	return made, err
}

func (v *view) Link(c *vfs.Caller, ino, dir vfs.Ino, name string, replace vfs.Version) (vfs.Attr, vfs.Change, error) {
	if ino.IsForeign() {
		return vfs.Attr{}, vfs.Change{}, syscall.EXDEV
	}
	m, own, err := v.writableName(c, dir, name, syscall.EEXIST)
	switch {
	case err != nil:
		return vfs.Attr{}, vfs.Change{}, err
	case m != nil:
		return v.editor(c, m).link(ino, dir, name, replace)
	}
	attr, change, err := v.fs.Link(c, ino, own, name, replace)
	return attr, renumbered(change, dir), err
}

func (v *view) Remove(c *vfs.Caller, dir vfs.Ino, name string, kind vfs.Removal, only vfs.Version) (vfs.Change, error) {
	m, own, err := v.writableName(c, dir, name, syscall.ENOTEMPTY)
	switch {
	case err != nil:
		return vfs.Change{}, err
	case m != nil:
		return v.editor(c, m).remove(dir, name, kind, only)
	}
	change, err := v.fs.Remove(c, own, name, kind, only)
	return renumbered(change, dir), err
}

func (v *view) Rename(c *vfs.Caller, fromDir vfs.Ino, fromName string, toDir vfs.Ino, toName string) (from, to vfs.Change, err error) {
	if v.mountOf(fromDir) != v.mountOf(toDir) {
		return from, to, syscall.EXDEV
	}
	m, ownFrom, err := v.writableName(c, fromDir, fromName, syscall.EBUSY)
	if err != nil {
		return from, to, err
	}
	_, ownTo, err := v.writableName(c, toDir, toName, syscall.EBUSY)
	switch {
	case err != nil:
		return from, to, err
	case m != nil:
		return v.editor(c, m).rename(fromDir, fromName, toDir, toName)
	}
	from, to, err = v.fs.Rename(c, ownFrom, fromName, ownTo, toName)
	return renumbered(from, fromDir), renumbered(to, toDir), err
}

func (v *view) mountOf(ino vfs.Ino) *mount {
	if ino.IsForeign() {
		if g := v.byTag[ino&^nodeMask]; g != nil {
			return g.mount
		}
	}
	return nil
}
