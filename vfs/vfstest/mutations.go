package vfstest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wsfsd/wsfsd/vfs"
)

// operations returns what a step may do, each as often as its weight.
func (r *run) operations() (all []func()) {
	for _, op := range []struct {
		do     func()
		weight int
		needs  Feature
	}{
		{r.create, 12, 0}, {r.remove, 9, 0}, {r.rename, 10, 0}, {r.link, 5, 0},
		{r.write, 12, 0}, {r.set, 8, 0}, {r.clone, 3, Clone}, {r.setXattr, 4, Xattrs},
		{r.hold, 2, Holds}, {r.release, 2, Holds}, {r.oddName, 2, 0}, {r.sync, 1, 0},
		{r.lookup, 5, 0}, {r.read, 6, 0}, {r.readDir, 4, 0}, {r.list, 3, List},
		{r.access, 2, Access}, {r.xattrs, 2, Xattrs}, {r.stale, 1, Stale},
	} {
		if r.has(op.needs) {
			all = append(all, slices.Repeat([]func(){op.do}, op.weight)...)
		}
	}
	return all
}

// mutate makes a call that returns the change to n.
func (r *run) mutate(c vfs.Caller, n *node, what string, do func(*side) (vfs.Change, error)) {
	if want, got, err := both(r, c, what, do); err == nil {
		r.observeChange(want, got)
	}
	r.refresh(n)
}

func (r *run) set() {
	n := r.anyNode()
	set := r.setAttr(n)
	var guard condition
	if r.maybe(IfCtime, 6) {
		guard = condition{Of: n.Ino, Behind: pick[vfs.Time](r, 0, 1)}
	}
	r.mutate(r.caller(), n, fmt.Sprintf("SetAttr(%d, %+v, if %+v)", n.Ino, set, guard), func(s *side) (vfs.Change, error) {
		set.IfCtime = r.version(s, guard).Ctime
		return s.SetAttr(s.c, s.ino(n), set)
	})
}

func (r *run) write() {
	n := r.nodeOf(vfs.TypeRegular)
	if n == nil {
		return
	}
	off, data := r.offset(n), r.data()
	// A write of the bytes that are there already may or may not change Digest.
	if i, j := n.content.find(off, off+1); i < j && len(data) > 0 {
		data[0] = ^n.content[i].clip(off, off+1).bytes[0]
	}
	if r.maybe(Append, 6) {
		off = vfs.Append
	}
	r.mutate(r.caller(), n, fmt.Sprintf("Write(%d, at %d, %d bytes)", n.Ino, off, len(data)), func(s *side) (vfs.Change, error) {
		return s.Write(s.c, s.ino(n), off, s.bytes(data))
	})
}

func (r *run) clone() {
	dst, src := r.nodeOf(vfs.TypeRegular), r.nodeOf(vfs.TypeRegular)
	if dst == nil || src == nil {
		return
	}
	off, count := r.offset(src), uint64(r.length())
	if src.Used < 1<<16 && (r.has(HugeFiles) || src.Size < 1<<16) && r.oneIn(3) {
		off, count = pick(r, 0, off), ^uint64(0)
	}
	r.mutate(r.caller(), dst, fmt.Sprintf("Clone(%d, from %d, at %d, %d bytes)", dst.Ino, src.Ino, off, count), func(s *side) (vfs.Change, error) {
		return s.Clone(s.c, s.ino(dst), s.ino(src), off, count)
	})
	r.refresh(src)
}

func (r *run) setXattr() {
	n, x := r.anyNode(), r.xattr()
	how := pick(r, vfs.XattrSet, vfs.XattrSet, vfs.XattrCreate, vfs.XattrReplace, vfs.XattrRemove)
	if how == vfs.XattrRemove {
		x.Value = ""
	}
	r.mutate(r.caller(), n, fmt.Sprintf("SetXattr(%d, %.20q, %d bytes, op %d)", n.Ino, x.Name, len(x.Value), how), func(s *side) (vfs.Change, error) {
		return s.SetXattr(s.c, s.ino(n), vfs.Xattr{Name: s.name(x.Name), Value: s.name(x.Value)}, how)
	})
}

func (r *run) create() {
	c, dir, name, spec := r.caller(), r.dir(), r.name(), r.newNode()
	r.createIn(c, dir, name, spec)
	if spec.How == vfs.Verify && r.oneIn(2) {
		r.createIn(c, dir, name, spec)
	}
}

func (r *run) createIn(c vfs.Caller, dir *node, name string, spec vfs.NewNode) {
	what := fmt.Sprintf("Create(%d, %.20q, how %d, mode %o, %d bytes, %d xattrs)", dir.Ino, name, spec.How, spec.Mode, len(spec.Data), len(spec.Xattrs))
	if spec.Set.Fields != 0 {
		what += fmt.Sprintf(" with %+v", spec.Set)
	}
	want, got, err := both(r, c, what, func(s *side) (vfs.Created, error) {
		lent := spec
		lent.Data, lent.Xattrs = s.bytes(spec.Data), nil
		for _, x := range spec.Xattrs {
			lent.Xattrs = append(lent.Xattrs, vfs.Xattr{Name: s.name(x.Name), Value: s.name(x.Value)})
		}
		return s.Create(s.c, s.ino(dir), s.name(name), lent)
	})
	if err == nil {
		if got.Existed != want.Existed && r.has(Changes) {
			r.failf("Existed is %v", got.Existed)
		}
		if spec.How == vfs.Nameless {
			r.held = append(r.held, want.Node.Ino)
		}
		r.identify(want.Node.Ino, got.Node.Ino)
		r.observeAlong(want.Node, got.Node)
		r.observeChange(want.Dir, got.Dir)
	}
	r.refresh(dir, r.model.nodes[want.Node.Ino])
}

