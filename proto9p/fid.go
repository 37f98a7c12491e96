package proto9p

import (
	"syscall"

	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/vfs"
)

// maxFree is how many clunked fids a connection keeps for reuse.
const maxFree = 256

// file is what a fid stands for. A handler works on a copy, because the fid can
// be clunked while the handler waits.
type file struct {
	*mount
	ino     vfs.Ino
	kind    vfs.Mode
	serial  uint64 // tells this binding of the fid from later ones
	open    bool   // and so held
	flags   p9.OpenFlags
	created bool   // as a creator
	xattr   *xattr // set if the fid stands for an extended attribute
}

// nodeKey tells apart the nodes that a connection can reach.
type nodeKey struct {
	export *vfs.Export
	ino    vfs.Ino
}

func (f *file) node() nodeKey { return nodeKey{f.export, f.ino} }

// place is the entry through which a fid reached its node. Only Trename and
// Tremove need it. Zero is none.
type place struct {
	dir  vfs.Ino
	name string
}

// fid is an entry of a connection's table.
type fid struct {
	file
	dir      vfs.Ino
	name     []byte
	mappable uint64       // the end of the bytes that the guest has, and so can map
	refused  p9.OpenFlags // of an open that was probed
}

func (f *fid) setPlace(at place) { f.dir, f.name = at.dir, append(f.name[:0], at.name...) }

// use returns what a fid stands for, and makes its user the caller.
func (r *request) use(id msg.Fid) (file, error) {
	if r.Short {
		return file{}, syscall.EPROTO
	}
	r.conn.mu.Lock()
	defer r.conn.mu.Unlock()
	f, ok := r.conn.fids[id]
	if !ok {
		return file{}, syscall.EBADF
	}
	r.Caller.Owner, r.Caller.Trusted = f.user, true
	return f.file, nil
}

// usePair is use for a request that names two nodes of one tree. The second's user is the caller.
func (r *request) usePair(first, second msg.Fid) (a, b file, err error) {
	if a, err = r.use(first); err != nil {
		return a, b, err
	}
	if b, err = r.use(second); err == nil && a.export != b.export {
		err = syscall.EXDEV
	}
	return a, b, err
}

// sameLocked returns the fid, unless it has changed since use returned was.
func (c *conn) sameLocked(id msg.Fid, was *file) (*fid, error) {
	if f, ok := c.fids[id]; ok && f.serial == was.serial {
		return f, nil
	}
	return nil, syscall.EBADF
}

func (c *conn) bindLocked(f *fid, to file) {
	c.serial++
	f.file = to
	f.serial = c.serial
}

func (c *conn) add(id msg.Fid, to file, at place) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	f, err := c.addLocked(id, to)
	if err == nil {
		f.setPlace(at)
	}
	return err
}

func (c *conn) addLocked(id msg.Fid, to file) (*fid, error) {
	if _, taken := c.fids[id]; taken || id == msg.NoFid {
		return nil, syscall.EBADF
	}
	if len(c.fids) >= MaxFids {
		return nil, syscall.EMFILE
	}
	if c.fids == nil {
		c.fids = map[msg.Fid]*fid{}
	}
	var f *fid
	if n := len(c.free); n > 0 {
		f, c.free = c.free[n-1], c.free[:n-1]
	} else {
		f = new(fid)
	}
	c.bindLocked(f, to)
	c.fids[id] = f
	return f, nil
}

// forget ends a fid, unless it has changed since use returned was.
func (c *conn) forget(id msg.Fid, was *file) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, err := c.sameLocked(id, was); err == nil {
		c.forgetLocked(id)
	}
}

func (c *conn) forgetLocked(id msg.Fid) {
	f := c.fids[id]
	delete(c.fids, id)
	c.endProbeLocked(f)
	if f.open {
		c.endCreatorLocked(&f.file)
		c.locks.closed(&f.file)
		f.fs.Release(f.ino)
	}
	if f.xattr != nil {
		c.xattrBytes -= f.xattr.cost()
	}
	if len(c.free) < maxFree {
		*f = fid{name: f.name[:0]}
		c.free = append(c.free, f)
	}
}
