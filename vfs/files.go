package vfs

import (
	"io"
	"syscall"
)

// MaxReadFile is the size of the largest file that ReadFile returns. A sparse
// file can claim any size.
const MaxReadFile = 1 << 30

// ReadFile returns a regular file's content as it was at one moment.
// Errors: EISDIR, EINVAL for a special file, EFBIG past MaxReadFile.
func (t Tree) ReadFile(path string) ([]byte, error) {
	p, err := t.find(path, FollowAll)
	if err == nil && p.node.Size > MaxReadFile {
		err = syscall.EFBIG // before Read fetches any of it
	}
	if err != nil {
		return nil, pathError("read", path, err)
	}
	content, err := t.readAll(p.node.Ino)
	return content, pathError("read", path, err)
}

// Readlink returns a symlink's target, or EINVAL for any other node.
func (t Tree) Readlink(path string) (string, error) {
	p, err := t.find(path, FollowDirs)
	if err == nil && !p.node.Mode.IsSymlink() {
		err = syscall.EINVAL
	}
	if err != nil {
		return "", pathError("readlink", path, err)
	}
	target, err := t.readAll(p.node.Ino)
	return string(target), pathError("readlink", path, err)
}

func (t Tree) readAll(ino Ino) ([]byte, error) {
	var data Data
	defer data.Release()
	attr, err := t.FS.Read(&t.Caller, ino, 0, MaxReadFile, &data)
	if err != nil {
		return nil, err
	}
	if attr.Size > MaxReadFile {
		return nil, syscall.EFBIG
	}
	content := make([]byte, data.Len())
	if _, err := data.CopyTo(content); err != nil {
		return nil, err
	}
	return content, nil
}

// ReaderAt returns a reader of a regular file, or of a symlink's target. It does not hold the node.
func (t Tree) ReaderAt(ino Ino) io.ReaderAt { return &nodeReader{t, ino} }

type nodeReader struct {
	tree Tree
	ino  Ino
}

func (r *nodeReader) ReadAt(buf []byte, off int64) (int, error) {
	if off < 0 {
		return 0, syscall.EINVAL
	}
	var data Data
	defer data.Release()
	if _, err := r.tree.FS.Read(&r.tree.Caller, r.ino, uint64(off), len(buf), &data); err != nil {
		return 0, err
	}
	n, err := data.CopyTo(buf)
	if err == nil && n < len(buf) {
		err = io.EOF
	}
	return n, err
}

// Sync makes every change that has returned survive a power cut.
func (t Tree) Sync() error { return t.FS.Sync(&t.Caller) }
