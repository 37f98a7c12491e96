package protonfs

import (
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

// What a procedure of NFSv3 and an operation of NFSv4 do alike.

// readData puts in c.req.Data the bytes of a node that must have the given type.
func (c *call) readData(n node, kind vfs.Mode, off uint64, count int) (vfs.Attr, error) {
	if err := c.argsError(); err != nil {
		return vfs.Attr{}, err
	}
	attr, err := n.export.FS.Read(&c.caller, n.ino, off, count, &c.req.Data)
	if err == nil && attr.Mode.Type() != kind {
		err = syscall.EINVAL
	}
	return attr, err
}

func (c *call) readWriteOffset() uint64 {
	off := c.in.Uint64()
	if off > vfs.MaxFileSize { // which includes vfs.Append
		c.refuse(syscall.EFBIG)
	}
	return off
}

// The values of createmode3, with which createmode4 begins.
const (
	createUnchecked = iota
	createGuarded
	createExclusive
)

// newNode describes a node of mode's type, with mode's permissions unless set has its own.
func newNode(mode vfs.Mode, set vfs.SetAttr) vfs.NewNode {
	if set.Has(vfs.FieldMode) {
		mode = mode.Type() | set.Mode
	}
	// Setting the mode again would cost a directory the setgid bit that it
	// inherits. A file needs it, to keep its setuid bit through a change of owner.
	if mode.IsDir() || !set.Has(vfs.FieldUID|vfs.FieldGID) {
		set.Fields &^= vfs.FieldMode
	}
	if !mode.IsRegular() || set.Size == 0 {
		set.Fields &^= vfs.FieldSize
	}
	return vfs.NewNode{Mode: mode, Set: set}
}

func (c *call) createNode(dir node, name string, n *vfs.NewNode) (vfs.Created, error) {
	if err := c.argsError(); err != nil {
		return vfs.Created{}, err
	}
	return dir.export.FS.Create(&c.caller, dir.ino, name, *n)
}
