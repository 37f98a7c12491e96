package vfstest_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

func TestCompareAcceptsTheModel(t *testing.T) {
	for seed := range uint64(4) {
		model := vfstest.NewModel()
		vfstest.Compare(t, vfstest.Target{FS: model, Seed: seed, Disturb: func(*rand.Rand) vfs.FS {
			model.Expire()
			return nil
		}})
		if model.Holds() != 0 {
			t.Errorf("%d holds are left", model.Holds())
		}
	}
}

func TestCompareStartsFromAFullTree(t *testing.T) {
	model := vfstest.NewModel()
	for seed := range uint64(3) {
		vfstest.Compare(t, vfstest.Target{FS: model, Seed: seed, Steps: 700, Lacks: vfstest.HugeFiles})
	}
}

// basic panics on the methods that a protocol may lack.
type basic struct {
	vfs.FS
	model *vfstest.Model
}

func TestCompareKeepsToTheFeatures(t *testing.T) {
	vfstest.Compare(t, vfstest.Target{FS: basic{model: vfstest.NewModel()}, Lacks: ^vfstest.Feature(0)})
}

func (b basic) GetAttr(c *vfs.Caller, ino vfs.Ino) (vfs.Attr, error) { return b.model.GetAttr(c, ino) }
func (b basic) Sync(*vfs.Caller) error                               { return nil }

func (b basic) SetAttr(c *vfs.Caller, ino vfs.Ino, set vfs.SetAttr) (vfs.Change, error) {
	_, err := b.model.SetAttr(c, ino, set)
	return vfs.Change{}, err
}

func (b basic) Lookup(c *vfs.Caller, dir vfs.Ino, name string) (node, parent vfs.Attr, err error) {
	node, _, err = b.model.Lookup(c, dir, name)
	return node, parent, err
}

func (b basic) ReadDir(c *vfs.Caller, dir vfs.Ino, after vfs.Cookie, detail vfs.Detail, out []vfs.Entry) (vfs.Page, error) {
	page, err := b.model.ReadDir(c, dir, after, detail, out)
	return vfs.Page{Len: page.Len, End: page.End}, err
}

func (b basic) Read(c *vfs.Caller, ino vfs.Ino, off uint64, n int, out *vfs.Data) (vfs.Attr, error) {
	_, err := b.model.Read(c, ino, off, n, out)
	return vfs.Attr{}, err
}

func (b basic) Write(c *vfs.Caller, ino vfs.Ino, off uint64, data []byte) (vfs.Change, error) {
	_, err := b.model.Write(c, ino, off, data)
	return vfs.Change{}, err
}

func (b basic) Create(c *vfs.Caller, dir vfs.Ino, name string, n vfs.NewNode) (vfs.Created, error) {
	made, err := b.model.Create(c, dir, name, vfs.NewNode{Mode: n.Mode, Device: n.Device, Data: n.Data})
	return vfs.Created{Node: vfs.Attr{Ino: made.Node.Ino}}, err
}

func (b basic) Link(c *vfs.Caller, ino, dir vfs.Ino, name string, _ vfs.Version) (vfs.Attr, vfs.Change, error) {
	_, _, err := b.model.Link(c, ino, dir, name, vfs.Version{})
	return vfs.Attr{}, vfs.Change{}, err
}

func (b basic) Remove(c *vfs.Caller, dir vfs.Ino, name string, kind vfs.Removal, _ vfs.Version) (vfs.Change, error) {
	_, err := b.model.Remove(c, dir, name, kind, vfs.Version{})
	return vfs.Change{}, err
}

func (b basic) Rename(c *vfs.Caller, fromDir vfs.Ino, fromName string, toDir vfs.Ino, toName string) (from, to vfs.Change, err error) {
	_, _, err = b.model.Rename(c, fromDir, fromName, toDir, toName)
	return from, to, err
}

// faulty is the model with a fault in Write or ReadDir.
type faulty struct {
	*vfstest.Model
	write func(c *vfs.Caller, data []byte, write func() vfs.Change) (vfs.Change, error)
	list  func(entries []vfs.Entry)
}

func (f faulty) Write(c *vfs.Caller, ino vfs.Ino, off uint64, data []byte) (change vfs.Change, err error) {
	if f.write == nil {
		return f.Model.Write(c, ino, off, data)
	}
	change, fault := f.write(c, data, func() vfs.Change {
		change, err = f.Model.Write(c, ino, off, data)
		return change
	})
	if fault != nil {
		return change, fault
	}
	return change, err
}

func (f faulty) ReadDir(c *vfs.Caller, dir vfs.Ino, after vfs.Cookie, detail vfs.Detail, out []vfs.Entry) (vfs.Page, error) {
	page, err := f.Model.ReadDir(c, dir, after, detail, out)
	if f.list != nil && page.Len > 0 {
		f.list(out[:page.Len])
	}
	return page, err
}

// failure returns the message with which check fails, or "".
func failure(t *testing.T, check func(testing.TB)) string {
	spy, done := &spy{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		check(spy)
	}()
	<-done
	return spy.message
}

type spy struct {
	testing.TB
	message string
}

func (s *spy) Fatalf(format string, args ...any) {
	s.message = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestCompareFindsFaults(t *testing.T) {
	spoil := func(do func(*vfs.Change)) faulty {
		return faulty{write: func(_ *vfs.Caller, _ []byte, write func() vfs.Change) (vfs.Change, error) {
			change := write()
			do(&change)
			return change, nil
		}}
	}
	for want, fsys := range map[string]faulty{
		"and now has":        spoil(func(c *vfs.Change) { c.After.Ino += 1000 }),
		"Ctime did not rise": spoil(func(c *vfs.Change) { c.After.Ctime = c.Before.Ctime }),
		"Ctime moved":        spoil(func(c *vfs.Change) { c.Before.Ctime = c.After.Ctime }),
		"Atime moved":        spoil(func(c *vfs.Change) { c.After.Atime++ }),
		"Mtime is not":       spoil(func(c *vfs.Change) { c.After.Mtime = c.Before.Mtime }),
		"and Digest did not": spoil(func(c *vfs.Change) { c.After.Digest = c.Before.Digest }),
		"agree": {write: func(_ *vfs.Caller, data []byte, write func() vfs.Change) (vfs.Change, error) {
			clear(data[len(data)/2:])
			return write(), nil
		}},
		"want <nil>": {write: func(*vfs.Caller, []byte, func() vfs.Change) (vfs.Change, error) {
			return vfs.Change{}, syscall.EIO
		}},
		"moved with no change": {write: func(c *vfs.Caller, _ []byte, write func() vfs.Change) (vfs.Change, error) {
			if change := write(); !c.NoWait {
				return change, nil
			}
			return vfs.Change{}, vfs.ErrWouldBlock
		}},
		"the cookie of":      {list: func(entries []vfs.Entry) { entries[len(entries)-1].Cookie++ }},
		"which is not there": {list: func(entries []vfs.Entry) { entries[0].Name += "x" }},
	} {
		fsys.Model = vfstest.NewModel()
		got := failure(t, func(t testing.TB) { vfstest.Compare(t, vfstest.Target{FS: fsys}) })
		if !strings.Contains(got, want) {
			t.Errorf("want a failure with %q, got %.300q", want, got)
		}
	}
}
