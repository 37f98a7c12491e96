package posixtest

import (
	"os"

	"golang.org/x/sys/unix"
)

// Git writes its objects so.
func readOnlyFileCanBeCreatedForWriting(d *dir) {
	d.unprivileged(func() {
		f, err := os.OpenFile("object", os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o444)
		d.ok(err)
		d.ok(errOf(f.WriteString("data")), f.Sync(), f.Close())
		d.holds("object", "data")
		d.hasMode("object", unix.S_IFREG|0o444)
		d.fails(unix.EACCES, tryOpen("object", os.O_WRONLY))
	})
}

func openFileOutlivesItsPermissions(d *dir) {
	d.unprivileged(func() {
		f := d.open("f", createFlags)
		d.ok(f.Chmod(0), errOf(f.WriteString("data")), f.Truncate(3), f.Sync())
		equal(d, "the content", d.readAt(f, 0, 10), "dat")
		d.ok(f.Close())
	})
}

func modesBindTheOwner(d *dir) {
	d.unprivileged(func() {
		d.ok(os.Mkdir("d", 0o755))
		defer func() { d.ok(os.Chmod("d", 0o755)) }()
		d.write("d/f", "data")
		d.ok(os.Chmod("d/f", 0o077))
		d.fails(unix.EACCES, tryOpen("d/f", os.O_RDONLY), tryOpen("d/f", os.O_WRONLY), os.Truncate("d/f", 0), unix.Access("d/f", unix.X_OK))
		d.ok(os.Chmod("d", 0o555))
		d.fails(unix.EACCES, tryOpen("d/g", os.O_CREATE), os.Mkdir("d/g", 0o755), unix.Unlink("d/f"), unix.Rename("d/f", "f"), os.Symlink("f", "d/g"))
		d.ok(os.Chmod("d", 0o333))
		d.fails(unix.EACCES, errOf(os.ReadDir("d")))
		d.write("d/g", "unlisted")
		d.ok(os.Chmod("d", 0o666))
		d.fails(unix.EACCES, errOf(os.Stat("d/f")), os.Chdir("d"))
		equal(d, "the names", d.list("d"), "f/g")
	})
}

func writingDropsSetID(d *dir) {
	d.unprivileged(func() {
		d.write("f", "data")
		d.ok(unix.Chmod("f", 0o6755))
		f := d.open("f", os.O_WRONLY)
		d.ok(errOf(f.WriteString("x")), f.Close())
		d.hasMode("f", unix.S_IFREG|0o755)
		d.ok(unix.Chmod("f", 0o6755), os.Truncate("f", 1))
		d.hasMode("f", unix.S_IFREG|0o755)
	})
}

func (d *dir) hasOwner(name string, uid, gid uint32) {
	d.Helper()
	st := d.stat(name)
	equal(d, "the owner of "+name, [2]uint32{st.Uid, st.Gid}, [2]uint32{uid, gid})
}

func ownersAreKept(d *dir) {
	d.as(alice, []int{staff}, func() {
		d.write("file", "")
		d.ok(os.Mkdir("dir", 0o755), os.Symlink("file", "link"), unix.Mkfifo("fifo", 0o644))
	})
	for _, name := range []string{"link", "file", "dir", "fifo"} {
		d.hasOwner(name, alice, alice)
		d.ok(os.Lchown(name, bob, -1))
		d.hasOwner(name, bob, alice)
		d.ok(os.Lchown(name, -1, 65534))
		d.hasOwner(name, bob, 65534)
	}
}

