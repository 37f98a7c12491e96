package fusefs

import (
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/vfs"
)

func (f *fileSystem) Lookup(_ <-chan struct{}, h *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	seen := f.cache.changes.Load()
	node, _, err := f.fs.Lookup(f.caller(h), f.ino(h.NodeId), name)
	switch status := f.status(err); status {
	case fuse.OK:
		f.fillEntry(out, &node, seen)
	case fuse.ENOENT: // node 0 is an absence that the kernel can cache
		out.EntryValid = f.cache.goodFor(f.ino(h.NodeId), seen)
	default:
		return status
	}
	return fuse.OK
}

func (f *fileSystem) make(h *fuse.InHeader, name string, node vfs.NewNode, out *fuse.EntryOut) fuse.Status {
	seen := f.cache.changes.Load()
	made, err := f.fs.Create(f.caller(h), f.ino(h.NodeId), name, node)
	if err == nil {
		f.fillEntry(out, &made.Node, seen)
	}
	return f.status(err)
}

func (f *fileSystem) Mknod(_ <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	device := vfs.Device{Major: unix.Major(uint64(in.Rdev)), Minor: unix.Minor(uint64(in.Rdev))}
	return f.make(&in.InHeader, name, vfs.NewNode{Mode: vfs.Mode(in.Mode), Device: device}, out)
}

func (f *fileSystem) Mkdir(_ <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	return f.make(&in.InHeader, name, vfs.NewNode{Mode: vfs.TypeDir | vfs.Mode(in.Mode).Perm()}, out)
}

func (f *fileSystem) Symlink(_ <-chan struct{}, h *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	return f.make(h, name, vfs.NewNode{Mode: vfs.TypeSymlink, Data: []byte(target)}, out)
}

func (f *fileSystem) Create(_ <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	out.OpenOut = f.open(0, in.Flags)
	status := f.make(&in.InHeader, name, vfs.NewNode{Mode: vfs.TypeRegular | vfs.Mode(in.Mode).Perm()}, &out.EntryOut)
	if status == fuse.Status(syscall.EEXIST) && in.Flags&syscall.O_EXCL == 0 {
		// Another client has just made it. ESTALE has the kernel look again, and check the modes of what it finds.
		return fuse.Status(syscall.ESTALE)
	}
	return status
}

func (f *fileSystem) Tmpfile(_ <-chan struct{}, in *fuse.CreateIn, out *fuse.CreateOut) fuse.Status {
	out.OpenOut = f.open(0, in.Flags)
	status := f.make(&in.InHeader, "", vfs.NewNode{How: vfs.Nameless, Mode: vfs.TypeRegular | vfs.Mode(in.Mode).Perm()}, &out.EntryOut)
	if status.Ok() {
		f.fs.Release(f.ino(out.NodeId)) // the kernel's hold takes over
		out.Nlink = 1                   // d_tmpfile takes one off
	}
	return status
}

func (f *fileSystem) Link(_ <-chan struct{}, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	seen := f.cache.changes.Load()
	node, _, err := f.fs.Link(f.caller(&in.InHeader), f.ino(in.Oldnodeid), f.ino(in.NodeId), name, vfs.Version{})
	if err == nil {
		f.fillEntry(out, &node, seen)
	}
	return f.status(err)
}

func (f *fileSystem) Unlink(_ <-chan struct{}, h *fuse.InHeader, name string) fuse.Status {
	_, err := f.fs.Remove(f.caller(h), f.ino(h.NodeId), name, vfs.Unlink, vfs.Version{})
	return f.status(err)
}

func (f *fileSystem) Rmdir(_ <-chan struct{}, h *fuse.InHeader, name string) fuse.Status {
	_, err := f.fs.Remove(f.caller(h), f.ino(h.NodeId), name, vfs.Rmdir, vfs.Version{})
	return f.status(err)
}

// Rename refuses the flags of renameat2(2), as NFS does: the tree cannot honour them in one step.
func (f *fileSystem) Rename(_ <-chan struct{}, in *fuse.RenameIn, from, to string) fuse.Status {
	if in.Flags != 0 {
		return fuse.EINVAL
	}
	_, _, err := f.fs.Rename(f.caller(&in.InHeader), f.ino(in.NodeId), from, f.ino(in.Newdir), to)
	return f.status(err)
}

// OpenDir tells the kernel never to ask again, and to cache every listing.
func (f *fileSystem) OpenDir(<-chan struct{}, *fuse.OpenIn, *fuse.OpenOut) fuse.Status {
	return fuse.ENOSYS
}

func (f *fileSystem) ReadDir(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return f.list(in, vfs.NamesOnly, func(e *vfs.Entry) bool { return out.AddDirEntry(dirEntry(e)) })
}

func (f *fileSystem) ReadDirPlus(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	seen := f.cache.changes.Load()
	return f.list(in, vfs.WithAttrs, func(e *vfs.Entry) bool {
		entry := out.AddDirLookupEntry(dirEntry(e))
		if entry != nil && e.Cookie >= vfs.FirstCookie {
			f.fillEntry(entry, &e.Attr, seen)
		}
		return entry != nil
	})
}

func dirEntry(e *vfs.Entry) fuse.DirEntry {
	return fuse.DirEntry{Name: e.Name, Mode: uint32(e.Attr.Mode), Ino: uint64(e.Attr.Ino), Off: uint64(e.Cookie)}
}

// list offers one page to add, until that has no room. The kernel asks until it gets nothing.
func (f *fileSystem) list(in *fuse.ReadIn, detail vfs.Detail, add func(*vfs.Entry) bool) fuse.Status {
	const smallestEntry, mostEntries = 160, 256
	dir, after := f.ino(in.NodeId), vfs.Cookie(in.Offset)
	entries := make([]vfs.Entry, 2+min(in.Size/smallestEntry+1, mostEntries))
	page, err := f.fs.ReadDir(f.caller(&in.InHeader), dir, after, detail, entries[2:])
	if err != nil {
		return f.status(err)
	}
	entries[0] = vfs.Entry{Name: ".", Cookie: 1, Attr: vfs.Attr{Ino: dir, Mode: vfs.TypeDir}}
	entries[1] = vfs.Entry{Name: "..", Cookie: 2, Attr: vfs.Attr{Ino: page.Parent, Mode: vfs.TypeDir}}
	for i := int(min(after, 2)); i < 2+page.Len; i++ {
		if !add(&entries[i]) {
			break
		}
	}
	return fuse.OK
}
