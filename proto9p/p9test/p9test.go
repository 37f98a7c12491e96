// Package p9test presents a 9P connection as a vfs.FS, so that vfstest.Compare
// can check a tree through a server:
//
//	fsys, err := p9test.Attach(conn, export.Credentials.Path)
//	vfstest.Compare(t, vfstest.Target{FS: fsys, Lacks: p9test.Lacks, Seed: seed})
//
// After a restart of the server, attach again.
package p9test

import (
	"cmp"
	"errors"
	"net"
	"slices"
	"sync"
	"syscall"

	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/proto9p/internal/peer"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

// Lacks is what 9P cannot express. A call that needs it gives EOPNOTSUPP.
const Lacks = vfstest.Private | vfstest.Clone | vfstest.List | vfstest.Access | vfstest.Nameless |
	vfstest.Verify | vfstest.Contents | vfstest.Versions | vfstest.IfCtime | vfstest.Digests |
	vfstest.Used | vfstest.Untrusted | vfstest.Changes

// users are the uids that vfstest.Compare calls as. A fid belongs to one user,
// and an unlinked node cannot be walked to, so every node has a fid for each.
var users = [...]uint32{0, 1000, 1001}

type node struct {
	fids  [len(users)]msg.Fid
	kind  vfs.Mode
	holds []msg.Fid
}

// FS is a tree behind a 9P connection. Its callers have the uid 0, 1000 or 1001.
type FS struct {
	mu     sync.Mutex
	client *peer.Client
	nodes  map[vfs.Ino]*node
}

var _ vfs.FS = (*FS)(nil)

// Attach attaches to aname, and walks the whole tree, since 9P cannot find a
// node by its number. The caller closes conn.
func Attach(conn net.Conn, aname string) (*FS, error) {
	f := &FS{client: peer.New(conn)}
	if err := f.client.Version(); err != nil {
		return nil, err
	}
	root := &node{kind: vfs.TypeDir}
	for i, uid := range users {
		var err error
		if root.fids[i], err = f.client.Attach(aname, p9.UID(uid)); err != nil {
			return nil, err
		}
	}
	f.nodes = map[vfs.Ino]*node{vfs.Root: root}
	return f, f.crawl(vfs.Root)
}

func (f *FS) crawl(dir vfs.Ino) error {
	entries := make([]vfs.Entry, 256)
	for after := vfs.Cookie(0); ; {
		page, err := f.ReadDir(&vfs.Caller{}, dir, after, vfs.NamesOnly, entries)
		for _, e := range entries[:page.Len] {
			if after = e.Cookie; err == nil && e.Attr.Mode.IsDir() {
				err = f.crawl(e.Attr.Ino)
			}
		}
		if err != nil || page.End {
			return err
		}
	}
}

// with runs do under the lock, with the caller's fid for a node.
func (f *FS) with(c *vfs.Caller, ino vfs.Ino, do func(id msg.Fid) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	id, err := f.fidLocked(c, ino)
	if err != nil {
		return err
	}
	return do(id)
}

func (f *FS) fidLocked(c *vfs.Caller, ino vfs.Ino) (msg.Fid, error) {
	n, user := f.nodes[ino], slices.Index(users[:], c.UID)
	switch {
	case n == nil:
		return 0, syscall.ESTALE
	case user < 0 || c.UID != 0 && !c.Trusted:
		return 0, syscall.EOPNOTSUPP
	}
	return n.fids[user], nil
}

// openLocked runs do with an open copy of a fid.
func (f *FS) openLocked(id msg.Fid, flags p9.OpenFlags, do func(open msg.Fid) error) error {
	open, err := f.client.Open(id, flags)
	if errors.Is(err, syscall.ELOOP) {
		return syscall.EINVAL // what an FS says of a symlink
	}
	if err != nil {
		return err
	}
	return cmp.Or(do(open), f.client.Clunk(open))
}

// lookupLocked finds a name, and keeps fids for its node if that is new.
func (f *FS) lookupLocked(dir vfs.Ino, name string) (vfs.Attr, error) {
	from := f.nodes[dir].fids
	id, err := f.client.Walk(from[0], name)
	if err != nil {
		return vfs.Attr{}, err
	}
	a, err := f.getAttrLocked(id)
	if err != nil || f.nodes[a.Ino] != nil {
		return a, cmp.Or(err, f.client.Clunk(id))
	}
	n := &node{kind: a.Mode.Type()}
	n.fids[0] = id
	for i := 1; i < len(users) && err == nil; i++ {
		n.fids[i], err = f.client.Walk(from[i], name)
	}
	f.nodes[a.Ino] = n
	return a, unlessGone(err)
}

// learnLocked is lookupLocked for the fids alone.
func (f *FS) learnLocked(dir vfs.Ino, name string) error {
	_, err := f.lookupLocked(dir, name)
	return unlessGone(err)
}

// unlessGone forgives a name that another client has removed meanwhile.
func unlessGone(err error) error {
	if errors.Is(err, syscall.ENOENT) {
		return nil
	}
	return err
}

// Hold implements vfs.FS.
func (f *FS) Hold(ino vfs.Ino) error {
	return f.with(&vfs.Caller{}, ino, func(id msg.Fid) error {
		open, err := f.client.Open(id, msg.OpenNoAccess)
		if err == nil {
			f.nodes[ino].holds = append(f.nodes[ino].holds, open)
		}
		return err
	})
}

// Release implements vfs.FS.
func (f *FS) Release(ino vfs.Ino) {
	_ = f.with(&vfs.Caller{}, ino, func(msg.Fid) error {
		n := f.nodes[ino]
		open := n.holds[0]
		n.holds = n.holds[1:]
		return f.client.Clunk(open)
	})
}

// Sync implements vfs.FS.
func (f *FS) Sync(c *vfs.Caller) error {
	return f.with(c, vfs.Root, func(id msg.Fid) error { return f.client.Do(msg.Tfsync, f.client.Body().Fid(id).U32(0)) })
}

// StatFS implements vfs.FS.
func (f *FS) StatFS(c *vfs.Caller) (s vfs.StatFS, err error) {
	err = f.with(c, vfs.Root, func(id msg.Fid) error {
		r, err := f.client.Call(msg.Tstatfs, f.client.Body().Fid(id))
		_, block, blocks, free, _ := r.U32(), uint64(r.U32()), r.U64(), r.U64(), r.U64()
		s = vfs.StatFS{Bytes: blocks * block, FreeBytes: free * block, Nodes: r.U64(), FreeNodes: r.U64()}
		return err
	})
	return s, err
}

// Access gives EOPNOTSUPP.
func (*FS) Access(*vfs.Caller, vfs.Ino) (vfs.Access, vfs.Attr, error) {
	return 0, vfs.Attr{}, syscall.EOPNOTSUPP
}

// List gives EOPNOTSUPP.
func (*FS) List(*vfs.Caller, vfs.Ino, string, vfs.Detail, []vfs.Entry) (vfs.Page, error) {
	return vfs.Page{}, syscall.EOPNOTSUPP
}

// Clone gives EOPNOTSUPP.
func (*FS) Clone(*vfs.Caller, vfs.Ino, vfs.Ino, uint64, uint64) (vfs.Change, error) {
	return vfs.Change{}, syscall.EOPNOTSUPP
}

// Locks returns nil: the table is the server's.
func (*FS) Locks() *vfs.LockTable { return nil }
