package proto9p

import (
	"errors"
	"syscall"

	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/vfs"
)

func (r *request) create(dir *file, name string, gid p9.GID, node vfs.NewNode) (vfs.Created, error) {
	if gid.Ok() {
		r.Caller.GID = uint32(gid)
	}
	return dir.fs.Create(&r.Caller, dir.ino, name, node)
}

// createClosed decodes the gid that ends Tmkdir, Tsymlink and Tmknod, and answers them.
func (r *request) createClosed(id msg.Fid, name string, node vfs.NewNode) error {
	gid := p9.GID(r.U32())
	dir, err := r.use(id)
	if err != nil {
		return err
	}
	made, err := r.create(&dir, name, gid, node)
	r.Out = r.out().QID(qidOf(&made.Node))
	return err
}

func (r *request) mkdir() error {
	id, name, mode := r.Fid(), r.name(), vfs.Mode(r.U32())
	return r.createClosed(id, name, vfs.NewNode{Mode: vfs.TypeDir | mode.Perm()})
}

func (r *request) symlink() error {
	id, name, target := r.Fid(), r.name(), r.Text()
	return r.createClosed(id, name, vfs.NewNode{Mode: vfs.TypeSymlink | 0o777, Data: target})
}

func (r *request) mknod() error {
	id, name := r.Fid(), r.name()
	node := vfs.NewNode{Mode: vfs.Mode(r.U32()), Device: vfs.Device{Major: r.U32(), Minor: r.U32()}}
	switch node.Mode.Type() {
	case 0:
		node.Mode |= vfs.TypeRegular
	case vfs.TypeDir, vfs.TypeSymlink:
		return syscall.EINVAL
	}
	return r.createClosed(id, name, node)
}

func (r *request) link() error {
	dirID, id, name := r.Fid(), r.Fid(), r.name()
	f, dir, err := r.usePair(id, dirID)
	if err == nil {
		_, _, err = dir.fs.Link(&r.Caller, f.ino, dir.ino, name, vfs.Version{})
	}
	return err
}

func (r *request) unlinkat() error {
	id, name, flags := r.Fid(), r.name(), r.U32()
	dir, err := r.use(id)
	if err == nil {
		_, err = dir.fs.Remove(&r.Caller, dir.ino, name, flags&msg.RemoveDir != 0, vfs.Version{})
	}
	return err
}

func (r *request) renameat() error {
	fromID, fromName, toID, toName := r.Fid(), r.name(), r.Fid(), r.name()
	from, to, err := r.usePair(fromID, toID)
	if err == nil {
		_, _, err = to.fs.Rename(&r.Caller, from.ino, fromName, to.ino, toName)
	}
	return err
}

// remove and rename are for other clients. Linux sends them only to a server
// that lacks Tunlinkat and Trenameat.
func (r *request) remove() error {
	id := r.Fid()
	f, err := r.use(id)
	if err != nil {
		return err
	}
	at, err := r.placeOf(id, &f)
	if err == nil {
		_, err = f.fs.Remove(&r.Caller, at.dir, at.name, vfs.Removal(f.kind.IsDir()), vfs.Version{Ino: f.ino})
	}
	if errors.Is(err, vfs.ErrChanged) {
		err = syscall.ENOENT
	}
	return r.finishWith(id, &f, err)
}

func (r *request) rename() error {
	id, dirID, name := r.Fid(), r.Fid(), r.name()
	f, dir, err := r.usePair(id, dirID)
	if err != nil {
		return err
	}
	at, err := r.placeOf(id, &f)
	if err != nil {
		return err
	}
	if _, _, err := f.fs.Rename(&r.Caller, at.dir, at.name, dir.ino, name); err != nil {
		return err
	}
	r.conn.mu.Lock()
	defer r.conn.mu.Unlock()
	if moved, err := r.conn.sameLocked(id, &f); err == nil {
		moved.setPlace(place{dir.ino, name})
	}
	return nil
}

// placeOf returns the entry through which a fid was walked, if that still holds its node.
func (r *request) placeOf(id msg.Fid, f *file) (place, error) {
	var at place
	r.conn.mu.Lock()
	entry, err := r.conn.sameLocked(id, f)
	if err == nil {
		at = place{entry.dir, string(entry.name)}
	}
	r.conn.mu.Unlock()
	switch {
	case err != nil:
		return at, err
	case f.ino == f.root:
		return at, syscall.EBUSY
	case at.dir == 0 || vfs.IsDots(at.name):
		return at, syscall.EINVAL
	}
	node, _, err := f.fs.Lookup(&r.Caller, at.dir, at.name)
	if err == nil && node.Ino != f.ino {
		err = syscall.ENOENT
	}
	return at, err
}
