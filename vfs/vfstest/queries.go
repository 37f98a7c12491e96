package vfstest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

func (r *run) lookup() {
	dir := r.dir()
	name := pick(r, r.name(), r.takenName(dir))
	if dir.Nlink > 0 && r.maybe(Dots, 4) {
		name = pick(r, ".", "..")
	}
	r.lookupIn(r.caller(), dir, name)
}

func (r *run) lookupIn(c vfs.Caller, dir *node, name string) {
	want, got, err := both(r, c, fmt.Sprintf("Lookup(%d, %.20q)", dir.Ino, name), func(s *side) (found [2]vfs.Attr, err error) {
		found[0], found[1], err = s.Lookup(s.c, s.ino(dir), s.name(name))
		return found, err
	})
	if err == nil {
		r.observe(want[0], got[0])
	}
	if err == nil || errors.Is(err, syscall.ENOENT) {
		r.observeAlong(want[1], got[1])
	}
}

func (r *run) access() {
	type result struct {
		access vfs.Access
		attr   vfs.Attr
	}
	n := r.anyNode()
	want, got, err := both(r, r.caller(), fmt.Sprintf("Access(%d)", n.Ino), func(s *side) (result, error) {
		access, attr, err := s.Access(s.c, s.ino(n))
		return result{access, attr}, err
	})
	if err != nil {
		return
	}
	if got.access != want.access {
		r.failf("got the access %o, want %o", got.access, want.access)
	}
	r.observeAlong(want.attr, got.attr)
}

func (r *run) xattrs() { r.xattrsOf(r.caller(), r.anyNode()) }

func (r *run) xattrsOf(c vfs.Caller, n *node) {
	want, got, _ := both(r, c, fmt.Sprintf("Xattrs(%d)", n.Ino), func(s *side) ([]vfs.Xattr, error) {
		return s.Xattrs(s.c, s.ino(n), nil)
	})
	if !slices.Equal(got, want) {
		r.failf("node %d: got the xattrs %.20q, want %.20q", n.Ino, got, want)
	}
}

func (r *run) read() {
	switch n := r.nodeOf(pick(r, vfs.TypeRegular, vfs.TypeRegular, vfs.TypeRegular, vfs.TypeSymlink)); {
	case n == nil:
	case n.Mode.IsSymlink(): // whole, as the protocols read it
		r.readAt(r.caller(), n, 0, vfs.MaxTarget)
	default:
		r.readAt(r.caller(), n, r.offset(n), r.length())
	}
}

// readBytes is Read into a buffer.
func readBytes(fsys vfs.FS, c *vfs.Caller, ino vfs.Ino, off uint64, count int) ([]byte, vfs.Attr, error) {
	var data vfs.Data
	defer data.Release()
	attr, err := fsys.Read(c, ino, off, count, &data)
	if err != nil {
		return nil, attr, err
	}
	buf := make([]byte, data.Len())
	_, err = data.CopyTo(buf)
	return buf, attr, err
}

func (r *run) readAt(c vfs.Caller, n *node, off uint64, count int) {
	type result struct {
		bytes []byte
		attr  vfs.Attr
	}
	want, got, err := both(r, c, fmt.Sprintf("Read(%d, at %d, %d bytes)", n.Ino, off, count), func(s *side) (res result, err error) {
		res.bytes, res.attr, err = readBytes(s, s.c, s.ino(n), off, count)
		return res, err
	})
	if err != nil {
		return
	}
	if !bytes.Equal(got.bytes, want.bytes) {
		same := 0
		for same < min(len(got.bytes), len(want.bytes)) && got.bytes[same] == want.bytes[same] {
			same++
		}
		r.failf("node %d: got %d bytes at %d, want %d, and the first %d agree", n.Ino, len(got.bytes), off, len(want.bytes), same)
	}
	r.observeAlong(want.attr, got.attr)
}

