package vfstest

import (
	"github.com/wsfsd/wsfsd/vfs"
)

// sighting is a node's attributes on both sides, when they were last compared.
type sighting struct{ want, got vfs.Attr }

// identify ties the target's number to the model's, for good.
func (r *run) identify(want, got vfs.Ino) {
	switch last, known := r.seen[want]; {
	case known && last.got.Ino != got:
		r.failf("node %d had the number %d, and now has %d", want, last.got.Ino, got)
	case known:
	case got == 0 || r.issued[got]:
		r.failf("node %d got the number %d, which is not new", want, got)
	default:
		r.issued[got] = true
		r.seen[want] = sighting{got: vfs.Attr{Ino: got}}
		r.nodes = append(r.nodes, r.model.nodes[want])
	}
}

// observe compares attributes. Numbers, times and digests differ between the
// sides, so it requires that they change when the model's do, and only then.
func (r *run) observe(want, got vfs.Attr) {
	r.identify(want.Ino, got.Ino)
	last := r.seen[want.Ino]
	require := func(ok bool, problem string) {
		if !ok {
			r.failf("node %d: %s\n got: %+v\n was: %+v\nwant: %+v\n was: %+v", want.Ino, problem, got, last.got, want, last.want)
		}
	}
	require(got.Mode == want.Mode, "wrong Mode")
	require(got.Nlink == want.Nlink, "wrong Nlink")
	require(got.Owner == want.Owner, "wrong Owner")
	require(got.Size == want.Size, "wrong Size")
	require(got.Device == want.Device, "wrong Device")
	require(got.Used == want.Used || !r.has(Used), "wrong Used")
	if want.Ctime == last.want.Ctime {
		require(got.Ctime == last.got.Ctime, "Ctime moved with no change")
	} else {
		require(got.Ctime > last.got.Ctime, "Ctime did not rise")
	}
	checkTime := func(name string, want, wantBefore, t, before vfs.Time) {
		switch {
		case want == wantBefore && last.want.Ino != 0:
			require(t == before, name+" moved")
		case isGiven(want):
			require(t == want, name+" is not what was set")
		default:
			require(last.got.Ctime < t && t <= got.Ctime, name+" is not the time of the change")
		}
	}
	checkTime("Atime", want.Atime, last.want.Atime, got.Atime, last.got.Atime)
	checkTime("Mtime", want.Mtime, last.want.Mtime, got.Mtime, last.got.Mtime)
	switch {
	case !r.has(Digests) || !want.Mode.IsRegular():
	case want.Digest == last.want.Digest:
		require(got.Digest == last.got.Digest, "Digest changed, and the content did not")
	case want.Digest.Parts != 1:
		require(got.Digest == want.Digest, "Digest is not what was set")
	default:
		require(got.Digest != last.got.Digest, "the content changed, and Digest did not")
		require(got.Digest.Parts == 1, "the tree's own Digest must have one part")
		sum := r.model.nodes[want.Ino].checksum()
		earlier, used := r.digests[got.Digest]
		require(!used || earlier == sum, "Digest has named other content before")
		r.digests[got.Digest] = sum
	}
	r.seen[want.Ino] = sighting{want, got}
}

// checksum hashes the content, taking holes and zeros alike.
func (n *node) checksum() uint64 {
	const prime = 1099511628211
	sum := (n.Size + 1) * prime
	for _, e := range n.content {
		for i, b := range e.bytes {
			if b != 0 {
				sum = ((sum^(e.off+uint64(i)))*prime ^ uint64(b)) * prime
			}
		}
	}
	return sum
}

// observeAlong compares attributes that came along with another result.
func (r *run) observeAlong(want, got vfs.Attr) {
	if r.has(Changes) {
		r.observe(want, got)
	}
}

func (r *run) observeChange(want, got vfs.Change) {
	r.observeAlong(want.Before, got.Before)
	r.observeAlong(want.After, got.After)
}

// refresh compares the nodes that a call may have changed, whether it succeeded
// or not, so that every node's last sighting is always current.
func (r *run) refresh(nodes ...*node) {
	for _, n := range nodes {
		if n == nil || n.isOrphan() {
			continue
		}
		got, err := r.target.FS.GetAttr(&vfs.Caller{Private: true}, r.seen[n.Ino].got.Ino)
		if err != nil {
			r.failf("GetAttr(%d): %v", n.Ino, err)
		}
		r.observe(n.Attr, got)
	}
}

// position is an entry of the model's.
type position struct {
	dir    vfs.Ino
	cookie vfs.Cookie
}

// observeEntry compares an entry that the target listed with the model's entry of that name.
func (r *run) observeEntry(dir *node, got vfs.Entry, detail vfs.Detail) {
	want := dir.byName[got.Name]
	if want == nil {
		r.failf("directory %d lists %q, which is not there", dir.Ino, got.Name)
		return
	}
	at := position{dir.Ino, want.cookie}
	if before, ok := r.cookies[at]; ok && before != got.Cookie || got.Cookie < vfs.FirstCookie {
		r.failf("the cookie of %q in directory %d was %d, and is %d", got.Name, dir.Ino, before, got.Cookie)
	}
	r.cookies[at] = got.Cookie
	r.identify(want.node.Ino, got.Attr.Ino)
	if got.Attr.Mode.Type() != want.node.Mode.Type() {
		r.failf("directory %d lists %q with the mode %o, not %o", dir.Ino, got.Name, got.Attr.Mode, want.node.Mode)
	}
	if detail == vfs.WithAttrs {
		r.observe(want.node.Attr, got.Attr)
	}
}
