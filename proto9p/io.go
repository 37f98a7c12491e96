package proto9p

import (
	"syscall"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/vfs"
)

// room returns how many of count bytes fit in an Rread or an Rreaddir.
func (c *conn) room(count uint32) int { return int(min(count, c.msize-header-4, vfs.MaxWrite)) }

func (r *request) read() error {
	id, off, count := r.Fid(), r.U64(), r.U32()
	f, err := r.use(id)
	switch {
	case err != nil:
		return err
	case f.xattr != nil:
		return r.readXattr(f.xattr, off, count)
	case !f.readable():
		return syscall.EBADF
	}
	if _, err := f.fs.Read(&r.Caller, f.ino, off, r.conn.room(count), &r.Data); err != nil {
		return err
	}
	n := r.Data.Len()
	r.conn.noteRead(id, &f, off, n)
	r.Out = r.out().U32(uint32(n))
	r.AppendData()
	return nil
}

func (r *request) write() error {
	id, off := r.Fid(), r.U64()
	data := r.Bytes(r.U32())
	f, err := r.use(id)
	switch {
	case err != nil:
		return err
	case f.xattr != nil:
		return r.writeXattr(f.xattr, off, data)
	case !f.writable():
		return syscall.EBADF
	case off > vfs.MaxFileSize:
		return syscall.EFBIG
	}
	if off, err = r.writeAt(&f, off, len(data)); err != nil {
		return err
	}
	data = data[:min(len(data), vfs.MaxWrite)]
	if _, err := f.fs.Write(&r.Caller, f.ino, off, data); err != nil {
		return err
	}
	if off != vfs.Append {
		r.conn.noteWrite(&f, off, len(data))
	}
	// Linux 6.1 leaves O_SYNC to the server.
	if f.flags&(msg.OpenSync|msg.OpenDataSync) != 0 {
		r.AfterSync(f.export)
	}
	r.Out = r.out().U32(uint32(len(data)))
	return nil
}

// fsync ignores the datasync field, which some clients leave out.
func (r *request) fsync() error {
	f, err := r.use(r.Fid())
	if err == nil {
		r.AfterSync(f.export)
	}
	return err
}

func (r *request) readlink() error {
	f, err := r.use(r.Fid())
	if err != nil {
		return err
	}
	if !f.kind.IsSymlink() {
		return syscall.EINVAL
	}
	// A commit can hold a longer target than Linux can, and a part of one would lead elsewhere.
	a, err := f.fs.Read(&r.Caller, f.ino, 0, vfs.MaxTarget, &r.Data)
	if err != nil {
		return err
	}
	if a.Size > uint64(min(vfs.MaxTarget, r.conn.msize-header-2)) {
		return syscall.ENAMETOOLONG
	}
	r.Out = r.out().U16(uint16(r.Data.Len()))
	r.AppendData()
	return nil
}