// stale asks about a node that may or may not have expired.
func (r *run) stale() {
	n := pick(r, r.nodes...)
	if !n.isOrphan() {
		return
	}
	r.note("GetAttr(%d), which has neither names nor holds", n.Ino)
	ino := r.seen[n.Ino].got.Ino
	got, err := r.target.FS.GetAttr(&vfs.Caller{Private: true}, ino)
	if !errors.Is(err, syscall.ESTALE) && (err != nil || got.Ino != ino || got.Nlink != 0) {
		r.failf("got %+v, %v; want ESTALE or no links", got, err)
	}
}

// page makes one listing call, checks all that does not depend on order, and
// returns both sides' entries and whether the target's are the last.
func (r *run) page(c vfs.Caller, dir *node, what string, do func(*side, vfs.Detail, []vfs.Entry) (vfs.Page, error)) (wanted, listed []vfs.Entry, end bool, err error) {
	type result struct {
		vfs.Page
		entries []vfs.Entry
	}
	room, detail := 1+r.random.IntN(pick(r, 3, 50)), vfs.Detail(r.oneIn(2))
	want, got, err := both(r, c, fmt.Sprintf("%s, for %d entries", what, room), func(s *side) (result, error) {
		out := make([]vfs.Entry, room)
		page, err := do(s, detail, out)
		return result{page, out[:page.Len]}, err
	})
	if err != nil {
		return nil, nil, true, err
	}
	if !got.End && got.Len < room {
		r.failf("a page of %d entries is neither full nor the last", got.Len)
	}
	for _, e := range got.entries {
		r.observeEntry(dir, e, detail)
	}
	r.observeAlong(want.Dir, got.Dir)
	if r.has(Changes) && dir.Nlink > 0 {
		r.identify(want.Parent, got.Parent)
	}
	return want.entries, got.entries, got.End, nil
}

func names(entries []vfs.Entry) []string {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name
	}
	return names
}

func (r *run) list() {
	dir := r.fullDir()
	from := pick(r, "", r.name(), r.takenName(dir)) + pick(r, "", "", "/", "\x00", "/\x00", "/a")
	want, got, _, _ := r.page(r.caller(), dir, fmt.Sprintf("List(%d, from %.20q)", dir.Ino, from), func(s *side, detail vfs.Detail, out []vfs.Entry) (vfs.Page, error) {
		return s.List(s.c, s.ino(dir), s.name(from), detail, out)
	})
	if !slices.Equal(names(got), names(want)) {
		r.failf("got %.20q, want %.20q", names(got), names(want))
	}
}

func (r *run) readDir() {
	c, dir := r.caller(), r.fullDir()
	all, ok := r.readDirAll(c, dir)
	if !ok || dir.cookies == 0 {
		return
	}
	// Resume from any cookie that the target has given, even one whose entry is gone.
	after := r.cookies[position{dir.Ino, vfs.FirstCookie + vfs.Cookie(r.random.Uint64N(uint64(dir.cookies)))}]
	want := slices.DeleteFunc(all, func(e vfs.Entry) bool { return e.Cookie <= after })
	if got, _ := r.readDirAfter(c, dir, after); !slices.Equal(names(got), names(want)) {
		r.failf("after the cookie %d: got %.20q, want %.20q", after, names(got), names(want))
	}
}

func (r *run) readDirAll(c vfs.Caller, dir *node) ([]vfs.Entry, bool) {
	all, ok := r.readDirAfter(c, dir, 0)
	// Each name is the model's, and has one cookie, so none came twice.
	if ok && len(all) != len(dir.byName) {
		r.failf("directory %d lists %.20q, and should have %d entries", dir.Ino, names(all), len(dir.byName))
	}
	return all, ok
}

func (r *run) readDirAfter(c vfs.Caller, dir *node, after vfs.Cookie) (all []vfs.Entry, ok bool) {
	for {
		_, got, end, err := r.page(c, dir, fmt.Sprintf("ReadDir(%d, after %d)", dir.Ino, after), func(s *side, detail vfs.Detail, out []vfs.Entry) (vfs.Page, error) {
			return s.ReadDir(s.c, s.ino(dir), after, detail, out)
		})
		for _, e := range got {
			if e.Cookie <= after {
				r.failf("%q has the cookie %d, and comes after %d", e.Name, e.Cookie, after)
			}
			after = e.Cookie
		}
		if all = append(all, got...); end {
			return all, err == nil
		}
	}
}
