package session

import (
	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/internal/varint"
	"github.com/wsfsd/wsfsd/vfs"
)

// edits is the stored form of a change to a state. It holds results and not
// requests, so replaying it needs neither the repository nor the rules of POSIX.
type edits struct{ varint.Writer }

const (
	editNode        = iota + 1 // a node
	editDrop                   // ino: the node and all that it has
	editEntry                  // slot, entry
	editDeleteEntry            // slot
	editLink                   // link, name: the name that a node had in the origin
	editUnlink                 // link
	editExtent                 // extent key, extent
	editData                   // extent key, length: the record's own file bytes
	editTruncate               // extent key: all from that offset on
	editXattr                  // name key, value
	editDeleteXattr            // name key
	editMove                   // name key, time
)

func (e *edits) node(n *node) {
	e.Uint(editNode)
	putNode(&e.Writer, n)
}

func (e *edits) drop(ino vfs.Ino) {
	e.Uint(editDrop)
	e.Uint(uint64(ino))
}

func (e *edits) entry(at slot, en entry) {
	e.Uint(editEntry)
	putSlot(&e.Writer, at)
	putEntry(&e.Writer, &en)
}

func (e *edits) deleteEntry(at slot) {
	e.Uint(editDeleteEntry)
	putSlot(&e.Writer, at)
}

func (e *edits) link(k linkKey, name string) {
	e.Uint(editLink)
	putLinkKey(&e.Writer, k)
	e.String(name)
}

func (e *edits) unlink(k linkKey) {
	e.Uint(editUnlink)
	putLinkKey(&e.Writer, k)
}

func (e *edits) extent(ino vfs.Ino, off uint64, x extent) {
	e.Uint(editExtent)
	putExtentKey(&e.Writer, extentKey{ino, off + x.len})
	putExtent(&e.Writer, &x)
}

func (e *edits) data(ino vfs.Ino, off, n uint64) {
	e.Uint(editData)
	putExtentKey(&e.Writer, extentKey{ino, off + n})
	e.Uint(n)
}

func (e *edits) truncate(ino vfs.Ino, size uint64) {
	e.Uint(editTruncate)
	putExtentKey(&e.Writer, extentKey{ino, size})
}

func (e *edits) xattr(ino vfs.Ino, x vfs.Xattr) {
	e.Uint(editXattr)
	putNameKey(&e.Writer, nameKey{ino: ino, name: x.Name})
	e.String(x.Value)
}

func (e *edits) deleteXattr(ino vfs.Ino, name string) {
	e.Uint(editDeleteXattr)
	putNameKey(&e.Writer, nameKey{ino: ino, name: name})
}

func (e *edits) move(k nameKey, at vfs.Time) {
	e.Uint(editMove)
	putNameKey(&e.Writer, k)
	e.Fixed(uint64(at))
}

// apply makes the edits of a record whose file bytes are at data.
func (st *state) apply(encoded []byte, data journal.Pos) error {
	r := varint.Reader{Buf: encoded}
	for r.More() {
		switch r.Uint() {
		case editNode:
			n := getNode(&r)
			st.setNode(&n)
		case editDrop:
			st.dropNode(vfs.Ino(r.Uint()))
		case editEntry:
			st.setEntry(getSlot(&r), getEntry(&r))
		case editDeleteEntry:
			at := getSlot(&r)
			st.unindex(at)
			st.entries.Delete(st.owner, at)
		case editLink:
			st.links.Set(st.owner, getLinkKey(&r), r.String())
		case editUnlink:
			st.links.Delete(st.owner, getLinkKey(&r))
		case editExtent:
			st.setExtent(&r, getExtentKey(&r), getExtent(&r))
		case editData:
			st.setExtent(&r, getExtentKey(&r), extent{len: r.Uint(), at: uint64(data)})
		case editTruncate:
			k := getExtentKey(&r)
			st.punch(k.ino, k.end, vfs.MaxFileSize)
		case editXattr:
			k, value := getNameKey(&r), r.String()
			st.deleteXattr(k)
			st.xattrs.Set(st.owner, k, value)
			st.xattrBytes += uint64(len(k.name) + len(value))
		case editDeleteXattr:
			st.deleteXattr(getNameKey(&r))
		case editMove:
			st.setMove(getNameKey(&r), vfs.Time(r.Fixed()))
		default:
			r.Fail()
		}
	}
	return r.Err
}

