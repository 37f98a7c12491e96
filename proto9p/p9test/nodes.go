package p9test

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"syscall"

	"github.com/hugelgupf/p9/p9"
	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/vfs"
)

// GetAttr implements vfs.FS.
func (f *FS) GetAttr(c *vfs.Caller, ino vfs.Ino) (a vfs.Attr, err error) {
	err = f.with(c, ino, func(id msg.Fid) error {
		a, err = f.getAttrLocked(id)
		return err
	})
	return a, err
}

func (f *FS) getAttrLocked(id msg.Fid) (vfs.Attr, error) {
	r, err := f.client.Call(msg.Tgetattr, f.client.Body().Fid(id).U64(msg.AttrBasic))
	if err != nil {
		return vfs.Attr{}, err
	}
	r.U64()
	a := vfs.Attr{Ino: vfs.Ino(r.QID().Path), Mode: vfs.Mode(r.U32()), Owner: vfs.Owner{UID: r.U32(), GID: r.U32()}, Nlink: uint32(r.U64())}
	dev, size, _, blocks := r.U64(), r.U64(), r.U64(), r.U64()
	a.Device, a.Size, a.Used = vfs.Device{Major: unix.Major(dev), Minor: unix.Minor(dev)}, size, blocks*512
	for _, t := range []*vfs.Time{&a.Atime, &a.Mtime, &a.Ctime} {
		*t = vfs.Unix(int64(r.U64()), uint32(r.U64()))
	}
	return a, nil
}

// SetAttr implements vfs.FS.
func (f *FS) SetAttr(c *vfs.Caller, ino vfs.Ino, set vfs.SetAttr) (vfs.Change, error) {
	if set.IfCtime != 0 || set.Has(vfs.FieldDigest) {
		return vfs.Change{}, syscall.EOPNOTSUPP
	}
	valid := uint32(msg.SetCtime)
	for field, bits := range map[vfs.Field]uint32{
		vfs.FieldMode: msg.SetMode, vfs.FieldUID: msg.SetUID, vfs.FieldGID: msg.SetGID, vfs.FieldSize: msg.SetSize,
		vfs.FieldAtimeNow: msg.SetAtime, vfs.FieldAtime: msg.SetAtime | msg.SetAtimeGiven,
		vfs.FieldMtimeNow: msg.SetMtime, vfs.FieldMtime: msg.SetMtime | msg.SetMtimeGiven,
	} {
		if set.Has(field) {
			valid |= bits
		}
	}
	return vfs.Change{}, f.with(c, ino, func(id msg.Fid) error {
		body := f.client.Body().Fid(id).U32(valid).U32(uint32(set.Mode)).U32(set.UID).U32(set.GID).U64(set.Size)
		for _, t := range []vfs.Time{set.Atime, set.Mtime} {
			sec, nsec := t.Unix()
			body = body.U64(uint64(sec)).U64(uint64(nsec))
		}
		return f.client.Do(msg.Tsetattr, body)
	})
}

// Read implements vfs.FS.
func (f *FS) Read(c *vfs.Caller, ino vfs.Ino, off uint64, n int, out *vfs.Data) (vfs.Attr, error) {
	var data []byte
	err := f.with(c, ino, func(id msg.Fid) error {
		if f.nodes[ino].kind.IsSymlink() {
			r, err := f.client.Call(msg.Treadlink, f.client.Body().Fid(id))
			target := r.Text()
			target = target[min(off, uint64(len(target))):]
			data = bytes.Clone(target[:min(n, len(target))])
			return err
		}
		return f.openLocked(id, p9.ReadOnly, func(open msg.Fid) (err error) {
			data, err = f.readLocked(open, off, n)
			return err
		})
	})
	if err == nil && len(data) > 0 {
		out.Spans = append(out.Spans, vfs.Span{Len: len(data), Bytes: data})
	}
	return vfs.Attr{}, err
}

func (f *FS) readLocked(id msg.Fid, off uint64, n int) (data []byte, err error) {
	for {
		count := min(n-len(data), vfs.MaxWrite)
		r, err := f.client.Call(msg.Tread, f.client.Body().Fid(id).U64(off+uint64(len(data))).U32(uint32(count)))
		part := r.Bytes(r.U32())
		if data = append(data, part...); err != nil || len(part) < count || len(data) == n {
			return data, err
		}
	}
}

// Write implements vfs.FS.
func (f *FS) Write(c *vfs.Caller, ino vfs.Ino, off uint64, data []byte) (vfs.Change, error) {
	flags := p9.WriteOnly
	if off == vfs.Append {
		flags, off = flags|msg.OpenAppend, 0
	}
	return vfs.Change{}, f.with(c, ino, func(id msg.Fid) error {
		return f.openLocked(id, flags, func(open msg.Fid) error { return f.writeLocked(open, off, data) })
	})
}

func (f *FS) writeLocked(id msg.Fid, off uint64, data []byte) error {
	r, err := f.client.Call(msg.Twrite, f.client.Body().Fid(id).U64(off).Data(data))
	if err == nil && int(r.U32()) != len(data) {
		return syscall.EIO
	}
	return err
}

// Xattrs implements vfs.FS.
func (f *FS) Xattrs(c *vfs.Caller, ino vfs.Ino, out []vfs.Xattr) ([]vfs.Xattr, error) {
	err := f.with(c, ino, func(id msg.Fid) error {
		names, err := f.xattrLocked(id, "")
		for name := range strings.SplitSeq(names, "\x00") {
			if name != "" && err == nil {
				var value string
				value, err = f.xattrLocked(id, name)
				out = append(out, vfs.Xattr{Name: name, Value: value})
			}
		}
		return err
	})
	return out, err
}

func (f *FS) xattrLocked(id msg.Fid, name string) (string, error) {
	attr := f.client.NewFid()
	r, err := f.client.Call(msg.Txattrwalk, f.client.Body().Fid(id).Fid(attr).Text(name))
	if err != nil {
		return "", err
	}
	value, err := f.readLocked(attr, 0, int(r.U64()))
	return string(value), cmp.Or(err, f.client.Clunk(attr))
}

// SetXattr implements vfs.FS.
func (f *FS) SetXattr(c *vfs.Caller, ino vfs.Ino, x vfs.Xattr, how vfs.XattrOp) (vfs.Change, error) {
	return vfs.Change{}, f.with(c, ino, func(id msg.Fid) error {
		var flags p9.XattrFlags
		switch how {
		case vfs.XattrCreate:
			flags = p9.XattrCreate
		case vfs.XattrRemove:
			flags, x.Value = p9.XattrReplace, ""
		case vfs.XattrReplace:
			// Replacing with nothing means removing. That gives the right error if the name is absent.
			names, err := f.xattrLocked(id, "")
			if err != nil || x.Value != "" || !slices.Contains(strings.Split(names, "\x00"), x.Name) {
				flags = p9.XattrReplace
			}
		}
		attr, err := f.client.Walk(id)
		if err != nil {
			return err
		}
		err = f.client.Do(msg.Txattrcreate, f.client.Body().Fid(attr).Text(x.Name).U64(uint64(len(x.Value))).U32(uint32(flags)))
		if err == nil {
			err = f.writeLocked(attr, 0, []byte(x.Value))
		}
		return cmp.Or(err, f.client.Clunk(attr))
	})
}
