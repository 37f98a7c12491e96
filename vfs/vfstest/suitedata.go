package vfstest

import (
	"strconv"
	"strings"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

func readsEndAtTheEnd(f *fixture) {
	file := f.file(vfs.Root, "f", "abc")
	written := f.write(file, vfs.Append, "def")
	equal(f, f.read(file, 4, 100), "ef")
	equal(f, f.read(file, 1, 0)+f.read(file, 6, 1)+f.read(file, 1<<63, 1)+f.read(file, ^uint64(0), 2), "")
	equal(f, f.attr(file), written)
	link := f.create(vfs.Root, "l", vfs.NewNode{Mode: vfs.TypeSymlink, Data: []byte("target")}).Ino
	equal(f, f.read(link, 3, 100), "get")

	var data vfs.Data
	defer data.Release()
	f.ok(errOf(f.fs.Read(f.c, file, 0, 2, &data)))
	f.is(errOf(f.fs.Read(f.c, vfs.Root, 0, 2, &data)), syscall.EISDIR)
	f.ok(errOf(f.fs.Read(f.c, file, 4, 2, &data)))
	equal(f, f.text(&data), "abef")
}

func (f *fixture) text(data *vfs.Data) string {
	f.Helper()
	buf := make([]byte, data.Len())
	f.ok(errOf(data.CopyTo(buf)))
	return string(buf)
}

func contentNeedsARegularFile(f *fixture) {
	file, fifo := f.file(vfs.Root, "f", "x"), f.create(vfs.Root, "p", vfs.NewNode{Mode: vfs.TypeFIFO}).Ino
	link := f.create(vfs.Root, "l", vfs.NewNode{Mode: vfs.TypeSymlink, Data: []byte("f")}).Ino
	for ino, want := range map[vfs.Ino]error{vfs.Root: syscall.EISDIR, fifo: syscall.EINVAL, link: syscall.EINVAL} {
		f.allAre(want, errOf(f.fs.Write(f.c, ino, 0, []byte("x"))), errOf(f.fs.SetAttr(f.c, ino, vfs.SetAttr{Fields: vfs.FieldSize})),
			errOf(f.fs.Clone(f.c, ino, file, 0, 1)), errOf(f.fs.Clone(f.c, file, ino, 0, 1)))
	}
	f.is(errOf2(readBytes(f.fs, f.c, fifo, 0, 1)), syscall.EINVAL)
}

func writesAreLimited(f *fixture) {
	file, most := f.file(vfs.Root, "f", ""), strings.Repeat("x", vfs.MaxWrite)
	before := f.write(file, 0, most)
	equal(f, f.content(file) == most, true)
	f.is(errOf(f.fs.Write(f.c, file, 0, []byte(most+"x"))), syscall.EINVAL)
	f.allAre(syscall.EFBIG,
		errOf(f.fs.Write(f.c, file, vfs.MaxFileSize, []byte("x"))), errOf(f.fs.Write(f.c, file, vfs.Append-1, []byte("wraps"))),
		errOf(f.fs.SetAttr(f.c, file, vfs.SetAttr{Fields: vfs.FieldSize, Size: vfs.MaxFileSize + 1})))
	equal(f, f.write(file, 1<<40, ""), before)
	equal(f, f.write(file, vfs.MaxFileSize-1, "z").Size, vfs.MaxFileSize)
	equal(f, f.read(file, vfs.MaxFileSize-2, 10), "\x00z")
	f.allAre(syscall.EFBIG, errOf(f.fs.Write(f.c, file, vfs.Append, []byte("x"))), errOf(f.fs.Clone(f.c, file, file, 0, 1)))
}

func holesReadAsZeros(f *fixture) {
	file := f.file(vfs.Root, "f", "abcdef")
	attr := f.write(file, 1<<40, "gh")
	equal(f, [2]uint64{attr.Size, attr.Used}, [2]uint64{1<<40 + 2, 8})
	equal(f, f.read(file, 1<<40-2, 10), "\x00\x00gh")
	equal(f, f.truncate(file, 2).Used, 2)
	equal(f, f.truncate(file, 5).Used, 2)
	equal(f, f.content(file), "ab\x00\x00\x00")
}

func lentBytesNeverChange(f *fixture) {
	for _, size := range []int{10, vfs.MaxWrite} {
		old := strings.Repeat("o", size)
		file := f.file(vfs.Root, "f", old)
		var data vfs.Data
		f.ok(errOf(f.fs.Read(f.c, file, 0, size, &data)))
		f.write(file, 0, strings.Repeat("n", size))
		f.truncate(file, 0)
		f.ok(f.unlink(vfs.Root, "f"))
		f.ok(f.fs.Sync(f.c))
		equal(f, f.text(&data) == old, true)
		data.Release()
	}
}

func cloneAppendsAndStaysApart(f *fixture) {
	src, dst := f.file(vfs.Root, "src", "abcdef"), f.file(vfs.Root, "dst", "-")
	clone := func(src vfs.Ino, off, count uint64) vfs.Attr {
		f.Helper()
		change, err := f.fs.Clone(f.c, dst, src, off, count)
		f.ok(err)
		return change.After
	}
	clone(src, 1, 2)
	clone(src, 4, ^uint64(0))
	before := clone(dst, 0, 100)
	equal(f, clone(src, 7, 1), before)
	f.write(src, 1, "XX")
	f.write(dst, 3, "Y")
	equal(f, f.content(dst), "-bcYf-bcef")
	equal(f, f.content(src), "aXXdef")
	f.write(src, 1<<50, "z")
	equal(f, clone(src, 0, 1<<51).Used, 17)
	equal(f, f.read(dst, 10+1<<50, 2), "z")
}

func digestsFollowContent(f *fixture) {
	file := f.file(vfs.Root, "f", "abc")
	first := f.attr(file).Digest
	f.set(file, vfs.SetAttr{Fields: vfs.FieldMode | vfs.FieldMtime, Mode: 0o600})
	f.ok(f.rename(vfs.Root, "f", vfs.Root, "g"))
	f.ok(f.link(file, vfs.Root, "h"))
	equal(f, f.truncate(file, 3).Digest, first)
	given := vfs.Digest{Sum: [16]byte{1, 2, 3}}
	seen := map[vfs.Digest]bool{first: true, given: true}
	for _, change := range []func() vfs.Attr{
		func() vfs.Attr { return f.write(file, 0, "x") },
		func() vfs.Attr { return f.truncate(file, 1) },
		func() vfs.Attr {
			equal(f, f.set(file, vfs.SetAttr{Fields: vfs.FieldDigest, Digest: given}).Digest, given)
			return f.truncate(file, 3)
		},
		func() vfs.Attr { return f.attr(f.file(vfs.Root, "other", "abd")) },
	} {
		digest := change().Digest
		equal(f, !seen[digest] && digest.Parts == 1, true)
		seen[digest] = true
	}
}

func setAttrChangesOnlyItsFields(f *fixture) {
	want := f.attr(f.file(vfs.Root, "f", "abc"))
	set := vfs.SetAttr{Mode: vfs.TypeDir | 0o751, Owner: vfs.Owner{UID: 5, GID: 1<<32 - 2}, Atime: -1, Mtime: 1<<62 + 1}
	for _, step := range []struct {
		field  vfs.Field
		effect func()
	}{
		{0, func() {}},
		{vfs.FieldMode, func() { want.Mode = vfs.TypeRegular | 0o751 }},
		{vfs.FieldUID, func() { want.UID = set.UID }},
		{vfs.FieldGID, func() { want.GID = set.GID }},
		{vfs.FieldAtime, func() { want.Atime = set.Atime }},
		{vfs.FieldMtime, func() { want.Mtime = set.Mtime }},
		{vfs.FieldAtimeNow, func() { want.Atime = want.Ctime }},
		{vfs.FieldMtimeNow, func() { want.Mtime = want.Ctime }},
	} {
		set.Fields, set.IfCtime = step.field, want.Ctime
		got := f.set(want.Ino, set)
		equal(f, got.Ctime > want.Ctime, true)
		want.Ctime = got.Ctime
		step.effect()
		equal(f, got, want)
		f.is(errOf(f.fs.SetAttr(f.c, want.Ino, set)), vfs.ErrChanged)
	}
}

// xattrs returns a node's extended attributes as name=value, joined by spaces.
func (f *fixture) xattrs(ino vfs.Ino) string {
	f.Helper()
	kept := vfs.Xattr{Name: "zz"}
	xattrs, err := f.fs.Xattrs(f.c, ino, []vfs.Xattr{kept})
	f.ok(err)
	equal(f, xattrs[0], kept)
	var pairs []string
	for _, x := range xattrs[1:] {
		pairs = append(pairs, x.Name+"="+x.Value)
	}
	return strings.Join(pairs, " ")
}

func (f *fixture) setXattr(ino vfs.Ino, name, value string, how vfs.XattrOp) error {
	return errOf(f.fs.SetXattr(f.c, ino, vfs.Xattr{Name: name, Value: value}, how))
}

func xattrsAreKeptInOrder(f *fixture) {
	before := f.attr(f.file(vfs.Root, "f", ""))
	file := before.Ino
	f.allAre(syscall.ENODATA, f.setXattr(file, "user.b", "", vfs.XattrReplace), f.setXattr(file, "user.b", "", vfs.XattrRemove))
	f.allAre(nil,
		f.setXattr(file, "user.c", "", vfs.XattrCreate), f.setXattr(file, "user.b", "1", vfs.XattrSet),
		f.setXattr(file, "user.b", "\x00\xff", vfs.XattrReplace), f.setXattr(file, "user.a", "", vfs.XattrSet),
		f.setXattr(file, "trusted.z", "2", vfs.XattrSet), f.setXattr(file, "user.a", "", vfs.XattrRemove))
	f.is(f.setXattr(file, "user.c", "3", vfs.XattrCreate), syscall.EEXIST)
	equal(f, f.xattrs(file), "trusted.z=2 user.b=\x00\xff user.c=")
	after := f.attr(file)
	equal(f, after.Ctime > before.Ctime && after.Mtime == before.Mtime, true)
}

func xattrsAreLimited(f *fixture) {
	file := f.file(vfs.Root, "f", "")
	value := strings.Repeat("v", vfs.MaxXattrValue-len("user.0"))
	for i := range vfs.MaxXattrTotal / vfs.MaxXattrValue {
		f.ok(f.setXattr(file, "user."+strconv.Itoa(i), value, vfs.XattrSet))
	}
	f.ok(f.setXattr(file, "user.0", value, vfs.XattrSet))
	f.allAre(syscall.ENOSPC, f.setXattr(file, "user.0", value+"v", vfs.XattrSet), f.setXattr(file, "user.x", "", vfs.XattrSet))
	f.is(f.setXattr(file, "user.0", value+value, vfs.XattrSet), syscall.E2BIG)
	f.ok(f.setXattr(file, "user.0", "", vfs.XattrRemove))
	f.ok(f.setXattr(file, "user.x", "", vfs.XattrSet))
}
