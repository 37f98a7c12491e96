package vfstest

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

// Model is a naive vfs.FS in memory, under one lock. It never waits. Where the
// interface leaves the order of errors open, it follows Linux.
type Model struct {
	locks vfs.LockTable

	mu       sync.Mutex
	nodes    map[vfs.Ino]*node
	orphans  []vfs.Ino // oldest first: nodes that were left with neither names nor holds
	lastIno  vfs.Ino
	lastTime vfs.Time
}

var _ vfs.FS = (*Model)(nil)

// maxOrphans is the model's "short time": that many later orphans push one out.
const maxOrphans = 256

type node struct {
	vfs.Attr
	top      vfs.Ino // Root or Private, or zero for a Nameless node before its first Link
	private  bool    // top is Private, or it is Nameless and was made there
	holds    int
	content  content
	xattrs   map[string]string
	verifier uint64
	verified vfs.Time // the Ctime at which Verify made it
	directory
}

// NewModel returns a model whose Root and Private are empty, with mode 0755 and owner 0:0.
func NewModel() *Model {
	m := &Model{nodes: map[vfs.Ino]*node{}, lastIno: vfs.Private}
	now := m.tickLocked()
	for _, ino := range []vfs.Ino{vfs.Root, vfs.Private} {
		n := &node{top: ino, private: ino == vfs.Private, Attr: vfs.Attr{
			Ino: ino, Mode: vfs.TypeDir | 0o755, Nlink: 2, Size: vfs.DirSize, Used: vfs.DirSize,
			Atime: now, Mtime: now, Ctime: now,
		}}
		n.parent = n
		m.nodes[ino] = n
	}
	return m
}

// tickLocked returns the present, which is later than every time that it has returned.
func (m *Model) tickLocked() vfs.Time {
	m.lastTime = max(m.lastTime+1, vfs.TimeOf(time.Now()))
	return m.lastTime
}

func (m *Model) nodeLocked(c *vfs.Caller, ino vfs.Ino) (*node, error) {
	if n, ok := m.nodes[ino]; ok && (c.Private || !n.private) {
		return n, nil
	}
	return nil, syscall.ESTALE
}

// change runs do on a node under the lock. If do fails it must have changed nothing.
func (m *Model) change(c *vfs.Caller, ino vfs.Ino, do func(n *node) error) (vfs.Change, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	n, err := m.nodeLocked(c, ino)
	if err != nil {
		return vfs.Change{}, err
	}
	before := n.Attr
	if err := do(n); err != nil {
		return vfs.Change{}, err
	}
	return vfs.Change{Before: before, After: n.Attr}, nil
}

// view runs do on a node under the lock, and returns the node's attributes.
func (m *Model) view(c *vfs.Caller, ino vfs.Ino, do func(n *node) error) (vfs.Attr, error) {
	change, err := m.change(c, ino, do)
	return change.After, err
}

// GetAttr implements vfs.FS.
func (m *Model) GetAttr(c *vfs.Caller, ino vfs.Ino) (vfs.Attr, error) {
	return m.view(c, ino, func(*node) error { return nil })
}

// Access implements vfs.FS.
func (m *Model) Access(c *vfs.Caller, ino vfs.Ino) (vfs.Access, vfs.Attr, error) {
	a, err := m.GetAttr(c, ino)
	if err != nil {
		return 0, vfs.Attr{}, err
	}
	return c.Access(&a), a, nil
}

// SetAttr implements vfs.FS.
func (m *Model) SetAttr(c *vfs.Caller, ino vfs.Ino, set vfs.SetAttr) (vfs.Change, error) {
	return m.change(c, ino, func(n *node) error { return n.apply(c, &set, m.tickLocked()) })
}

func (n *node) apply(c *vfs.Caller, set *vfs.SetAttr, now vfs.Time) error {
	oldSize := n.Size
	if err := c.Apply(&n.Attr, set, now); err != nil || n.Size == oldSize {
		return err
	}
	n.content.replace(n.Size, vfs.MaxFileSize)
	n.Used = n.content.used()
	if !set.Has(vfs.FieldDigest) {
		n.newDigest()
	}
	return nil
}

func (n *node) newDigest() {
	n.Digest = vfs.Digest{Parts: 1}
	binary.BigEndian.PutUint64(n.Digest.Sum[:8], uint64(n.Ino))
	binary.BigEndian.PutUint64(n.Digest.Sum[8:], uint64(n.Ctime))
}

// Read implements vfs.FS.
func (m *Model) Read(c *vfs.Caller, ino vfs.Ino, off uint64, count int, out *vfs.Data) (vfs.Attr, error) {
	return m.view(c, ino, func(n *node) error {
		if err := c.MayReadData(&n.Attr); err != nil {
			return err
		}
		if off < n.Size && count > 0 {
			n.content.read(off, off+min(uint64(count), n.Size-off), out)
		}
		return nil
	})
}

// Write implements vfs.FS.
func (m *Model) Write(c *vfs.Caller, ino vfs.Ino, off uint64, data []byte) (vfs.Change, error) {
	return m.change(c, ino, func(n *node) error {
		if err := c.MayWriteData(&n.Attr); err != nil {
			return err
		}
		if len(data) > vfs.MaxWrite {
			return syscall.EINVAL
		}
		if off == vfs.Append {
			off = n.Size
		}
		return m.storeLocked(c, n, off, uint64(len(data)), extent{off, bytes.Clone(data)})
	})
}

