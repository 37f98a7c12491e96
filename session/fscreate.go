package session

import (
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

// mayAdd checks that the caller may add a name for a node of a type and size.
func (tx *txn) mayAdd(c *vfs.Caller, dir *shownFolder, name string, typ vfs.Mode, size uint64) error {
	if err := c.MayAdd(&dir.Attr); err != nil {
		return err
	}
	if dir.is(flagSubmodule) {
		return syscall.EACCES
	}
	return tx.checkName(dir, name, typ, size)
}

// findFree is find for a name that a caller is about to fill. A name that a
// hidden node has is refused, as it would be if it were free.
func (tx *txn) findFree(dir *shownFolder, name string) (dirent, error) {
	if dir.Nlink == 0 {
		return dirent{}, nil // mayAdd will refuse
	}
	e := tx.find(&dir.folder, name)
	if e.ino != 0 && !dir.shows(e) {
		return e, tx.checkName(dir, name, e.typ, 0)
	}
	return e, nil
}

func (v *view) Create(c *vfs.Caller, ino vfs.Ino, name string, spec vfs.NewNode) (made vfs.Created, err error) {
	var held vfs.Ino
	err = v.mutate(c, func(tx *txn) (err error) {
		v.Release(held) // of a run whose edits were refused
		held = 0
		if spec.How != vfs.Nameless {
			made, err = tx.createNamed(c, ino, name, &spec)
		} else if made, err = tx.createNameless(c, ino, &spec); err == nil {
			held = made.Node.Ino
			v.hold(held)
		}
		return err
	})
	if err != nil {
		v.Release(held)
		return vfs.Created{}, err
	}
	return made, nil
}

func (tx *txn) createNameless(c *vfs.Caller, ino vfs.Ino, spec *vfs.NewNode) (vfs.Created, error) {
	var dir shownFolder
	if err := tx.enter(c, &dir, ino, "."); err != nil {
		return vfs.Created{}, err
	}
	if err := c.MayAdd(&dir.Attr); err != nil {
		return vfs.Created{}, err
	}
	n, err := tx.createNode(c, &dir.inode, spec)
	if err != nil {
		return vfs.Created{}, err
	}
	n.flags |= flagNameless
	return vfs.Created{Node: n.Attr, Dir: vfs.Change{Before: dir.Attr, After: dir.Attr}}, nil
}

func (tx *txn) createNamed(c *vfs.Caller, ino vfs.Ino, name string, spec *vfs.NewNode) (made vfs.Created, err error) {
	var dir shownFolder
	if err := tx.enter(c, &dir, ino, name); err != nil {
		return made, err
	}
	if vfs.IsDots(name) {
		return made, syscall.EEXIST
	}
	e, err := tx.findFree(&dir, name)
	if err != nil {
		return made, err
	}
	made.Dir = vfs.Change{Before: dir.Attr, After: dir.Attr}
	if e.ino != 0 {
		made.Existed = true
		made.Node, err = tx.existing(&dir.folder, e, spec)
		return made, err
	}

	size := uint64(len(spec.Data))
	if spec.Set.Has(vfs.FieldSize) {
		size = spec.Set.Size
	}
	if err := tx.mayAdd(c, &dir, name, spec.Mode, size); err != nil {
		return made, err
	}
	if spec.Mode.IsDir() {
		if err := tx.checkDepth(ino, 0); err != nil {
			return made, err
		}
	}
	parent, err := tx.edit(&dir.inode)
	if err != nil {
		return made, err
	}
	n, err := tx.createNode(c, parent, spec)
	if err != nil {
		return made, err
	}
	tx.attach(parent, n, name, e.cookie)
	made.Node, made.Dir.After = n.Attr, parent.Attr
	return made, nil
}

// checkDepth checks putting a directory in dir. moved is that directory, if it exists already.
func (t tree) checkDepth(dir, moved vfs.Ino) error {
	switch depth, within, err := t.ancestry(dir, moved); {
	case err != nil:
		return err
	case within:
		return syscall.EINVAL
	case depth >= vfs.MaxDepth:
		return syscall.ENAMETOOLONG
	}
	return nil
}

// existing answers a Create whose name is taken.
func (t tree) existing(dir *folder, e dirent, spec *vfs.NewNode) (vfs.Attr, error) {
	switch {
	case spec.How == vfs.Reuse && e.typ.IsDir():
		return vfs.Attr{}, syscall.EISDIR
	case spec.How == vfs.Fail || !e.typ.IsRegular():
		return vfs.Attr{}, syscall.EEXIST
	}
	var n inode
	if err := t.child(&n, dir, e); err != nil {
		return vfs.Attr{}, err
	}
	if spec.How == vfs.Verify && (!n.is(flagVerified) || n.verifier != spec.Verifier) {
		return vfs.Attr{}, syscall.EEXIST
	}
	return n.Attr, nil
}

func (tx *txn) createNode(c *vfs.Caller, dir *inode, spec *vfs.NewNode) (*inode, error) {
	attr, err := c.NewAttr(&dir.Attr, spec, tx.now)
	if err != nil {
		return nil, err
	}
	n := tx.create(&inode{node: node{Attr: attr, flags: dir.flags & flagPrivate}})
	tx.rewrote(n)
	if spec.How == vfs.Verify {
		n.flags, n.verifier = n.flags|flagVerified, spec.Verifier
	}
	if spec.Set.Fields != 0 {
		if err := c.Apply(&n.Attr, &spec.Set, tx.now); err != nil {
			return nil, err
		}
	}
	if tx.data = spec.Data[:min(uint64(len(spec.Data)), n.Size)]; len(tx.data) > 0 {
		tx.edits.data(n.Ino, 0, uint64(len(tx.data)))
	}
	if !n.Mode.IsDir() {
		n.Used = uint64(len(tx.data))
	}
	tx.growth = int64(len(tx.data))
	for _, x := range spec.Xattrs {
		tx.edits.xattr(n.Ino, x)
		tx.growth += int64(len(x.Name) + len(x.Value))
	}
	return n, nil
}

func (v *view) Link(c *vfs.Caller, ino, dirIno vfs.Ino, name string, replace vfs.Version) (attr vfs.Attr, change vfs.Change, err error) {
	err = v.mutate(c, func(tx *txn) error {
		var n inode
		var at named
		if err := tx.getShown(c, &n, ino); err != nil {
			return err
		}
		if err := tx.enterNamed(c, &at, dirIno, name); err != nil {
			return err
		}
		if err := tx.mayReplace(c, &at, replace); err != nil {
			return err
		}
		if err := tx.mayLink(c, &n, &at); err != nil {
			return err
		}
		edited, err := tx.editAll(&at.dir.inode, &n, &at.node)
		if err != nil {
			return err
		}
		parent, linked, replaced := edited[0], edited[1], edited[2]
		if replaced != nil {
			tx.unlink(parent, replaced, at.entry)
		}
		tx.attach(parent, linked, name, at.entry.cookie)
		linked.Nlink++
		linked.flags = linked.flags&^(flagNameless|flagPrivate) | parent.flags&flagPrivate
		attr, change = linked.Attr, vfs.Change{Before: at.dir.Attr, After: parent.Attr}
		return nil
	})
	if err != nil {
		return vfs.Attr{}, vfs.Change{}, err
	}
	return attr, change, nil
}

// mayReplace checks that a name holds what Link expects.
func (tx *txn) mayReplace(c *vfs.Caller, at *named, replace vfs.Version) error {
	if vfs.IsDots(at.name) {
		return syscall.EEXIST
	}
	switch err := tx.findTarget(at); {
	case err != nil, at.node.Ino == 0 && replace.Ino == 0:
		return err
	case replace.Ino == 0:
		return syscall.EEXIST
	case !replace.Matches(&at.node.Attr):
		return vfs.ErrChanged
	}
	return tx.mayRemove(c, at, vfs.Unlink)
}

func (tx *txn) mayLink(c *vfs.Caller, n *inode, at *named) error {
	if !n.is(flagNameless) && n.is(flagPrivate) != at.dir.is(flagPrivate) {
		return syscall.EXDEV
	}
	if err := tx.mayAdd(c, &at.dir, at.name, n.Mode, n.Size); err != nil {
		return err
	}
	switch {
	case n.Mode.IsDir():
		return syscall.EPERM
	case n.Nlink == 0 && !n.is(flagNameless):
		return syscall.ENOENT
	case n.Nlink >= vfs.MaxLinks:
		return syscall.EMLINK
	}
	return tx.checkChange(n, 0)
}

// editAll calls edit for each node. It leaves nil for one that was never filled in.
func (tx *txn) editAll(nodes ...*inode) (edited [4]*inode, err error) {
	for i, n := range nodes {
		if n.Ino != 0 && err == nil {
			edited[i], err = tx.edit(n)
		}
	}
	return edited, err
}
