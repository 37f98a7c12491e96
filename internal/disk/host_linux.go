package disk

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// Sync leaves out the file's times, which would cost a journal commit each time.
func (f *hostFile) Sync() error {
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
