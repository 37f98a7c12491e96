package vfs

import (
	"errors"
	"io"
	"slices"
	"sync"
	"syscall"
)

// draft is a file that is about to be written.
type draft struct {
	perm  Mode
	first []byte               // its first bytes
	fill  func(Ino) error      // adds the rest, once for each try
	may   func(old *Attr) bool // optional
}

// WriteFile makes or replaces a regular file in one step: a reader, or a crash,
// finds the old content or the new. It follows symlinks. A new file gets perm.
// A file that is replaced hands on its mode, and as much of its owner and its
// extended attributes as the caller may set, but its other hard links keep the
// old content. Errors: EISDIR, EINVAL for a special file.
func (t Tree) WriteFile(path string, content []byte, perm Mode) error {
	first := content[:min(len(content), MaxWrite)]
	_, err := t.write(path, draft{perm: perm, first: first, fill: func(ino Ino) error {
		_, err := t.Appender(ino).Write(content[len(first):])
		return err
	}})
	return pathError("write", path, err)
}

type copyBuffer [256 << 10]byte

var copyBuffers = sync.Pool{New: func() any { return new(copyBuffer) }}

// WriteFrom is WriteFile for content of any size, and returns the new file. If
// reading fails, nothing changes. Unless may is nil, it must approve the file
// that is replaced, or nil for none, or the error is ErrChanged.
func (t Tree) WriteFrom(path string, content io.Reader, perm Mode, may func(old *Attr) bool) (Attr, error) {
	var filled Ino // content can be read only once, so a later try copies the first
	defer func() {
		if filled != 0 {
			t.FS.Release(filled)
		}
	}()
	file, err := t.write(path, draft{perm: perm, may: may, fill: func(ino Ino) error {
		if filled != 0 {
			return t.cloneAll(ino, filled)
		}
		if err := t.FS.Hold(ino); err != nil {
			return err
		}
		filled = ino
		buf := copyBuffers.Get().(*copyBuffer)
		defer copyBuffers.Put(buf)
		_, err := io.CopyBuffer(t.Appender(ino), content, buf[:])
		return err
	}})
	return file, pathError("write", path, err)
}

// Appender returns a writer to the end of a regular file. It does not hold the node.
func (t Tree) Appender(ino Ino) io.Writer { return appender{t, ino} }

type appender struct {
	tree Tree
	ino  Ino
}

func (a appender) Write(p []byte) (n int, err error) {
	for part := range slices.Chunk(p, MaxWrite) {
		if _, err := a.tree.FS.Write(&a.tree.Caller, a.ino, Append, part); err != nil {
			return n, err
		}
		n += len(part)
	}
	return n, nil
}

func (t Tree) write(path string, d draft) (file Attr, err error) {
	p, err := t.locate(path, FollowAll)
	for err == nil {
		file, err = t.replace(&p, &d)
		if !errors.Is(err, ErrChanged) && !errors.Is(err, syscall.EEXIST) {
			break
		}
		// Try again if another writer changed the name first, and not if it only looks free.
		now, locateErr := t.locate(path, FollowAll)
		if now.dir != p.dir || now.node.Ino != p.node.Ino {
			p, err = now, locateErr
		}
	}
	return file, err
}

func (t Tree) replace(p *place, d *draft) (file Attr, err error) {
	if p.wantDir {
		return file, syscall.EISDIR
	}
	spec, replaced := NewNode{How: Nameless, Mode: TypeRegular | d.perm.Perm(), Data: d.first}, Version{Ino: p.node.Ino}
	var old *Attr
	if p.exists() {
		old = &p.node
		if err := t.inherit(&spec, p.node); err != nil {
			return file, err
		}
	}
	if d.may != nil {
		if replaced = p.node.Version(); !d.may(old) {
			return file, ErrChanged
		}
	}
	made, err := t.FS.Create(&t.Caller, p.dir, "", spec)
	if err != nil {
		return file, err
	}
	defer t.FS.Release(made.Node.Ino)
	if err := d.fill(made.Node.Ino); err != nil {
		return file, err
	}
	file, _, err = t.FS.Link(&t.Caller, made.Node.Ino, p.dir, p.name, replaced)
	return file, err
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
