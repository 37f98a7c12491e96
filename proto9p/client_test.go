package proto9p_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hugelgupf/p9/linux"
	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

// These tests use the client of package p9, which shares no code with the server.

func (b *bed) stockRoot(e *vfs.Export) p9.File {
	root, err := b.stock(e.Credentials.Path)
	b.ok(err)
	return root
}

func (b *bed) walkTo(from p9.File, names ...string) p9.File {
	b.Helper()
	_, f, err := from.Walk(names)
	b.ok(err)
	return f
}

func (b *bed) openAt(from p9.File, flags p9.OpenFlags, names ...string) p9.File {
	b.Helper()
	f := b.walkTo(from, names...)
	_, _, err := f.Open(flags)
	b.ok(err)
	return f
}

func (b *bed) stat(f p9.File) p9.Attr {
	b.Helper()
	_, _, a, err := f.GetAttr(p9.AttrMaskAll)
	b.ok(err)
	return a
}

func last[A any](_ A, err error) error          { return err }
func third[A, B any](_ A, _ B, err error) error { return err }

func TestLargeFileRoundTrips(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	f, qid, _, err := b.walkTo(b.stockRoot(b.rw)).Create("big", p9.ReadWrite, 0o444, p9.NoUID, p9.NoGID)
	b.ok(err)
	want := make([]byte, 3<<20+17)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want[5000:])
	b.ok(last(f.WriteAt(want[5000:], 5000)))
	b.ok(f.FSync())
	got := make([]byte, len(want))
	b.ok(last(f.ReadAt(got, 0)))
	equal(t, "same bytes", bytes.Equal(got, want), true)
	equal(t, "same bytes in the tree", b.content(vfs.Ino(qid.Path)) == string(want), true)
	a := b.stat(f)
	equal(t, "qid version", qid.Version, 0)
	equal(t, "size", a.Size, uint64(len(want)))
	equal(t, "mode", a.Mode, p9.ModeRegular|0o444)
	equal(t, "owner is the export's", fmt.Sprint(a.UID, a.GID), "500 600")
	equal(t, "counted creates", b.Stats().Requests["lcreate"], 1)
}

func TestEveryKindOfNode(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	root := b.stockRoot(b.rw)
	qid, err := root.Mkdir("d", 0o1750, p9.NoUID, p9.NoGID)
	b.ok(err)
	equal(t, "qid type", qid.Type, p9.TypeDir)
	b.ok(last(root.Symlink("../a b", "l", p9.NoUID, p9.NoGID)))
	b.ok(last(root.Mknod("c", p9.ModeCharacterDevice|0o600, 0x123, 0x45678, p9.NoUID, p9.NoGID)))
	b.ok(last(root.Mknod("f", 0o600, 0, 0, p9.NoUID, p9.NoGID)))
	b.ok(b.walkTo(root, "d").Link(b.walkTo(root, "f"), "g"))

	target, err := b.walkTo(root, "l").Readlink()
	b.ok(err)
	equal(t, "target", target, "../a b")
	equal(t, "mode", b.stat(b.walkTo(root, "d")).Mode, p9.ModeDirectory|0o1750)
	equal(t, "device", b.stat(b.walkTo(root, "c")).RDev, 0x45612378)
	equal(t, "links", b.stat(b.walkTo(root, "d", "g")).NLink, 2)
	b.is("readlink of a file", last(b.walkTo(root, "f").Readlink()), linux.EINVAL)
	b.is("open of a symlink", third(b.walkTo(root, "l").Open(p9.ReadOnly)), linux.ELOOP)
	b.is("rmdir", root.UnlinkAt("d", msg.RemoveDir), linux.ENOTEMPTY)

	f := b.walkTo(root, "f")
	b.ok(f.SetAttr(p9.SetAttrMask{UID: true, MTime: true, MTimeNotSystemTime: true}, p9.SetAttr{UID: 7, MTimeSeconds: 8, MTimeNanoSeconds: 9}))
	a := b.stat(f)
	equal(t, "owner and mtime", fmt.Sprint(a.UID, a.GID, a.MTimeSeconds, a.MTimeNanoSeconds), "7 600 8 9")

	got, err := root.StatFS()
	b.ok(err)
	want, err := b.fs.StatFS(&vfs.Caller{})
	b.ok(err)
	equal(t, "blocks", got.Blocks, want.Bytes/uint64(got.BlockSize))
	equal(t, "fsid", got.FSID, b.rw.Credentials.FSID)
	equal(t, "name length", got.NameLength, vfs.MaxName)
}

