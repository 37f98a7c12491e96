package posixtest

import (
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

func hardLinksShareANode(d *dir) {
	d.write("a", "one")
	d.ok(os.Mkdir("sub", 0o755), os.Link("a", "sub/b"))
	equal(d, "the inode", d.stat("sub/b").Ino, d.stat("a").Ino)
	equal(d, "links", d.stat("a").Nlink, 2)
	d.write("sub/b", "two!")
	d.ok(os.Chmod("sub/b", 0o600))
	d.holds("a", "two!")
	d.hasMode("a", unix.S_IFREG|0o600)
	d.fails(unix.EEXIST, os.Link("a", "sub/b"), os.Link("a", "sub"))
	d.fails(unix.EPERM, os.Link("sub", "c"))
	d.ok(unix.Rename("a", "sub/b"))
	equal(d, "links after renaming one onto the other", d.stat("a").Nlink, 2)
	d.ok(os.Remove("a"))
	equal(d, "links", d.stat("sub/b").Nlink, 1)
	d.holds("sub/b", "two!")
}

func symlinksKeepTheirTarget(d *dir) {
	for _, target := range []string{"absent", "/no/such/place", "../a//b/./", "\xff\n é", strings.Repeat("t/", 2047) + "t"} {
		d.ok(os.Symlink(target, "link"))
		got, err := os.Readlink("link")
		d.ok(err)
		equal(d, "the target", got, target)
		equal(d, "the size", d.stat("link").Size, uint64(len(target)))
		d.hasMode("link", unix.S_IFLNK|0o777)
		d.ok(os.Remove("link"))
	}
	d.ok(os.Symlink("file", "link"), os.Symlink("loop", "loop"), os.Link("link", "twin"))
	d.write("link", "through")
	d.holds("file", "through")
	equal(d, "links of the symlink", d.stat("twin").Nlink, 2)
	d.fails(unix.ELOOP, tryOpen("loop", unix.O_RDONLY), tryOpen("link", unix.O_NOFOLLOW))
	d.fails(unix.EINVAL, errOf(os.Readlink("file")))
	d.fails(unix.EEXIST, os.Symlink("x", "file"))
}

func directoriesCountTheirLinks(d *dir) {
	links := func(name string, want uint32) {
		d.Helper()
		// POSIX leaves this open, and btrfs and overlayfs answer 1.
		if got := d.stat(name).Nlink; d.proto != local || got != 1 {
			equal(d, "links of "+name, got, want)
		}
	}
	d.ok(os.MkdirAll("a/x", 0o755), os.Mkdir("a/y", 0o755), os.Mkdir("b", 0o755))
	d.write("a/file", "")
	links("a", 4)
	links("b", 2)
	d.ok(unix.Rename("a/x", "b/x"), unix.Rmdir("a/y"))
	links("a", 2)
	links("b", 3)
	equal(d, "the parent", d.stat("b/x/..").Ino, d.stat("b").Ino)
	d.fails(unix.ENOTEMPTY, unix.Rmdir("a"), unix.Rmdir("b"))
	d.fails(unix.ENOTDIR, unix.Rmdir("a/file"), unix.Mkdir("a/file/x", 0o755))
	d.fails(unix.EISDIR, unix.Unlink("b/x"), tryOpen("b", unix.O_WRONLY), unix.Truncate("b", 0))
	d.fails(unix.EEXIST, unix.Mkdir("a", 0o755), unix.Mkdir("a/file", 0o755))
	d.fails(unix.ENOENT, unix.Rmdir("a/y"), unix.Unlink("a/x"))
}

func renameReplacesAndKeepsTheNode(d *dir) {
	d.ok(os.MkdirAll("tree/sub", 0o755), os.Mkdir("empty", 0o755))
	d.write("new", "new")
	d.write("tree/sub/old", "old")
	d.ok(os.Link("tree/sub/old", "kept"))
	file, tree := d.stat("new"), d.stat("tree")
	d.ok(unix.Rename("new", "tree/sub/old"), unix.Rename("tree", "empty"), unix.Rename("empty", "empty"))
	equal(d, "the names", d.list("."), "empty/kept")
	d.holds("empty/sub/old", "new")
	d.holds("kept", "old")
	equal(d, "the file's inode", d.stat("empty/sub/old").Ino, file.Ino)
	equal(d, "the file's mtime", d.stat("empty/sub/old").Mtime, file.Mtime)
	equal(d, "the directory's inode", d.stat("empty").Ino, tree.Ino)
	equal(d, "links of the replaced file", d.stat("kept").Nlink, 1)
}

func renameRefusesWrongKinds(d *dir) {
	d.ok(os.MkdirAll("full/sub", 0o755), os.Mkdir("empty", 0o755))
	d.write("file", "")
	d.fails(unix.EISDIR, unix.Rename("file", "empty"))
	d.fails(unix.ENOTDIR, unix.Rename("empty", "file"))
	d.fails(unix.ENOTEMPTY, unix.Rename("empty", "full"), unix.Rename("full/sub", "full"))
	d.fails(unix.EINVAL, unix.Rename("full", "full/sub/x"))
	d.fails(unix.ENOENT, unix.Rename("absent", "x"), unix.Rename("file", "absent/x"))
	equal(d, "the names", d.list("."), "empty/file/full")
}

func workingDirectoryFollowsARename(d *dir) {
	d.ok(os.Mkdir("a", 0o755), os.Chdir("a"), unix.Rename("../a", "../b"), os.Mkdir("x", 0o755), os.Chdir(".."))
	equal(d, "the names in b", d.list("b"), "x")
	equal(d, "the names", d.list("."), "b")
}

func removedDirectoryTakesNoEntries(d *dir) {
	d.ok(os.Mkdir("a", 0o755))
	old := d.open("a", unix.O_DIRECTORY)
	d.ok(os.Remove("a"), os.Mkdir("a", 0o755))
	d.fails(unix.ENOENT, unix.Mkdirat(int(old.Fd()), "x", 0o755))
	equal(d, "the names in its successor", d.list("a"), "")
}

func anyNameIsKept(d *dir) {
	longest := strings.Repeat("n", 255)
	names := []string{
		longest, strings.Repeat("語", 85), " ", "a ", "a.", "...", "-", "a", "A", "\u00e9", "e\u0301",
		"\n", "\x01\x7f", "\xff\xfe", `\:*?"<>|`, "%2F", "CON", ".git", "._a",
	}
	for _, name := range names {
		d.write(name, name)
	}
	slices.Sort(names)
	equal(d, "the names", d.list("."), strings.Join(names, "/"))
	for _, name := range names {
		d.holds(name, name)
	}
	tooLong := longest + "n"
	d.fails(unix.ENAMETOOLONG, tryOpen(tooLong, unix.O_CREAT), tryOpen(tooLong, unix.O_RDONLY), os.Mkdir(tooLong, 0o755),
		os.Symlink("a", tooLong), os.Link("a", tooLong), unix.Rename("a", tooLong), unix.Unlink(tooLong))
}

func exclusiveCreateFindsAnyName(d *dir) {
	const exclusive = unix.O_CREAT | unix.O_EXCL | unix.O_WRONLY
	d.ok(tryOpen("file", exclusive), os.Mkdir("dir", 0o755), os.Symlink("absent", "link"))
	d.hasMode("file", unix.S_IFREG|0o644)
	d.isRecent("a new file's mtime", d.stat("file").Mtime) // NFS servers tend to keep the verifier there
	d.fails(unix.EEXIST, tryOpen("file", exclusive), tryOpen("dir", exclusive), tryOpen("link", exclusive))
	d.write("file", "kept")
	d.ok(tryOpen("file", unix.O_CREAT|unix.O_WRONLY))
	d.holds("file", "kept")
	equal(d, "the names", d.list("."), "dir/file/link")
}

func fifosAndSocketsWork(d *dir) {
	d.ok(unix.Mkfifo("fifo", 0o640))
	d.hasMode("fifo", unix.S_IFIFO|0o640)
	fifo := d.open("fifo", os.O_RDWR)
	d.ok(errOf(fifo.WriteString("x")), errOf(io.ReadFull(fifo, make([]byte, 1))))
	equal(d, "the size", d.stat("fifo").Size, 0)

	listener, err := net.Listen("unix", "socket")
	d.ok(err)
	defer listener.Close()
	d.hasMode("socket", unix.S_IFSOCK|0o777)
	conn, err := net.Dial("unix", "socket")
	d.ok(err)
	d.ok(conn.Close(), os.Mkdir("dir", 0o755), os.Symlink("dir", "link"), unix.Mknod("plain", unix.S_IFREG|0o600, 0))

	entries, err := os.ReadDir(".")
	d.ok(err)
	var types []fs.FileMode
	for _, e := range entries {
		types = append(types, e.Type())
	}
	if want := []fs.FileMode{fs.ModeDir, fs.ModeNamedPipe, fs.ModeSymlink, 0, fs.ModeSocket}; !slices.Equal(types, want) {
		d.Errorf("the listed types: got %v, want %v", types, want)
	}
}

func devicesKeepTheirNumber(d *dir) {
	for name, kind := range map[string]uint16{"char": unix.S_IFCHR, "block": unix.S_IFBLK} {
		d.ok(unix.Mknod(name, uint32(kind), int(unix.Mkdev(4000, 70000))))
		st := d.stat(name)
		d.hasMode(name, kind)
		equal(d, "the number of "+name, [2]uint32{st.Rdev_major, st.Rdev_minor}, [2]uint32{4000, 70000})
	}
	d.as(alice, nil, func() { d.fails(unix.EPERM, unix.Mknod("mine", unix.S_IFCHR, int(unix.Mkdev(4000, 1)))) })
}
