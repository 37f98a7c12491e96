package vfs_test

import (
	"syscall"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
)

// The conformance suite tries each method of the view.
func TestReadOnlyTree(t *testing.T) {
	tree, _ := newTree(t, "d/f")
	view := vfs.Tree{FS: vfs.ReadOnly(tree.FS)}
	equal(t, vfs.IsReadOnly(view.FS) && !vfs.IsReadOnly(tree.FS), true)
	is(t, view.WriteFile("d/f", nil, 0o644), syscall.EROFS)
	is(t, view.RemoveAll("d"), syscall.EROFS)
	is(t, errOf(view.MkdirAll("d/e", 0o755)), syscall.EROFS)
	is(t, errOf(view.MkdirAll("d", 0o755)), nil)
	holds(t, view, "d/f", "d/f")

	for path, want := range map[string]vfs.Access{"d": vfs.MayWrite, "d/f": 0} {
		access, _, err := view.FS.Access(root(), stat(t, tree, path).Ino)
		is(t, err, nil)
		equal(t, access&vfs.MayWrite, want)
	}
}