func (st *state) setNode(n *node) {
	k := inoKey(n.Ino)
	st.nodes.Set(st.owner, k, *n)
	st.lastIno = max(st.lastIno, n.Ino)
	if n.Nlink == 0 {
		st.orphans.Set(st.owner, k, n.Ctime)
	} else {
		st.orphans.Delete(st.owner, k)
	}
}

func (st *state) dropNode(ino vfs.Ino) {
	st.punch(ino, 0, vfs.MaxFileSize)
	for c := st.xattrs.Seek(nameKey{ino: ino}); c.Valid() && c.Key().ino == ino; c = st.xattrs.Seek(nameKey{ino: ino}) {
		st.deleteXattr(c.Key())
	}
	for c := st.entries.Seek(slot{dir: ino}); c.Valid() && c.Key().dir == ino; c = st.entries.Seek(slot{dir: ino}) {
		st.entries.Delete(st.owner, c.Key()) // only whiteouts are left
	}
	for c := st.moves.Seek(nameKey{ino: ino}); c.Valid() && c.Key().ino == ino; c = st.moves.Seek(nameKey{ino: ino}) {
		st.moves.Delete(st.owner, c.Key())
	}
	st.orphans.Delete(st.owner, inoKey(ino))
	if ino < firstNewIno {
		st.nodes.Set(st.owner, inoKey(ino), node{})
	} else {
		st.nodes.Delete(st.owner, inoKey(ino))
	}
}

func (st *state) setEntry(at slot, e entry) {
	st.unindex(at)
	st.entries.Set(st.owner, at, e)
	if e.ino != 0 {
		st.names.Set(st.owner, nameKey{at.dir, e.name, e.typ.IsDir()}, at.cookie)
		st.links.Set(st.owner, linkKey{e.ino, at}, e.name)
	}
}

func (st *state) unindex(at slot) {
	if old := st.entries.Get(at); old != nil && old.ino != 0 {
		st.names.Delete(st.owner, nameKey{at.dir, old.name, old.typ.IsDir()})
	}
}

func (st *state) setExtent(r *varint.Reader, k extentKey, x extent) {
	if x.len == 0 || x.len > k.end || k.end > vfs.MaxFileSize {
		r.Fail()
		return
	}
	st.punch(k.ino, k.end-x.len, k.end)
	st.extents.Set(st.owner, k, x)
	if x.inJournal() {
		st.dataBytes += x.len
	}
}

// punch makes a hole from one offset up to another.
func (st *state) punch(ino vfs.Ino, from, to uint64) {
	for from < to {
		c := st.extents.Seek(extentKey{ino, from + 1})
		if !c.Valid() || c.Key().ino != ino || c.Key().end-c.Value().len >= to {
			return
		}
		k, x := c.Key(), *c.Value()
		start := k.end - x.len
		if k.end > to {
			st.extents.Set(st.owner, k, extent{k.end - to, x.at + (to - start), x.blob})
		} else {
			st.extents.Delete(st.owner, k)
		}
		if start < from {
			st.extents.Set(st.owner, extentKey{ino, from}, extent{from - start, x.at, x.blob})
		}
		if x.inJournal() {
			cut := min(k.end, to) - max(start, from)
			st.dataBytes -= cut
			st.freedBytes += cut
		}
		from = k.end
	}
}

func (st *state) deleteXattr(k nameKey) {
	if old := st.xattrs.Get(k); old != nil {
		st.xattrBytes -= uint64(len(k.name) + len(*old))
		st.xattrs.Delete(st.owner, k)
	}
}
