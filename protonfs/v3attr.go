package protonfs

import (
	"encoding/binary"
	"math"
	"syscall"
	"time"

	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/internal/xdr"
	"github.com/wsfsd/wsfsd/vfs"
)

const (
	fattrSize  = 84
	postOpSize = 4 + fattrSize
)

// fileTime clamps t to the years 1970 to 2106, which are all that NFSv3 has.
func fileTime(t vfs.Time) nfs.FileTime {
	const second = uint64(time.Second)
	ns := min(uint64(max(t, 0)), (math.MaxUint32+1)*second-1)
	return nfs.FileTime{Seconds: uint32(ns / second), Nseconds: uint32(ns % second)}
}

func packTime(t vfs.Time) uint64 {
	ft := fileTime(t)
	return uint64(ft.Seconds)<<32 | uint64(ft.Nseconds)
}

func putFattr(w *xdr.Writer, export *vfs.Export, a *vfs.Attr) {
	b, be := (*[fattrSize]byte)(w.Extend(fattrSize)), binary.BigEndian
	be.PutUint32(b[0:], uint32(fileType(a.Mode)))
	be.PutUint32(b[4:], uint32(a.Mode.Perm()))
	be.PutUint32(b[8:], a.Nlink)
	be.PutUint32(b[12:], a.UID)
	be.PutUint32(b[16:], a.GID)
	be.PutUint64(b[20:], a.Size)
	be.PutUint64(b[28:], a.Used)
	be.PutUint32(b[36:], a.Device.Major)
	be.PutUint32(b[40:], a.Device.Minor)
	be.PutUint64(b[44:], export.Credentials.FSID)
	be.PutUint64(b[52:], uint64(a.Ino))
	be.PutUint64(b[60:], packTime(a.Atime))
	be.PutUint64(b[68:], packTime(a.Mtime))
	be.PutUint64(b[76:], packTime(a.Ctime))
}

// putPostOp writes a post_op_attr.
func putPostOp(w *xdr.Writer, export *vfs.Export, a *vfs.Attr) {
	w.Bool(true)
	putFattr(w, export, a)
}

// putWcc writes a wcc_data. A client that has cached Before keeps its cache.
func putWcc(w *xdr.Writer, export *vfs.Export, change *vfs.Change) {
	w.Bool(true)
	w.Uint64(change.Before.Size)
	w.Uint64(packTime(change.Before.Mtime))
	w.Uint64(packTime(change.Before.Ctime))
	putPostOp(w, export, &change.After)
}

func (c *call) readTime() vfs.Time {
	sec, nsec := c.in.Uint32(), c.in.Uint32()
	if nsec >= uint32(time.Second) {
		c.refuse(syscall.EINVAL)
	}
	return vfs.Unix(int64(sec), nsec)
}

// readSattr reads a sattr3.
func (c *call) readSattr() (set vfs.SetAttr) {
	if c.in.Bool() {
		set.Fields, set.Mode = set.Fields|vfs.FieldMode, vfs.Mode(c.in.Uint32()).Perm()
	}
	if c.in.Bool() {
		set.Fields, set.UID = set.Fields|vfs.FieldUID, c.in.Uint32()
	}
	if c.in.Bool() {
		set.Fields, set.GID = set.Fields|vfs.FieldGID, c.in.Uint32()
	}
	if c.in.Bool() {
		set.Fields, set.Size = set.Fields|vfs.FieldSize, c.in.Uint64()
	}
	set.Fields |= c.readSetTime(&set.Atime, vfs.FieldAtime, vfs.FieldAtimeNow)
	set.Fields |= c.readSetTime(&set.Mtime, vfs.FieldMtime, vfs.FieldMtimeNow)
	return set
}

// readSetTime reads a set_atime or set_mtime, and returns the field that it asks for, if any.
func (c *call) readSetTime(t *vfs.Time, toGiven, toNow vfs.Field) vfs.Field {
	const serverTime, clientTime = 1, 2
	switch c.in.UpTo(clientTime) {
	case serverTime:
		return toNow
	case clientTime:
		*t = c.readTime()
		return toGiven
	}
	return 0
}
