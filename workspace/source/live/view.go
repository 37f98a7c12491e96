package live

import (
	"maps"
	"slices"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace/rules"
)

// view is one session's files with the sources grafted in. This file has the calls that read.
type view struct {
	*Set
	fs    vfs.FS
	rules *rules.Set
	owner vfs.Owner
}

func (v *view) hides(path string, isDir bool) bool {
	return v.rules != nil && v.rules.At(path).Verdict(isDir).Hidden
}

// shows reports whether the rules hide neither g, nor all that it leads to.
func (v *view) shows(g *graft) bool {
	return !v.hides(g.path, g.key != g.name) && (g.mount != nil || slices.ContainsFunc(g.junction.grafts, v.shows))
}

// enter returns the mount or the stand-in that a foreign number belongs to, unless the key was withdrawn.
func (v *view) enter(c *vfs.Caller, ino vfs.Ino) (*mount, *junction, error) {
	if _, err := v.fs.GetAttr(c, vfs.Root); err != nil {
		return nil, nil, err
	}
	g := v.byTag[ino&^nodeMask]
	if g == nil || !v.shows(g) || g.junction != nil && ino != g.junction.ino {
		return nil, nil, syscall.ESTALE
	}
	return g.mount, g.junction, nil
}

// node is mount.node, but a hidden one is stale, since numbers can be guessed.
func (v *view) node(c *vfs.Caller, m *mount, ino vfs.Ino) (*node, error) {
	n, err := m.node(c, ino)
	if err != nil || v.rules == nil {
		return n, err
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	if v.hides(n.path, n.dir) {
		return nil, syscall.ESTALE
	}
	return n, nil
}

func (v *view) owned(a vfs.Attr) vfs.Attr {
	a.Owner = v.owner
	return a
}

func (v *view) GetAttr(c *vfs.Caller, ino vfs.Ino) (vfs.Attr, error) {
	if !ino.IsForeign() {
		return v.fs.GetAttr(c, ino)
	}
	m, j, err := v.enter(c, ino)
	switch {
	case err != nil:
		return vfs.Attr{}, err
	case j != nil:
		return v.standIn(c, j)
	case ino == m.tag && !m.IsFile:
		return v.owned(m.rootAttr()), nil
	}
	n, err := v.node(c, m, ino)
	if err != nil {
		return vfs.Attr{}, err
	}
	attr, err := m.stat(c, n)
	return v.owned(attr), err
}

// Access hides MayWrite from a file that cannot be written, as vfs.ReadOnly does.
func (v *view) Access(c *vfs.Caller, ino vfs.Ino) (vfs.Access, vfs.Attr, error) {
	if !ino.IsForeign() {
		return v.fs.Access(c, ino)
	}
	attr, err := v.GetAttr(c, ino)
	if err != nil {
		return 0, attr, err
	}
	access := c.Access(&attr)
	if m := v.mountOf(ino); attr.Mode.IsRegular() {
		m.mu.RLock()
		defer m.mu.RUnlock()
		if n := m.nodes[ino]; !m.Writable || n == nil || v.rules.At(n.path).Verdict(false).Deny&n.change() != 0 {
			access &^= vfs.MayWrite
		}
	}
	return access, attr, nil
}

func (v *view) Lookup(c *vfs.Caller, dir vfs.Ino, name string) (node, parent vfs.Attr, err error) {
	if !dir.IsForeign() && !slices.Contains(v.names, name) {
		return v.fs.Lookup(c, dir, name)
	}
	m, j, err := v.enterDir(c, dir)
	switch {
	case err != nil:
		return node, parent, err
	case j != nil:
		return v.lookupInJunction(c, j, dir, name)
	case m == nil:
		return v.fs.Lookup(c, dir, name)
	}
	if err := vfs.CheckName(name); err != nil {
		return node, parent, err
	}
	if dir == m.tag && !m.IsFile && vfs.IsDots(name) {
		if parent = v.owned(m.rootAttr()); name == "." {
			return parent, parent, nil
		}
		node, err = v.junctionAttr(c, m.above)
		return node, parent, err
	}
	above, err := v.dir(c, m, dir)
	if err != nil {
		return node, parent, err
	}
	m.mu.RLock()
	found := above.child(name)
	switch parent = v.owned(above.attr); {
	case name == ".":
		found = above
	case name == "..":
		found = above.parent
	case found != nil && v.hides(found.path, found.dir):
		found = nil
	}
	m.mu.RUnlock()
	if found == nil {
		return node, parent, syscall.ENOENT
	}
	node, err = m.stat(c, found)
	return v.owned(node), parent, err
}

func (v *view) dir(c *vfs.Caller, m *mount, ino vfs.Ino) (*node, error) {
	n, err := v.node(c, m, ino)
	if err == nil && !n.dir {
		return nil, syscall.ENOTDIR
	}
	return n, err
}

// position is where a listing goes on: after a cookie, or from a key.
type position struct {
	byKey bool
	after vfs.Cookie
	from  string
}

func (v *view) ReadDir(c *vfs.Caller, dir vfs.Ino, after vfs.Cookie, detail vfs.Detail, out []vfs.Entry) (vfs.Page, error) {
	return v.list(c, dir, position{after: after}, detail, out)
}

func (v *view) List(c *vfs.Caller, dir vfs.Ino, from string, detail vfs.Detail, out []vfs.Entry) (vfs.Page, error) {
	return v.list(c, dir, position{byKey: true, from: from}, detail, out)
}

func (v *view) listOwn(c *vfs.Caller, dir vfs.Ino, at position, detail vfs.Detail, out []vfs.Entry) (vfs.Page, error) {
	if at.byKey {
		return v.fs.List(c, dir, at.from, detail, out)
	}
	return v.fs.ReadDir(c, dir, at.after, detail, out)
}

func (v *view) list(c *vfs.Caller, dir vfs.Ino, at position, detail vfs.Detail, out []vfs.Entry) (page vfs.Page, err error) {
	m, j, err := v.enterDir(c, dir)
	switch {
	case err != nil:
		return page, err
	case j != nil:
		return v.listJunction(c, j, dir, at, detail, out)
	case m == nil:
		return v.listOwn(c, dir, at, detail, out)
	}
	n, err := v.dir(c, m, dir)
	if err != nil {
		return page, err
	}
	page, unmeasured := v.fill(m, n, at, detail, out)
	for deadline := m.deadline(); len(unmeasured) > 0; page, unmeasured = v.fill(m, n, at, detail, out) {
		if err := m.measure(c, deadline, unmeasured...); err != nil {
			return vfs.Page{}, err
		}
	}
	if n == m.root {
		above, err := v.junctionAttr(c, m.above)
		page.Parent = above.Ino
		return page, err
	}
	return page, nil
}

// fill also returns the entries whose attributes are needed and not known.
func (v *view) fill(m *mount, dir *node, at position, detail vfs.Detail, out []vfs.Entry) (page vfs.Page, unmeasured []*node) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	rest := dir.byCookie[dir.after(at.after):]
	if at.byKey {
		i, _ := dir.search(at.from)
		rest = dir.byKey[i:]
	}
	if page.Dir = v.owned(dir.attr); dir.parent != nil {
		page.Parent = dir.parent.attr.Ino
	}
	for _, n := range rest {
		if v.hides(n.path, n.dir) {
			continue
		}
		if page.Len == len(out) {
			return page, unmeasured
		}
		if detail == vfs.WithAttrs && !n.measured {
			unmeasured = append(unmeasured, n)
		}
		out[page.Len] = vfs.Entry{Name: n.name, Cookie: n.cookie, Attr: v.owned(n.attr)}
		page.Len++
	}
	page.End = true
	return page, unmeasured
}