// Clone implements vfs.FS.
func (m *Model) Clone(c *vfs.Caller, dst, src vfs.Ino, off, count uint64) (vfs.Change, error) {
	return m.change(c, dst, func(n *node) error {
		if err := c.MayWriteData(&n.Attr); err != nil {
			return err
		}
		from, err := m.nodeLocked(c, src)
		if err != nil {
			return err
		}
		if from.Mode.IsSymlink() {
			return syscall.EINVAL
		}
		if err := c.MayReadData(&from.Attr); err != nil {
			return err
		}
		off = min(off, from.Size)
		count = min(count, from.Size-off)
		return m.storeLocked(c, n, n.Size, count, from.content.moved(off, off+count, n.Size)...)
	})
}

// storeLocked replaces count bytes at off with extents, and with holes between them.
func (m *Model) storeLocked(c *vfs.Caller, n *node, off, count uint64, with ...extent) error {
	if count == 0 {
		return nil
	}
	if off > vfs.MaxFileSize-count {
		return syscall.EFBIG
	}
	n.Used += content(with).used() - content(n.content.moved(off, off+count, 0)).used()
	n.content.replace(off, off+count, with...)
	n.Size = max(n.Size, off+count)
	c.Wrote(&n.Attr, m.tickLocked())
	n.newDigest()
	return nil
}

// Xattrs implements vfs.FS.
func (m *Model) Xattrs(c *vfs.Caller, ino vfs.Ino, out []vfs.Xattr) ([]vfs.Xattr, error) {
	_, err := m.view(c, ino, func(n *node) error {
		if err := c.May(&n.Attr, vfs.MayRead); err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(n.xattrs)) {
			out = append(out, vfs.Xattr{Name: name, Value: n.xattrs[name]})
		}
		return nil
	})
	return out, err
}

// SetXattr implements vfs.FS.
func (m *Model) SetXattr(c *vfs.Caller, ino vfs.Ino, x vfs.Xattr, how vfs.XattrOp) (vfs.Change, error) {
	return m.change(c, ino, func(n *node) error {
		if err := c.MaySetXattr(&n.Attr, x); err != nil {
			return err
		}
		total := len(x.Name) + len(x.Value)
		for name, value := range n.xattrs {
			if name != x.Name {
				total += len(name) + len(value)
			}
		}
		switch _, there := n.xattrs[x.Name]; {
		case there && how == vfs.XattrCreate:
			return syscall.EEXIST
		case !there && (how == vfs.XattrReplace || how == vfs.XattrRemove):
			return syscall.ENODATA
		case how == vfs.XattrRemove:
			delete(n.xattrs, x.Name)
		case total > vfs.MaxXattrTotal:
			return syscall.ENOSPC
		default:
			n.setXattr(x)
		}
		n.Ctime = m.tickLocked()
		return nil
	})
}

func (n *node) setXattr(x vfs.Xattr) {
	if n.xattrs == nil {
		n.xattrs = map[string]string{}
	}
	n.xattrs[strings.Clone(x.Name)] = strings.Clone(x.Value)
}

// Hold implements vfs.FS.
func (m *Model) Hold(ino vfs.Ino) error {
	_, err := m.view(&vfs.Caller{Private: true}, ino, func(n *node) error {
		n.holds++
		return nil
	})
	return err
}

// Release implements vfs.FS. It panics if the node is not held, since that is
// a fault of the code under test.
func (m *Model) Release(ino vfs.Ino) {
	m.mu.Lock()
	defer m.mu.Unlock()
	n := m.nodes[ino]
	if n == nil || n.holds == 0 {
		panic("vfstest: Release without a Hold")
	}
	n.holds--
	m.orphanLocked(n)
}

// Holds returns the number of holds on all nodes, so that a test can find a leak.
func (m *Model) Holds() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	total := 0
	for _, n := range m.nodes {
		total += n.holds
	}
	return total
}

// Expire makes ESTALE of every node that has neither names nor holds.
func (m *Model) Expire() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expireLocked(0)
}

func (n *node) isOrphan() bool { return n.Nlink == 0 && n.holds == 0 }

func (m *Model) orphanLocked(n *node) {
	if n.isOrphan() {
		m.orphans = append(m.orphans, n.Ino)
		m.expireLocked(maxOrphans)
	}
}

func (m *Model) expireLocked(keep int) {
	for ; len(m.orphans) > keep; m.orphans = m.orphans[1:] {
		if n := m.nodes[m.orphans[0]]; n != nil && n.isOrphan() {
			delete(m.nodes, n.Ino)
		}
	}
}

// Sync implements vfs.FS. It has nothing to do.
func (m *Model) Sync(*vfs.Caller) error { return nil }

// StatFS implements vfs.FS, for a disk of 1 TiB.
func (m *Model) StatFS(*vfs.Caller) (vfs.StatFS, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := vfs.StatFS{Bytes: 1 << 40, FreeBytes: 1 << 40, Nodes: 1 << 32, FreeNodes: 1<<32 - uint64(len(m.nodes))}
	for _, n := range m.nodes {
		s.FreeBytes -= min(n.Used, s.FreeBytes)
	}
	return s, nil
}

// Locks implements vfs.FS.
func (m *Model) Locks() *vfs.LockTable { return &m.locks }
