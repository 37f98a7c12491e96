package vfs

import (
	"math"
	"time"
)

// Mode is a node's type and permission bits, with the values of Linux's st_mode.
type Mode uint32

// The node types, and the bits above the nine permission bits.
const (
	TypeFIFO    Mode = 0o010000
	TypeChar    Mode = 0o020000
	TypeDir     Mode = 0o040000
	TypeBlock   Mode = 0o060000
	TypeRegular Mode = 0o100000
	TypeSymlink Mode = 0o120000
	TypeSocket  Mode = 0o140000

	SetUID Mode = 0o4000
	SetGID Mode = 0o2000
	Sticky Mode = 0o1000
)

// Type returns the type alone.
func (m Mode) Type() Mode { return m & 0o170000 }

// Perm returns all but the type.
func (m Mode) Perm() Mode { return m & 0o7777 }

// IsDir reports whether the type is TypeDir.
func (m Mode) IsDir() bool { return m.Type() == TypeDir }

// IsRegular reports whether the type is TypeRegular.
func (m Mode) IsRegular() bool { return m.Type() == TypeRegular }

// IsSymlink reports whether the type is TypeSymlink.
func (m Mode) IsSymlink() bool { return m.Type() == TypeSymlink }

// Time is a count of nanoseconds since 1970, which covers the years 1678 to 2262.
type Time int64

// Unix returns the time sec seconds and nsec nanoseconds after 1970. Like
// Linux's own filesystems, it clamps a time that it cannot hold.
func Unix(sec int64, nsec uint32) Time {
	const limit = math.MaxInt64/int64(time.Second) - 5
	return Time(min(max(sec, -limit), limit)*int64(time.Second) + int64(nsec))
}

// TimeOf converts t, as Unix does.
func TimeOf(t time.Time) Time { return Unix(t.Unix(), uint32(t.Nanosecond())) }

// Unix splits t into seconds, rounded down, and nanoseconds.
func (t Time) Unix() (sec int64, nsec uint32) {
	std := t.Time()
	return std.Unix(), uint32(std.Nanosecond())
}

// Time converts t.
func (t Time) Time() time.Time { return time.Unix(0, int64(t)) }

// Owner is a user and a group.
type Owner struct {
	UID uint32 `json:"uid"`
	GID uint32 `json:"gid"`
}

// Device is the number of a character or block device.
type Device struct{ Major, Minor uint32 }

// Digest names a regular file's content without reading it. It changes whenever
// the content does, and at no other time unless SetAttr sets it.
type Digest struct {
	Sum [16]byte
	// Parts is 0 if Sum is the content's MD5. Otherwise Sum is opaque, like the
	// ETag of an S3 upload of that many parts. The tree's own digests have 1.
	Parts uint16
}

// Attr is a node's attributes. Reading does not move Atime.
type Attr struct {
	Ino   Ino
	Size  uint64 // DirSize for a directory, and the target's length for a symlink
	Used  uint64 // Size less the holes
	Atime Time
	Mtime Time
	Ctime Time // rises with every change, so it is also the change counter
	Mode  Mode
	Nlink uint32 // for a directory, 2 and one for each subdirectory
	Owner
	Device Device
	Digest Digest
}

// DirSize is the Size and Used of every directory.
const DirSize = 4096

// Version returns what identifies the node as it is now.
func (a *Attr) Version() Version { return Version{Ino: a.Ino, Ctime: a.Ctime} }

// Version is the condition of Link and Remove. A zero Ctime matches the node
// however it has changed.
type Version struct {
	Ino   Ino
	Ctime Time
}

// Matches reports whether a is that version.
func (v Version) Matches(a *Attr) bool {
	return v.Ino == a.Ino && (v.Ctime == 0 || v.Ctime == a.Ctime)
}

// Change is a node's attributes on both sides of one mutation, with nothing in between.
type Change struct{ Before, After Attr }

// Field is a set of the fields of a SetAttr.
type Field uint16

// The fields that SetAttr can change.
const (
	FieldMode Field = 1 << iota
	FieldUID
	FieldGID
	FieldSize
	FieldAtime    // to SetAttr.Atime
	FieldMtime    // to SetAttr.Mtime
	FieldAtimeNow // to the present
	FieldMtimeNow // to the present
	FieldDigest   // the caller vouches that it names the content
)

// SetAttr is a change of attributes. Ctime moves even if it names no field.
type SetAttr struct {
	Fields Field
	Mode   Mode // the type is ignored
	Owner
	Size         uint64
	Atime, Mtime Time
	Digest       Digest
	// IfCtime, unless zero, makes the change fail with ErrChanged on a node
	// that has another Ctime.
	IfCtime Time
}

// Has reports whether s names any of the fields.
func (s *SetAttr) Has(fields Field) bool { return s.Fields&fields != 0 }
