package session

import (
	"syscall"

	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
)

// change runs op on a node that a caller names. op returns the edited node, or nil if nothing changes.
func (v *view) change(c *vfs.Caller, ino vfs.Ino, op func(tx *txn, n *inode) (*inode, error)) (change vfs.Change, err error) {
	err = v.mutate(c, func(tx *txn) error {
		n := &tx.subject
		if err := tx.getShown(c, n, ino); err != nil {
			return err
		}
		after, err := op(tx, n)
		if after == nil {
			after = n
		}
		change = vfs.Change{Before: n.Attr, After: after.Attr}
		return err
	})
	if err != nil {
		return vfs.Change{}, err
	}
	return change, nil
}

// editWithin is edit, if the rules allow it. size is as for checkChange.
func (tx *txn) editWithin(n *inode, size uint64) (*inode, error) {
	if err := tx.checkChange(n, size); err != nil {
		return nil, err
	}
	return tx.edit(n)
}

func (v *view) SetAttr(c *vfs.Caller, ino vfs.Ino, set vfs.SetAttr) (vfs.Change, error) {
	return v.change(c, ino, func(tx *txn, n *inode) (*inode, error) {
		attr := n.Attr
		if err := c.Apply(&attr, &set, tx.now); err != nil {
			return nil, err
		}
		var grownTo uint64
		if attr.Size > n.Size {
			grownTo = attr.Size
		}
		e, err := tx.editWithin(n, grownTo)
		if err != nil {
			return nil, err
		}
		e.Attr = attr
		if attr.Size < n.Size {
			used, _ := tx.covered(n, attr.Size, n.Size)
			e.Used -= used
			tx.edits.truncate(ino, attr.Size)
			tx.class = journal.Freeing
		}
		if attr.Size != n.Size {
			tx.rewrote(e)
			if set.Has(vfs.FieldDigest) {
				e.Digest = set.Digest
			}
		}
		return e, nil
	})
}

// editContent begins a write of count bytes at off.
func (tx *txn) editContent(c *vfs.Caller, n *inode, off, count uint64) (*inode, error) {
	if off > vfs.MaxFileSize || count > vfs.MaxFileSize-off {
		return nil, syscall.EFBIG
	}
	size := max(n.Size, off+count)
	e, err := tx.editWithin(n, size)
	if err != nil {
		return nil, err
	}
	e.Size = size
	c.Wrote(&e.Attr, tx.now)
	tx.rewrote(e)
	return e, nil
}

func (v *view) Write(c *vfs.Caller, ino vfs.Ino, offset uint64, data []byte) (vfs.Change, error) {
	return v.change(c, ino, func(tx *txn, n *inode) (*inode, error) {
		off, count := offset, uint64(len(data))
		if off == vfs.Append {
			off = n.Size
		}
		if err := c.MayWriteData(&n.Attr); err != nil || count == 0 {
			return nil, err
		}
		if count > vfs.MaxWrite {
			return nil, syscall.EINVAL
		}
		e, err := tx.editContent(c, n, off, count)
		if err != nil {
			return nil, err
		}
		used, inJournal := tx.covered(n, off, off+count)
		e.Used += count - used
		tx.data, tx.growth = data, int64(count-inJournal)
		tx.edits.data(ino, off, count)
		return e, nil
	})
}

func (v *view) Clone(c *vfs.Caller, dst, src vfs.Ino, off, limit uint64) (vfs.Change, error) {
	return v.change(c, dst, func(tx *txn, n *inode) (*inode, error) {
		if err := c.MayWriteData(&n.Attr); err != nil {
			return nil, err
		}
		var from inode
		if err := tx.getShown(c, &from, src); err != nil {
			return nil, err
		}
		if from.Mode.IsSymlink() {
			return nil, syscall.EINVAL
		}
		count := min(limit, from.Size-min(off, from.Size))
		if err := c.MayReadData(&from.Attr); err != nil || count == 0 {
			return nil, err
		}
		e, err := tx.editContent(c, n, n.Size, count)
		if err != nil {
			return nil, err
		}
		e.Used += tx.share(dst, n.Size, tx.tree, &from, off, count)
		if from.is(flagPrivate) && n.is(flagNameless) {
			tx.growth = 0 // an upload is being joined, and its parts will go
		}
		if _, whole := tx.blobOf(&from); whole && count == from.Size && n.Size == 0 {
			e.stamp = 0 // so a commit need not read it
		}
		return e, nil
	})
}

// share gives dst, at an offset, the extents of part of a file in t. It returns their length.
func (tx *txn) share(dst vfs.Ino, at uint64, t tree, src *inode, off, count uint64) (used uint64) {
	_ = t.eachExtent(src, off, off+count, func(start uint64, x extent) error {
		tx.edits.extent(dst, at+(start-off), x)
		if used += x.len; x.inJournal() {
			tx.growth += int64(x.len)
		}
		return nil
	})
	return used
}

func (v *view) SetXattr(c *vfs.Caller, ino vfs.Ino, x vfs.Xattr, how vfs.XattrOp) (vfs.Change, error) {
	return v.change(c, ino, func(tx *txn, n *inode) (*inode, error) {
		if err := c.MaySetXattr(&n.Attr, x); err != nil {
			return nil, err
		}
		size := len(x.Name) + len(x.Value)
		total, exists := size, false
		for _, other := range tx.xattrsOf(ino, nil) {
			if other.Name == x.Name {
				size, exists = len(x.Value)-len(other.Value), true
			} else {
				total += len(other.Name) + len(other.Value)
			}
		}
		switch {
		case exists && how == vfs.XattrCreate:
			return nil, syscall.EEXIST
		case !exists && (how == vfs.XattrReplace || how == vfs.XattrRemove):
			return nil, syscall.ENODATA
		case how != vfs.XattrRemove && total > vfs.MaxXattrTotal:
			return nil, syscall.ENOSPC
		}
		e, err := tx.editWithin(n, 0)
		if how == vfs.XattrRemove {
			tx.edits.deleteXattr(ino, x.Name)
			tx.class = journal.Freeing
		} else {
			tx.edits.xattr(ino, x)
			if !n.is(flagNameless) { // as in Clone
				tx.growth = int64(size)
			}
		}
		return e, err
	})
}
