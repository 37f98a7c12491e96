package protonfs

import (
	"cmp"
	"errors"
	"syscall"

	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/vfs"
)

// The NFSv3 procedures that describe a node or its filesystem.

func (c *call) getattr() error {
	n := c.readHandle()
	if err := c.argsError(); err != nil {
		return err
	}
	attr, err := n.export.FS.GetAttr(&c.caller, n.ino)
	if err != nil {
		return err
	}
	putFattr(&c.out, n.export, &attr)
	return nil
}

func (c *call) setattr() error {
	n, set := c.readHandle(), c.readSattr()
	if c.in.Bool() {
		// To vfs a zero means no guard, and no node has either of these times.
		set.IfCtime = cmp.Or(c.readTime(), -1)
	}
	if err := c.argsError(); err != nil {
		return err
	}
	change, err := n.export.FS.SetAttr(&c.caller, n.ino, set)
	if err != nil {
		return err
	}
	putWcc(&c.out, n.export, &change)
	return nil
}

func (c *call) lookup() error {
	dir, name := c.readHandle(), c.readName()
	if err := c.argsError(); err != nil {
		return err
	}
	attr, parent, err := dir.export.FS.Lookup(&c.caller, dir.ino, name)
	if errors.Is(err, syscall.ENOENT) {
		// A client caches the miss against these attributes, so they must be of the same moment.
		c.replaceStatus(nfs.NFSStatusNoEnt)
		putPostOp(&c.out, dir.export, &parent)
		return nil
	}
	if err != nil {
		return err
	}
	putHandle(&c.out, dir.export, attr.Ino)
	putPostOp(&c.out, dir.export, &attr)
	putPostOp(&c.out, dir.export, &parent)
	return nil
}

func (c *call) access() error {
	n, asked := c.readHandle(), c.in.Uint32()
	if err := c.argsError(); err != nil {
		return err
	}
	may, attr, err := n.export.FS.Access(&c.caller, n.ino)
	if err != nil {
		return err
	}
	putPostOp(&c.out, n.export, &attr)
	c.out.Uint32(asked & accessBits(may, attr.Mode))
	return nil
}

// describe begins the procedures that take a handle and answer with its attributes first.
func (c *call) describe() (node, error) {
	c.out.Bool(true)
	err := c.getattr()
	return c.nodes[0], err
}

func (c *call) fsstat() error {
	n, err := c.describe()
	if err != nil {
		return err
	}
	space, err := n.export.FS.StatFS(&c.caller)
	if err != nil {
		return err
	}
	for _, v := range [...]uint64{space.Bytes, space.FreeBytes, space.FreeBytes, space.Nodes, space.FreeNodes, space.FreeNodes} {
		c.out.Uint64(v)
	}
	c.out.Uint32(0) // invarsec: the figures can change at any time
	return nil
}

func (c *call) fsinfo() error {
	if _, err := c.describe(); err != nil {
		return err
	}
	const multiple = 4096
	for range 2 { // the largest, the best and the unit size of a READ, then of a WRITE
		c.out.Uint32(maxTransfer)
		c.out.Uint32(maxTransfer)
		c.out.Uint32(multiple)
	}
	c.out.Uint32(maxTransfer) // dtpref
	c.out.Uint64(vfs.MaxFileSize)
	c.out.Uint64(packTime(1)) // time_delta
	c.out.Uint32(nfs.FSInfoPropertyLink | nfs.FSInfoPropertySymlink | nfs.FSInfoPropertyHomogeneous | nfs.FSInfoPropertyCanSetTime)
	return nil
}

func (c *call) pathconf() error {
	if _, err := c.describe(); err != nil {
		return err
	}
	c.out.Uint32(vfs.MaxLinks)
	c.out.Uint32(vfs.MaxName)
	c.out.Bool(true)  // no_trunc
	c.out.Bool(true)  // chown_restricted
	c.out.Bool(false) // case_insensitive
	c.out.Bool(true)  // case_preserving
	return nil
}
