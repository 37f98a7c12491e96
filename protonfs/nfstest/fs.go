package nfstest

import (
	"errors"
	"io"
	"math"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/buildbarn/go-xdr/pkg/protocols/nfsv3"
	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

// Lacks is what an FS cannot express, for vfstest.Target. The methods give
// EOPNOTSUPP for most of it. Verify works, but makes a file of mode 0600.
const Lacks = vfstest.Private | vfstest.Clone | vfstest.List | vfstest.Holds | vfstest.Xattrs |
	vfstest.Nameless | vfstest.Verify | vfstest.Contents | vfstest.Versions | vfstest.Digests |
	vfstest.Append | vfstest.Trusted | vfstest.WideTimes

// errNoAttrs holds the server to more than RFC 1813 does: a client that gets no attributes drops its caches.
var errNoAttrs = errors.New("a successful reply lacks attributes or a handle")

// FS is a mount, seen as a vfs.FS. Every method asks the server. It knows a
// node by the handle that a reply gave, so any other number is ESTALE.
type FS struct {
	conn  atomic.Pointer[Conn]
	locks vfs.LockTable // NFSv3 locks hold within one client

	mu    sync.Mutex
	nodes map[vfs.Ino]known
}

var _ vfs.FS = (*FS)(nil)

// known is a node's handle and its last attributes, which fill in what a wcc_attr leaves out.
type known struct {
	handle nfsv3.NfsFh3
	attr   vfs.Attr
}

// Mount mounts path from the server at a TCP address. vfs.Root is the mounted directory.
func Mount(addr, path string) (*FS, error) {
	conn, err := Dial(addr)
	if err != nil {
		return nil, err
	}
	root, err := conn.Mount(path)
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	f := &FS{nodes: map[vfs.Ino]known{vfs.Root: {handle: root}}}
	f.conn.Store(conn)
	return f, nil
}

// Reconnect moves to a new connection and keeps every handle, as a client does after a restart.
func (f *FS) Reconnect(addr string) error {
	conn, err := Dial(addr)
	if err != nil {
		return err
	}
	_ = f.conn.Swap(conn).Close()
	return nil
}

// Conn returns the connection, for calls of the test's own.
func (f *FS) Conn() *Conn { return f.conn.Load() }

// Close closes the connection.
func (f *FS) Close() error { return f.Conn().Close() }

// Handle returns a node's handle, which is empty if no reply has given one.
func (f *FS) Handle(ino vfs.Ino) nfsv3.NfsFh3 { return f.known(ino).handle }

// Alias returns a number that stands for a handle, which need not be valid. It sends nothing.
func (f *FS) Alias(handle []byte) vfs.Ino {
	f.mu.Lock()
	defer f.mu.Unlock()
	ino := vfs.Ino(math.MaxUint64 - uint64(len(f.nodes)))
	f.nodes[ino] = known{handle: nfsv3.NfsFh3{Data: handle}}
	return ino
}

func (f *FS) known(ino vfs.Ino) known {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.nodes[ino]
}

// learn records attributes, and the handle unless it is empty.
func (f *FS) learn(handle nfsv3.NfsFh3, fattr *nfsv3.Fattr3) vfs.Attr {
	attr := attrOf(fattr)
	f.mu.Lock()
	defer f.mu.Unlock()
	if handle.Data == nil {
		handle = f.nodes[attr.Ino].handle
	}
	f.nodes[attr.Ino] = known{handle, attr}
	return attr
}

func (f *FS) postOp(p nfsv3.PostOpAttr) (vfs.Attr, error) {
	present, ok := p.(*nfsv3.PostOpAttr_TRUE)
	if !ok {
		return vfs.Attr{}, errNoAttrs
	}
	return f.learn(nfsv3.NfsFh3{}, &present.Attributes), nil
}

func (f *FS) named(fh nfsv3.PostOpFh3, p nfsv3.PostOpAttr) (vfs.Attr, error) {
	handle, hasHandle := fh.(*nfsv3.PostOpFh3_TRUE)
	attr, hasAttr := p.(*nfsv3.PostOpAttr_TRUE)
	if !hasHandle || !hasAttr {
		return vfs.Attr{}, errNoAttrs
	}
	return f.learn(handle.Handle, &attr.Attributes), nil
}

// change converts a wcc_data. Before is whole if last is the version that it names.
func (f *FS) change(last vfs.Attr, w nfsv3.WccData) (vfs.Change, error) {
	after, err := f.postOp(w.After)
	pre, ok := w.Before.(*nfsv3.PreOpAttr_TRUE)
	if err != nil || !ok {
		return vfs.Change{}, errNoAttrs
	}
	before := last
	if last.Ctime != timeOf(pre.Attributes.Ctime) {
		before = after
	}
	before.Size, before.Mtime, before.Ctime = pre.Attributes.Size, timeOf(pre.Attributes.Mtime), timeOf(pre.Attributes.Ctime)
	return vfs.Change{Before: before, After: after}, nil
}

// result is the union that a procedure returns.
type result interface{ GetStatus() nfsv3.Nfsstat3 }

// invoke makes a call. It returns the result whatever its status, which the error reflects.
func invoke[R result](f *FS, c *vfs.Caller, proc nfs.NFSProcedure, args io.WriterTo, read func(io.Reader) (R, int64, error)) (res R, err error) {
	conn := f.Conn()
	reply, err := conn.Do(conn.NFS(c, proc, args))
	if err != nil {
		return res, err
	}
	if res, err = Decode(reply, read); err != nil || res.GetStatus() == nfsv3.NFS3_OK {
		return res, err
	}
	return res, errorOf(res.GetStatus())
}

// Locks implements vfs.FS.
func (f *FS) Locks() *vfs.LockTable { return &f.locks }

// List gives EOPNOTSUPP.
func (*FS) List(*vfs.Caller, vfs.Ino, string, vfs.Detail, []vfs.Entry) (vfs.Page, error) {
	return vfs.Page{}, syscall.EOPNOTSUPP
}

// Clone gives EOPNOTSUPP.
func (*FS) Clone(*vfs.Caller, vfs.Ino, vfs.Ino, uint64, uint64) (vfs.Change, error) {
	return vfs.Change{}, syscall.EOPNOTSUPP
}

// Hold gives EOPNOTSUPP.
func (*FS) Hold(vfs.Ino) error { return syscall.EOPNOTSUPP }

// Release has no hold to end.
func (*FS) Release(vfs.Ino) {}

// Xattrs gives EOPNOTSUPP.
func (*FS) Xattrs(_ *vfs.Caller, _ vfs.Ino, out []vfs.Xattr) ([]vfs.Xattr, error) {
	return out, syscall.EOPNOTSUPP
}

// SetXattr gives EOPNOTSUPP.
func (*FS) SetXattr(*vfs.Caller, vfs.Ino, vfs.Xattr, vfs.XattrOp) (vfs.Change, error) {
	return vfs.Change{}, syscall.EOPNOTSUPP
}
