package proto9p

import (
	"slices"
	"strings"
	"syscall"

	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/vfs"
)

// xattr is the content of a fid from Txattrwalk, which is read, or from
// Txattrcreate, which is written in order and stored by Tclunk.
type xattr struct {
	writing bool
	name    string
	op      vfs.XattrOp
	size    int
	value   []byte // conn.mu guards it while writing
}

func (x *xattr) cost() int { return len(x.name) + x.size }

func (r *request) xattrwalk() error {
	id, newID, name := r.Fid(), r.Fid(), r.name()
	f, err := r.use(id)
	if err != nil {
		return err
	}
	all, err := f.fs.Xattrs(&r.Caller, f.ino, nil)
	if err != nil {
		return err
	}
	var value []byte
	if name == "" {
		for _, x := range all {
			value = append(append(value, x.Name...), 0)
		}
	} else if i := slices.IndexFunc(all, func(x vfs.Xattr) bool { return x.Name == name }); i >= 0 {
		value = []byte(all[i].Value)
	} else {
		return syscall.ENODATA
	}
	x := &xattr{size: len(value), value: value}

	c := r.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.xattrBytes+x.cost() > MaxXattrBytes {
		return syscall.ENOMEM
	}
	if _, err := c.addLocked(newID, file{mount: f.mount, ino: f.ino, kind: f.kind, xattr: x}); err != nil {
		return err
	}
	c.xattrBytes += x.cost()
	r.Out = r.out().U64(uint64(x.size))
	return nil
}

func (r *request) readXattr(x *xattr, off uint64, count uint32) error {
	if x.writing {
		return syscall.EBADF
	}
	rest := x.value[min(off, uint64(x.size)):]
	r.Out = r.out().Data(rest[:min(len(rest), r.conn.room(count))])
	return nil
}

func (r *request) xattrcreate() error {
	id, name, size, flags := r.Fid(), r.name(), r.U64(), p9.XattrFlags(r.U32())
	was, err := r.useClosed(id)
	switch {
	case err != nil:
		return err
	case vfs.IsReadOnly(was.fs):
		return syscall.EROFS
	case len(name) > vfs.MaxXattrName:
		return syscall.ERANGE
	case size > vfs.MaxXattrValue:
		return syscall.E2BIG
	}
	x := &xattr{writing: true, name: strings.Clone(name), size: int(size)}
	switch {
	case flags == 0:
		x.op = vfs.XattrSet
	case flags == p9.XattrCreate:
		x.op = vfs.XattrCreate
	case flags == p9.XattrReplace && size == 0:
		x.op = vfs.XattrRemove // how Linux sends removexattr(2)
	case flags == p9.XattrReplace:
		x.op = vfs.XattrReplace
	default:
		return syscall.EINVAL
	}

	c := r.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	f, err := c.sameLocked(id, &was)
	if err != nil {
		return err
	}
	if c.xattrBytes+x.cost() > MaxXattrBytes {
		return syscall.ENOMEM
	}
	c.xattrBytes += x.cost()
	was.xattr = x
	c.bindLocked(f, was)
	return nil
}

func (r *request) writeXattr(x *xattr, off uint64, data []byte) error {
	r.conn.mu.Lock()
	defer r.conn.mu.Unlock()
	switch {
	case !x.writing:
		return syscall.EBADF
	case off != uint64(len(x.value)) || len(x.value)+len(data) > x.size:
		return syscall.EINVAL
	}
	x.value = append(x.value, data...)
	r.Out = r.out().U32(uint32(len(data)))
	return nil
}

func (r *request) storeXattr(f *file) error {
	r.conn.mu.Lock()
	value := string(f.xattr.value)
	r.conn.mu.Unlock()
	if len(value) != f.xattr.size {
		return syscall.EINVAL
	}
	_, err := f.fs.SetXattr(&r.Caller, f.ino, vfs.Xattr{Name: f.xattr.name, Value: value}, f.xattr.op)
	return err
}
