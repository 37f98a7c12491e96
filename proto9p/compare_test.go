package proto9p_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/wsfsd/wsfsd/proto9p/p9test"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

func TestRandomOperationsAgreeWithTheModel(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			var fsys vfs.FS = vfstest.NewModel()
			if seed%2 == 1 {
				fsys = cold{fsys}
			}
			b := serve(t, fsys)
			conn := b.dial()
			attach := func() vfs.FS {
				conn.Close()
				conn = b.dial()
				remote, err := p9test.Attach(conn, b.rw.Credentials.Path)
				b.ok(err)
				return remote
			}
			vfstest.Compare(t, vfstest.Target{
				FS: attach(), Lacks: p9test.Lacks, Seed: seed, Steps: 1500,
				Disturb: func(random *rand.Rand) vfs.FS {
					if random.IntN(8) == 0 {
						return attach()
					}
					return nil
				},
			})
			equal(t, "errors logged", b.problems.Load(), 0)
		})
	}
}

// cold is an FS in which most calls would block, so that handlers are run twice.
type cold struct{ vfs.FS }

func unlessHurried[T any](c *vfs.Caller, do func() (T, error)) (zero T, err error) {
	if c.NoWait {
		return zero, vfs.ErrWouldBlock
	}
	return do()
}

func (f cold) Lookup(c *vfs.Caller, dir vfs.Ino, name string) (node, parent vfs.Attr, err error) {
	if c.NoWait {
		return node, parent, vfs.ErrWouldBlock
	}
	return f.FS.Lookup(c, dir, name)
}

func (f cold) Access(c *vfs.Caller, ino vfs.Ino) (vfs.Access, vfs.Attr, error) {
	if c.NoWait {
		return 0, vfs.Attr{}, vfs.ErrWouldBlock
	}
	return f.FS.Access(c, ino)
}

func (f cold) ReadDir(c *vfs.Caller, dir vfs.Ino, after vfs.Cookie, detail vfs.Detail, out []vfs.Entry) (vfs.Page, error) {
	return unlessHurried(c, func() (vfs.Page, error) { return f.FS.ReadDir(c, dir, after, detail, out) })
}

func (f cold) Read(c *vfs.Caller, ino vfs.Ino, off uint64, n int, out *vfs.Data) (vfs.Attr, error) {
	return unlessHurried(c, func() (vfs.Attr, error) { return f.FS.Read(c, ino, off, n, out) })
}

func (f cold) Write(c *vfs.Caller, ino vfs.Ino, off uint64, data []byte) (vfs.Change, error) {
	return unlessHurried(c, func() (vfs.Change, error) { return f.FS.Write(c, ino, off, data) })
}

func (f cold) Create(c *vfs.Caller, dir vfs.Ino, name string, node vfs.NewNode) (vfs.Created, error) {
	return unlessHurried(c, func() (vfs.Created, error) { return f.FS.Create(c, dir, name, node) })
}

func (f cold) SetXattr(c *vfs.Caller, ino vfs.Ino, x vfs.Xattr, how vfs.XattrOp) (vfs.Change, error) {
	return unlessHurried(c, func() (vfs.Change, error) { return f.FS.SetXattr(c, ino, x, how) })
}
