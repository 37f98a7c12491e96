package fusefs

import (
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
)

func (f *fileSystem) Open(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if f.Private {
		return fuse.ENOSYS // the kernel takes this for success, and never asks again
	}
	if in.Flags&syscall.O_ACCMODE != syscall.O_RDONLY && vfs.IsReadOnly(f.fs) {
		return fuse.EROFS
	}
	*out = f.open(f.ino(in.NodeId), in.Flags)
	return fuse.OK
}

// open spares a reader the round trip at close, which only serves to end locks.
func (f *fileSystem) open(ino vfs.Ino, flags uint32) fuse.OpenOut {
	out := fuse.OpenOut{Fh: f.locks.handles.Add(1), OpenFlags: fuse.FOPEN_KEEP_CACHE}
	if ino.IsForeign() {
		out.OpenFlags = 0
	}
	if flags&syscall.O_ACCMODE == syscall.O_RDONLY && !f.locks.any(ino) {
		out.OpenFlags |= fuse.FOPEN_NOFLUSH
	}
	return out
}

func (f *fileSystem) read(h *fuse.InHeader, off uint64, buf []byte) ([]byte, fuse.Status) {
	var data vfs.Data
	defer data.Release()
	if _, err := f.fs.Read(f.caller(h), f.ino(h.NodeId), off, len(buf), &data); err != nil {
		return nil, f.status(err)
	}
	if len(data.Spans) == 1 && data.Spans[0].Bytes != nil {
		return data.Spans[0].Bytes, fuse.OK // they never change
	}
	n, err := data.CopyTo(buf)
	return buf[:n], f.status(err)
}

func (f *fileSystem) Read(_ <-chan struct{}, in *fuse.ReadIn, buf []byte) (fuse.ReadResult, fuse.Status) {
	content, status := f.read(&in.InHeader, in.Offset, buf[:in.Size])
	if !status.Ok() {
		return nil, status
	}
	return fuse.ReadResultData(content), fuse.OK
}

func (f *fileSystem) Readlink(_ <-chan struct{}, h *fuse.InHeader) ([]byte, fuse.Status) {
	return f.read(h, 0, make([]byte, vfs.MaxTarget))
}

func (f *fileSystem) Write(_ <-chan struct{}, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	ino, off := f.ino(in.NodeId), in.Offset
	if in.Flags&syscall.O_APPEND != 0 && in.WriteFlags&fuse.WRITE_CACHE == 0 {
		off = vfs.Append // another client may have moved the end
	}
	change, err := f.fs.Write(f.caller(&in.InHeader), ino, off, data)
	if err != nil {
		return 0, f.status(err)
	}
	if off == vfs.Append && change.Before.Size != in.Offset || change.Before.Mode != change.After.Mode {
		f.cache.add(session.Stale{Nodes: []vfs.Ino{ino}})
	}
	return uint32(len(data)), fuse.OK
}

// CopyFileRange shares the bytes if they go at the end of the file, as they do for cp.
// For any other copy the kernel falls back on reads and writes.
func (f *fileSystem) CopyFileRange(_ <-chan struct{}, in *fuse.CopyFileRangeIn) (uint32, fuse.Status) {
	const most = 1 << 30
	c, dst := f.caller(&in.InHeader), f.ino(in.NodeIdOut)
	if attr, err := f.fs.GetAttr(c, dst); err != nil || attr.Size != in.OffOut {
		return 0, fuse.ENOTSUP
	}
	change, err := f.fs.Clone(c, dst, f.ino(in.NodeId), in.OffIn, min(in.Len, most))
	return uint32(change.After.Size - change.Before.Size), f.status(err)
}

// Lseek finds the next hole or data. It reads ever larger windows, since a hole of any size is one span.
func (f *fileSystem) Lseek(_ <-chan struct{}, in *fuse.LseekIn, out *fuse.LseekOut) fuse.Status {
	c, ino, wantHole := f.caller(&in.InHeader), f.ino(in.NodeId), in.Whence == unix.SEEK_HOLE
	attr, err := f.fs.GetAttr(c, ino)
	if err != nil {
		return f.status(err)
	}
	at := in.Offset
	if at < attr.Size && attr.Used == attr.Size {
		if out.Offset = at; wantHole {
			out.Offset = attr.Size
		}
		return fuse.OK
	}
	var data vfs.Data
	defer data.Release()
	for window := 1 << 20; at < attr.Size; window = max(window, window*2) {
		data.Release()
		if attr, err = f.fs.Read(c, ino, at, window, &data); err != nil {
			return f.status(err)
		}
		for _, span := range data.Spans {
			if isHole := span.Bytes == nil && span.File == nil; isHole == wantHole {
				out.Offset = at
				return fuse.OK
			}
			at += uint64(span.Len)
		}
	}
	if out.Offset = attr.Size; !wantHole || in.Offset >= attr.Size {
		return fuse.Status(syscall.ENXIO)
	}
	return fuse.OK
}

func (f *fileSystem) Fsync(_ <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	return f.status(f.fs.Sync(f.caller(&in.InHeader)))
}

func (f *fileSystem) FsyncDir(cancel <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	return f.Fsync(cancel, in)
}
