package vfs

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"sync/atomic"
	"syscall"
	"time"
)

// IOFS returns the tree as an fs.FS, which is also an fs.StatFS, an
// fs.ReadFileFS and an fs.ReadLinkFS. Its files can seek and read at an offset,
// and stay readable until they are closed. FileInfo.Sys returns an Attr.
func (t Tree) IOFS() fs.FS { return &ioFS{t} }

type ioFS struct{ tree Tree }

// withValidPath calls do unless name breaks the rules of io/fs, which are stricter than a Tree's.
func withValidPath[T any](op, name string, do func(string) (T, error)) (T, error) {
	if !fs.ValidPath(name) {
		var zero T
		return zero, pathError(op, name, fs.ErrInvalid)
	}
	return do(name)
}

func (f *ioFS) ReadFile(name string) ([]byte, error) {
	return withValidPath("read", name, f.tree.ReadFile)
}

func (f *ioFS) ReadLink(name string) (string, error) {
	return withValidPath("readlink", name, f.tree.Readlink)
}

func (f *ioFS) Stat(name string) (fs.FileInfo, error)  { return info(name, f.tree.Stat) }
func (f *ioFS) Lstat(name string) (fs.FileInfo, error) { return info(name, f.tree.Lstat) }

func info(name string, stat func(string) (Attr, error)) (fs.FileInfo, error) {
	attr, err := withValidPath("stat", name, stat)
	if err != nil {
		return nil, err
	}
	return fileInfo{path.Base(name), attr}, nil
}

func (f *ioFS) Open(name string) (fs.File, error) { return withValidPath("open", name, f.open) }

func (f *ioFS) open(name string) (fs.File, error) {
	p, err := f.tree.find(name, FollowAll)
	if err == nil {
		err = f.tree.FS.Hold(p.node.Ino)
	}
	if err != nil {
		return nil, pathError("open", name, err)
	}
	return &ioFile{nodeReader: nodeReader{f.tree, p.node.Ino}, path: name}, nil
}

type ioFile struct {
	nodeReader
	path   string
	closed atomic.Bool
	off    int64
	cookie Cookie
}

func (f *ioFile) attr(op string) (Attr, error) {
	if f.closed.Load() {
		return Attr{}, pathError(op, f.path, fs.ErrClosed)
	}
	attr, err := f.tree.FS.GetAttr(&f.tree.Caller, f.ino)
	return attr, pathError(op, f.path, err)
}

func (f *ioFile) Stat() (fs.FileInfo, error) {
	attr, err := f.attr("stat")
	if err != nil {
		return nil, err
	}
	return fileInfo{path.Base(f.path), attr}, nil
}

func (f *ioFile) ReadAt(buf []byte, off int64) (int, error) {
	if f.closed.Load() {
		return 0, pathError("read", f.path, fs.ErrClosed)
	}
	n, err := f.nodeReader.ReadAt(buf, off)
	if errors.Is(err, io.EOF) {
		return n, err
	}
	return n, pathError("read", f.path, err)
}

func (f *ioFile) Read(buf []byte) (int, error) {
	n, err := f.ReadAt(buf, f.off)
	f.off += int64(n)
	return n, err
}

func (f *ioFile) Seek(off int64, whence int) (int64, error) {
	attr, err := f.attr("seek")
	if err != nil {
		return 0, err
	}
	switch whence {
	case io.SeekCurrent:
		off += f.off
	case io.SeekEnd:
		off += int64(attr.Size)
	}
	if off < 0 || whence < io.SeekStart || whence > io.SeekEnd {
		return 0, pathError("seek", f.path, syscall.EINVAL)
	}
	f.off = off
	return off, nil
}

func (f *ioFile) ReadDir(n int) ([]fs.DirEntry, error) {
	if f.closed.Load() {
		return nil, pathError("readdir", f.path, fs.ErrClosed)
	}
	var list []fs.DirEntry
	for e, err := range f.tree.entriesAfter(f.ino, f.cookie, WithAttrs) {
		if err != nil {
			return list, pathError("readdir", f.path, err)
		}
		f.cookie = e.Cookie
		if list = append(list, fs.FileInfoToDirEntry(fileInfo{e.Name, e.Attr})); len(list) == n {
			break
		}
	}
	if n > 0 && len(list) == 0 {
		return nil, io.EOF
	}
	return list, nil
}

func (f *ioFile) Close() error {
	if f.closed.Swap(true) {
		return pathError("close", f.path, fs.ErrClosed)
	}
	f.tree.FS.Release(f.ino)
	return nil
}

type fileInfo struct {
	name string
	attr Attr
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return int64(i.attr.Size) }
func (i fileInfo) Mode() fs.FileMode  { return i.attr.Mode.FileMode() }
func (i fileInfo) ModTime() time.Time { return i.attr.Mtime.Time() }
func (i fileInfo) IsDir() bool        { return i.attr.Mode.IsDir() }
func (i fileInfo) Sys() any           { return i.attr }

// FileMode converts m.
func (m Mode) FileMode() fs.FileMode {
	mode := fs.FileMode(m) & fs.ModePerm
	switch m.Type() {
	case TypeDir:
		mode |= fs.ModeDir
	case TypeSymlink:
		mode |= fs.ModeSymlink
	case TypeFIFO:
		mode |= fs.ModeNamedPipe
	case TypeSocket:
		mode |= fs.ModeSocket
	case TypeBlock:
		mode |= fs.ModeDevice
	case TypeChar:
		mode |= fs.ModeDevice | fs.ModeCharDevice
	}
	if m&SetUID != 0 {
		mode |= fs.ModeSetuid
	}
	if m&SetGID != 0 {
		mode |= fs.ModeSetgid
	}
	if m&Sticky != 0 {
		mode |= fs.ModeSticky
	}
	return mode
}
