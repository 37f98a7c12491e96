// Package disk is the seam through which durable state reaches the disk, so
// that tests can put one that fails and crashes in its place.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
)

// Disk is a file tree. A write is durable once its file is synced, and a new,
// renamed or removed name once its directory is.
type Disk interface {
	// Create makes a file for reading and writing. It fails if the name is taken.
	Create(path string, perm fs.FileMode) (File, error)
	// Open opens a file for reading and writing.
	Open(path string) (File, error)
	// Link gives a file a second name. It fails if that is taken.
	Link(from, to string) error
	Rename(from, to string) error
	Remove(path string) error
	Mkdir(path string, perm fs.FileMode) error
	// List returns the names in a directory, sorted.
	List(dir string) ([]string, error)
	SyncDir(dir string) error
	// Space measures the filesystem that holds dir.
	Space(dir string) (Space, error)
}

// File is an open file.
type File interface {
	io.ReaderAt
	// WriteAt is for a disk of this machine: a short one that stalls can stall the whole process.
	io.WriterAt
	// Write goes on from the last Write, and suits any filesystem.
	io.Writer
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	// Sync makes the content and the size durable. After a failure, writes made
	// before it may never become durable, even if a later Sync succeeds.
	Sync() error
	// Writeback starts writing a range out, without waiting, so that a later Sync is short.
	Writeback(off, n int64)
	// Allocate sets aside the file's first n bytes.
	Allocate(n int64) error
	// Descriptor returns the host's descriptor, if reads may use it.
	Descriptor() (fd int, ok bool)
}

// Space is the size of a filesystem, and the bytes that a plain user can still fill.
type Space struct{ Total, Free int64 }

// MkdirAll makes a directory and those above it, durably.
func MkdirAll(d Disk, dir string, perm fs.FileMode) error {
	parent := filepath.Dir(dir)
	err := d.Mkdir(dir, perm)
	if errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err = MkdirAll(d, parent, perm); err == nil {
			err = d.Mkdir(dir, perm)
		}
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil:
		return err
	}
	return d.SyncDir(parent)
}

// ReadFile returns a file's content.
func ReadFile(d Disk, path string) ([]byte, error) {
	f, err := d.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := f.Size()
	if err != nil {
		return nil, err
	}
	content := make([]byte, size)
	_, err = io.ReadFull(io.NewSectionReader(f, 0, size), content)
	return content, err
}

// Fill writes data, makes it durable and closes f.
func Fill(f File, data []byte) error {
	_, err := f.Write(data)
	if err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// ReplaceFile gives a private file new content, atomically and durably. One caller at a time may replace a path.
func ReplaceFile(d Disk, path string, data []byte) error {
	temp := path + ".new"
	if err := d.Remove(temp); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f, err := d.Create(temp, 0o600)
	if err != nil {
		return err
	}
	if err := Fill(f, data); err != nil {
		return err
	}
	if err := d.Rename(temp, path); err != nil {
		return err
	}
	return d.SyncDir(filepath.Dir(path))
}
