package journal

import (
	"errors"
	"fmt"
	"io"
	"sort"
	"sync"

	"github.com/wsfsd/wsfsd/vfs"
)

// trust says whether a chunk may be served.
type trust bool

const (
	// unchecked bytes were on the disk when the process started.
	unchecked trust = false
	intact    trust = true
)

// chunk says where a range of addresses is stored.
type chunk struct {
	addr          Pos
	seg           *segment
	off, len, sum uint32
	trust         trust
}

func (c *chunk) end() Pos { return c.addr + Pos(c.len) }

// chunkTable maps addresses to places, so that compaction edits no file's extents.
type chunkTable struct {
	mu     sync.RWMutex
	sorted []chunk
}

func (t *chunkTable) add(c chunk) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sorted = append(t.sorted, c)
}

// searchLocked returns the index of the first chunk that ends after addr.
func (t *chunkTable) searchLocked(addr Pos) int {
	return sort.Search(len(t.sorted), func(i int) bool { return t.sorted[i].end() > addr })
}

func (t *chunkTable) findLocked(r Range) *chunk {
	if i := t.searchLocked(r.Addr); i < len(t.sorted) && t.sorted[i].addr <= r.Addr && r.end() <= t.sorted[i].end() {
		return &t.sorted[i]
	}
	return nil
}

// Span lends the bytes of a range that is in use. It returns vfs.ErrWouldBlock
// until Verify has checked them.
func (j *Journal) Span(r Range) (vfs.Span, error) {
	j.chunks.mu.RLock()
	defer j.chunks.mu.RUnlock()
	c := j.chunks.findLocked(r)
	if c == nil || c.trust == unchecked {
		return vfs.Span{}, vfs.ErrWouldBlock
	}
	return vfs.Span{Len: int(r.Len), File: c.seg.retain(), Off: int64(c.off) + int64(r.Addr-c.addr)}, nil
}

// Verify checks a range's bytes against their checksum, unless this process
// wrote them or has checked them before.
func (j *Journal) Verify(r Range) error {
	t := &j.chunks
	t.mu.RLock()
	found := t.findLocked(r)
	if found == nil {
		t.mu.RUnlock()
		return fmt.Errorf("the log in %s has no bytes at address %d", j.opts.Dir, r.Addr)
	}
	c := *found
	defer c.seg.retain().Release()
	t.mu.RUnlock()
	if c.trust == intact {
		return nil
	}
	if err := c.read(make([]byte, c.len)); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if found = t.findLocked(r); found != nil {
		found.trust = intact
	}
	return nil
}

// read fills buf, which is as long as c, and checks it.
func (c *chunk) read(buf []byte) error {
	damage := &DamageError{File: c.seg.path, Offset: int64(c.off), Reason: "the file is missing"}
	if c.seg.File == nil {
		return damage
	}
	switch n, err := c.seg.ReadAt(buf, int64(c.off)); {
	case n < len(buf) && errors.Is(err, io.EOF):
		damage.Reason = "the file is cut short"
	case n < len(buf):
		damage.Reason = err.Error()
	case checksum(0, buf) != c.sum:
		damage.Reason = "the checksum does not match"
	default:
		return nil
	}
	return damage
}