func TestFidFollowsARename(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	b.put(vfs.Root, "a", vfs.TypeDir, "")
	root := b.stockRoot(b.rw)
	dir := b.walkTo(root, "a")
	b.ok(root.RenameAt("a", root, "b"))
	b.ok(last(dir.Mkdir("x", 0o755, p9.NoUID, p9.NoGID)))
	b.walkTo(root, "b", "x")
}

func TestUnlinkedOpenFileStaysUsable(t *testing.T) {
	fsys := newWatched()
	b := serve(t, fsys)
	old := b.put(vfs.Root, "f", vfs.TypeRegular, "old")
	root := b.stockRoot(b.rw)
	f := b.openAt(root, p9.ReadWrite, "f")
	equal(t, "holds", fsys.holds.Load(), 1)
	b.ok(root.UnlinkAt("f", 0))
	fresh := b.put(vfs.Root, "f", vfs.TypeRegular, "new")
	b.ok(last(f.WriteAt([]byte("written"), 0)))
	b.ok(b.walkTo(f).SetAttr(p9.SetAttrMask{Size: true, Permissions: true}, p9.SetAttr{Size: 5, Permissions: 0o600}))
	equal(t, "links", b.stat(f).NLink, 0)
	equal(t, "the old file", b.content(old), "writt")
	equal(t, "the new file", b.content(fresh), "new")
	b.ok(f.Close())
	equal(t, "holds", fsys.holds.Load(), 0)
}

func TestOpenFlags(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	ino := b.put(vfs.Root, "f", vfs.TypeRegular, "abc")
	root, buf := b.stockRoot(b.rw), []byte("def")
	b.is("read before open", last(b.walkTo(root, "f").ReadAt(buf, 0)), linux.EBADF)
	b.is("write to read-only", last(b.openAt(root, p9.ReadOnly, "f").WriteAt(buf, 0)), linux.EBADF)
	b.is("read of write-only", last(b.openAt(root, p9.WriteOnly, "f").ReadAt(buf, 0)), linux.EBADF)
	b.is("second open", third(b.openAt(root, p9.ReadOnly, "f").Open(p9.ReadWrite)), linux.EBADF)
	b.is("write to a directory", third(b.walkTo(root).Open(p9.ReadWrite)), linux.EISDIR)
	b.is("O_DIRECTORY", third(b.walkTo(root, "f").Open(msg.OpenDirectory)), linux.ENOTDIR)
	b.is("negative offset", last(b.openAt(root, p9.WriteOnly, "f").WriteAt(buf, -1)), linux.EFBIG)

	b.ok(last(b.openAt(root, p9.WriteOnly|msg.OpenAppend, "f").WriteAt(buf, 0)))
	equal(t, "after O_APPEND", b.content(ino), "abcdef")
	_, _, _, err := b.walkTo(root).Create("f", p9.WriteOnly|msg.OpenExclusive|msg.OpenTruncate, 0o644, p9.NoUID, p9.NoGID)
	b.is("O_EXCL", err, linux.EEXIST)
	equal(t, "after O_EXCL", b.content(ino), "abcdef")
	f, _, _, err := b.walkTo(root).Create("f", p9.WriteOnly|msg.OpenTruncate, 0o644, p9.NoUID, p9.NoGID)
	b.ok(err)
	b.ok(last(f.WriteAt(buf, 0)))
	equal(t, "after O_CREAT and O_TRUNC", b.content(ino), "def")
	b.openAt(root, p9.WriteOnly|msg.OpenTruncate, "f")
	equal(t, "after O_TRUNC", b.content(ino), "")
}