func (v *view) Read(c *vfs.Caller, ino vfs.Ino, off uint64, n int, out *vfs.Data) (vfs.Attr, error) {
	if !ino.IsForeign() {
		return v.fs.Read(c, ino, off, n, out)
	}
	held, attr, err := v.borrow(c, ino)
	if err != nil {
		return vfs.Attr{}, err
	}
	defer held.Release()
	held.lend(off, n, out)
	return v.owned(attr), nil
}

func (v *view) file(c *vfs.Caller, ino vfs.Ino) (*mount, *node, error) {
	m, _, err := v.enter(c, ino)
	if err != nil {
		return nil, nil, err
	}
	if m == nil {
		return nil, nil, syscall.EISDIR
	}
	n, err := v.node(c, m, ino)
	if err == nil && n.dir {
		err = syscall.EISDIR
	}
	return m, n, err
}

func (v *view) borrow(c *vfs.Caller, ino vfs.Ino) (*content, vfs.Attr, error) {
	m, n, err := v.file(c, ino)
	if err != nil {
		return nil, vfs.Attr{}, err
	}
	return m.borrow(c, n)
}

// Xattrs gives a file's ID as user.wsfsd.id, and its Meta under user.wsfsd.meta.
func (v *view) Xattrs(c *vfs.Caller, ino vfs.Ino, out []vfs.Xattr) ([]vfs.Xattr, error) {
	if !ino.IsForeign() {
		return v.fs.Xattrs(c, ino, out)
	}
	m, _, err := v.enter(c, ino)
	if m == nil || ino == m.tag && !m.IsFile {
		return out, err
	}
	n, err := v.node(c, m, ino)
	if err != nil {
		return out, err
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	add := func(name, value string) {
		if value != "" && len(value) <= vfs.MaxXattrValue && len(name) <= vfs.MaxXattrName && vfs.CheckName(name) == nil {
			out = append(out, vfs.Xattr{Name: name, Value: value})
		}
	}
	out = append(out, n.xattrs...)
	add("user.wsfsd.id", n.item.ID)
	for _, name := range slices.Sorted(maps.Keys(n.item.Meta)) {
		add("user.wsfsd.meta."+name, n.item.Meta[name])
	}
	return out, nil
}

// Hold keeps no file of a source, which others can remove at any time.
func (v *view) Hold(ino vfs.Ino) error {
	if !ino.IsForeign() {
		return v.fs.Hold(ino)
	}
	return nil
}

func (v *view) Release(ino vfs.Ino) {
	if !ino.IsForeign() {
		v.fs.Release(ino)
	}
}

// Sync has nothing to do for a source, where each edit is durable before it returns.
func (v *view) Sync(c *vfs.Caller) error                 { return v.fs.Sync(c) }
func (v *view) StatFS(c *vfs.Caller) (vfs.StatFS, error) { return v.fs.StatFS(c) }
func (v *view) Locks() *vfs.LockTable                    { return v.fs.Locks() }
