package proto9p

import (
	"strings"
	"sync"
	"syscall"

	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/internal/wire"
	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/vfs"
)

// conn is the state of one connection.
type conn struct {
	*protocol
	link  *wire.Conn
	msize uint32 // zero before Tversion, which changes it with nothing in flight

	mu         sync.Mutex
	fids       map[msg.Fid]*fid
	free       []*fid
	serial     uint64 // of the newest binding of a fid
	xattrBytes int
	locks      connLocks
	prober     prober
	creators   map[nodeKey]creator
}

// mount is what the fids that come from one attach share.
type mount struct {
	export *vfs.Export
	fs     vfs.FS
	root   vfs.Ino
	user   vfs.Owner
}

// Close implements wire.Handler.
func (c *conn) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id := range c.fids {
		c.forgetLocked(id)
	}
	c.fids, c.free = nil, nil
}

func (r *request) version() error {
	msize, version := min(r.U32(), MaxMessageSize), r.name()
	if r.Short {
		return syscall.EPROTO
	}
	if msize < MinMessageSize {
		return syscall.EINVAL
	}
	r.Drain()
	r.conn.Close()
	// A suffix asks for extensions, which the reply declines.
	if version != msg.Version && !strings.HasPrefix(version, msg.Version+".") {
		r.conn.msize = 0
		r.Out = r.out().U32(msize).Text("unknown")
		return nil
	}
	r.conn.msize = msize
	r.Out = r.out().U32(msize).Text(msg.Version)
	return nil
}

func (r *request) attach() error {
	id, _, _, aname, uid := r.Fid(), r.Fid(), r.name(), r.name(), p9.UID(r.U32())
	if r.Short || r.conn.msize == 0 {
		return syscall.EPROTO
	}
	key, below := splitAname(aname)
	export, ok := r.conn.exports.ByPath(key)
	if !ok {
		return syscall.EPERM // after EACCES, mount(8) tries again and blames read-only
	}
	r.conn.link.Admit(export)
	m := &mount{export: export, fs: export.FS, user: export.Owner}
	if uid.Ok() {
		m.user.UID = uint32(uid)
	}
	r.Caller.Owner, r.Caller.Trusted = m.user, true
	root, err := m.fs.GetAttr(&r.Caller, vfs.Root)
	for name := range strings.SplitSeq(below, "/") {
		if err == nil && name != "" {
			root, _, err = m.fs.Lookup(&r.Caller, root.Ino, name)
		}
	}
	if err != nil {
		return err
	}
	if !root.Mode.IsDir() {
		return syscall.ENOTDIR
	}
	m.root = root.Ino
	r.Out = r.out().QID(qidOf(&root))
	return r.conn.add(id, file{mount: m, ino: root.Ino, kind: vfs.TypeDir}, place{})
}

// splitAname cuts "/key/a/b" into "/key" and "/a/b".
func splitAname(aname string) (key, below string) {
	if i := strings.IndexByte(strings.TrimPrefix(aname, "/"), '/'); i >= 0 {
		return aname[:i+1], aname[i+1:]
	}
	return aname, ""
}

// flush lets the old request finish. Its reply then comes before the Rflush,
// and the client takes it as if it had not been flushed.
func (r *request) flush() error {
	r.Follow(tagOf(r.U16()))
	if r.Short {
		return syscall.EPROTO
	}
	return nil
}
