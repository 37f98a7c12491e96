package posixtest

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// dir is one check's own empty directory, which anyone may write. It is the
// working directory, so that other users need no way through those above it.
type dir struct {
	*testing.T
	options
}

func enter(t *testing.T, opts options) *dir {
	d := &dir{t, opts}
	// Not by chmod, which some of the servers that these checks are run on lack.
	path, umask := filepath.Join(cmp.Or(opts.parent, os.TempDir()), "posixtest"+rand.Text()), unix.Umask(0)
	err := os.Mkdir(path, 0o777)
	unix.Umask(umask)
	d.ok(err)
	t.Cleanup(func() { d.ok(os.RemoveAll(path)) })
	t.Chdir(path)
	return d
}

func (d *dir) ok(errs ...error) {
	d.Helper()
	if err := errors.Join(errs...); err != nil {
		d.Fatal(err)
	}
}

// fails requires that each call gave want.
func (d *dir) fails(want error, errs ...error) {
	d.Helper()
	for i, err := range errs {
		if !errors.Is(err, want) {
			d.Errorf("call %d: got %v, want %v", i, err, want)
		}
	}
}

func equal[T comparable](d *dir, what string, got, want T) {
	d.Helper()
	if got != want {
		d.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

// as runs do as a user, whose group has the same number. Only root may call it.
func (d *dir) as(uid int, groups []int, do func()) {
	d.Helper()
	before, err := syscall.Getgroups()
	d.ok(err)
	gid := syscall.Getgid()
	defer func() { d.ok(syscall.Setresuid(0, 0, 0), syscall.Setresgid(gid, gid, gid), syscall.Setgroups(before)) }()
	d.ok(syscall.Setgroups(groups), syscall.Setresgid(uid, uid, uid), syscall.Setresuid(uid, uid, 0))
	do()
}

// The users and the group that checks act as.
const (
	alice = 1000
	bob   = 1001
	staff = 2000
)

// unprivileged runs do as any user but root.
func (d *dir) unprivileged(do func()) {
	d.Helper()
	if os.Geteuid() == 0 {
		d.as(alice, nil, do)
	} else {
		do()
	}
}

// open returns a file that is closed at the end of the check. A new one has the mode 0644.
func (d *dir) open(name string, flags int) *os.File {
	d.Helper()
	f, err := os.OpenFile(name, flags, 0o644)
	d.ok(err)
	d.Cleanup(func() { f.Close() })
	return f
}

// tryOpen opens and closes.
func tryOpen(name string, flags int) error {
	fd, err := unix.Open(name, flags|unix.O_CLOEXEC, 0o644)
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

func (d *dir) write(name, content string) {
	d.Helper()
	d.ok(os.WriteFile(name, []byte(content), 0o644))
}

func (d *dir) holds(name, want string) {
	d.Helper()
	content, err := os.ReadFile(name)
	d.ok(err)
	equal(d, "the content of "+name, string(content), want)
}

// readAt returns up to n bytes.
func (d *dir) readAt(f *os.File, off int64, n int) string {
	d.Helper()
	buf := make([]byte, n)
	n, err := unix.Pread(int(f.Fd()), buf, off)
	d.ok(err)
	return string(buf[:n])
}

// stat is lstat(2), but past the client's cache, so that it shows what the server kept.
func (d *dir) stat(name string) unix.Statx_t {
	d.Helper()
	return d.statx(unix.AT_FDCWD, name, unix.AT_SYMLINK_NOFOLLOW)
}

func (d *dir) fstat(f *os.File) unix.Statx_t {
	d.Helper()
	return d.statx(int(f.Fd()), "", unix.AT_EMPTY_PATH)
}

func (d *dir) statx(fd int, name string, flags int) (st unix.Statx_t) {
	d.Helper()
	d.ok(unix.Statx(fd, name, flags|unix.AT_STATX_FORCE_SYNC, unix.STATX_BASIC_STATS, &st))
	return st
}

func (d *dir) hasMode(name string, want uint16) {
	d.Helper()
	if got := d.stat(name).Mode; got != want {
		d.Errorf("the mode of %s: got %#o, want %#o", name, got, want)
	}
}

// list returns a directory's names in order, joined by slashes.
func (d *dir) list(name string) string {
	d.Helper()
	f, err := os.Open(name)
	d.ok(err)
	defer f.Close()
	names, err := f.Readdirnames(0)
	d.ok(err)
	slices.Sort(names)
	return strings.Join(names, "/")
}
