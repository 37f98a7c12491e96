package live

import (
	"bytes"
	"container/list"
	"context"
	"crypto/md5"
	"hash"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace/internal/tempfile"
)

// What one mount caches.
const (
	maxInMemory  = 256 << 10 // of one file
	memoryBudget = 32 << 20
	diskBudget   = 1 << 30
	entryCost    = 128 // of a content, besides its bytes
)

// content is a file's bytes, which never change once they are written. It is a vfs.File.
type content struct {
	scratch string
	size    int64
	sum     hash.Hash
	bytes   []byte
	file    *os.File // once there are too many for bytes
	loans   atomic.Int32
	place   *list.Element // in mount.cached
}

func (m *mount) newContent() *content {
	c := &content{scratch: m.set.opts.Scratch, sum: md5.New()}
	c.loans.Store(1)
	return c
}

func (c *content) Write(p []byte) (n int, err error) {
	c.sum.Write(p)
	if c.size += int64(len(p)); c.size <= maxInMemory {
		c.bytes = append(c.bytes, p...)
		return len(p), nil
	}
	if c.file == nil {
		if c.file, err = tempfile.New(c.scratch); err == nil {
			_, err = c.file.Write(c.bytes)
		}
		if c.bytes = nil; err != nil {
			return 0, err
		}
	}
	return c.file.Write(p)
}

func (c *content) digest() vfs.Digest { return vfs.Digest{Sum: [md5.Size]byte(c.sum.Sum(nil))} }

func (c *content) ReadAt(p []byte, off int64) (int, error) {
	if c.file != nil {
		return c.file.ReadAt(p, off)
	}
	return bytes.NewReader(c.bytes).ReadAt(p, off)
}

func (c *content) reader() *io.SectionReader { return io.NewSectionReader(c, 0, c.size) }

func (c *content) Descriptor() (fd int, ok bool) { return int(c.file.Fd()), c.file != nil }

func (c *content) Release() {
	if c.loans.Add(-1) == 0 && c.file != nil {
		c.file.Close()
	}
}

// lend appends a range to out.
func (c *content) lend(off uint64, n int, out *vfs.Data) {
	if off >= uint64(c.size) || n <= 0 {
		return
	}
	span := vfs.Span{Len: int(min(int64(n), c.size-int64(off)))}
	if c.file == nil {
		span.Bytes = c.bytes[off : int(off)+span.Len]
	} else {
		c.loans.Add(1)
		span.File, span.Off = c, int64(off)
	}
	out.Spans = append(out.Spans, span)
}

// beginFetch returns nil if the content is cached.
func (m *mount) beginFetch(n *node) *flight {
	m.mu.Lock()
	defer m.mu.Unlock()
	if n.content != nil {
		return nil
	}
	if !m.joinable(n.fetch) {
		var f *flight
		item := n.item
		f = m.start(m.fetches, func(ctx context.Context) error {
			c := m.newContent()
			defer c.Release()
			if _, err := m.Fetch(ctx, item, c); err != nil {
				return err
			}
			m.mu.Lock()
			defer m.mu.Unlock()
			// Unless an edit or a new version has come between. A download may outlast several listings.
			if n.fetch == f {
				if !n.measured || uint64(c.size) != n.attr.Size {
					m.resizeLocked(n, c.size, c.digest())
				}
				m.keepLocked(n, c)
			}
			return nil
		})
		n.fetch = f
	}
	return n.fetch
}

// borrow returns a file's content, which the caller releases.
func (m *mount) borrow(c *vfs.Caller, n *node) (*content, vfs.Attr, error) {
	const tries = 4 // A listing or other reads can take the content away as it arrives.
	var deadline time.Time
	for try := 0; ; try++ {
		m.mu.RLock()
		held, attr := n.content, n.attr
		if held != nil {
			held.loans.Add(1)
		}
		m.mu.RUnlock()
		switch {
		case held != nil:
			return held, attr, nil
		case try == tries:
			return nil, attr, syscall.EIO
		case try == 0:
			deadline = m.deadline()
		}
		if err := m.measure(c, deadline, n); err != nil {
			return nil, attr, err
		}
	}
}

func (m *mount) keepLocked(n *node, c *content) {
	m.dropLocked(n)
	m.evictLocked(memoryBudget, diskBudget-c.size)
	c.loans.Add(1)
	n.content, c.place = c, m.cached.PushBack(n)
	m.countLocked(c, 1)
}

func (m *mount) countLocked(c *content, sign int64) {
	if c.file != nil {
		m.disk += sign * c.size
	} else {
		m.memory += sign * (c.size + entryCost)
	}
}

// dropLocked forgets a file's content, and any that is on its way.
func (m *mount) dropLocked(n *node) {
	if c := n.content; c != nil {
		m.cached.Remove(c.place)
		m.countLocked(c, -1)
		c.Release()
	}
	n.content, n.fetch = nil, nil
}

// evictLocked drops the oldest contents until the rest are within the budgets.
func (m *mount) evictLocked(memory, disk int64) {
	for m.cached.Len() > 0 && (m.memory > memory || m.disk > disk) {
		m.dropLocked(m.cached.Front().Value.(*node))
	}
}