func TestMappedPagesAreNotAppended(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	ino := b.put(vfs.Root, "f", vfs.TypeRegular, "")
	one := b.stockRoot(b.rw)
	first := b.openAt(one, p9.ReadWrite|msg.OpenAppend, "f")
	second := b.openAt(b.stockRoot(b.rw), p9.ReadWrite|msg.OpenAppend, "f")
	page := func(s string) []byte { return bytes.Repeat([]byte(s), 4096) }
	for i, f := range []p9.File{first, second, first} {
		b.ok(last(f.WriteAt(page("abc"[i:i+1]), 0)))
	}
	equal(t, "racing appends of whole pages all land", b.content(ino) == string(page("a"))+string(page("b"))+string(page("c")), true)

	b.ok(last(b.openAt(one, p9.ReadWrite, "f").ReadAt(page(" "), 4096)))
	b.ok(last(first.WriteAt(page("B"), 4096)))
	equal(t, "a page that was read goes back in place", b.content(ino) == string(page("a"))+string(page("B"))+string(page("c")), true)

	b.ok(second.SetAttr(p9.SetAttrMask{Size: true}, p9.SetAttr{Size: 3}))
	b.ok(last(second.WriteAt([]byte("xyz"), 0)))
	b.ok(last(second.WriteAt([]byte("!"), 0)))
	equal(t, "after ftruncate", b.content(ino), "xyz!")
}

func TestListingHasDotsAndEveryEntryThatStayed(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	dir := b.put(vfs.Root, "d", vfs.TypeDir, "")
	const count = 3000
	for i := range count {
		b.put(dir, fmt.Sprint("stays", i), vfs.TypeFIFO, "")
		b.put(dir, fmt.Sprint("goes", i), vfs.TypeFIFO, "")
	}
	f := b.openAt(b.stockRoot(b.rw), p9.ReadOnly, "d")
	b.is("no room for an entry", last(f.Readdir(0, 10)), linux.EINVAL)
	seen, stayed := map[string]p9.Dirent{}, 0
	for i, off := 0, uint64(0); ; i++ {
		entries, err := f.Readdir(off, []uint32{26, 500, 20000}[i%3])
		if i > 0 && i%3 == 0 && err != nil {
			continue // only "." and ".." fit in the smallest
		}
		b.ok(err)
		if len(entries) == 0 {
			break
		}
		for _, e := range entries {
			if _, twice := seen[e.Name]; twice {
				t.Fatalf("%s came twice", e.Name)
			}
			if seen[e.Name], off = e, e.Offset; strings.HasPrefix(e.Name, "stays") {
				stayed++
			}
		}
		b.ok(f.UnlinkAt(fmt.Sprint("goes", i*50), 0))
	}
	equal(t, "entries", stayed, count)
	equal(t, ".", seen["."].QID.Path, uint64(dir))
	equal(t, "..", seen[".."].QID.Path, uint64(vfs.Root))
	equal(t, "d_type of a directory", seen["."].Type, 4)
	equal(t, "d_type of a FIFO", seen["stays0"].Type, 1)
}

func TestRenameAndRemoveByFid(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	b.put(vfs.Root, "d", vfs.TypeDir, "")
	b.put(vfs.Root, "f", vfs.TypeRegular, "")
	root := b.stockRoot(b.rw)
	remove := func(f p9.File) error { return f.(interface{ Remove() error }).Remove() }
	f, stale := b.walkTo(b.walkTo(root, "f")), b.walkTo(root, "f")
	b.ok(f.Rename(b.walkTo(root, "d"), "g"))
	other := b.put(vfs.Root, "f", vfs.TypeRegular, "other")
	b.is("rename by a name that holds another file", stale.Rename(root, "h"), linux.ENOENT)
	b.is("remove by a name that holds another file", remove(stale), linux.ENOENT)
	equal(t, "the other file's links", b.stat(b.walkTo(root, "f")).NLink, 1)
	equal(t, "the other file", b.content(other), "other")
	b.is("remove of a full directory", remove(b.walkTo(root, "d")), linux.ENOTEMPTY)
	b.ok(remove(f))
	b.ok(remove(b.walkTo(root, "d")))
	b.is("walk", third(root.Walk([]string{"d"})), linux.ENOENT)
	b.is("remove of the root", remove(root), linux.EBUSY)
}

