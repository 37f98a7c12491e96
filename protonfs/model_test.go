package protonfs_test

import (
	"math/rand/v2"
	"testing"

	"github.com/wsfsd/wsfsd/protonfs/nfstest"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

func TestRandomOperationsAgreeWithTheModelAcrossRestarts(t *testing.T) {
	for seed := range uint64(4) {
		var fsys vfs.FS = vfstest.NewModel()
		if seed%2 == 1 {
			fsys = coldFS{fsys}
		}
		f := serve(t, fsys)
		vfstest.Compare(t, vfstest.Target{
			FS: f.FS, Lacks: nfstest.Lacks, Seed: seed, Steps: 1000,
			Disturb: func(*rand.Rand) vfs.FS {
				f.restart()
				return nil
			},
		})
	}
}

// coldFS sends most calls to a worker.
type coldFS struct{ vfs.FS }

func (f coldFS) Sync(c *vfs.Caller) error {
	if c.NoWait {
		return vfs.ErrWouldBlock
	}
	return f.FS.Sync(c)
}

func (f coldFS) Lookup(c *vfs.Caller, dir vfs.Ino, name string) (node, parent vfs.Attr, err error) {
	if c.NoWait {
		return node, parent, vfs.ErrWouldBlock
	}
	return f.FS.Lookup(c, dir, name)
}

func (f coldFS) Read(c *vfs.Caller, ino vfs.Ino, off uint64, n int, out *vfs.Data) (vfs.Attr, error) {
	if c.NoWait {
		return vfs.Attr{}, vfs.ErrWouldBlock
	}
	return f.FS.Read(c, ino, off, n, out)
}

func (f coldFS) ReadDir(c *vfs.Caller, dir vfs.Ino, after vfs.Cookie, detail vfs.Detail, out []vfs.Entry) (vfs.Page, error) {
	if c.NoWait {
		return vfs.Page{}, vfs.ErrWouldBlock
	}
	return f.FS.ReadDir(c, dir, after, detail, out)
}

func (f coldFS) Write(c *vfs.Caller, ino vfs.Ino, off uint64, data []byte) (vfs.Change, error) {
	if c.NoWait {
		return vfs.Change{}, vfs.ErrWouldBlock
	}
	return f.FS.Write(c, ino, off, data)
}

func (f coldFS) Create(c *vfs.Caller, dir vfs.Ino, name string, n vfs.NewNode) (vfs.Created, error) {
	if c.NoWait {
		return vfs.Created{}, vfs.ErrWouldBlock
	}
	return f.FS.Create(c, dir, name, n)
}

func (f coldFS) SetAttr(c *vfs.Caller, ino vfs.Ino, set vfs.SetAttr) (vfs.Change, error) {
	if c.NoWait {
		return vfs.Change{}, vfs.ErrWouldBlock
	}
	return f.FS.SetAttr(c, ino, set)
}
