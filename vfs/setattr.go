package vfs

import (
	"bytes"
	"syscall"
)

// NewAttr checks n and returns the attributes that it starts with in dir,
// before n.Set and apart from Ino and Digest. Errors: EINVAL for an unknown
// type, or for data or a mode of creation that the type cannot have; EPERM for
// a device made by a plain user; ENOENT and ENAMETOOLONG for a symlink's
// target; those of MaySetXattr, and ENOSPC past MaxXattrTotal.
func (c *Caller) NewAttr(dir *Attr, n *NewNode, now Time) (Attr, error) {
	a := Attr{
		Mode: n.Mode.Type() | n.Mode.Perm(), Nlink: 1, Owner: c.Owner,
		Size: uint64(len(n.Data)), Atime: now, Mtime: now, Ctime: now,
	}
	if err := c.checkNew(n); err != nil {
		return Attr{}, err
	}
	if dir.Mode&SetGID != 0 {
		a.GID = dir.GID
	}
	switch a.Mode.Type() {
	case TypeDir:
		a.Mode |= dir.Mode & SetGID
		a.Nlink, a.Size = 2, DirSize
	case TypeSymlink:
		a.Mode = TypeSymlink | 0o777
	case TypeChar, TypeBlock:
		a.Device = n.Device
	}
	if !a.Mode.IsDir() && !c.inGroup(a.GID) {
		a.Mode &^= SetGID
	}
	if n.How == Nameless {
		a.Nlink = 0
	}
	a.Used = a.Size

	total := 0
	for _, x := range n.Xattrs {
		if err := c.MaySetXattr(&a, x); err != nil {
			return Attr{}, err
		}
		total += len(x.Name) + len(x.Value)
	}
	if total > MaxXattrTotal {
		return Attr{}, syscall.ENOSPC
	}
	return a, nil
}

func (c *Caller) checkNew(n *NewNode) error {
	if len(n.Data) > MaxWrite || n.How != Fail && !n.Mode.IsRegular() {
		return syscall.EINVAL
	}
	switch n.Mode.Type() {
	case TypeRegular:
		return nil
	case TypeSymlink:
		return checkTarget(n.Data)
	case TypeChar, TypeBlock:
		if !c.privileged() {
			return syscall.EPERM
		}
	case TypeDir, TypeFIFO, TypeSocket:
	default:
		return syscall.EINVAL
	}
	if len(n.Data) > 0 {
		return syscall.EINVAL
	}
	return nil
}

func checkTarget(target []byte) error {
	switch {
	case len(target) == 0:
		return syscall.ENOENT
	case len(target) > MaxTarget:
		return syscall.ENAMETOOLONG
	case bytes.IndexByte(target, 0) >= 0:
		return syscall.EINVAL
	}
	return nil
}

// Apply checks set and makes its changes to a, all but Used. After an error a
// is as it was. Errors: ErrChanged, EPERM, EACCES, and for a size EISDIR,
// EINVAL and EFBIG.
func (c *Caller) Apply(a *Attr, set *SetAttr, now Time) error {
	if err := c.checkSet(a, set); err != nil {
		return err
	}
	if set.Has(FieldSize) {
		c.Wrote(a, now)
		a.Size = set.Size
	}
	if set.Has(FieldUID) {
		a.UID = set.UID
	}
	if set.Has(FieldGID) {
		a.GID = set.GID
	}
	// POSIX leaves a directory's bits open. They go for a plain user, as on BSD and NFS-Ganesha.
	if set.Has(FieldUID|FieldGID) && (!a.Mode.IsDir() || !c.privileged()) {
		a.Mode = withoutSetID(a.Mode)
	}
	if set.Has(FieldMode) && !a.Mode.IsSymlink() {
		a.Mode = a.Mode.Type() | set.Mode.Perm()
		if !c.inGroup(a.GID) {
			a.Mode &^= SetGID
		}
	}
	a.Atime = set.pick(a.Atime, FieldAtime, set.Atime, FieldAtimeNow, now)
	a.Mtime = set.pick(a.Mtime, FieldMtime, set.Mtime, FieldMtimeNow, now)
	if set.Has(FieldDigest) && a.Mode.IsRegular() {
		a.Digest = set.Digest
	}
	a.Ctime = now
	return nil
}

func (s *SetAttr) pick(old Time, toGiven Field, given Time, toNow Field, now Time) Time {
	switch {
	case s.Has(toNow):
		return now
	case s.Has(toGiven):
		return given
	}
	return old
}

func (c *Caller) checkSet(a *Attr, set *SetAttr) error {
	if set.IfCtime != 0 && set.IfCtime != a.Ctime {
		return ErrChanged
	}
	if set.Has(FieldSize) {
		if err := c.MayWriteData(a); err != nil {
			return err
		}
		if set.Size > MaxFileSize {
			return syscall.EFBIG
		}
	}
	switch {
	case c.privileged():
		return nil
	case c.owns(a):
		if set.Has(FieldUID) && set.UID != a.UID || set.Has(FieldGID) && set.GID != a.GID && !c.inGroup(set.GID) {
			return syscall.EPERM
		}
		return nil
	case set.Has(FieldUID | FieldGID | FieldMode | FieldAtime | FieldMtime | FieldDigest):
		return syscall.EPERM
	case set.Has(FieldAtimeNow | FieldMtimeNow):
		return c.May(a, MayWrite)
	}
	return nil
}

// Wrote gives a the times and the mode that follow a change of its content.
func (c *Caller) Wrote(a *Attr, now Time) {
	a.Mtime, a.Ctime = now, now
	if c.UID != 0 {
		a.Mode = withoutSetID(a.Mode)
	}
}

// withoutSetID follows Linux, where setgid without group execute grants
// nothing and so stays.
func withoutSetID(m Mode) Mode {
	if m&0o010 != 0 {
		m &^= SetGID
	}
	return m &^ SetUID
}
