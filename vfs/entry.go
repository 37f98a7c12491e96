package vfs

import (
	"strings"
	"syscall"
)

// Cookie is a position in a directory. Zero is its start.
type Cookie uint64

// FirstCookie is the lowest cookie of an entry. Those below it are left for
// front ends that list "." and "..".
const FirstCookie Cookie = 3

// Detail says how much of each entry a listing needs.
type Detail bool

const (
	// NamesOnly needs only Ino and the type in Mode.
	NamesOnly Detail = false
	// WithAttrs needs every attribute.
	WithAttrs Detail = true
)

// Entry is a name in a directory. The caller may keep Name.
type Entry struct {
	Name   string
	Cookie Cookie
	Attr   Attr
}

// Page describes the result of one listing call. It is full unless End is set.
type Page struct {
	Len    int  // entries filled in
	End    bool // no entry follows them
	Dir    Attr
	Parent Ino
}

// CreateMode says what Create does about a name that is taken.
type CreateMode uint8

const (
	// Fail returns EEXIST.
	Fail CreateMode = iota
	// Reuse returns the regular file that is there, unchanged, as open(2) does
	// without O_EXCL. It gives EISDIR for a directory, and EEXIST for the rest.
	Reuse
	// Verify is NFS's exclusive create. It returns the regular file that is
	// there if that was made with the same Verifier and has not changed since.
	Verify
	// Nameless ignores the name and makes a regular file with no links, held
	// once, for a later Link. It takes its group from dir as usual.
	Nameless
)

// NewNode describes a node for Create, which makes all of it or none.
type NewNode struct {
	How      CreateMode
	Mode     Mode // type and permissions
	Device   Device
	Verifier uint64
	Data     []byte // a symlink's target, or a regular file's first bytes
	Xattrs   []Xattr
	Set      SetAttr // applied last, as SetAttr would apply it
}

// Created is the result of Create.
type Created struct {
	Node    Attr
	Dir     Change
	Existed bool // Reuse or Verify found the file, and nothing changed
}

// Removal says which kind of node Remove may unlink.
type Removal bool

const (
	// Unlink removes anything but a directory.
	Unlink Removal = false
	// Rmdir removes an empty directory.
	Rmdir Removal = true
)

// Xattr is an extended attribute. Its value is any bytes.
type Xattr struct{ Name, Value string }

// XattrOp says what SetXattr does.
type XattrOp uint8

// The operations of SetXattr.
const (
	XattrSet     XattrOp = iota
	XattrCreate          // EEXIST if it is there
	XattrReplace         // ENODATA if it is not
	XattrRemove          // ENODATA if it is not
)

// CheckName returns the errno for a string that cannot be a name. It lets "."
// and ".." pass, because each method has its own answer for them.
func CheckName(name string) error {
	switch {
	case len(name) > MaxName:
		return syscall.ENAMETOOLONG
	case name == "", strings.IndexByte(name, '/') >= 0, strings.IndexByte(name, 0) >= 0:
		return syscall.EINVAL
	}
	return nil
}

// IsDots reports whether name is "." or "..".
func IsDots(name string) bool { return name == "." || name == ".." }
