package vfs

import (
	"slices"
	"strings"
	"syscall"
)

// Caller is who makes a call. Its methods are the permission rules, which an
// FS applies under its own lock. Modes are not the security boundary: a client
// names its own uid.
type Caller struct {
	Owner
	Groups []uint32
	// Trusted skips the checks of modes and ownership, for a kernel that has
	// made them already (9P) or a protocol that has no users (S3).
	Trusted bool
	// Private opens the tree under Private, whose nodes are ESTALE to every other
	// caller. A front end that takes inode numbers from its clients never sets it.
	Private bool
	// NoWait asks for ErrWouldBlock in place of waiting.
	NoWait bool
	// Lease is one that the caller holds, and that its own change need not recall.
	Lease *Lease
}

// Access is a set of things that a caller may do with a node.
type Access uint8

// The kinds of access, with the values of the mode bits.
const (
	MayExec Access = 1 << iota
	MayWrite
	MayRead
)

func (c *Caller) privileged() bool { return c.Trusted || c.UID == 0 }

func (c *Caller) owns(a *Attr) bool { return c.privileged() || c.UID == a.UID }

func (c *Caller) inGroup(gid uint32) bool {
	return c.privileged() || c.GID == gid || slices.Contains(c.Groups, gid)
}

// Access returns what the modes allow.
func (c *Caller) Access(a *Attr) Access {
	switch {
	case c.privileged() && (a.Mode.IsDir() || a.Mode&0o111 != 0):
		return MayRead | MayWrite | MayExec
	case c.privileged():
		return MayRead | MayWrite
	case c.UID == a.UID:
		return Access(a.Mode >> 6 & 7)
	case c.inGroup(a.GID):
		return Access(a.Mode >> 3 & 7)
	}
	return Access(a.Mode & 7)
}

// May returns EACCES unless the modes allow all of want.
func (c *Caller) May(a *Attr, want Access) error {
	if c.Access(a)&want != want {
		return syscall.EACCES
	}
	return nil
}

// MayReadData checks a Read. A stateless server cannot know how the file was
// opened, so its owner may always read it, and so may whoever can execute it
// (RFC 1813, section 4.4).
func (c *Caller) MayReadData(a *Attr) error {
	switch {
	case a.Mode.IsDir():
		return syscall.EISDIR
	case !a.Mode.IsRegular() && !a.Mode.IsSymlink():
		return syscall.EINVAL
	case !c.owns(a) && c.Access(a)&(MayRead|MayExec) == 0:
		return syscall.EACCES
	}
	return nil
}

// MayWriteData checks a change of content. The owner may always make one: git
// writes its objects through a descriptor of a file with mode 0444.
func (c *Caller) MayWriteData(a *Attr) error {
	switch {
	case a.Mode.IsDir():
		return syscall.EISDIR
	case !a.Mode.IsRegular():
		return syscall.EINVAL
	case c.owns(a):
		return nil
	}
	return c.May(a, MayWrite)
}

// MayAdd checks adding a name to dir.
func (c *Caller) MayAdd(dir *Attr) error {
	if dir.Nlink == 0 {
		return syscall.ENOENT
	}
	return c.May(dir, MayWrite|MayExec)
}

// MayRemove checks removing or replacing node's name in dir.
func (c *Caller) MayRemove(dir, node *Attr) error {
	if err := c.May(dir, MayWrite|MayExec); err != nil {
		return err
	}
	if dir.Mode&Sticky != 0 && !c.owns(dir) && !c.owns(node) {
		return syscall.EPERM
	}
	return nil
}

// MaySetXattr checks a change of one extended attribute. It gives EOPNOTSUPP
// outside the user, trusted and security namespaces, since ACLs would be stored
// but not enforced, ERANGE for a long name and E2BIG for a long value.
func (c *Caller) MaySetXattr(a *Attr, x Xattr) error {
	space, rest, _ := strings.Cut(x.Name, ".")
	switch {
	case len(x.Name) > MaxXattrName:
		return syscall.ERANGE
	case len(x.Value) > MaxXattrValue:
		return syscall.E2BIG
	case space != "user" && space != "trusted" && space != "security":
		return syscall.EOPNOTSUPP
	case rest == "", strings.IndexByte(rest, 0) >= 0:
		return syscall.EINVAL
	case space == "user" && !a.Mode.IsRegular() && !a.Mode.IsDir(), space != "user" && !c.privileged(),
		a.Mode.IsDir() && a.Mode&Sticky != 0 && !c.owns(a):
		return syscall.EPERM
	}
	return c.May(a, MayWrite)
}
