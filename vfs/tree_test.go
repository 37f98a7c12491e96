package vfs_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

func is(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

// newTree makes each "path -> target" a symlink, and each other path a file that holds its path.
func newTree(t testing.TB, paths ...string) (vfs.Tree, *vfstest.Model) {
	t.Helper()
	model := vfstest.NewModel()
	t.Cleanup(func() { equal(t, model.Holds(), 0) })
	tree := vfs.Tree{FS: model}
	for _, p := range paths {
		name, target, isLink := strings.Cut(p, " -> ")
		is(t, errOf(tree.MkdirAll(path.Dir(name), 0o777)), nil)
		if isLink {
			is(t, tree.Symlink(target, name), nil)
		} else {
			is(t, tree.WriteFile(name, []byte(name), 0o644), nil)
		}
	}
	return tree, model
}

func holds(t *testing.T, tree vfs.Tree, path, want string) {
	t.Helper()
	got, err := tree.ReadFile(path)
	is(t, err, nil)
	equal(t, string(got), want)
}

func stat(t *testing.T, tree vfs.Tree, path string) vfs.Attr {
	t.Helper()
	attr, err := tree.Resolve(path, vfs.FollowNone)
	is(t, err, nil)
	return attr
}

// paths returns every path in the tree, joined by spaces.
func paths(t *testing.T, tree vfs.Tree) string {
	t.Helper()
	var all []string
	is(t, tree.Walk("", vfs.NamesOnly, func(path string, _ vfs.Attr) error {
		all = append(all, path)
		return nil
	}), nil)
	return strings.Join(all, " ")
}

func linkedTree(t testing.TB) vfs.Tree {
	tree, _ := newTree(t, "a/b/f", "top", "a/b/up -> ../../top", "deep -> a/b", "file -> deep/f", "slash -> top/",
		"loop -> loop", "dangling -> a/absent", "absolute -> /top", "a/escape -> ../../top")
	return tree
}

func TestResolve(t *testing.T) {
	tree := linkedTree(t)
	for _, test := range []struct {
		path   string
		follow vfs.Follow
		want   string
		err    error
	}{
		{path: "/"}, {path: "."}, {path: "a/.."},
		{path: "//a/./b//f", want: "a/b/f"},
		{path: "a/b/", want: "a/b"},
		{path: "file", want: "file"},
		{path: "deep/f", err: syscall.ENOTDIR},
		{path: "deep/up", follow: vfs.FollowDirs, want: "a/b/up"},
		{path: "deep/", follow: vfs.FollowDirs, want: "a/b"},
		{path: "deep/..", follow: vfs.FollowDirs, want: "a"},
		{path: "deep/up", follow: vfs.FollowAll, want: "top"},
		{path: "file", follow: vfs.FollowAll, want: "a/b/f"},
		{path: "top/", err: syscall.ENOTDIR},
		{path: "top/..", err: syscall.ENOTDIR},
		{path: "slash", follow: vfs.FollowAll, err: syscall.ENOTDIR},
		{path: "absent/..", err: fs.ErrNotExist},
		{path: "dangling", follow: vfs.FollowAll, err: fs.ErrNotExist},
		{path: "loop", follow: vfs.FollowAll, err: syscall.ELOOP},
		{path: strings.Repeat("deep/../../", 40), follow: vfs.FollowAll},
		{path: strings.Repeat("deep/../../", 41), follow: vfs.FollowAll, err: syscall.ELOOP},
		{path: "..", err: vfs.ErrOutside},
		{path: "a/../../top", err: vfs.ErrOutside},
		{path: "absolute", follow: vfs.FollowAll, err: vfs.ErrOutside},
		{path: "a/escape", follow: vfs.FollowAll, err: vfs.ErrOutside},
		{path: "a\x00", err: syscall.EINVAL},
	} {
		got, err := tree.Resolve(test.path, test.follow)
		if !errors.Is(err, test.err) || err == nil && got != stat(t, tree, test.want) {
			t.Errorf("%+v: got node %d, %v", test, got.Ino, err)
		}
	}
}

func FuzzPathsStayInTheTree(f *testing.F) {
	for _, seed := range []string{"deep/up", "a/escape", "../x", "dangling", "/a//b/./new", "loop/", "absolute"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		tree := linkedTree(t)
		before := paths(t, tree)
		if err := tree.WriteFile(path, []byte("fuzz"), 0o644); err != nil {
			equal(t, paths(t, tree), before)
			return
		}
		holds(t, tree, path, "fuzz")
		equal(t, strings.HasPrefix(strings.TrimLeft(path, "/"), "../"), false)
	})
}

