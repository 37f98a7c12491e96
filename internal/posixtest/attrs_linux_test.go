package posixtest

import (
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func modesAreKept(d *dir) {
	d.ok(os.WriteFile("f", nil, 0o751), unix.Mkdir("d", 0o1750))
	d.hasMode("f", unix.S_IFREG|0o751)
	d.hasMode("d", unix.S_IFDIR|0o1750)
	for _, perm := range []uint16{0, 0o7777, 0o4123, 0o2456, 0o1700} {
		d.ok(unix.Chmod("f", uint32(perm)), unix.Chmod("d", uint32(perm)))
		d.hasMode("f", unix.S_IFREG|perm)
		d.hasMode("d", unix.S_IFDIR|perm)
	}
	defer unix.Umask(unix.Umask(0o027))
	d.ok(os.WriteFile("masked", nil, 0o666), unix.Mkdir("masked-dir", 0o777))
	d.hasMode("masked", unix.S_IFREG|0o640)
	d.hasMode("masked-dir", unix.S_IFDIR|0o750)
}

func timeOf(t unix.StatxTimestamp) time.Time { return time.Unix(t.Sec, int64(t.Nsec)) }

// isRecent allows for a server whose clock is not the guest's.
func (d *dir) isRecent(what string, t unix.StatxTimestamp) {
	d.Helper()
	if time.Since(timeOf(t)).Abs() > time.Hour {
		d.Errorf("%s is %v, not the present", what, timeOf(t))
	}
}

func setTimes(name string, atime, mtime unix.Timespec) error {
	return unix.UtimesNanoAt(unix.AT_FDCWD, name, []unix.Timespec{atime, mtime}, unix.AT_SYMLINK_NOFOLLOW)
}

func (d *dir) hasTimes(name string, atime, mtime unix.Timespec) {
	d.Helper()
	if d.proto == ninep {
		atime.Nsec, mtime.Nsec = 0, 0 // Linux's client rounds the times that it sets down to seconds
	}
	st := d.stat(name)
	equal(d, "the atime of "+name, timeOf(st.Atime).UnixNano(), atime.Nano())
	equal(d, "the mtime of "+name, timeOf(st.Mtime).UnixNano(), mtime.Nano())
}

func timesKeepNanoseconds(d *dir) {
	first, second, omit := unix.NsecToTimespec(1e18+1), unix.NsecToTimespec(2e18-1), unix.Timespec{Nsec: unix.UTIME_OMIT}
	d.write("file", "")
	d.ok(os.Mkdir("dir", 0o755), os.Symlink("absent", "link"), unix.Mkfifo("fifo", 0o644))
	for _, name := range []string{"file", "dir", "link", "fifo"} {
		d.ok(setTimes(name, first, second))
		d.hasTimes(name, first, second)
		d.ok(setTimes(name, omit, first))
		d.hasTimes(name, first, first)
		d.ok(setTimes(name, unix.Timespec{Nsec: unix.UTIME_NOW}, omit))
		d.isRecent("the atime of "+name, d.stat(name).Atime)
	}
	// As cp -p and tar do: the write may still be in the client's cache.
	f := d.open("copy", createFlags)
	d.ok(errOf(f.WriteString("data")), setTimes("copy", first, second), f.Close())
	d.hasTimes("copy", first, second)
}

func timesHaveAWideRange(d *dir) {
	d.write("f", "")
	epoch, early := unix.Timespec{}, unix.NsecToTimespec(-1e18)
	d.ok(setTimes("f", early, epoch))
	if d.proto == nfs3 || d.proto == ninep {
		early = epoch // both protocols have unsigned seconds, and the clients clamp them
	}
	d.hasTimes("f", early, epoch)
	if d.proto != local { // some local filesystems end in 2038
		late := unix.NsecToTimespec(4e18 + 1)
		d.ok(setTimes("f", late, late))
		d.hasTimes("f", late, late)
	}
}

func changesMoveTimes(d *dir) {
	past := unix.NsecToTimespec(1e18)
	d.ok(os.Mkdir("d", 0o755))
	d.write("d/f", "data")
	d.ok(os.Link("d/f", "f"))
	for _, test := range []struct {
		change       string
		do           func() error
		mtime, ctime string // whose move; Ctime moves with Mtime
	}{
		{"write", func() error { return errOf(d.open("f", os.O_WRONLY|os.O_SYNC).WriteString("x")) }, "f", ""},
		{"truncate", func() error { return os.Truncate("f", 1) }, "f", ""},
		{"O_TRUNC", func() error { return tryOpen("f", os.O_WRONLY|os.O_TRUNC) }, "f", ""},
		{"chmod", func() error { return os.Chmod("f", 0o600) }, "", "f"},
		{"link", func() error { return os.Link("f", "d/g") }, "d", "f"},
		{"rename", func() error { return unix.Rename("d/g", "d/h") }, "d", "f"},
		{"create", func() error { return tryOpen("d/new", os.O_CREATE) }, "d", ""},
		{"unlink", func() error { return os.Remove("d/new") }, "d", ""},
		{"mkdir", func() error { return os.Mkdir("d/sub", 0o755) }, "d", ""},
		{"rmdir", func() error { return os.Remove("d/sub") }, "d", ""},
		{"read", func() error { return errOf(os.ReadFile("f")) }, "", ""},
	} {
		d.ok(setTimes("f", past, past), setTimes("d", past, past))
		before := map[string]unix.Statx_t{"f": d.stat("f"), "d": d.stat("d")}
		d.awaitTick()
		d.ok(test.do())
		for name, before := range before {
			after := d.stat(name)
			equal(d, test.change+" moves the mtime of "+name, after.Mtime != before.Mtime, name == test.mtime)
			equal(d, test.change+" advances the ctime of "+name, timeOf(after.Ctime).After(timeOf(before.Ctime)), name == test.mtime || name == test.ctime)
		}
	}
}

// awaitTick returns once the filesystem's clock has moved. A local one's is coarse.
func (d *dir) awaitTick() {
	d.Helper()
	touch := func() unix.StatxTimestamp {
		d.ok(unix.Utimes(".", nil))
		return d.stat(".").Ctime
	}
	for start, deadline := touch(), time.Now().Add(5*time.Second); touch() == start; {
		if time.Now().After(deadline) {
			d.Fatal("touching a directory does not move its ctime")
		}
	}
}

func (d *dir) statfs() (st unix.Statfs_t) {
	d.Helper()
	d.ok(unix.Statfs(".", &st))
	return st
}

func statfsReportsSpace(d *dir) {
	st := d.statfs()
	equal(d, "the longest name", st.Namelen, 255)
	if st.Bsize <= 0 || st.Bavail == 0 || st.Bavail > st.Bfree || st.Bfree > st.Blocks || st.Ffree > st.Files {
		d.Errorf("got %+v", st)
	}
	// A check of the wrong place would otherwise pass.
	if magic, mounted := map[protocol]int64{nfs3: unix.NFS_SUPER_MAGIC, nfs4: unix.NFS_SUPER_MAGIC, ninep: unix.V9FS_MAGIC, fuse: unix.FUSE_SUPER_MAGIC}[d.proto]; mounted {
		equal(d, "the type of filesystem", int64(st.Type), magic) //nolint:unconvert // its type depends on the architecture
	}
}

func xattrsAreKept(d *dir) {
	d.write("f", "")
	err := unix.Setxattr("f", "user.a", []byte("1"), unix.XATTR_CREATE)
	// NFS has none before version 4.2. Linux 6.1 ignores 9P's option noxattr, and has none on tmpfs.
	optional := d.proto == ninep && !d.xattrs || d.statfs().Type == unix.TMPFS_MAGIC
	if d.proto == nfs3 || d.proto == nfs4 && !d.xattrs || optional && err != nil {
		d.fails(unix.EOPNOTSUPP, err, errOf(unix.Getxattr("f", "user.a", nil)))
		return
	}
	d.ok(err, os.Mkdir("d", 0o755), os.Symlink("f", "link"))
	buf := make([]byte, 4096)
	text := func(n int, err error) string {
		d.Helper()
		d.ok(err)
		return string(buf[:n])
	}
	binary := strings.Repeat("\x00\xff", 500)
	d.ok(unix.Setxattr("f", "user.b", []byte(binary), 0), unix.Setxattr("f", "user.gone", []byte("x"), 0), unix.Setxattr("d", "user.a", []byte("dir"), 0))
	d.ok(unix.Setxattr("f", "user.a", []byte("22"), unix.XATTR_REPLACE), unix.Removexattr("f", "user.gone"), unix.Rename("f", "g"))
	equal(d, "user.a", text(unix.Getxattr("g", "user.a", buf)), "22")
	equal(d, "user.b", text(unix.Getxattr("g", "user.b", buf)), binary)
	equal(d, "user.a of the directory", text(unix.Getxattr("d", "user.a", buf)), "dir")
	equal(d, "the size of user.b", len(text(unix.Getxattr("g", "user.b", nil))), len(binary))
	names := slices.DeleteFunc(strings.Split(text(unix.Listxattr("g", buf)), "\x00"), func(name string) bool { return !strings.HasPrefix(name, "user.") })
	slices.Sort(names)
	equal(d, "the list", strings.Join(names, " "), "user.a user.b")
	d.fails(unix.ERANGE, errOf(unix.Getxattr("g", "user.b", buf[:1])))
	d.fails(unix.ENODATA, errOf(unix.Getxattr("g", "user.gone", buf)))
	d.fails(unix.EPERM, unix.Lsetxattr("link", "user.a", []byte("1"), 0))
	d.fails(unix.EEXIST, unix.Setxattr("g", "user.a", []byte("3"), unix.XATTR_CREATE))
	d.fails(unix.ENODATA, unix.Setxattr("g", "user.gone", []byte("3"), unix.XATTR_REPLACE), unix.Removexattr("g", "user.gone"))
	d.ok(unix.Setxattr("g", "user.empty", nil, 0))
	equal(d, "user.empty", text(unix.Getxattr("g", "user.empty", buf)), "")
}
