package proto9p

import (
	"sync"
	"sync/atomic"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/vfs"
)

// creator is a fid whose Tlcreate may have hidden O_APPEND. The kernel has no
// second try at a create, so it cannot be probed. It counts as a creator for as
// long as it acts like an appender: it writes at the end, and never reads.
//
// While it is the only writer, the guest's size is right unless the late reply
// to a stat sets it back, so those replies leave the size out. Once another
// process, of any guest, has opened the file with O_APPEND, the creator appends too.
type creator struct {
	serial uint64 // of its fid
	floor  uint64 // the least that the guest can take for the size
	*creation
}

// creation is what the creators of a file share, whatever their connections.
type creation struct {
	joined   atomic.Bool // by an appender
	creators int         // creations.mu guards it
}

// creations is the files that have a creator. Its lock comes after conn.mu.
type creations struct {
	mu    sync.Mutex
	nodes map[nodeKey]*creation
}

func (all *creations) add(node nodeKey) *creation {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.nodes[node] == nil {
		all.nodes[node] = &creation{}
	}
	all.nodes[node].creators++
	return all.nodes[node]
}

func (all *creations) remove(node nodeKey) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.nodes[node].creators--; all.nodes[node].creators == 0 {
		delete(all.nodes, node)
	}
}

func (all *creations) join(node nodeKey) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if cr := all.nodes[node]; cr != nil {
		cr.joined.Store(true)
	}
}

// creatorOf returns f's record, if f is still a creator.
func (c *conn) creatorOf(f *file) (creator, bool) {
	if !f.created {
		return creator{}, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	cr, ok := c.creators[f.node()]
	return cr, ok && cr.serial == f.serial
}

// noteOpenLocked starts a creator, or tells one of an appender.
func (c *conn) noteOpenLocked(f *file) {
	if f.created {
		if c.creators == nil {
			c.creators = map[nodeKey]creator{}
		}
		c.dropCreatorLocked(f.node())
		c.creators[f.node()] = creator{serial: f.serial, creation: c.creations.add(f.node())}
	} else if f.flags&msg.OpenAppend != 0 {
		c.creations.join(f.node())
	}
}

// creatorAppends reports whether a write through a fid without O_APPEND is an append after all.
func (r *request) creatorAppends(f *file, off uint64) (bool, error) {
	cr, ok := r.conn.creatorOf(f)
	if !ok || !cr.joined.Load() || off < cr.floor {
		return false, nil
	}
	a, err := f.fs.GetAttr(&r.Caller, f.ino)
	return off <= a.Size, err
}

// noteWrite follows a write that was not an append.
func (c *conn) noteWrite(f *file, off uint64, n int) {
	if !f.created {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if cr, ok := c.creators[f.node()]; ok && cr.serial == f.serial && off == cr.floor {
		cr.floor += uint64(n)
		c.creators[f.node()] = cr
	} else {
		c.endCreatorLocked(f)
	}
}

// resizeCreatorLocked follows a truncation through any fid. Logs are cut to nothing.
func (c *conn) resizeCreatorLocked(f *file, size uint64) {
	if cr, ok := c.creators[f.node()]; ok && size == 0 {
		cr.floor = 0
		c.creators[f.node()] = cr
	} else {
		c.dropCreatorLocked(f.node())
	}
}

func (c *conn) endCreatorLocked(f *file) {
	if f.created && c.creators[f.node()].serial == f.serial {
		c.dropCreatorLocked(f.node())
	}
}

func (c *conn) dropCreatorLocked(node nodeKey) {
	if _, ok := c.creators[node]; ok {
		delete(c.creators, node)
		c.creations.remove(node)
	}
}

// guestKnowsSize reports whether a file's size is all the work of a creator.
// Each further name has an inode of its own in the guest, which does not know.
func (c *conn) guestKnowsSize(f *file, a *vfs.Attr) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	cr, ok := c.creators[f.node()]
	return ok && !cr.joined.Load() && cr.floor == a.Size && a.Nlink <= 1
}
