package local

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Disk is the seam through which a repository is written, so that tests can make
// each step fail or crash. Reads go to the host, as git's do.
type Disk interface {
	// Create makes a new file, and fails if the name is taken.
	Create(path string, perm fs.FileMode) (File, error)
	Link(from, to string) error
	Rename(from, to string) error
	Remove(path string) error
	Mkdir(path string) error
	SyncDir(path string) error
}

// File is a file that is being written.
type File interface {
	io.WriteCloser
	Sync() error
}

// HostDisk is the real Disk.
type HostDisk struct{}

// Create implements Disk.
func (HostDisk) Create(path string, perm fs.FileMode) (File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
}

// Link implements Disk.
func (HostDisk) Link(from, to string) error { return os.Link(from, to) }

// Rename implements Disk.
func (HostDisk) Rename(from, to string) error { return os.Rename(from, to) }

// Remove implements Disk.
func (HostDisk) Remove(path string) error { return os.Remove(path) }

// Mkdir implements Disk.
func (HostDisk) Mkdir(path string) error { return os.Mkdir(path, 0o777) }

// SyncDir implements Disk.
func (HostDisk) SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// ReplaceFile gives a private file new content, atomically and durably.
func ReplaceFile(path string, data []byte) error {
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := fill(f, data); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return HostDisk{}.SyncDir(filepath.Dir(path))
}

// fill writes data, makes it durable and closes f.
func fill(f File, data []byte) error {
	if _, err := f.Write(data); err != nil {
		f.Close()
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
