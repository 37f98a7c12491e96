package vfstest_test

import (
	"errors"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

func TestModelConforms(t *testing.T) {
	vfstest.Run(t, func(*testing.T) vfs.FS { return vfstest.NewModel() })
}

func TestModelExpiresOnlyWhatNothingHolds(t *testing.T) {
	model, root := vfstest.NewModel(), &vfs.Caller{}
	made, err := model.Create(root, vfs.Root, "", vfs.NewNode{How: vfs.Nameless, Mode: vfs.TypeRegular})
	if err != nil {
		t.Fatal(err)
	}
	model.Expire()
	model.Release(made.Node.Ino)
	if _, err := model.GetAttr(root, made.Node.Ino); err != nil {
		t.Errorf("just after Release: %v", err)
	}
	model.Expire()
	if _, err := model.GetAttr(root, made.Node.Ino); !errors.Is(err, syscall.ESTALE) {
		t.Errorf("after Expire: %v", err)
	}
}

func TestModelIsLinearizable(t *testing.T) { vfstest.Linearizable(t, vfstest.NewModel()) }

// caching answers GetAttr from a cache that nothing refreshes.
type caching struct {
	vfs.FS
	attrs sync.Map
}

func (f *caching) GetAttr(c *vfs.Caller, ino vfs.Ino) (vfs.Attr, error) {
	attr, err := f.FS.GetAttr(c, ino)
	cached, _ := f.attrs.LoadOrStore(ino, attr)
	return cached.(vfs.Attr), err
}

func TestLinearizableFindsStaleReads(t *testing.T) {
	got := failure(t, func(t testing.TB) { vfstest.Linearizable(t, &caching{FS: vfstest.NewModel()}) })
	if !strings.Contains(got, "not linearizable") {
		t.Errorf("got %q", got)
	}
}
