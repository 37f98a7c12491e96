package vfstest

import (
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
)

func cookiesOutliveEntries(f *fixture) {
	for _, name := range []string{"c", "a", "d", "b"} {
		f.file(vfs.Root, name, "")
	}
	all, page := f.readDir(vfs.Root, 0, 10)
	equal(f, page, vfs.Page{Len: 4, End: true, Dir: f.attr(vfs.Root), Parent: vfs.Root})
	equal(f, all[0].Cookie >= vfs.FirstCookie, true)
	first, page := f.readDir(vfs.Root, vfs.FirstCookie-1, 1)
	equal(f, first[0] == all[0] && !page.End, true)

	f.ok(f.unlink(vfs.Root, all[1].Name))
	f.ok(f.rename(vfs.Root, all[0].Name, vfs.Root, all[2].Name))
	f.ok(errOf2(f.fs.Link(f.c, f.nameless(vfs.Root, ""), vfs.Root, all[3].Name, all[3].Attr.Version())))
	rest, _ := f.readDir(vfs.Root, all[1].Cookie, 10)
	equal(f, len(rest), 2)
	for i, e := range rest {
		equal(f, e, vfs.Entry{Name: all[2+i].Name, Cookie: all[2+i].Cookie, Attr: f.attr(f.lookup(vfs.Root, e.Name))})
	}
	_, page = f.readDir(vfs.Root, ^vfs.Cookie(0), 10)
	equal(f, page.Len == 0 && page.End, true)
}

func listingSurvivesChurn(f *fixture) {
	const count = 1000
	tree := vfs.Tree{FS: f.fs}
	for _, sorted := range []bool{false, true} {
		dir := f.mkdir(vfs.Root, strconv.FormatBool(sorted), 0o755)
		for i := range count {
			f.file(dir, strconv.Itoa(i)+"-stays", "")
			f.file(dir, strconv.Itoa(i)+"-goes", "")
		}
		entries := tree.Entries(dir, vfs.NamesOnly)
		if sorted {
			entries = tree.Sorted(dir, vfs.NamesOnly)
		}
		seen := map[string]int{}
		for e, err := range entries {
			f.ok(err)
			if step := len(seen); step < count {
				scattered := strconv.Itoa(step * 389 % count)
				f.ok(f.unlink(dir, scattered+"-goes"))
				f.file(dir, scattered+"-comes", "")
				f.ok(f.rename(dir, scattered+"-comes", dir, scattered+"-stays"))
				f.file(dir, scattered+"-new", "")
			}
			seen[e.Name]++
			equal(f, seen[e.Name], 1)
		}
		for i := range count {
			equal(f, seen[strconv.Itoa(i)+"-stays"], 1)
		}
	}
}

func listIsInGitOrder(f *fixture) {
	f.file(vfs.Root, "a0", "")
	f.mkdir(vfs.Root, "a", 0o755)
	f.file(vfs.Root, "\xff", "")
	f.file(vfs.Root, "a.b", "")
	f.mkdir(vfs.Root, "a-c", 0o755)
	equal(f, f.list(vfs.Root, ""), "a-c a.b a a0 \xff")
	equal(f, f.list(vfs.Root, "a"), "a-c a.b a a0 \xff")
	equal(f, f.list(vfs.Root, "a/"), "a a0 \xff")
	equal(f, f.list(vfs.Root, "a/x"), "a0 \xff")
	equal(f, f.list(vfs.Root, "\xff\x00"), "")
	f.ok(f.rmdir(vfs.Root, "a"))
	f.file(vfs.Root, "a", "")
	equal(f, f.list(vfs.Root, ""), "a a-c a.b a0 \xff")
}

func readOnlyRefusesEveryMutation(f *fixture) {
	file := f.file(vfs.Root, "f", "abc")
	f.ok(f.setXattr(file, "user.a", "1", vfs.XattrSet))
	before, _ := f.readDir(vfs.Root, 0, 10)
	view := &fixture{f.T, vfs.ReadOnly(f.fs), f.c}
	f.allAre(syscall.EROFS, view.everyUseOf(vfs.Root, "f")[1:]...)
	f.allAre(syscall.EROFS,
		errOf(view.fs.SetAttr(f.c, file, vfs.SetAttr{})), errOf(view.fs.Write(f.c, file, 0, []byte("x"))),
		errOf(view.fs.Clone(f.c, file, file, 0, 1)), view.setXattr(file, "user.a", "", vfs.XattrRemove),
		errOf(view.fs.Create(f.c, vfs.Private, "", vfs.NewNode{How: vfs.Nameless, Mode: vfs.TypeRegular})))
	after, _ := view.readDir(vfs.Root, 0, 10)
	equal(f, slices.Equal(after, before), true)
	equal(f, view.attr(file), before[0].Attr)
	equal(f, view.content(file)+" "+view.xattrs(file)+" "+view.list(vfs.Root, ""), "abc user.a=1 f")
	f.allAre(nil, view.fs.Sync(f.c), errOf(view.fs.StatFS(f.c)), errOf2(view.fs.Access(f.c, file)), view.fs.Hold(file))
	view.fs.Release(file)
	equal(f, view.fs.Locks(), f.fs.Locks())
}

func warmCallsAllocateNothing(f *fixture) {
	dir := f.mkdir(vfs.Root, "d", 0o755)
	file := f.file(dir, "f", "abc")
	f.mkdir(dir, "sub", 0o755)
	var data vfs.Data
	out := make([]vfs.Entry, 4)
	for name, call := range map[string]func() error{
		"GetAttr": func() error { return errOf(f.fs.GetAttr(f.c, file)) },
		"Access":  func() error { return errOf2(f.fs.Access(f.c, file)) },
		"Lookup":  func() error { return errOf2(f.fs.Lookup(f.c, dir, "f")) },
		"ReadDir": func() error { return errOf(f.fs.ReadDir(f.c, dir, 0, vfs.WithAttrs, out)) },
		"List":    func() error { return errOf(f.fs.List(f.c, dir, "a", vfs.WithAttrs, out)) },
		"Read": func() error {
			defer data.Release()
			return errOf(f.fs.Read(f.c, file, 0, 3, &data))
		},
	} {
		f.ok(call())
		if n := testing.AllocsPerRun(100, func() { _ = call() }); n > 0 {
			f.Errorf("%s allocates %v times", name, n)
		}
	}
}

func spaceAndLocksAreReported(f *fixture) {
	f.file(vfs.Root, "f", "abc")
	f.ok(f.fs.Sync(f.c))
	f.ok(f.fs.Sync(&vfs.Caller{NoWait: true}))
	space, err := f.fs.StatFS(f.c)
	f.ok(err)
	if space.FreeBytes == 0 || space.FreeBytes >= space.Bytes || space.FreeNodes == 0 || space.FreeNodes >= space.Nodes {
		f.Errorf("got %+v for a tree with one file", space)
	}
	locks := f.fs.Locks()
	equal(f, locks != nil && locks == f.fs.Locks(), true)
}