func (r *run) link() {
	n, dir, name := r.node(func(n *node) bool { return n.top == 0 }), r.dir(), r.name()
	if n == nil || r.oneIn(2) {
		n = r.node(func(n *node) bool { return !n.Mode.IsDir() })
	}
	if n == nil || r.oneIn(15) {
		n = r.anyNode()
	}
	var replace condition
	if r.maybe(Versions, 3) {
		dir = r.fullDir()
		name = r.takenName(dir)
		if dir.child(name) == n {
			return // the interface leaves open whether times move
		}
		replace = r.condition(dir.child(name))
	}
	r.linkIn(r.caller(), n, dir, name, replace)
}

func (r *run) linkIn(c vfs.Caller, n, dir *node, name string, replace condition) {
	type result struct {
		node vfs.Attr
		dir  vfs.Change
	}
	old := dir.child(name)
	want, got, err := both(r, c, fmt.Sprintf("Link(%d, %d, %.20q, replace %+v)", n.Ino, dir.Ino, name, replace), func(s *side) (result, error) {
		node, change, err := s.Link(s.c, s.ino(n), s.ino(dir), s.name(name), r.version(s, replace))
		return result{node, change}, err
	})
	if err == nil {
		r.observeAlong(want.node, got.node)
		r.observeChange(want.dir, got.dir)
	}
	r.refresh(n, dir, old)
}

func (r *run) remove() {
	dir := r.fullDir()
	name := r.takenName(dir)
	n := dir.child(name)
	kind := vfs.Removal(n != nil && n.Mode.IsDir())
	if r.oneIn(12) {
		kind = !kind
	}
	var only condition
	if n != nil && r.maybe(Versions, 5) {
		only = r.condition(n)
	}
	r.removeIn(r.caller(), dir, name, kind, only)
}

func (r *run) removeIn(c vfs.Caller, dir *node, name string, kind vfs.Removal, only condition) {
	n := dir.child(name)
	r.mutate(c, dir, fmt.Sprintf("Remove(%d, %.20q, rmdir %v, only %+v)", dir.Ino, name, kind, only), func(s *side) (vfs.Change, error) {
		return s.Remove(s.c, s.ino(dir), s.name(name), kind, r.version(s, only))
	})
	r.refresh(n)
}

func (r *run) rename() {
	src := r.fullDir()
	dst := pick(r, src, r.dir(), r.dir())
	r.renameIn(r.caller(), src, r.takenName(src), dst, pick(r, r.name(), r.name(), r.takenName(dst)))
}

func (r *run) renameIn(c vfs.Caller, src *node, from string, dst *node, to string) {
	n, old := src.child(from), dst.child(to)
	want, got, err := both(r, c, fmt.Sprintf("Rename(%d, %.20q, %d, %.20q)", src.Ino, from, dst.Ino, to), func(s *side) (changes [2]vfs.Change, err error) {
		changes[0], changes[1], err = s.Rename(s.c, s.ino(src), s.name(from), s.ino(dst), s.name(to))
		return changes, err
	})
	if err == nil {
		r.observeAlong(want[1].Before, got[1].Before)
		r.observeChange(want[0], got[0])
		r.observeAlong(want[1].After, got[1].After)
	}
	r.refresh(src, dst, n, old)
}

// oddName uses a name that no entry can have, in a call with nothing else wrong,
// since a front end may check names earlier than the FS would.
func (r *run) oddName() {
	var names []string
	if r.has(Dots) {
		names = append(names, ".", "..")
	}
	if r.has(BadNames) {
		names = append(names, "", "a/b", "a\x00", strings.Repeat("n", vfs.MaxName+1))
	}
	dir := r.node(func(n *node) bool { return len(n.byName) > 0 })
	if len(names) == 0 || dir == nil {
		return
	}
	root, name, taken := vfs.Caller{Private: true}, pick(r, names...), pick(r, dir.byCookie...)
	switch r.random.IntN(6) {
	case 0:
		r.createIn(root, dir, name, vfs.NewNode{Mode: pick(r, vfs.TypeRegular, vfs.TypeDir)})
	case 1:
		r.removeIn(root, dir, name, pick(r, vfs.Unlink, vfs.Rmdir), condition{})
	case 2:
		r.renameIn(root, dir, name, dir, taken.name)
	case 3:
		r.renameIn(root, dir, taken.name, dir, name)
	case 4:
		r.lookupIn(root, dir, name)
	case 5:
		if !taken.node.Mode.IsDir() {
			r.linkIn(root, taken.node, dir, name, condition{})
		}
	}
}

// do makes a call that has no result, and that succeeds in the model.
func (r *run) do(what string, do func(*side) error) {
	_, _, _ = both(r, vfs.Caller{Private: true}, what, func(s *side) (struct{}, error) { return struct{}{}, do(s) })
}

func (r *run) hold() {
	n := r.anyNode()
	r.do(fmt.Sprintf("Hold(%d)", n.Ino), func(s *side) error { return s.Hold(s.ino(n)) })
	r.held = append(r.held, n.Ino)
}

func (r *run) release() {
	if len(r.held) < 4 {
		return
	}
	i := r.random.IntN(len(r.held))
	n := r.model.nodes[r.held[i]]
	r.held = slices.Delete(r.held, i, i+1)
	r.do(fmt.Sprintf("Release(%d)", n.Ino), func(s *side) error {
		s.Release(s.ino(n))
		return nil
	})
}

func (r *run) sync() { r.do("Sync", func(s *side) error { return s.Sync(s.c) }) }
