package disk

import (
	"errors"
	"io/fs"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An ordinary system call wakes the runtime's monitor thread if the process was
// idle, and for a lone request that costs more than the request. So the calls
// that only copy a little to or from the page cache are made raw.
const maxRaw = 64 << 10

func inMemory(fd int) bool {
	var st unix.Statfs_t
	return unix.Fstatfs(fd, &st) == nil && st.Type == unix.TMPFS_MAGIC
}

// raw reports whether preadv2 or pwritev2 moved all of p. If not, the ordinary call does it again, and has the error.
func (f *hostFile) raw(call uintptr, p []byte, off int64, flags uintptr) bool {
	if len(p) == 0 || len(p) > maxRaw {
		return false
	}
	iov := unix.Iovec{Base: &p[0]}
	iov.SetLen(len(p))
	n, _, errno := unix.RawSyscall6(call, uintptr(f.fd), uintptr(unsafe.Pointer(&iov)), 1, uintptr(off), uintptr(off>>32), flags)
	return errno == 0 && int(n) == len(p)
}

func (f *hostFile) ReadAt(p []byte, off int64) (int, error) {
	flags := uintptr(unix.RWF_NOWAIT)
	if f.inMemory {
		flags = 0
	}
	if f.raw(unix.SYS_PREADV2, p, off, flags) {
		return len(p), nil
	}
	return f.File.ReadAt(p, off)
}

func (f *hostFile) WriteAt(p []byte, off int64) (int, error) {
	if f.raw(unix.SYS_PWRITEV2, p, off, 0) {
		return len(p), nil
	}
	return f.File.WriteAt(p, off)
}

// Sync leaves out the file's times, which would cost a journal commit each time.
func (f *hostFile) Sync() error {
	if f.inMemory {
		return nil
	}
	return f.call("fdatasync", func() error { return unix.Fdatasync(f.fd) })
}

func (f *hostFile) Writeback(off, n int64) {
	_ = unix.SyncFileRange(f.fd, off, n, unix.SYNC_FILE_RANGE_WRITE) // Sync reports a failure
}

func (f *hostFile) Allocate(n int64) error {
	err := f.call("fallocate", func() error { return unix.Fallocate(f.fd, 0, 0, n) })
	if errors.Is(err, errors.ErrUnsupported) {
		return nil // such a filesystem copies on write, so no file could set space aside
	}
	return err
}

func (f *hostFile) call(op string, call func() error) error {
	err := call()
	for errors.Is(err, unix.EINTR) {
		err = call()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: f.Name(), Err: err}
	}
	return nil
}