func TestReading(t *testing.T) {
	tree := linkedTree(t)
	holds(t, tree, "file", "a/b/f")
	is(t, errOf(tree.ReadFile("a")), syscall.EISDIR)
	target, err := tree.Readlink("deep/up")
	is(t, err, nil)
	equal(t, target, "../../top")
	is(t, errOf(tree.Readlink("top")), syscall.EINVAL)

	top := stat(t, tree, "top").Ino
	is(t, errOf(tree.FS.SetAttr(root(), top, vfs.SetAttr{Fields: vfs.FieldSize, Size: 1 << 50})), nil)
	is(t, errOf(tree.ReadFile("top")), syscall.EFBIG)
	n, err := tree.ReaderAt(top).ReadAt(make([]byte, 5), 1<<50-2)
	is(t, err, io.EOF)
	equal(t, n, 2)
}

func TestWriteFileFollowsSymlinks(t *testing.T) {
	tree := linkedTree(t)
	is(t, tree.WriteFile("file", []byte("1"), 0o644), nil)
	is(t, tree.WriteFile("dangling", []byte("2"), 0o644), nil)
	holds(t, tree, "a/b/f", "1")
	holds(t, tree, "a/absent", "2")
	for path, want := range map[string]error{
		"": syscall.EISDIR, "a": syscall.EISDIR, "new/": syscall.EISDIR, "new/f": syscall.ENOENT, "absolute": vfs.ErrOutside,
	} {
		is(t, tree.WriteFile(path, nil, 0o644), want)
	}
}

func TestWriteFileKeepsWhatTheCallerMay(t *testing.T) {
	for _, test := range []struct {
		caller *vfs.Caller
		owner  vfs.Owner
		perm   vfs.Mode
		xattrs string
	}{
		{root(), vfs.Owner{UID: 1, GID: 10}, 0o4575, "[{trusted.a 1} {user.a 1}]"},
		{owner(), vfs.Owner{UID: 1, GID: 1}, 0o575, "[{user.a 1}]"},
		{member(), vfs.Owner{UID: 2, GID: 10}, 0o575, "[{user.a 1}]"},
	} {
		tree, model := newTree(t, "d/f")
		old := stat(t, tree, "d/f").Ino
		is(t, errOf(model.SetAttr(root(), old, vfs.SetAttr{Fields: vfs.FieldMode | vfs.FieldUID | vfs.FieldGID, Mode: 0o4575, Owner: owned(0).Owner})), nil)
		for _, name := range []string{"user.a", "trusted.a", "security.capability"} {
			is(t, errOf(model.SetXattr(root(), old, vfs.Xattr{Name: name, Value: "1"}, vfs.XattrSet)), nil)
		}
		is(t, vfs.Tree{FS: model, Caller: *stranger()}.WriteFile("d/f", nil, 0o600), syscall.EACCES)
		is(t, vfs.Tree{FS: model, Caller: *test.caller}.WriteFile("d/f", []byte("new"), 0o600), nil)
		got := stat(t, tree, "d/f")
		equal(t, got.Owner, test.owner)
		equal(t, got.Mode.Perm(), test.perm)
		xattrs, err := model.Xattrs(root(), got.Ino, nil)
		is(t, err, nil)
		equal(t, fmt.Sprint(xattrs), test.xattrs)
	}
}

func TestWriteFileIsAtomic(t *testing.T) {
	const size = 2*vfs.MaxWrite + 1
	tree, _ := newTree(t)
	var writers sync.WaitGroup
	for fill := range byte(4) {
		writers.Go(func() {
			for range 5 {
				_, mkdirErr := tree.MkdirAll("a/b", 0o755)
				writeErr := tree.WriteFile("a/b/f", bytes.Repeat([]byte{fill}, size), 0o644)
				got, err := tree.ReadFile("a/b/f")
				if err := errors.Join(mkdirErr, writeErr, err); err != nil || len(got) != size || bytes.Count(got, got[:1]) != size {
					t.Errorf("read %d bytes that are not one writer's: %v", len(got), err)
				}
			}
		})
	}
	writers.Wait()
	equal(t, paths(t, tree), "a a/b a/b/f")
}

type fullDisk struct{ vfs.FS }

func (fullDisk) Write(*vfs.Caller, vfs.Ino, uint64, []byte) (vfs.Change, error) {
	return vfs.Change{}, syscall.ENOSPC
}

