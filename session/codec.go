package session

import (
	"github.com/wsfsd/wsfsd/internal/cowtree"
	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/internal/varint"
	"github.com/wsfsd/wsfsd/vfs"
)

// The stored forms of a state's items, in edits and in snapshots alike.

func putNode(w *varint.Writer, n *node) {
	for _, v := range [...]uint64{
		uint64(n.Ino), uint64(n.Mode), uint64(n.Nlink), uint64(n.UID), uint64(n.GID), n.Size, n.Used,
		uint64(n.Device.Major), uint64(n.Device.Minor), uint64(n.Digest.Parts), uint64(n.next), n.verifier, uint64(n.flags),
	} {
		w.Uint(v)
	}
	for _, t := range [...]vfs.Time{n.Atime, n.Mtime, n.Ctime, n.stamp} {
		w.Fixed(uint64(t))
	}
	if n.Mode.IsRegular() {
		w.Raw(n.Digest.Sum[:])
	}
}

func getNode(r *varint.Reader) (n node) {
	n.Ino, n.Mode, n.Nlink = vfs.Ino(r.Uint()), vfs.Mode(r.Uint()), uint32(r.Uint())
	n.UID, n.GID, n.Size, n.Used = uint32(r.Uint()), uint32(r.Uint()), r.Uint(), r.Uint()
	n.Device.Major, n.Device.Minor, n.Digest.Parts = uint32(r.Uint()), uint32(r.Uint()), uint16(r.Uint())
	n.next, n.verifier, n.flags = vfs.Cookie(r.Uint()), r.Uint(), nodeFlags(r.Uint())
	n.Atime, n.Mtime, n.Ctime, n.stamp = vfs.Time(r.Fixed()), vfs.Time(r.Fixed()), vfs.Time(r.Fixed()), vfs.Time(r.Fixed())
	if n.Mode.IsRegular() {
		r.Raw(n.Digest.Sum[:])
	}
	return n
}

func putInoKey(w *varint.Writer, k inoKey) { w.Uint(uint64(k)) }
func getInoKey(r *varint.Reader) inoKey    { return inoKey(r.Uint()) }

func putSlot(w *varint.Writer, k slot) {
	w.Uint(uint64(k.dir))
	w.Uint(uint64(k.cookie))
}

func getSlot(r *varint.Reader) slot { return slot{vfs.Ino(r.Uint()), vfs.Cookie(r.Uint())} }

func putEntry(w *varint.Writer, e *entry) {
	w.String(e.name)
	w.Uint(uint64(e.ino))
	w.Uint(uint64(e.typ >> 12))
}

func getEntry(r *varint.Reader) entry {
	return entry{r.String(), vfs.Ino(r.Uint()), vfs.Mode(r.Uint()) << 12}
}

func putExtentKey(w *varint.Writer, k extentKey) {
	w.Uint(uint64(k.ino))
	w.Uint(k.end)
}

func getExtentKey(r *varint.Reader) extentKey { return extentKey{vfs.Ino(r.Uint()), r.Uint()} }

func putExtent(w *varint.Writer, e *extent) {
	w.Uint(e.len)
	w.Uint(e.at)
	putBool(w, !e.inJournal())
	if !e.inJournal() {
		w.Raw(e.blob[:])
	}
}

func getExtent(r *varint.Reader) extent {
	e := extent{len: r.Uint(), at: r.Uint()}
	if r.Uint() != 0 {
		r.Raw(e.blob[:])
	}
	return e
}

func putNameKey(w *varint.Writer, k nameKey) {
	w.Uint(uint64(k.ino))
	w.String(k.name)
	putBool(w, k.isDir)
}

func getNameKey(r *varint.Reader) nameKey {
	return nameKey{vfs.Ino(r.Uint()), r.String(), r.Uint() != 0}
}

func putLinkKey(w *varint.Writer, k linkKey) {
	w.Uint(uint64(k.ino))
	putSlot(w, k.slot)
}

func getLinkKey(r *varint.Reader) linkKey { return linkKey{vfs.Ino(r.Uint()), getSlot(r)} }

func putString(w *varint.Writer, s *string) { w.String(*s) }

func putNumber[N ~uint64 | ~int64](w *varint.Writer, n *N) { w.Uint(uint64(*n)) }
func getNumber[N ~uint64 | ~int64](r *varint.Reader) N     { return N(r.Uint()) }

func putBool(w *varint.Writer, b bool) {
	if b {
		w.Uint(1)
	} else {
		w.Uint(0)
	}
}

// stateCodec saves or loads states, and the pages that they share only once.
type stateCodec struct {
	nodes   cowtree.Codec[inoKey, node]
	entries cowtree.Codec[slot, entry]
	extents cowtree.Codec[extentKey, extent]
	xattrs  cowtree.Codec[nameKey, string]
	names   cowtree.Codec[nameKey, vfs.Cookie]
	links   cowtree.Codec[linkKey, string]
	orphans cowtree.Codec[inoKey, vfs.Time]
	moves   cowtree.Codec[nameKey, vfs.Time]

	live []journal.Range // of the extents that were saved
}

func treeCodec[K cowtree.Key[K], V comparable](
	putKey func(*varint.Writer, K), getKey func(*varint.Reader) K,
	putValue func(*varint.Writer, *V), getValue func(*varint.Reader) V,
) cowtree.Codec[K, V] {
	return cowtree.Codec[K, V]{PutKey: putKey, GetKey: getKey, PutValue: putValue, GetValue: getValue}
}

func newStateCodec() *stateCodec {
	c := &stateCodec{
		nodes:   treeCodec(putInoKey, getInoKey, putNode, getNode),
		entries: treeCodec(putSlot, getSlot, putEntry, getEntry),
		xattrs:  treeCodec(putNameKey, getNameKey, putString, (*varint.Reader).String),
		names:   treeCodec(putNameKey, getNameKey, putNumber[vfs.Cookie], getNumber[vfs.Cookie]),
		links:   treeCodec(putLinkKey, getLinkKey, putString, (*varint.Reader).String),
		moves:   treeCodec(putNameKey, getNameKey, putNumber[vfs.Time], getNumber[vfs.Time]),
		orphans: treeCodec(putInoKey, getInoKey, putNumber[vfs.Time], getNumber[vfs.Time]),
	}
	c.extents = treeCodec(putExtentKey, getExtentKey, func(w *varint.Writer, e *extent) {
		putExtent(w, e)
		if e.inJournal() {
			c.live = append(c.live, e.journalRange())
		}
	}, getExtent)
	return c
}

func (c *stateCodec) save(w *varint.Writer, st *state, drain func()) {
	w.Uint(uint64(st.lastIno))
	w.Uint(st.dataBytes)
	w.Uint(st.xattrBytes)
	c.nodes.Save(w, &st.nodes, drain)
	c.entries.Save(w, &st.entries, drain)
	c.extents.Save(w, &st.extents, drain)
	c.xattrs.Save(w, &st.xattrs, drain)
	c.names.Save(w, &st.names, drain)
	c.links.Save(w, &st.links, drain)
	c.orphans.Save(w, &st.orphans, drain)
	c.moves.Save(w, &st.moves, drain)
}

func (c *stateCodec) load(r *varint.Reader) state {
	return state{
		lastIno: vfs.Ino(r.Uint()), dataBytes: r.Uint(), xattrBytes: r.Uint(),
		nodes: c.nodes.Load(r), entries: c.entries.Load(r), extents: c.extents.Load(r), xattrs: c.xattrs.Load(r),
		names: c.names.Load(r), links: c.links.Load(r), orphans: c.orphans.Load(r), moves: c.moves.Load(r),
	}
}
