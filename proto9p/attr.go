package proto9p

import (
	"syscall"

	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/vfs"
)

const (
	// ioBlock is st_blksize. Programs size their buffers by it, and each of
	// their reads and writes is a round trip.
	ioBlock = 64 << 10
	// spaceBlock is the unit of Rstatfs.
	spaceBlock = 4096
	// v9fsMagic is the filesystem type in statfs(2).
	v9fsMagic = 0x01021997
)

// qidOf leaves the version 0. With any other, Linux 6.12 caches an open file,
// and misses what others write to it.
func qidOf(a *vfs.Attr) p9.QID {
	qid := p9.QID{Type: p9.TypeRegular, Path: uint64(a.Ino)}
	switch a.Mode.Type() {
	case vfs.TypeDir:
		qid.Type = p9.TypeDir
	case vfs.TypeSymlink:
		qid.Type = p9.TypeSymlink
	}
	return qid
}

func (r *request) getattr() error {
	id, asked := r.Fid(), r.U64()
	f, err := r.use(id)
	if err != nil {
		return err
	}
	a, err := f.fs.GetAttr(&r.Caller, f.ino)
	if err != nil {
		return err
	}
	valid := uint64(msg.AttrBasic)
	if asked == msg.AttrNewInode {
		r.conn.prober.linux.Store(true)
	} else if a.Mode.IsRegular() && r.conn.guestKnowsSize(&f, &a) {
		valid &^= msg.AttrSize
	}
	out := r.out().U64(valid).QID(qidOf(&a)).U32(uint32(a.Mode)).U32(a.UID).U32(a.GID).
		U64(uint64(a.Nlink)).U64(uint64(devOf(a.Device))).U64(a.Size).U64(ioBlock).U64((a.Used + 511) / 512)
	for _, t := range [...]vfs.Time{a.Atime, a.Mtime, a.Ctime} {
		sec, nsec := t.Unix()
		out = out.U64(uint64(sec)).U64(uint64(nsec))
	}
	r.Out = out.U64(0).U64(0).U64(0).U64(0) // btime, gen and data_version are not in the mask
	return nil
}

// devOf packs a device number as Linux's makedev(3) does.
func devOf(d vfs.Device) p9.Dev {
	major, minor := p9.Dev(d.Major), p9.Dev(d.Minor)
	return minor&0xff | major&0xfff<<8 | minor&^0xff<<12 | major&^0xfff<<32
}

// setattr ignores how the fid was opened: Linux uses any fid that it has for the file.
func (r *request) setattr() error {
	id, valid := r.Fid(), r.U32()
	set := vfs.SetAttr{Mode: vfs.Mode(r.U32()), Owner: vfs.Owner{UID: r.U32(), GID: r.U32()}, Size: r.U64()}
	atime, atimeOK := r.time()
	mtime, mtimeOK := r.time()
	f, err := r.use(id)
	if err != nil {
		return err
	}
	set.Fields, set.Atime, set.Mtime = fieldsOf(valid), atime, mtime
	if set.Has(vfs.FieldAtime) && !atimeOK || set.Has(vfs.FieldMtime) && !mtimeOK {
		return syscall.EINVAL
	}
	_, err = f.fs.SetAttr(&r.Caller, f.ino, set)
	if err == nil && set.Has(vfs.FieldSize) {
		r.conn.noteResize(id, &f, set.Size)
	}
	return err
}

func (r *request) time() (t vfs.Time, ok bool) {
	sec, nsec := r.U64(), r.U64()
	return vfs.Unix(int64(sec), uint32(nsec)), nsec < 1e9
}

func fieldsOf(valid uint32) (fields vfs.Field) {
	for _, bit := range [...]struct {
		mask, want uint32
		field      vfs.Field
	}{
		{msg.SetMode, msg.SetMode, vfs.FieldMode},
		{msg.SetUID, msg.SetUID, vfs.FieldUID},
		{msg.SetGID, msg.SetGID, vfs.FieldGID},
		{msg.SetSize, msg.SetSize, vfs.FieldSize},
		{msg.SetAtime | msg.SetAtimeGiven, msg.SetAtime, vfs.FieldAtimeNow},
		{msg.SetAtime | msg.SetAtimeGiven, msg.SetAtime | msg.SetAtimeGiven, vfs.FieldAtime},
		{msg.SetMtime | msg.SetMtimeGiven, msg.SetMtime, vfs.FieldMtimeNow},
		{msg.SetMtime | msg.SetMtimeGiven, msg.SetMtime | msg.SetMtimeGiven, vfs.FieldMtime},
	} {
		if valid&bit.mask == bit.want {
			fields |= bit.field
		}
	}
	return fields
}

func (r *request) statfs() error {
	f, err := r.use(r.Fid())
	if err != nil {
		return err
	}
	s, err := f.fs.StatFS(&r.Caller)
	if err != nil {
		return err
	}
	free := s.FreeBytes / spaceBlock
	r.Out = r.out().U32(v9fsMagic).U32(spaceBlock).U64(s.Bytes / spaceBlock).U64(free).U64(free).
		U64(s.Nodes).U64(s.FreeNodes).U64(f.export.Credentials.FSID).U32(vfs.MaxName)
	return nil
}
