package vfstest

import (
	"slices"
	"sort"

	"github.com/wsfsd/wsfsd/vfs"
)

// extent is a run of bytes that is never empty and never changes.
type extent struct {
	off   uint64
	bytes []byte
}

func (e extent) end() uint64 { return e.off + uint64(len(e.bytes)) }

// clip returns the part of e from lo to hi, which must overlap it.
func (e extent) clip(lo, hi uint64) extent {
	lo, hi = max(lo, e.off), min(hi, e.end())
	return extent{lo, e.bytes[lo-e.off : hi-e.off]}
}

// content is a sparse file: extents in order, with holes between them.
type content []extent

// find returns the bounds of the extents that overlap the bytes from lo to hi.
func (c content) find(lo, hi uint64) (i, j int) {
	i = sort.Search(len(c), func(k int) bool { return c[k].end() > lo })
	if lo >= hi {
		return i, i
	}
	return i, sort.Search(len(c), func(k int) bool { return c[k].off >= hi })
}

// replace puts extents, which lie between lo and hi, in place of all that is there.
func (c *content) replace(lo, hi uint64, with ...extent) {
	i, j := c.find(lo, hi)
	if i < j {
		first, last := (*c)[i], (*c)[j-1]
		if first.off < lo {
			with = append([]extent{first.clip(first.off, lo)}, with...)
		}
		if last.end() > hi {
			with = append(with, last.clip(hi, last.end()))
		}
	}
	*c = slices.Replace(*c, i, j, with...)
}

// moved returns the extents from lo to hi, shifted so that lo is at to.
func (c content) moved(lo, hi, to uint64) []extent {
	var out []extent
	i, j := c.find(lo, hi)
	for _, e := range c[i:j] {
		e = e.clip(lo, hi)
		out = append(out, extent{e.off - lo + to, e.bytes})
	}
	return out
}

// read appends the bytes from lo to hi.
func (c content) read(lo, hi uint64, out *vfs.Data) {
	i, j := c.find(lo, hi)
	for _, e := range c[i:j] {
		e = e.clip(lo, hi)
		if e.off > lo {
			out.Spans = append(out.Spans, vfs.Span{Len: int(e.off - lo)})
		}
		out.Spans = append(out.Spans, vfs.Span{Len: len(e.bytes), Bytes: e.bytes})
		lo = e.end()
	}
	if lo < hi {
		out.Spans = append(out.Spans, vfs.Span{Len: int(hi - lo)})
	}
}

func (c content) used() uint64 {
	var n uint64
	for _, e := range c {
		n += uint64(len(e.bytes))
	}
	return n
}
