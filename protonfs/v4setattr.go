package protonfs

import (
	"strconv"
	"syscall"
	"time"

	"github.com/wsfsd/wsfsd/internal/wire"
	"github.com/wsfsd/wsfsd/internal/xdr"
	"github.com/wsfsd/wsfsd/vfs"
)

// readSettings reads a fattr4 of attributes to set.
func (x *compound) readSettings() (set vfs.SetAttr, given bitmap) {
	given = readBitmap(&x.in)
	in := xdr.NewReader(x.in.Opaque(maxString))
	switch {
	case !given.without(x.supported()).empty():
		x.refuse(errAttrUnsupported)
		return set, given
	case !given.without(bitmap{settableAttrs}).empty():
		x.refuse(syscall.EINVAL)
		return set, given
	}
	for attr := range given.all() {
		switch attr {
		case attrSize:
			set.Fields, set.Size = set.Fields|vfs.FieldSize, in.Uint64()
		case attrMode:
			set.Fields, set.Mode = set.Fields|vfs.FieldMode, vfs.Mode(in.Uint32()).Perm()
		case attrOwner:
			set.Fields, set.UID = set.Fields|vfs.FieldUID, x.readNumericOwner(&in)
		case attrGroup:
			set.Fields, set.GID = set.Fields|vfs.FieldGID, x.readNumericOwner(&in)
		case attrSetAtime:
			set.Fields |= x.readTimeSetting(&in, &set.Atime, vfs.FieldAtime, vfs.FieldAtimeNow)
		case attrSetMtime:
			set.Fields |= x.readTimeSetting(&in, &set.Mtime, vfs.FieldMtime, vfs.FieldMtimeNow)
		}
	}
	if in.Bad() || len(in.Rest()) > 0 {
		x.in.Fail()
	}
	return set, given
}

func (x *compound) readNumericOwner(in *xdr.Reader) uint32 {
	id, err := strconv.ParseUint(wire.Borrow(in.Opaque(maxOpaque)), 10, 32)
	if err != nil {
		x.refuse(errBadOwner)
	}
	return uint32(id)
}

// readTimeSetting reads a settime4, and returns the field that it asks for.
func (x *compound) readTimeSetting(in *xdr.Reader, t *vfs.Time, toGiven, toNow vfs.Field) vfs.Field {
	if !in.Bool() {
		return toNow
	}
	sec, nsec := int64(in.Uint64()), in.Uint32()
	if nsec >= uint32(time.Second) {
		x.refuse(syscall.EINVAL)
	}
	*t = vfs.Unix(sec, nsec)
	return toGiven
}

func (x *compound) setAttr() error {
	id, n := x.readStateID(), x.current.node
	set, given := x.readSettings()
	if err := x.argsError(); err != nil {
		return err
	}
	if set.Has(vfs.FieldSize) {
		if err := x.authorize(id, shareWrite); err != nil {
			return err
		}
		// An open vouches for a truncation, and for nothing that comes with it.
		x.caller.Trusted = x.caller.Trusted && !set.Has(^(vfs.FieldSize | vfs.FieldMtimeNow))
	}
	x.spareOwnDelegation(n)
	change, err := n.export.FS.SetAttr(&x.caller, n.ino, set)
	if err != nil {
		return err
	}
	x.attr = change.After
	given.put(&x.out)
	return nil
}