func TestXattrsAreRead(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	b.ok(last(b.fs.SetXattr(&vfs.Caller{}, vfs.Root, vfs.Xattr{Name: "user.a", Value: "x\x00y"}, vfs.XattrSet)))
	b.ok(last(b.fs.SetXattr(&vfs.Caller{}, vfs.Root, vfs.Xattr{Name: "user.b"}, vfs.XattrSet)))
	root := b.stockRoot(b.ro)
	names, err := root.ListXattrs()
	b.ok(err)
	equal(t, "names", strings.Join(names, " "), "user.a user.b")
	value, err := root.GetXattr("user.a")
	b.ok(err)
	equal(t, "value", string(value), "x\x00y")
	b.is("absent", last(root.GetXattr("user.c")), linux.ENODATA)
}

func TestWrongKeysAllLookTheSame(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	other := vfstest.Export("other", vfstest.NewModel())
	b.exports.Add(other)
	key := b.rw.Credentials.Path
	_, secret, _ := strings.Cut(key, ".")
	for _, aname := range []string{"", "/", "//", "/work", "/none", key[1:], key[:len(key)-1], key + "0", "/other." + secret, "/." + key} {
		b.is(aname, last(b.stock(aname)), linux.EPERM)
	}
	equal(t, "clients", b.rw.Clients.Load()+other.Clients.Load(), 0)
}

func TestAnameCanNameADirectory(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	dir := b.put(b.put(vfs.Root, "a", vfs.TypeDir, ""), "b", vfs.TypeDir, "")
	b.put(vfs.Root, "link", vfs.TypeSymlink, "a")
	key := b.rw.Credentials.Path
	root, err := b.stock(key + "/a//b/")
	b.ok(err)
	qids, _, err := root.Walk([]string{".."})
	b.ok(err)
	equal(t, "the parent of the mount's root", qids[0].Path, uint64(dir))
	b.is("absent", last(b.stock(key+"/x")), linux.ENOENT)
	b.is("symlink", last(b.stock(key+"/link")), linux.ENOTDIR)
}

func TestReadOnlyKeyChangesNothing(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	ino := b.put(vfs.Root, "f", vfs.TypeRegular, "abc")
	root := b.stockRoot(b.ro)
	f := b.walkTo(root, "f")
	_, _, _, createErr := b.walkTo(root).Create("f", p9.ReadWrite, 0o644, p9.NoUID, p9.NoGID)
	for what, err := range map[string]error{
		"create":       createErr,
		"open":         third(f.Open(p9.WriteOnly)),
		"open O_TRUNC": third(f.Open(msg.OpenTruncate)),
		"setattr":      f.SetAttr(p9.SetAttrMask{Size: true}, p9.SetAttr{}),
		"mkdir":        last(root.Mkdir("d", 0o755, p9.NoUID, p9.NoGID)),
		"symlink":      last(root.Symlink("f", "l", p9.NoUID, p9.NoGID)),
		"mknod":        last(root.Mknod("p", p9.ModeNamedPipe, 0, 0, p9.NoUID, p9.NoGID)),
		"link":         root.Link(f, "g"),
		"rename":       f.Rename(root, "g"),
		"renameat":     root.RenameAt("f", root, "g"),
		"unlinkat":     root.UnlinkAt("f", 0),
		"remove":       b.walkTo(f).(interface{ Remove() error }).Remove(),
	} {
		b.is(what, err, linux.EROFS)
	}
	buf := make([]byte, 3)
	b.ok(last(b.openAt(f, p9.ReadOnly).ReadAt(buf, 0)))
	equal(t, "content", string(buf)+b.content(ino), "abcabc")
}
