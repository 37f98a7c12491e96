package protonfs

import (
	"syscall"

	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/vfs"
)

// The NFSv3 procedures that change a directory.

func (c *call) create() error {
	dir, name := c.readHandle(), c.readName()
	how := c.in.UpTo(createExclusive)
	if how == createExclusive {
		// The file stays private until the SETATTR that follows gives it its mode.
		file := vfs.NewNode{Mode: vfs.TypeRegular | 0o600}
		if verifier := c.in.Uint64(); !c.contested {
			file.How, file.Verifier = vfs.Verify, verifier
		}
		return c.makeNode(dir, name, &file)
	}
	set := c.readSattr()
	file := newNode(vfs.TypeRegular|0o644, set)
	if how == createUnchecked {
		file.How = vfs.Reuse
	}
	made, err := c.createNode(dir, name, &file)
	if err != nil {
		return err
	}
	if made.Existed && set.Has(vfs.FieldSize) {
		// As with open(2), only the truncation applies to a file that is there.
		change, err := dir.export.FS.SetAttr(&c.caller, made.Node.Ino, vfs.SetAttr{Fields: vfs.FieldSize, Size: set.Size})
		if err != nil {
			return err
		}
		made.Node = change.After
	}
	c.putCreated(dir, &made)
	return nil
}

// isExclusiveCreate looks ahead in the arguments of a CREATE.
func (c *call) isExclusiveCreate() bool {
	in := c.in
	in.Opaque(nfs.FHSize)
	in.Opaque(maxString)
	return in.Uint32() == createExclusive
}

func (c *call) mkdir() error {
	dir, name := c.readHandle(), c.readName()
	sub := newNode(vfs.TypeDir|0o755, c.readSattr())
	return c.makeNode(dir, name, &sub)
}

func (c *call) symlink() error {
	dir, name := c.readHandle(), c.readName()
	link := newNode(vfs.TypeSymlink|0o777, c.readSattr())
	link.Data = c.in.Opaque(maxString)
	return c.makeNode(dir, name, &link)
}

func (c *call) mknod() error {
	dir, name := c.readHandle(), c.readName()
	kind, ok := specialType(nfs.FileType(c.in.Uint32()))
	if !ok {
		c.refuse(errBadType)
		return c.argsError()
	}
	special := newNode(kind|0o644, c.readSattr())
	if kind == vfs.TypeBlock || kind == vfs.TypeChar {
		special.Device = vfs.Device{Major: c.in.Uint32(), Minor: c.in.Uint32()}
	}
	return c.makeNode(dir, name, &special)
}

func (c *call) makeNode(dir node, name string, n *vfs.NewNode) error {
	made, err := c.createNode(dir, name, n)
	if err == nil {
		c.putCreated(dir, &made)
	}
	return err
}

func (c *call) putCreated(dir node, made *vfs.Created) {
	c.out.Bool(true)
	putHandle(&c.out, dir.export, made.Node.Ino)
	putPostOp(&c.out, dir.export, &made.Node)
	putWcc(&c.out, dir.export, &made.Dir)
}

func (c *call) remove() error { return c.unlink(vfs.Unlink) }

func (c *call) rmdir() error { return c.unlink(vfs.Rmdir) }

func (c *call) unlink(kind vfs.Removal) error {
	dir, name := c.readHandle(), c.readName()
	if err := c.argsError(); err != nil {
		return err
	}
	change, err := dir.export.FS.Remove(&c.caller, dir.ino, name, kind, vfs.Version{})
	if err != nil {
		return err
	}
	putWcc(&c.out, dir.export, &change)
	return nil
}

func (c *call) rename() error {
	from, fromName := c.readHandle(), c.readName()
	to, toName := c.readHandle(), c.readName()
	if from.export != to.export {
		c.refuse(syscall.EXDEV)
	}
	if err := c.argsError(); err != nil {
		return err
	}
	fromChange, toChange, err := from.export.FS.Rename(&c.caller, from.ino, fromName, to.ino, toName)
	if err != nil {
		return err
	}
	putWcc(&c.out, from.export, &fromChange)
	putWcc(&c.out, to.export, &toChange)
	return nil
}

func (c *call) link() error {
	file, dir, name := c.readHandle(), c.readHandle(), c.readName()
	if file.export != dir.export {
		c.refuse(syscall.EXDEV)
	}
	if err := c.argsError(); err != nil {
		return err
	}
	attr, change, err := dir.export.FS.Link(&c.caller, file.ino, dir.ino, name, vfs.Version{})
	if err != nil {
		return err
	}
	putPostOp(&c.out, dir.export, &attr)
	putWcc(&c.out, dir.export, &change)
	return nil
}
