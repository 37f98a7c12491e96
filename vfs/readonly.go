package vfs

import "syscall"

// ReadOnly returns a view of fsys that answers every mutation with EROFS.
func ReadOnly(fsys FS) FS { return readOnly{fsys} }

// IsReadOnly reports whether fsys came from ReadOnly, for a front end that has
// to refuse an open or a lock, which are not mutations.
func IsReadOnly(fsys FS) bool {
	_, ok := fsys.(readOnly)
	return ok
}

// readOnly does not embed the FS, so that a method added to the interface
// cannot pass through unnoticed.
type readOnly struct{ fs FS }

func (r readOnly) GetAttr(c *Caller, ino Ino) (Attr, error) { return r.fs.GetAttr(c, ino) }

// Access hides MayWrite from files, or an NFS client would let them be opened
// and report the refusal only at close, which programs ignore. A change to a
// directory is refused at once, with the clearer EROFS.
func (r readOnly) Access(c *Caller, ino Ino) (Access, Attr, error) {
	access, attr, err := r.fs.Access(c, ino)
	if attr.Mode.IsRegular() {
		access &^= MayWrite
	}
	return access, attr, err
}

func (r readOnly) Lookup(c *Caller, dir Ino, name string) (node, parent Attr, err error) {
	return r.fs.Lookup(c, dir, name)
}

func (r readOnly) ReadDir(c *Caller, dir Ino, after Cookie, detail Detail, out []Entry) (Page, error) {
	return r.fs.ReadDir(c, dir, after, detail, out)
}

func (r readOnly) List(c *Caller, dir Ino, from string, detail Detail, out []Entry) (Page, error) {
	return r.fs.List(c, dir, from, detail, out)
}

func (r readOnly) Read(c *Caller, ino Ino, off uint64, n int, out *Data) (Attr, error) {
	return r.fs.Read(c, ino, off, n, out)
}

func (r readOnly) Xattrs(c *Caller, ino Ino, out []Xattr) ([]Xattr, error) {
	return r.fs.Xattrs(c, ino, out)
}

func (r readOnly) Hold(ino Ino) error               { return r.fs.Hold(ino) }
func (r readOnly) Release(ino Ino)                  { r.fs.Release(ino) }
func (r readOnly) Sync(c *Caller) error             { return r.fs.Sync(c) }
func (r readOnly) StatFS(c *Caller) (StatFS, error) { return r.fs.StatFS(c) }
func (r readOnly) Locks() *LockTable                { return r.fs.Locks() }

func (readOnly) SetAttr(*Caller, Ino, SetAttr) (Change, error) { return Change{}, syscall.EROFS }

func (readOnly) Write(*Caller, Ino, uint64, []byte) (Change, error) { return Change{}, syscall.EROFS }

func (readOnly) Clone(*Caller, Ino, Ino, uint64, uint64) (Change, error) {
	return Change{}, syscall.EROFS
}

func (readOnly) Create(*Caller, Ino, string, NewNode) (Created, error) {
	return Created{}, syscall.EROFS
}

func (readOnly) Link(*Caller, Ino, Ino, string, Version) (Attr, Change, error) {
	return Attr{}, Change{}, syscall.EROFS
}

func (readOnly) Remove(*Caller, Ino, string, Removal, Version) (Change, error) {
	return Change{}, syscall.EROFS
}

func (readOnly) Rename(*Caller, Ino, string, Ino, string) (from, to Change, err error) {
	return Change{}, Change{}, syscall.EROFS
}

func (readOnly) SetXattr(*Caller, Ino, Xattr, XattrOp) (Change, error) {
	return Change{}, syscall.EROFS
}