func modesBindOtherUsers(d *dir) {
	d.ok(os.Mkdir("d", 0o770), os.WriteFile("f", []byte("data"), 0o460), os.WriteFile("not-staff", nil, 0o604))
	d.ok(os.Chown("d", alice, staff), os.Chown("f", alice, staff), os.Chown("not-staff", alice, staff))
	d.as(bob, nil, func() {
		d.fails(unix.EACCES, tryOpen("f", os.O_RDONLY), os.Truncate("f", 0), tryOpen("d/x", os.O_CREATE), errOf(os.ReadDir("d")))
		d.ok(tryOpen("not-staff", os.O_RDONLY))
	})
	d.as(bob, []int{staff}, func() {
		d.write("f", "by a member")
		d.write("d/x", "")
		d.ok(os.Remove("d/x"))
		d.fails(unix.EACCES, tryOpen("not-staff", os.O_RDONLY))
	})
	d.ok(os.Chmod("f", 0))
	d.holds("f", "by a member")
	d.fails(unix.EACCES, unix.Access("f", unix.X_OK))
}

func onlyOwnersChangeAttributes(d *dir) {
	past := unix.NsecToTimespec(1e18)
	d.ok(os.WriteFile("f", nil, 0o666), os.Chown("f", alice, bob))
	d.as(bob, nil, func() {
		d.fails(unix.EPERM, os.Chmod("f", 0o777), os.Chown("f", bob, -1), os.Chown("f", -1, bob), setTimes("f", past, past))
		d.ok(unix.Utimes("f", nil))
	})
	d.as(alice, []int{staff}, func() {
		d.ok(unix.Chmod("f", 0o2755))
		d.hasMode("f", unix.S_IFREG|0o755) // she is not in its group
		d.fails(unix.EPERM, os.Chown("f", bob, -1), os.Chown("f", -1, 0))
		d.ok(os.Chown("f", alice, staff), setTimes("f", past, past), unix.Chmod("f", 0o2755))
	})
	d.hasOwner("f", alice, staff)
	d.hasMode("f", unix.S_IFREG|0o2755)
	d.as(bob, nil, func() { d.fails(unix.EACCES, unix.Utimes("f", nil)) })
}

func stickyDirectoryProtectsNames(d *dir) {
	d.ok(unix.Mkdir("tmp", 0o1777))
	d.as(alice, nil, func() { d.ok(os.WriteFile("tmp/hers", nil, 0o666), os.Mkdir("tmp/dir", 0o777)) })
	d.as(bob, nil, func() {
		d.write("tmp/his", "")
		d.fails(unix.EPERM, unix.Unlink("tmp/hers"), unix.Rmdir("tmp/dir"), unix.Rename("tmp/hers", "taken"), unix.Rename("tmp/his", "tmp/hers"))
		d.ok(unix.Unlink("tmp/his"))
	})
	d.ok(os.Chown("tmp", bob, bob))
	d.as(bob, nil, func() { d.ok(unix.Unlink("tmp/hers")) })
	equal(d, "the names", d.list("tmp"), "dir")
}

func setgidDirectoryPassesOnItsGroup(d *dir) {
	d.ok(os.Mkdir("d", 0o777), os.Chown("d", 0, staff), unix.Chmod("d", 0o2777))
	d.as(alice, nil, func() {
		d.write("d/file", "")
		d.ok(os.Mkdir("d/dir", 0o755), os.Symlink("file", "d/link"), unix.Mkfifo("d/fifo", 0o644))
	})
	for _, name := range []string{"d/file", "d/dir", "d/link", "d/fifo"} {
		d.hasOwner(name, alice, staff)
	}
	d.hasMode("d/dir", unix.S_IFDIR|0o2755)
	d.hasMode("d/file", unix.S_IFREG|0o644)
}

func chownDropsSetID(d *dir) {
	d.write("f", "")
	d.ok(os.Mkdir("d", 0o755), unix.Chmod("f", 0o6755), unix.Chmod("d", 0o6755))
	d.write("f", "root's writes leave them")
	d.hasMode("f", unix.S_IFREG|0o6755)
	d.ok(os.Chown("f", alice, alice), os.Chown("d", alice, alice))
	d.hasMode("f", unix.S_IFREG|0o755)
	d.hasMode("d", unix.S_IFDIR|0o6755)
}
