package proto9p

import (
	"syscall"

	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/vfs"
)

// wholeMessage is the iounit that lets a read or a write fill a message.
const wholeMessage = 0

func (f *file) readable() bool {
	return f.open && (f.flags.Mode() == p9.ReadOnly || f.flags.Mode() == p9.ReadWrite)
}

func (f *file) writable() bool { return f.open && writes(f.flags) }

func writes(flags p9.OpenFlags) bool {
	return flags.Mode() == p9.WriteOnly || flags.Mode() == p9.ReadWrite
}

// useClosed is use for a fid that is about to be opened.
func (r *request) useClosed(id msg.Fid) (file, error) {
	f, err := r.use(id)
	if err == nil && (f.open || f.xattr != nil) {
		err = syscall.EBADF
	}
	return f, err
}

func (r *request) lopen() error {
	id, flags := r.Fid(), p9.OpenFlags(r.U32())
	f, err := r.useClosed(id)
	if err != nil {
		return err
	}
	r.conn.prober.noteBits(uint32(flags))
	switch {
	case flags&msg.OpenDirectory != 0 && !f.kind.IsDir():
		return syscall.ENOTDIR
	case f.kind.IsSymlink() && flags != msg.OpenNoAccess:
		return syscall.ELOOP
	case writes(flags) || flags&msg.OpenTruncate != 0:
		if err := r.openToWrite(&f, flags); err != nil {
			return err
		}
	}
	return r.opened(id, &f, &vfs.Attr{Ino: f.ino, Mode: f.kind}, flags, place{})
}

// openToWrite refuses at open what a write would refuse, and truncates.
func (r *request) openToWrite(f *file, flags p9.OpenFlags) error {
	switch {
	case f.kind.IsDir():
		return syscall.EISDIR
	case vfs.IsReadOnly(f.fs):
		return syscall.EROFS
	case flags&msg.OpenTruncate != 0 && f.kind.IsRegular():
		_, err := f.fs.SetAttr(&r.Caller, f.ino, vfs.SetAttr{Fields: vfs.FieldSize})
		return err
	}
	access, _, err := f.fs.Access(&r.Caller, f.ino)
	if err == nil && access&vfs.MayWrite == 0 {
		return syscall.EACCES
	}
	return err
}

func (r *request) lcreate() error {
	id, name, flags, mode, gid := r.Fid(), r.name(), p9.OpenFlags(r.U32()), vfs.Mode(r.U32()), p9.GID(r.U32())
	dir, err := r.useClosed(id)
	if err != nil {
		return err
	}
	r.conn.prober.noteBits(uint32(mode))
	node := vfs.NewNode{How: vfs.Reuse, Mode: vfs.TypeRegular | mode.Perm()}
	if flags&msg.OpenExclusive != 0 {
		node.How = vfs.Fail
	}
	made, err := r.create(&dir, name, gid, node)
	if err != nil {
		return err
	}
	if made.Existed && (writes(flags) || flags&msg.OpenTruncate != 0) {
		if err := r.openToWrite(&file{mount: dir.mount, ino: made.Node.Ino, kind: vfs.TypeRegular}, flags); err != nil {
			return err
		}
	}
	return r.opened(id, &dir, &made.Node, flags, place{dir.ino, name})
}

// opened makes the fid an open one of node, and replies. A zero place keeps the fid's own.
func (r *request) opened(id msg.Fid, was *file, node *vfs.Attr, flags p9.OpenFlags, at place) error {
	c := r.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	f, err := c.sameLocked(id, was)
	if err != nil {
		return err
	}
	created := at.dir != 0
	flags, ok := c.probeLocked(f, flags)
	if !ok {
		return syscall.ESTALE
	}
	if err := f.fs.Hold(node.Ino); err != nil {
		return err
	}
	c.bindLocked(f, file{
		mount: f.mount, ino: node.Ino, kind: node.Mode.Type(), open: true, flags: flags,
		created: created && c.prober.mayHideAppend(flags),
	})
	c.noteOpenLocked(&f.file)
	if created {
		f.setPlace(at)
	}
	r.Out = r.out().QID(qidOf(node)).U32(wholeMessage)
	return nil
}