func TestFailedWriteFileLeavesTheOldFile(t *testing.T) {
	tree, model := newTree(t, "f")
	is(t, vfs.Tree{FS: fullDisk{model}}.WriteFile("f", make([]byte, vfs.MaxWrite+1), 0o644), syscall.ENOSPC)
	holds(t, tree, "f", "f")
}

// hiding shows no names, though they are taken.
type hiding struct{ vfs.FS }

func (hiding) Lookup(*vfs.Caller, vfs.Ino, string) (node, parent vfs.Attr, err error) {
	return node, parent, syscall.ENOENT
}

func TestWriteFileGivesUpOnANameThatItCannotSee(t *testing.T) {
	_, model := newTree(t, "f")
	is(t, vfs.Tree{FS: hiding{model}}.WriteFile("f", nil, 0o644), fs.ErrExist)
}

func TestMkdirAll(t *testing.T) {
	tree := linkedTree(t)
	for range 2 {
		made, err := tree.MkdirAll("/deep/x//../y/./z/", 0o750)
		is(t, err, nil)
		equal(t, made, stat(t, tree, "a/b/y/z"))
		equal(t, made.Mode, vfs.TypeDir|0o750)
	}
	for _, path := range []string{"top", "top/x", "dangling", "dangling/x"} {
		is(t, errOf(tree.MkdirAll(path, 0o755)), syscall.ENOTDIR)
	}
	is(t, errOf(tree.MkdirAll("new/../../x", 0o755)), vfs.ErrOutside)
}

func TestRenameAndRemove(t *testing.T) {
	tree, _ := newTree(t, "d/f", "link -> d")
	is(t, tree.Rename("link/f", "g/"), syscall.ENOTDIR)
	is(t, tree.Rename("link/f", "link/g"), nil)
	is(t, tree.Rename("d/", "e/"), nil)
	is(t, tree.Remove("e"), syscall.ENOTEMPTY)
	is(t, tree.Remove("link"), nil)
	is(t, tree.Remove("link"), fs.ErrNotExist)
	equal(t, paths(t, tree), "e e/g")
}

func TestRemoveAllFollowsNoSymlink(t *testing.T) {
	files := []string{"kept/f", "link -> kept", "d/link -> ../kept", "d/e/f"}
	for i := range 300 {
		files = append(files, fmt.Sprint("d/", i))
	}
	tree, _ := newTree(t, files...)
	for _, path := range []string{"", "/", "kept/.", "kept/.."} {
		is(t, tree.RemoveAll(path), syscall.EINVAL)
	}
	is(t, tree.RemoveAll("link/"), syscall.ENOTDIR)
	for _, path := range []string{"d/", "link", "absent", "absent/x"} {
		is(t, tree.RemoveAll(path), nil)
	}
	equal(t, paths(t, tree), "kept kept/f")
}

func TestWalkIsInGitOrderAndCanSkip(t *testing.T) {
	tree, _ := newTree(t, "d/a0", "d/a/x", "d/a.b", "d/a-c/y", "d/link -> a", "d/stop", "d/z")
	var seen []string
	is(t, tree.Walk("d", vfs.WithAttrs, func(path string, node vfs.Attr) error {
		seen = append(seen, path)
		equal(t, node, stat(t, tree, "d/"+path))
		return map[string]error{"a-c": fs.SkipDir, "stop": fs.SkipAll}[path]
	}), nil)
	equal(t, strings.Join(seen, " "), "a-c a.b a a/x a0 link stop")
	is(t, tree.Walk("d", vfs.NamesOnly, func(string, vfs.Attr) error { return io.ErrClosedPipe }), io.ErrClosedPipe)
	is(t, tree.Walk("d/z", vfs.NamesOnly, nil), syscall.ENOTDIR)
}

func TestIOFS(t *testing.T) {
	files := []string{"a/b/f", "a.b", "é", "a/link -> b/f"}
	for i := range 140 {
		files = append(files, fmt.Sprint("many/", i))
	}
	tree, _ := newTree(t, files...)
	is(t, fstest.TestFS(tree.IOFS(), "a/b/f", "a/link", "é", "many/139"), nil)
}

func TestIOFSFileOutlivesItsName(t *testing.T) {
	tree, model := newTree(t, "f")
	file, err := tree.IOFS().Open("f")
	is(t, err, nil)
	is(t, tree.Remove("f"), nil)
	model.Expire()
	content, err := io.ReadAll(file)
	is(t, err, nil)
	equal(t, string(content), "f")
	is(t, file.Close(), nil)
	is(t, file.Close(), fs.ErrClosed)
	is(t, errOf(file.Read(content)), fs.ErrClosed)
}
