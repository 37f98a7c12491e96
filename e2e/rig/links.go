package rig

import (
	"path"

	"github.com/hugelgupf/p9/p9"
	"github.com/willscott/go-nfs-client/nfs"
)

// Linker is a Client whose protocol has links.
type Linker interface {
	Link(existing, name string) error
	Symlink(target, name string) error
}

// Link implements Linker.
func (c *P9Client) Link(existing, name string) error {
	return c.With(existing, func(f p9.File) error {
		return c.With(path.Dir(name), func(dir p9.File) error { return dir.Link(f, path.Base(name)) })
	})
}

// Symlink implements Linker.
func (c *P9Client) Symlink(target, name string) error {
	return c.With(path.Dir(name), func(dir p9.File) error {
		_, err := dir.Symlink(target, path.Base(name), p9.NoUID, p9.NoGID)
		return err
	})
}

// Link implements Linker.
func (c *NFSClient) Link(existing, name string) error {
	const procLink = 15
	file, err := c.Lookup(existing)
	if err != nil {
		return err
	}
	where, err := c.parent(name)
	if err != nil {
		return err
	}
	_, err = call[struct{}](c, nfs.Nfs3Prog, procLink, struct {
		File  Handle
		Where dirOp
	}{file, where})
	return err
}

// Symlink implements Linker.
func (c *NFSClient) Symlink(target, name string) error {
	const procSymlink = 10
	where, err := c.parent(name)
	if err != nil {
		return err
	}
	_, err = call[struct{}](c, nfs.Nfs3Prog, procSymlink, struct {
		Where  dirOp
		Attr   nfs.Sattr3
		Target string
	}{Where: where, Target: target})
	return err
}
