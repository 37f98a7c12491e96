package proto9p

import (
	"encoding/binary"
	"errors"
	"syscall"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/vfs"
)

// maxWalk is the most names in one Twalk.
const maxWalk = 16

// walk starts from an open fid too: that is all that Linux has of an unlinked file.
func (r *request) walk() error {
	id, newID, count := r.Fid(), r.Fid(), int(r.U16())
	if count > maxWalk {
		return syscall.EINVAL
	}
	var names [maxWalk]string
	for i := range count {
		names[i] = r.name()
	}
	from, err := r.use(id)
	if err != nil {
		return err
	}
	to, at := file{mount: from.mount, ino: from.ino, kind: from.kind}, place{}
	countAt := len(r.Out)
	r.Out = r.out().U16(uint16(count))
	for i, name := range names[:count] {
		if name == ".." && to.ino == to.root {
			name = "."
		}
		node, _, err := to.fs.Lookup(&r.Caller, to.ino, name)
		// Linux reads a short walk as ENOENT, so any other failure is sent as itself.
		if i > 0 && (errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ENOTDIR)) {
			binary.LittleEndian.PutUint16(r.Out[countAt:], uint16(i))
			return nil
		}
		if err != nil {
			return err
		}
		at = place{to.ino, name}
		to.ino, to.kind = node.Ino, node.Mode.Type()
		r.Out = r.out().QID(qidOf(&node))
	}
	return r.conn.walked(id, newID, &from, to, at)
}

// walked binds newID. A zero place is that of id.
func (c *conn) walked(id, newID msg.Fid, from *file, to file, at place) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	old, err := c.sameLocked(id, from)
	if err != nil {
		return err
	}
	f := old
	switch {
	case newID != id:
		if f, err = c.addLocked(newID, to); err != nil {
			return err
		}
	case from.open || from.xattr != nil:
		return syscall.EBUSY
	default:
		c.bindLocked(f, to)
	}
	if at.dir == 0 {
		f.dir, f.name = old.dir, append(f.name[:0], old.name...)
	} else {
		f.setPlace(at)
	}
	return nil
}

func (r *request) clunk() error {
	id := r.Fid()
	f, err := r.use(id)
	if err != nil {
		return err
	}
	if f.xattr != nil && f.xattr.writing {
		err = r.storeXattr(&f)
	}
	return r.finishWith(id, &f, err)
}

// finishWith ends a fid whatever err is, unless the request is to be run again.
func (r *request) finishWith(id msg.Fid, f *file, err error) error {
	if err == nil || !r.Caller.NoWait || !errors.Is(err, vfs.ErrWouldBlock) {
		r.conn.forget(id, f)
	}
	return err
}
