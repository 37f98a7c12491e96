package protonfs

import (
	"errors"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

// The NFSv3 procedures that move a file's bytes.

func (c *call) readlink() error {
	n := c.readHandle()
	attr, err := c.readData(n, vfs.TypeSymlink, 0, vfs.MaxTarget)
	if errors.Is(err, syscall.EISDIR) {
		return syscall.EINVAL
	}
	if err != nil {
		return err
	}
	putPostOp(&c.out, n.export, &attr)
	c.putData(c.req.Data.Len())
	return nil
}

func (c *call) read() error {
	n, off, count := c.readHandle(), c.in.Uint64(), min(c.in.Uint32(), maxTransfer)
	off = min(off, vfs.MaxFileSize)
	attr, err := c.readData(n, vfs.TypeRegular, off, int(count))
	if err != nil {
		return err
	}
	got := c.req.Data.Len()
	putPostOp(&c.out, n.export, &attr)
	c.out.Uint32(uint32(got))
	c.out.Bool(off+uint64(got) >= attr.Size)
	c.putData(got)
	return nil
}

func (c *call) write() error {
	n, off, count, stable := c.readHandle(), c.readWriteOffset(), c.in.Uint32(), c.in.UpTo(fileSync)
	data := c.in.Opaque(maxTransfer)
	if int(count) != len(data) {
		c.refuse(syscall.EINVAL)
	}
	if err := c.argsError(); err != nil {
		return err
	}
	change, err := n.export.FS.Write(&c.caller, n.ino, off, data)
	if err != nil {
		return err
	}
	if stable != unstable {
		stable = fileSync
		c.req.AfterSync(n.export)
	}
	putWcc(&c.out, n.export, &change)
	c.out.Uint32(count)
	c.out.Uint32(stable)
	c.out.Uint64(c.server.verifier)
	return nil
}

func (c *call) commit() error {
	n := c.readHandle()
	// A sync covers the whole tree, whatever the offset and the count.
	c.in.Uint64()
	c.in.Uint32()
	if err := c.argsError(); err != nil {
		return err
	}
	attr, err := n.export.FS.GetAttr(&c.caller, n.ino)
	if err != nil {
		return err
	}
	c.req.AfterSync(n.export)
	putWcc(&c.out, n.export, &vfs.Change{Before: attr, After: attr})
	c.out.Uint64(c.server.verifier)
	return nil
}
