package fusefs

import (
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/vfs"
)

const (
	blockSize  = 4096
	sectorSize = 512
)

func (f *fileSystem) fillAttr(out *fuse.Attr, a *vfs.Attr) {
	owner := a.Owner
	if f.Squash != nil {
		owner = f.Squash.Shown
	}
	*out = fuse.Attr{
		Ino: uint64(a.Ino), Size: a.Size, Blocks: (a.Used + sectorSize - 1) / sectorSize, Blksize: blockSize,
		Mode: uint32(a.Mode), Nlink: a.Nlink, Owner: fuse.Owner{Uid: owner.UID, Gid: owner.GID},
		Rdev: uint32(unix.Mkdev(a.Device.Major, a.Device.Minor)),
	}
	out.Atime, out.Atimensec = split(a.Atime)
	out.Mtime, out.Mtimensec = split(a.Mtime)
	out.Ctime, out.Ctimensec = split(a.Ctime)
}

func split(t vfs.Time) (sec uint64, nsec uint32) {
	signed, nsec := t.Unix()
	return uint64(signed), nsec
}

// fillEntry gives the kernel a node that was read after seen outside changes.
func (f *fileSystem) fillEntry(out *fuse.EntryOut, a *vfs.Attr, seen uint64) {
	seconds := f.cache.remember(a.Ino, seen)
	*out = fuse.EntryOut{NodeId: swap(uint64(a.Ino), f.Root), EntryValid: seconds, AttrValid: seconds}
	f.fillAttr(&out.Attr, a)
}

func (f *fileSystem) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	seen := f.cache.changes.Load()
	attr, err := f.fs.GetAttr(f.caller(&in.InHeader), f.ino(in.NodeId))
	f.fillAttr(&out.Attr, &attr)
	out.AttrValid = f.cache.goodFor(attr.Ino, seen)
	return f.status(err)
}

func (f *fileSystem) SetAttr(_ <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	set := vfs.SetAttr{
		Mode: vfs.Mode(in.Mode), Owner: vfs.Owner{UID: in.Uid, GID: in.Gid}, Size: in.Size,
		Atime: vfs.Unix(int64(in.Atime), in.Atimensec), Mtime: vfs.Unix(int64(in.Mtime), in.Mtimensec),
	}
	if f.Squash != nil {
		if in.Valid&fuse.FATTR_UID != 0 && set.UID != f.Squash.Shown.UID || in.Valid&fuse.FATTR_GID != 0 && set.GID != f.Squash.Shown.GID {
			return fuse.EPERM
		}
		set.Owner = f.Squash.Stored
	}
	for _, pair := range [...]struct {
		bit   uint32
		field vfs.Field
	}{
		{fuse.FATTR_MODE, vfs.FieldMode}, {fuse.FATTR_UID, vfs.FieldUID}, {fuse.FATTR_GID, vfs.FieldGID},
		{fuse.FATTR_SIZE, vfs.FieldSize}, {fuse.FATTR_ATIME, vfs.FieldAtime}, {fuse.FATTR_MTIME, vfs.FieldMtime},
		{fuse.FATTR_ATIME_NOW, vfs.FieldAtimeNow}, {fuse.FATTR_MTIME_NOW, vfs.FieldMtimeNow},
	} {
		if in.Valid&pair.bit != 0 {
			set.Fields |= pair.field
		}
	}
	seen := f.cache.changes.Load()
	change, err := f.fs.SetAttr(f.caller(&in.InHeader), f.ino(in.NodeId), set)
	f.fillAttr(&out.Attr, &change.After)
	out.AttrValid = f.cache.goodFor(change.After.Ino, seen)
	return f.status(err)
}

func (f *fileSystem) GetXAttr(_ <-chan struct{}, h *fuse.InHeader, name string, dest []byte) (uint32, fuse.Status) {
	xattrs, err := f.fs.Xattrs(f.caller(h), f.ino(h.NodeId), nil)
	if err != nil {
		return 0, f.status(err)
	}
	for _, x := range xattrs {
		if x.Name == name {
			return fit(dest, []byte(x.Value))
		}
	}
	return 0, fuse.ENODATA
}

func (f *fileSystem) ListXAttr(_ <-chan struct{}, h *fuse.InHeader, dest []byte) (uint32, fuse.Status) {
	xattrs, err := f.fs.Xattrs(f.caller(h), f.ino(h.NodeId), nil)
	if err != nil {
		return 0, f.status(err)
	}
	var names []byte
	for _, x := range xattrs {
		names = append(append(names, x.Name...), 0)
	}
	return fit(dest, names)
}

func fit(dest, value []byte) (uint32, fuse.Status) {
	if copy(dest, value) < len(value) {
		return uint32(len(value)), fuse.ERANGE
	}
	return uint32(len(value)), fuse.OK
}

func (f *fileSystem) SetXAttr(_ <-chan struct{}, in *fuse.SetXAttrIn, name string, value []byte) fuse.Status {
	how := vfs.XattrSet
	switch {
	case in.Flags&unix.XATTR_CREATE != 0:
		how = vfs.XattrCreate
	case in.Flags&unix.XATTR_REPLACE != 0:
		how = vfs.XattrReplace
	}
	_, err := f.fs.SetXattr(f.caller(&in.InHeader), f.ino(in.NodeId), vfs.Xattr{Name: name, Value: string(value)}, how)
	return f.status(err)
}

func (f *fileSystem) RemoveXAttr(_ <-chan struct{}, h *fuse.InHeader, name string) fuse.Status {
	_, err := f.fs.SetXattr(f.caller(h), f.ino(h.NodeId), vfs.Xattr{Name: name}, vfs.XattrRemove)
	return f.status(err)
}
