package session

import (
	"syscall"

	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
)

// named is a name that a caller gave, and what it holds.
type named struct {
	dir   shownFolder
	name  string
	entry dirent
	node  inode // zero if the name is free
}

// enterNamed is enter for a name that will be removed or replaced.
func (tx *txn) enterNamed(c *vfs.Caller, at *named, dir vfs.Ino, name string) error {
	at.name = name
	return tx.enter(c, &at.dir, dir, name)
}

// findTaken fills in what a name holds, or returns ENOENT.
func (tx *txn) findTaken(at *named) error {
	if at.dir.Nlink > 0 {
		at.entry = tx.find(&at.dir.folder, at.name)
	}
	if !at.dir.shows(at.entry) {
		return syscall.ENOENT
	}
	return tx.child(&at.node, &at.dir.folder, at.entry)
}

// findTarget fills in what a name holds, if anything.
func (tx *txn) findTarget(at *named) (err error) {
	if at.entry, err = tx.findFree(&at.dir, at.name); err != nil || at.entry.ino == 0 {
		return err
	}
	return tx.child(&at.node, &at.dir.folder, at.entry)
}

// mayRemove checks removing a name by an operation that is for directories, or for all else.
func (tx *txn) mayRemove(c *vfs.Caller, at *named, kind vfs.Removal) error {
	switch err := c.MayRemove(&at.dir.Attr, &at.node.Attr); {
	case err != nil:
		return err
	case kind == vfs.Unlink && at.node.Mode.IsDir():
		return syscall.EISDIR
	case kind == vfs.Rmdir && !at.node.Mode.IsDir():
		return syscall.ENOTDIR
	}
	return tx.checkName(&at.dir, at.name, at.node.Mode, 0)
}

func (tx *txn) checkEmpty(n *inode) error {
	if !n.Mode.IsDir() {
		return nil
	}
	empty, err := tx.empty(n.Ino)
	if err == nil && !empty {
		return syscall.ENOTEMPTY
	}
	return err
}

func (v *view) Remove(c *vfs.Caller, dir vfs.Ino, name string, kind vfs.Removal, only vfs.Version) (change vfs.Change, err error) {
	err = v.mutate(c, func(tx *txn) error {
		var at named
		if err := tx.enterNamed(c, &at, dir, name); err != nil {
			return err
		}
		if vfs.IsDots(name) {
			return syscall.EINVAL
		}
		if err := tx.findTaken(&at); err != nil {
			return err
		}
		if only.Ino != 0 && !only.Matches(&at.node.Attr) {
			return vfs.ErrChanged
		}
		if err := tx.mayRemove(c, &at, kind); err != nil {
			return err
		}
		if err := tx.checkEmpty(&at.node); err != nil {
			return err
		}
		edited, err := tx.editAll(&at.dir.inode, &at.node)
		if err != nil {
			return err
		}
		tx.unlink(edited[0], edited[1], at.entry)
		tx.class = journal.Freeing
		change = vfs.Change{Before: at.dir.Attr, After: edited[0].Attr}
		return nil
	})
	if err != nil {
		return vfs.Change{}, err
	}
	return change, nil
}

func (v *view) Rename(c *vfs.Caller, fromDir vfs.Ino, fromName string, toDir vfs.Ino, toName string) (fromChange, toChange vfs.Change, err error) {
	err = v.mutate(c, func(tx *txn) error {
		var from, to named
		if err := tx.enterNamed(c, &from, fromDir, fromName); err != nil {
			return err
		}
		if err := tx.enterNamed(c, &to, toDir, toName); err != nil {
			return err
		}
		if err := tx.findForRename(&from, &to); err != nil {
			return err
		}
		fromChange = vfs.Change{Before: from.dir.Attr, After: from.dir.Attr}
		toChange = vfs.Change{Before: to.dir.Attr, After: to.dir.Attr}
		if from.node.Ino == to.node.Ino {
			return nil
		}
		if err := tx.mayRename(c, &from, &to); err != nil {
			return err
		}

		edited, err := tx.editAll(&from.dir.inode, &to.dir.inode, &from.node, &to.node)
		if err != nil {
			return err
		}
		source, target, moved, replaced := edited[0], edited[1], edited[2], edited[3]
		if replaced != nil {
			tx.unlink(target, replaced, to.entry)
		}
		tx.detach(source, moved, from.entry)
		tx.attach(target, moved, toName, to.entry.cookie)
		fromChange.After, toChange.After = source.Attr, target.Attr
		return nil
	})
	if err != nil {
		return vfs.Change{}, vfs.Change{}, err
	}
	return fromChange, toChange, nil
}

func (tx *txn) findForRename(from, to *named) error {
	switch {
	case from.dir.is(flagPrivate) != to.dir.is(flagPrivate):
		return syscall.EXDEV
	case vfs.IsDots(from.name) || vfs.IsDots(to.name):
		return syscall.EINVAL
	}
	if err := tx.findTaken(from); err != nil {
		return err
	}
	if to.dir.Nlink == 0 {
		return syscall.ENOENT
	}
	return tx.findTarget(to)
}

// checkNesting refuses a move of a directory into itself or too deep, and any move onto a directory above.
func (tx *txn) checkNesting(from, to *named) error {
	if from.dir.Ino == to.dir.Ino {
		return nil
	}
	if from.node.Mode.IsDir() {
		if err := tx.checkDepth(to.dir.Ino, from.node.Ino); err != nil {
			return err
		}
	}
	if !to.node.Mode.IsDir() {
		return nil
	}
	_, within, err := tx.ancestry(from.dir.Ino, to.node.Ino)
	if within {
		return syscall.ENOTEMPTY
	}
	return err
}

func (tx *txn) mayRename(c *vfs.Caller, from, to *named) error {
	n, kind := &from.node, vfs.Removal(from.node.Mode.IsDir())
	if err := tx.checkNesting(from, to); err != nil {
		return err
	}
	if err := tx.mayRemove(c, from, kind); err != nil {
		return err
	}
	if to.node.Ino != 0 {
		if err := tx.mayRemove(c, to, kind); err != nil {
			return err
		}
	}
	if err := tx.mayAdd(c, &to.dir, to.name, n.Mode, n.Size); err != nil || kind == vfs.Unlink {
		return err
	}
	if from.dir.Ino != to.dir.Ino {
		if err := c.May(&n.Attr, vfs.MayWrite); err != nil {
			return err
		}
	}
	if err := tx.checkEmpty(&to.node); err != nil {
		return err
	}
	return tx.checkMove(n.Ino, from.dir.cursor.Child(from.name), to.dir.cursor.Child(to.name))
}
