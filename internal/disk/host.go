package disk

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Host is the machine's own disk.
type Host struct{}

type hostFile struct {
	*os.File
	fd       int
	inMemory bool // on tmpfs, where nothing waits and a sync does nothing
}

func open(path string, flag int, perm fs.FileMode) (File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|flag, perm)
	if err != nil {
		return nil, err
	}
	fd := int(f.Fd())
	return &hostFile{f, fd, inMemory(fd)}, nil
}

// Create implements Disk.
func (Host) Create(path string, perm fs.FileMode) (File, error) {
	return open(path, os.O_CREATE|os.O_EXCL, perm)
}

// Open implements Disk.
func (Host) Open(path string) (File, error) { return open(path, 0, 0) }

// Link implements Disk.
func (Host) Link(from, to string) error { return os.Link(from, to) }

// Rename implements Disk.
func (Host) Rename(from, to string) error { return os.Rename(from, to) }

// Remove implements Disk.
func (Host) Remove(path string) error { return os.Remove(path) }

// Mkdir implements Disk.
func (Host) Mkdir(path string, perm fs.FileMode) error { return os.Mkdir(path, perm) }

// List implements Disk.
func (Host) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return names, err
}

// SyncDir implements Disk.
func (Host) SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Space implements Disk.
func (Host) Space(dir string) (Space, error) {
	var st unix.Statfs_t
	if err := unix.Statfs(dir, &st); err != nil {
		return Space{}, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	block := uint64(st.Bsize)
	return Space{Total: int64(st.Blocks * block), Free: int64(st.Bavail * block)}, nil
}

func (f *hostFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (f *hostFile) Descriptor() (int, bool) { return f.fd, true }
