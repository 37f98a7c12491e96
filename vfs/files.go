package vfs

import (
	"errors"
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

// WriteFile makes or replaces a regular file in one step: a reader, or a crash,
// finds the old content or the new. It follows symlinks. A new file gets perm.
// A file that is replaced hands on its mode, and as much of its owner and its
// extended attributes as the caller may set, but its other hard links keep the
// old content. Errors: EISDIR, EINVAL for a special file.
func (t Tree) WriteFile(path string, content []byte, perm Mode) error {
	first := content[:min(len(content), MaxWrite)]
	return pathError("write", path, t.write(path, perm, first, func(ino Ino) error {
		for off := MaxWrite; off < len(content); off += MaxWrite {
			if _, err := t.FS.Write(&t.Caller, ino, uint64(off), content[off:min(len(content), off+MaxWrite)]); err != nil {
				return err
			}
		}
		return nil
	}))
}

// write is WriteFile for a file that begins with first, and that fill completes.
func (t Tree) write(path string, perm Mode, first []byte, fill func(Ino) error) error {
	p, err := t.locate(path, FollowAll)
	for err == nil {
		err = t.replace(&p, perm, first, fill)
		if !errors.Is(err, ErrChanged) && !errors.Is(err, syscall.EEXIST) {
			break
		}
		// Try again if another writer changed the name first, and not if it only looks free.
		now, locateErr := t.locate(path, FollowAll)
		if now.dir != p.dir || now.node.Ino != p.node.Ino {
			p, err = now, locateErr
		}
	}
	return err
}

func (t Tree) replace(p *place, perm Mode, first []byte, fill func(Ino) error) error {
	if p.wantDir {
		return syscall.EISDIR
	}
	spec := NewNode{How: Nameless, Mode: TypeRegular | perm.Perm()}
	if p.exists() {
		if err := t.inherit(&spec, p.node); err != nil {
			return err
		}
	}
	spec.Data = first
	made, err := t.FS.Create(&t.Caller, p.dir, "", spec)
	if err != nil {
		return err
	}
	defer t.FS.Release(made.Node.Ino)
	if err := fill(made.Node.Ino); err != nil {
		return err
	}
	_, _, err = t.FS.Link(&t.Caller, made.Node.Ino, p.dir, p.name, Version{Ino: p.node.Ino})
	return err
}

// inherit makes spec describe the successor of the file old.
func (t Tree) inherit(spec *NewNode, old Attr) error {
	c := &t.Caller
	if err := c.MayWriteData(&old); err != nil {
		return err
	}
	c.Wrote(&old, 0) // drops the set-id bits as a write in place would
	spec.Mode = TypeRegular | 0o600
	spec.Set = SetAttr{Fields: FieldMode, Mode: old.Mode, Owner: old.Owner}
	if c.privileged() {
		spec.Set.Fields |= FieldUID
	}
	if c.inGroup(old.GID) {
		spec.Set.Fields |= FieldGID
	}
	xattrs, err := t.FS.Xattrs(c, old.Ino, nil)
	switch {
	case errors.Is(err, syscall.ESTALE):
		return ErrChanged
	case err != nil && !errors.Is(err, syscall.EACCES):
		return err
	}
	successor := Attr{Mode: spec.Mode, Owner: c.Owner}
	for _, x := range xattrs {
		// Linux takes a file's capabilities away when it is written.
		if x.Name != "security.capability" && c.MaySetXattr(&successor, x) == nil {
			spec.Xattrs = append(spec.Xattrs, x)
		}
	}
	return nil
}
