package vfstest

import (
	"strconv"
	"strings"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

func lookupFindsDotsAndReportsTheParent(f *fixture) {
	a := f.mkdir(vfs.Root, "a", 0o755)
	b := f.mkdir(a, "b", 0o755)
	equal(f, f.lookup(b, "."), b)
	equal(f, f.lookup(b, ".."), a)
	equal(f, f.lookup(vfs.Root, ".."), vfs.Root)
	equal(f, f.lookup(vfs.Private, ".."), vfs.Private)
	_, parent, err := f.fs.Lookup(f.c, a, "absent")
	f.is(err, syscall.ENOENT)
	equal(f, parent, f.attr(a))
}

// everyUseOf returns the errors of all the calls that take name in dir. Root must hold the file "f".
func (f *fixture) everyUseOf(dir vfs.Ino, name string) []error {
	return []error{
		errOf2(f.fs.Lookup(f.c, dir, name)), errOf(f.fs.Create(f.c, dir, name, regular(""))),
		f.link(f.lookup(vfs.Root, "f"), dir, name), f.unlink(dir, name), f.rmdir(dir, name),
		f.rename(dir, name, vfs.Root, "g"), f.rename(vfs.Root, "f", dir, name),
	}
}

func (f *fixture) allAre(want error, errs ...error) {
	f.Helper()
	for i, err := range errs {
		if err != want { //nolint:errorlint // expected failures are bare
			f.Errorf("call %d: got %v, want %v", i, err, want)
		}
	}
}

func badNamesAreRefused(f *fixture) {
	f.file(vfs.Root, "f", "")
	longest := strings.Repeat("n", vfs.MaxName)
	equal(f, f.file(vfs.Root, longest, ""), f.lookup(vfs.Root, longest))
	f.allAre(syscall.ENAMETOOLONG, f.everyUseOf(vfs.Root, longest+"n")...)
	for _, name := range []string{"", "a/b", "/", "a\x00"} {
		f.allAre(syscall.EINVAL, f.everyUseOf(vfs.Root, name)...)
	}
	for _, name := range []string{".", ".."} {
		errs := f.everyUseOf(vfs.Root, name)
		f.allAre(syscall.EEXIST, errs[1:3]...)
		f.allAre(syscall.EINVAL, errs[3:]...)
	}
}

func unknownNumbersAreStale(f *fixture) {
	file := f.file(vfs.Root, "f", "x")
	for _, ino := range []vfs.Ino{0, file + 1000, 1 << 62, ^vfs.Ino(0)} {
		f.allAre(syscall.ESTALE, f.everyUseOf(ino, "a")...)
		f.allAre(syscall.ESTALE,
			errOf(f.fs.GetAttr(f.c, ino)), errOf(f.fs.SetAttr(f.c, ino, vfs.SetAttr{})), errOf2(f.fs.Access(f.c, ino)),
			errOf(f.fs.ReadDir(f.c, ino, 0, vfs.NamesOnly, nil)), errOf(f.fs.List(f.c, ino, "", vfs.NamesOnly, nil)),
			errOf2(readBytes(f.fs, f.c, ino, 0, 1)), errOf(f.fs.Write(f.c, ino, 0, []byte("x"))),
			errOf(f.fs.Clone(f.c, ino, file, 0, 1)), errOf(f.fs.Clone(f.c, file, ino, 0, 1)), f.link(ino, vfs.Root, "g"), f.fs.Hold(ino),
			errOf(f.fs.Xattrs(f.c, ino, nil)), errOf(f.fs.SetXattr(f.c, ino, vfs.Xattr{Name: "user.a"}, vfs.XattrSet)))
	}
}

func filesAreNotDirectories(f *fixture) {
	f.mkdir(vfs.Root, "d", 0o755)
	link := f.create(vfs.Root, "l", vfs.NewNode{Mode: vfs.TypeSymlink, Data: []byte("d")}).Ino
	for _, ino := range []vfs.Ino{f.file(vfs.Root, "f", ""), link} {
		f.allAre(syscall.ENOTDIR, f.everyUseOf(ino, "a")...)
		f.allAre(syscall.ENOTDIR, errOf(f.fs.ReadDir(f.c, ino, 0, vfs.NamesOnly, nil)), errOf(f.fs.List(f.c, ino, "", vfs.NamesOnly, nil)))
	}
}

func createMakesEveryType(f *fixture) {
	device := vfs.Device{Major: 259, Minor: 70000}
	for i, test := range []struct {
		spec vfs.NewNode
		want vfs.Attr
	}{
		{regular("abc"), vfs.Attr{Mode: vfs.TypeRegular | 0o644, Nlink: 1, Size: 3}},
		{vfs.NewNode{Mode: vfs.TypeDir | 0o1750}, vfs.Attr{Mode: vfs.TypeDir | 0o1750, Nlink: 2, Size: vfs.DirSize}},
		{vfs.NewNode{Mode: vfs.TypeSymlink, Data: []byte("../x")}, vfs.Attr{Mode: vfs.TypeSymlink | 0o777, Nlink: 1, Size: 4}},
		{vfs.NewNode{Mode: vfs.TypeFIFO | 0o600, Device: device}, vfs.Attr{Mode: vfs.TypeFIFO | 0o600, Nlink: 1}},
		{vfs.NewNode{Mode: vfs.TypeSocket}, vfs.Attr{Mode: vfs.TypeSocket, Nlink: 1}},
		{vfs.NewNode{Mode: vfs.TypeChar, Device: device}, vfs.Attr{Mode: vfs.TypeChar, Nlink: 1, Device: device}},
		{vfs.NewNode{Mode: vfs.TypeBlock, Device: device}, vfs.Attr{Mode: vfs.TypeBlock, Nlink: 1, Device: device}},
	} {
		name, before := strconv.Itoa(i), f.attr(vfs.Root)
		made, err := f.fs.Create(f.c, vfs.Root, name, test.spec)
		f.ok(err)
		want, now := test.want, made.Node.Ctime
		want.Ino, want.Used, want.Digest = f.lookup(vfs.Root, name), want.Size, made.Node.Digest
		want.Atime, want.Mtime, want.Ctime = now, now, now
		equal(f, made, vfs.Created{Node: want, Dir: vfs.Change{Before: before, After: f.attr(vfs.Root)}})
		equal(f, f.attr(want.Ino), want)
		equal(f, made.Dir.After.Mtime > before.Mtime && made.Dir.After.Ctime > before.Ctime, true)
		f.is(errOf(f.fs.Create(f.c, vfs.Root, name, regular(""))), syscall.EEXIST)
	}
	equal(f, f.attr(vfs.Root).Nlink, 3)
}

func createIsAllOrNothing(f *fixture) {
	user, before := f.as(1000), f.attr(vfs.Root)
	spec := regular("abcdef")
	spec.Xattrs = []vfs.Xattr{{Name: "user.a", Value: "1"}}
	spec.Set = vfs.SetAttr{Fields: vfs.FieldUID | vfs.FieldSize | vfs.FieldMtime, Size: 2, Mtime: 5}
	for want, spec := range map[error]vfs.NewNode{
		syscall.EPERM:        spec,
		syscall.EOPNOTSUPP:   {Mode: spec.Mode, Xattrs: []vfs.Xattr{spec.Xattrs[0], {Name: "system.a"}}},
		syscall.EINVAL:       {Mode: spec.Mode, Data: make([]byte, vfs.MaxWrite+1)},
		syscall.ENOENT:       {Mode: vfs.TypeSymlink},
		syscall.ENAMETOOLONG: {Mode: vfs.TypeSymlink, Data: []byte(strings.Repeat("t", vfs.MaxTarget+1))},
	} {
		f.is(errOf(f.fs.Create(user.c, vfs.Root, "f", spec)), want)
	}
	equal(f, f.list(vfs.Root, ""), "")
	equal(f, f.attr(vfs.Root), before)

	spec.Set.UID = 1000
	made := user.create(vfs.Root, "f", spec)
	equal(f, made.Mtime, 5)
	equal(f, f.content(made.Ino), "ab")
	equal(f, f.xattrs(made.Ino), "user.a=1")
}

func createReusesAFile(f *fixture) {
	spec := regular("new")
	spec.How, spec.Set = vfs.Reuse, vfs.SetAttr{Fields: vfs.FieldSize}
	f.mkdir(vfs.Root, "d", 0o755)
	f.create(vfs.Root, "l", vfs.NewNode{Mode: vfs.TypeSymlink, Data: []byte("f")})
	file := f.attr(f.file(vfs.Root, "f", "old"))
	dir := f.attr(vfs.Root)
	made, err := f.fs.Create(f.c, vfs.Root, "f", spec)
	f.ok(err)
	equal(f, made, vfs.Created{Node: file, Dir: vfs.Change{Before: dir, After: dir}, Existed: true})
	f.is(errOf(f.fs.Create(f.c, vfs.Root, "d", spec)), syscall.EISDIR)
	f.is(errOf(f.fs.Create(f.c, vfs.Root, "l", spec)), syscall.EEXIST)
}

func createVerifiesARepeat(f *fixture) {
	create := func(name string, verifier uint64) (vfs.Created, error) {
		return f.fs.Create(f.c, vfs.Root, name, vfs.NewNode{How: vfs.Verify, Mode: vfs.TypeRegular, Verifier: verifier})
	}
	first, err := create("f", 7)
	f.ok(err)
	f.is(errOf(create("f", 8)), syscall.EEXIST)
	again, err := create("f", 7)
	f.ok(err)
	equal(f, again.Node, first.Node)
	equal(f, again.Existed && !first.Existed, true)
	f.write(first.Node.Ino, 0, "x")
	f.is(errOf(create("f", 7)), syscall.EEXIST)
	f.file(vfs.Root, "plain", "")
	f.is(errOf(create("plain", 0)), syscall.EEXIST)
}

func (f *fixture) nameless(dir vfs.Ino, content string) vfs.Ino {
	f.Helper()
	spec := regular(content)
	spec.How = vfs.Nameless
	ino := f.create(dir, "", spec).Ino
	f.Cleanup(func() { f.fs.Release(ino) })
	return ino
}

func namelessThenLinkIsAnAtomicPut(f *fixture) {
	old, dir := f.attr(f.file(vfs.Root, "f", "old")), f.attr(f.mkdir(vfs.Root, "d", 0o755))
	before := f.attr(vfs.Root)
	file := f.nameless(vfs.Root, "new")
	equal(f, f.attr(file).Nlink, 0)
	equal(f, f.attr(vfs.Root), before)
	put := func(name string, replace vfs.Version) error {
		return errOf2(f.fs.Link(f.c, file, vfs.Root, name, replace))
	}
	f.is(put("f", vfs.Version{}), syscall.EEXIST)
	f.is(put("d", dir.Version()), syscall.EISDIR)
	f.write(old.Ino, 0, "O")
	f.allAre(vfs.ErrChanged, put("f", old.Version()), put("f", vfs.Version{Ino: dir.Ino}), put("absent", vfs.Version{Ino: old.Ino}))
	f.ok(f.fs.Hold(old.Ino))
	defer f.fs.Release(old.Ino)
	f.ok(put("f", vfs.Version{Ino: old.Ino}))
	equal(f, f.content(f.lookup(vfs.Root, "f")), "new")
	equal(f, f.attr(file).Nlink, 1)
	equal(f, f.attr(old.Ino).Nlink, 0)
}

func linksShareANode(f *fixture) {
	dir, file := f.mkdir(vfs.Root, "d", 0o755), f.file(vfs.Root, "f", "")
	before := f.attr(file)
	linked, change, err := f.fs.Link(f.c, file, dir, "g", vfs.Version{})
	f.ok(err)
	equal(f, linked, f.attr(file))
	equal(f, change.After, f.attr(dir))
	equal(f, linked.Nlink == 2 && linked.Ctime > before.Ctime && linked.Mtime == before.Mtime, true)
	f.ok(f.rename(vfs.Root, "f", dir, "g"))
	equal(f, f.attr(f.lookup(vfs.Root, "f")), linked)
	f.ok(f.unlink(vfs.Root, "f"))
	equal(f, f.attr(f.lookup(dir, "g")).Nlink, 1)
	f.is(f.link(dir, vfs.Root, "e"), syscall.EPERM)
}

func linksAreLimited(f *fixture) {
	file := f.file(vfs.Root, "f", "")
	for i := range vfs.MaxLinks - 1 {
		if err := f.link(file, vfs.Root, strconv.Itoa(100000+i)); err != nil {
			f.Fatalf("link %d: %v", i, err)
		}
	}
	f.is(f.link(file, vfs.Root, "g"), syscall.EMLINK)
	equal(f, f.attr(file).Nlink, vfs.MaxLinks)
}

func removeTellsKindsApart(f *fixture) {
	dir := f.mkdir(vfs.Root, "d", 0o755)
	file := f.attr(f.file(dir, "f", ""))
	f.is(f.unlink(dir, "absent"), syscall.ENOENT)
	f.is(f.unlink(vfs.Root, "d"), syscall.EISDIR)
	f.is(f.rmdir(dir, "f"), syscall.ENOTDIR)
	f.is(f.rmdir(vfs.Root, "d"), syscall.ENOTEMPTY)
	changed := f.write(file.Ino, 0, "x")
	f.is(errOf(f.fs.Remove(f.c, dir, "f", vfs.Unlink, file.Version())), vfs.ErrChanged)
	f.ok(errOf(f.fs.Remove(f.c, dir, "f", vfs.Unlink, changed.Version())))
	f.ok(f.rmdir(vfs.Root, "d"))
	equal(f, f.attr(vfs.Root).Nlink, 2)
	equal(f, f.file(vfs.Root, "d", "") != file.Ino && f.lookup(vfs.Root, "d") != dir, true)
}

func renameReplacesAtomically(f *fixture) {
	a, b := f.mkdir(vfs.Root, "a", 0o755), f.mkdir(vfs.Root, "b", 0o755)
	moved := f.attr(f.mkdir(a, "x", 0o755))
	f.mkdir(b, "y", 0o755)
	beforeA, beforeB := f.attr(a), f.attr(b)
	from, to, err := f.fs.Rename(f.c, a, "x", b, "y")
	f.ok(err)
	equal(f, from, vfs.Change{Before: beforeA, After: f.attr(a)})
	equal(f, to, vfs.Change{Before: beforeB, After: f.attr(b)})
	equal(f, [2]uint32{from.After.Nlink, to.After.Nlink}, [2]uint32{2, 3})
	equal(f, f.lookup(b, "y"), moved.Ino)
	equal(f, f.lookup(moved.Ino, ".."), b)
	equal(f, f.list(a, ""), "")
	after := f.attr(moved.Ino)
	equal(f, after.Ctime > moved.Ctime && after.Mtime == moved.Mtime, true)
	_, page := f.readDir(moved.Ino, 0, 1)
	equal(f, page, vfs.Page{End: true, Dir: after, Parent: b})
}

func renameRefusesWhatPOSIXDoes(f *fixture) {
	a := f.mkdir(vfs.Root, "a", 0o755)
	b := f.mkdir(a, "b", 0o755)
	f.mkdir(vfs.Root, "empty", 0o755)
	f.file(vfs.Root, "f", "")
	f.is(f.rename(vfs.Root, "absent", vfs.Root, "absent"), syscall.ENOENT)
	f.is(f.rename(vfs.Root, "f", vfs.Root, "empty"), syscall.EISDIR)
	f.is(f.rename(vfs.Root, "empty", vfs.Root, "f"), syscall.ENOTDIR)
	f.allAre(syscall.ENOTEMPTY, f.rename(vfs.Root, "empty", vfs.Root, "a"), f.rename(a, "b", vfs.Root, "a"))
	f.allAre(syscall.EINVAL, f.rename(vfs.Root, "a", a, "c"), f.rename(vfs.Root, "a", b, "c"))
	f.ok(f.rename(vfs.Root, "a", vfs.Root, "a"))
}

func privateIsApart(f *fixture) {
	dir := f.mkdir(vfs.Private, "d", 0o755)
	part, file := f.file(dir, "part", "abc"), f.file(vfs.Root, "f", "")
	equal(f, f.list(vfs.Root, ""), "f")
	f.allAre(syscall.EXDEV,
		f.rename(dir, "part", vfs.Root, "g"), f.rename(vfs.Root, "f", dir, "g"),
		f.link(part, vfs.Root, "g"), f.link(file, dir, "g"))
	f.ok(f.link(f.nameless(dir, ""), vfs.Root, "g"))
	f.ok(f.link(f.nameless(vfs.Root, ""), dir, "g"))
	f.ok(errOf(f.fs.Clone(f.c, file, part, 0, 3)))
	equal(f, f.content(file), "abc")
}

func privateIsStaleToOthers(f *fixture) {
	dir := f.mkdir(vfs.Private, "d", 0o777)
	secret, draft, file := f.file(dir, "secret", "abc"), f.nameless(dir, "abc"), f.file(vfs.Root, "f", "")
	other := &fixture{f.T, f.fs, &vfs.Caller{Trusted: true}}
	fsys, c := f.fs, other.c
	for _, ino := range []vfs.Ino{vfs.Private, dir, secret, draft} {
		_, _, accessErr := fsys.Access(c, ino)
		_, _, lookupErr := fsys.Lookup(c, ino, "secret")
		f.allAre(syscall.ESTALE, accessErr, lookupErr,
			errOf(fsys.GetAttr(c, ino)), errOf(fsys.SetAttr(c, ino, vfs.SetAttr{Fields: vfs.FieldMode})),
			errOf(fsys.ReadDir(c, ino, 0, vfs.NamesOnly, nil)), errOf(fsys.List(c, ino, "", vfs.NamesOnly, nil)),
			errOf(fsys.Read(c, ino, 0, 3, new(vfs.Data))), errOf(fsys.Write(c, ino, 0, []byte("x"))),
			errOf(fsys.Clone(c, file, ino, 0, 3)), errOf(fsys.Clone(c, ino, file, 0, 3)),
			errOf(fsys.Create(c, ino, "new", vfs.NewNode{Mode: vfs.TypeRegular})),
			errOf(fsys.Remove(c, ino, "secret", vfs.Unlink, vfs.Version{})),
			errOf(fsys.Xattrs(c, ino, nil)), errOf(fsys.SetXattr(c, ino, vfs.Xattr{Name: "user.a"}, 0)),
			other.link(ino, vfs.Root, "g"), other.link(file, ino, "g"),
			other.rename(ino, "secret", vfs.Root, "g"), other.rename(vfs.Root, "f", ino, "g"))
	}
	// A nameless file belongs to the tree that gives it its first name.
	public := f.nameless(vfs.Root, "")
	f.ok(f.link(draft, vfs.Root, "g"))
	f.ok(f.link(public, dir, "g"))
	equal(f, other.content(draft), "abc")
	f.is(errOf(fsys.GetAttr(c, public)), syscall.ESTALE)
}

func depthIsLimited(f *fixture) {
	parent, deepest := vfs.Root, vfs.Root
	for range vfs.MaxDepth {
		parent, deepest = deepest, f.mkdir(deepest, "d", 0o755)
	}
	f.file(deepest, "f", "")
	f.mkdir(vfs.Root, "e", 0o755)
	f.is(errOf(f.fs.Create(f.c, deepest, "d", vfs.NewNode{Mode: vfs.TypeDir})), syscall.ENAMETOOLONG)
	f.is(f.rename(vfs.Root, "e", deepest, "e"), syscall.ENAMETOOLONG)
	f.ok(f.rename(vfs.Root, "e", parent, "e"))
}

func removedDirectoriesStayEmpty(f *fixture) {
	f.file(vfs.Root, "f", "")
	dir := f.mkdir(vfs.Root, "d", 0o755)
	f.ok(f.fs.Hold(dir))
	defer f.fs.Release(dir)
	f.ok(f.rmdir(vfs.Root, "d"))
	equal(f, f.attr(dir).Nlink, 0)
	equal(f, f.list(dir, ""), "")
	f.allAre(syscall.ENOENT, f.everyUseOf(dir, "a")...)
}

func holdsKeepANode(f *fixture) {
	old := f.file(vfs.Root, "f", "old")
	f.ok(f.fs.Hold(old))
	f.ok(f.fs.Hold(old))
	defer f.fs.Release(old)
	f.ok(f.unlink(vfs.Root, "f"))
	f.fs.Release(old)
	fresh := f.file(vfs.Root, "f", "new")
	f.write(old, 3, "er still")
	equal(f, f.truncate(old, 5).Nlink, 0)
	equal(f, f.content(old), "older")
	f.is(f.link(old, vfs.Root, "g"), syscall.ENOENT)

	f.ok(f.unlink(vfs.Root, "f"))
	equal(f, f.content(fresh), "new") // for a short time, with no hold
}

func modesAreChecked(f *fixture) {
	owner, other := f.as(1000), f.as(1001)
	closed, unlisted := owner.mkdir(vfs.Root, "closed", 0o744), owner.mkdir(vfs.Root, "unlisted", 0o711)
	file := owner.create(vfs.Root, "f", vfs.NewNode{Mode: vfs.TypeRegular | 0o440}).Ino
	owner.write(file, 0, "the owner may always write")
	owner.file(unlisted, "a", "")
	f.allAre(syscall.EACCES, other.everyUseOf(closed, "a")...)
	f.allAre(syscall.EACCES,
		errOf(f.fs.ReadDir(other.c, unlisted, 0, vfs.NamesOnly, nil)), errOf(f.fs.List(other.c, unlisted, "", vfs.NamesOnly, nil)),
		errOf(f.fs.Create(other.c, unlisted, "b", regular(""))), other.unlink(unlisted, "a"),
		errOf2(readBytes(f.fs, other.c, file, 0, 1)), errOf(f.fs.Write(other.c, file, 0, []byte("x"))),
		errOf(f.fs.Clone(other.c, other.file(vfs.Root, "mine", ""), file, 0, 1)), errOf(f.fs.Xattrs(other.c, file, nil)),
		other.rename(vfs.Root, "closed", other.mkdir(vfs.Root, "home", 0o755), "moved"))
	f.ok(other.rename(vfs.Root, "closed", vfs.Root, "renamed"))
	access, attr, err := f.fs.Access(f.as(1001, 1000).c, file)
	f.ok(err)
	equal(f, access, vfs.MayRead)
	equal(f, attr, f.attr(file))

	f.set(vfs.Root, vfs.SetAttr{Fields: vfs.FieldMode, Mode: 0o1777})
	f.allAre(syscall.EPERM, other.unlink(vfs.Root, "f"), other.rename(vfs.Root, "f", vfs.Root, "g"), other.rename(vfs.Root, "mine", vfs.Root, "f"),
		errOf(f.fs.SetAttr(other.c, file, vfs.SetAttr{Fields: vfs.FieldMode})))
	other.c.Trusted = true
	f.ok(other.unlink(vfs.Root, "f"))
}

func setgidDirectoriesPassOnTheirGroup(f *fixture) {
	dir, user := f.as(1000).mkdir(vfs.Root, "d", 0o777), f.as(1001)
	f.set(dir, vfs.SetAttr{Fields: vfs.FieldMode, Mode: 0o2777})
	for _, ino := range []vfs.Ino{user.file(dir, "f", ""), user.mkdir(dir, "d", 0o755), user.nameless(dir, "")} {
		attr := f.attr(ino)
		equal(f, attr.Owner, vfs.Owner{UID: 1001, GID: 1000})
		equal(f, attr.Mode&vfs.SetGID != 0, attr.Mode.IsDir())
	}
}
