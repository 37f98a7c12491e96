package vfstest

import (
	"slices"
	"strings"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

func pick[T any](r *run, from ...T) T { return from[r.random.IntN(len(from))] }

func (r *run) oneIn(n int) bool { return r.random.IntN(n) == 0 }

// maybe reports, one time in n, that the target has a feature.
func (r *run) maybe(f Feature, n int) bool { return r.has(f) && r.oneIn(n) }

func (r *run) owner() vfs.Owner {
	return vfs.Owner{UID: pick[uint32](r, 0, 1000, 1000, 1001), GID: pick[uint32](r, 0, 1000, 1000, 1001)}
}

func (r *run) caller() vfs.Caller {
	c := r.user()
	c.Private = r.has(Private) && !r.oneIn(8)
	return c
}

func (r *run) user() vfs.Caller {
	switch {
	case r.maybe(Untrusted, 4):
		return vfs.Caller{Owner: vfs.Owner{UID: 1000, GID: 1000}}
	case r.maybe(Untrusted, 5):
		return vfs.Caller{Owner: vfs.Owner{UID: 1001, GID: 1001}, Groups: []uint32{1000}}
	case r.maybe(Trusted, 2):
		return vfs.Caller{Owner: r.owner(), Trusted: true}
	}
	return vfs.Caller{}
}

// node returns a node with a name or a hold for which fits is true, or nil.
// It favours new nodes, so that operations build on one another.
func (r *run) node(fits func(*node) bool) *node {
	nodes := slices.DeleteFunc(slices.Clone(r.nodes), func(n *node) bool { return n.isOrphan() || !fits(n) })
	if len(nodes) == 0 {
		return nil
	}
	if r.oneIn(3) {
		nodes = nodes[max(0, len(nodes)-4):]
	}
	return pick(r, nodes...)
}

func (r *run) anyNode() *node { return r.node(func(*node) bool { return true }) }

// nodeOf returns a node of that type, or nil, or now and then one of any type.
func (r *run) nodeOf(kind vfs.Mode) *node {
	if r.maybe(WrongType, 25) {
		return r.anyNode()
	}
	return r.node(func(n *node) bool { return n.Mode.Type() == kind })
}

func (r *run) dir() *node { return r.nodeOf(vfs.TypeDir) }

// fullDir is dir, but mostly one that has entries.
func (r *run) fullDir() *node {
	if dir := r.node(func(n *node) bool { return len(n.byName) > 0 }); dir != nil && !r.oneIn(10) {
		return dir
	}
	return r.dir()
}

// name returns one of a few names, chosen to collide and to sort awkwardly.
func (r *run) name() string {
	return pick(r, "a", "b", "c", "d", "e", "A", "a.b", "a-c", "a0", "...", "é \n\\", "\xff\x01", strings.Repeat("n", vfs.MaxName))
}

// takenName is name, but mostly one that dir has.
func (r *run) takenName(dir *node) string {
	if len(dir.byCookie) == 0 || r.oneIn(10) {
		return r.name()
	}
	return pick(r, dir.byCookie...).name
}

func (r *run) perm() vfs.Mode {
	if r.oneIn(5) {
		return vfs.Mode(r.random.IntN(0o10000))
	}
	return pick[vfs.Mode](r, 0o777, 0o777, 0o755, 0o775, 0o644, 0o666, 0o1777, 0o2777, 0o6777)
}

// length returns a number of bytes, mostly small.
func (r *run) length() int {
	if r.oneIn(40) {
		return r.random.IntN(200 << 10)
	}
	return r.random.IntN(pick(r, 8, 100, 100, 10000))
}

func (r *run) data() []byte {
	data := make([]byte, r.length())
	for i := range data {
		data[i] = byte(1 + r.random.Uint32()%255)
	}
	return data
}

// offset returns a place in or just past n, often close to the edge of an extent.
func (r *run) offset(n *node) uint64 {
	near := pick(r, 0, n.Size)
	switch {
	case r.maybe(HugeFiles, 30):
		near = pick[uint64](r, 1<<31, 1<<32, 1<<40, vfs.MaxFileSize)
	case len(n.content) > 0 && r.oneIn(2):
		near = pick(r, n.content...).off
	}
	if r.oneIn(4) {
		return near
	}
	return min(near-min(near, uint64(r.length()))+uint64(r.length()), vfs.MaxFileSize)
}

// isGiven reports whether t came from givenTime, and so is not a clock's.
func isGiven(t vfs.Time) bool { return time.Since(t.Time()).Abs() > 24*time.Hour }

func (r *run) givenTime() vfs.Time {
	sec := r.random.Int64N(1e9)
	if r.maybe(WideTimes, 4) {
		sec += pick[int64](r, -2e9, 7e9)
	}
	return vfs.Unix(sec, r.random.Uint32N(1e9))
}

func (r *run) setAttr(n *node) vfs.SetAttr {
	set := vfs.SetAttr{Mode: r.perm(), Owner: r.owner(), Size: r.offset(n), Atime: r.givenTime(), Mtime: r.givenTime()}
	for _, field := range []vfs.Field{
		vfs.FieldMode, vfs.FieldUID, vfs.FieldGID,
		pick(r, vfs.FieldAtime, vfs.FieldAtimeNow), pick(r, vfs.FieldMtime, vfs.FieldMtimeNow),
	} {
		if r.oneIn(4) {
			set.Fields |= field
		}
	}
	if n.Mode.IsRegular() && r.oneIn(3) || r.maybe(WrongType, 25) {
		set.Fields |= vfs.FieldSize
	}
	if r.maybe(Digests, 10) {
		set.Fields |= vfs.FieldDigest
		set.Digest = vfs.Digest{Sum: [16]byte{byte(r.step), byte(r.step >> 8)}, Parts: pick[uint16](r, 0, 2, 10000)}
	}
	return set
}

func (r *run) xattr() vfs.Xattr {
	x := vfs.Xattr{Name: pick(r, "user.a", "user.a", "user.b", "user.é", "trusted.a", "security.a"), Value: string(r.data())}
	if r.oneIn(30) {
		x.Name = pick(r, "system.posix_acl_access", "user.", "user."+strings.Repeat("x", vfs.MaxXattrName))
	}
	return x
}

func (r *run) newNode() vfs.NewNode {
	spec := vfs.NewNode{Mode: pick(r, vfs.TypeRegular, vfs.TypeRegular, vfs.TypeDir) | r.perm()}
	if r.oneIn(5) {
		spec.Mode = pick(r, vfs.TypeSymlink, vfs.TypeSymlink, vfs.TypeFIFO, vfs.TypeSocket, vfs.TypeChar, vfs.TypeBlock) | r.perm()
	}
	switch spec.Mode.Type() {
	case vfs.TypeSymlink:
		spec.Data = []byte(pick(r, "a", "../b/c", "/", "\xff\n", strings.Repeat("t", vfs.MaxTarget)))
	case vfs.TypeChar, vfs.TypeBlock:
		spec.Device = vfs.Device{Major: r.random.Uint32N(1 << 12), Minor: r.random.Uint32N(1 << 20)}
	case vfs.TypeRegular:
		switch {
		case r.maybe(Reuse, 4):
			spec.How = vfs.Reuse
		case r.maybe(Verify, 4):
			spec.How, spec.Verifier = vfs.Verify, pick(r, r.target.Seed, ^r.target.Seed)
		case r.maybe(Nameless|Holds, 5):
			spec.How = vfs.Nameless
		}
		if r.maybe(Contents, 2) {
			spec.Data = r.data()
		}
	}
	if r.maybe(Contents, 5) {
		spec.Set = r.setAttr(&node{Attr: vfs.Attr{Mode: spec.Mode, Size: uint64(len(spec.Data))}})
	}
	if r.maybe(Contents|Xattrs, 8) {
		spec.Xattrs = []vfs.Xattr{r.xattr()}
	}
	return spec
}

// condition is a Version, in a form that each side can turn into its own.
type condition struct {
	Of      vfs.Ino  // zero for no condition
	AnyTime bool     // a zero Ctime
	Behind  vfs.Time // how far Ctime is from the node's
}

// condition returns one that n mostly meets. n may be nil.
func (r *run) condition(n *node) condition {
	if n == nil || r.oneIn(8) {
		n = r.anyNode()
	}
	return condition{n.Ino, r.oneIn(3), pick[vfs.Time](r, 0, 0, 0, 1)}
}

func (r *run) version(s *side, c condition) vfs.Version {
	if c.Of == 0 {
		return vfs.Version{}
	}
	attr := r.seen[c.Of].got
	if s.seen == nil {
		attr = r.seen[c.Of].want
	}
	if c.AnyTime {
		return vfs.Version{Ino: attr.Ino}
	}
	return vfs.Version{Ino: attr.Ino, Ctime: attr.Ctime - c.Behind}
}
