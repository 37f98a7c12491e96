package proto9p

import (
	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/vfs"
)

// guestPage divides the page size of every guest.
const guestPage = 4096

// writeAt returns where a write goes. For an appender that is the end of the
// file and not off, which is the guest's idea of the end, and is stale once
// another process or client has appended.
//
// The exception is that Linux 6.12 writes a shared mapping back through any
// O_RDWR fid of the file, even one with O_APPEND. Such a write is whole pages,
// all of which the guest has had from the server. An append starts past those.
func (r *request) writeAt(f *file, off uint64, n int) (uint64, error) {
	if f.flags&msg.OpenAppend == 0 {
		if appends, err := r.creatorAppends(f, off); !appends || err != nil {
			return off, err
		}
	}
	if f.flags.Mode() != p9.ReadWrite || off%guestPage != 0 {
		return vfs.Append, nil
	}
	a, err := f.fs.GetAttr(&r.Caller, f.ino)
	end := off + uint64(n)
	if err == nil && (end == a.Size || end < a.Size && n%guestPage == 0) && r.conn.mayHaveMapped(f, end) {
		return off, nil
	}
	return vfs.Append, err
}

// mayHaveMapped reports whether the guest can have a file's pages up to end in a shared mapping.
func (c *conn) mayHaveMapped(f *file, end uint64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, other := range c.fids {
		if other.node() == f.node() && other.mappable >= end {
			return true
		}
	}
	return false
}

// noteRead records that a guest has read n bytes, which it can then map.
func (c *conn) noteRead(id msg.Fid, was *file, off uint64, n int) {
	if was.flags.Mode() != p9.ReadWrite {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endCreatorLocked(was)
	if f, err := c.sameLocked(id, was); err == nil && n > 0 {
		f.mappable = max(f.mappable, off+uint64(n))
	}
}

// noteResize records that a guest has resized a file, and so knows that any new bytes are zeros.
func (c *conn) noteResize(id msg.Fid, was *file, size uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.resizeCreatorLocked(was, size)
	if f, err := c.sameLocked(id, was); err == nil && f.open && f.flags.Mode() == p9.ReadWrite {
		f.mappable = size
	}
}
