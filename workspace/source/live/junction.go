package live

import (
	"errors"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

// glance is how long the listing of a junction waits for the size of a source that is one file.
const glance = 500 * time.Millisecond

// ownDir returns the session's directory at a junction, or zero. It asks each time, since a rollback can change that.
func (v *view) ownDir(c *vfs.Caller, j *junction) (vfs.Ino, error) {
	if j.parent == nil {
		return vfs.Root, nil
	}
	above, err := v.ownDir(c, j.parent)
	if above == 0 {
		return 0, err
	}
	found, _, err := v.fs.Lookup(c, above, j.name)
	switch {
	case err == syscall.ENOENT, err == syscall.EACCES: //nolint:errorlint // errors.Is would allocate
		return 0, nil
	case err != nil || !found.Mode.IsDir():
		return 0, err
	}
	return found.Ino, nil
}

// makeOwnDir is ownDir, but makes the directory if the session lacks it.
func (v *view) makeOwnDir(c *vfs.Caller, j *junction) (vfs.Ino, error) {
	if own, err := v.ownDir(c, j); own != 0 || err != nil {
		return own, err
	}
	above, err := v.makeOwnDir(c, j.parent)
	if err != nil {
		return 0, err
	}
	owner := vfs.Caller{Owner: v.owner, Trusted: true, NoWait: c.NoWait}
	made, err := v.fs.Create(&owner, above, j.name, vfs.NewNode{Mode: vfs.TypeDir | 0o755})
	if errors.Is(err, syscall.EEXIST) {
		if made.Node.Ino, err = v.ownDir(c, j); err == nil && made.Node.Ino == 0 {
			err = syscall.ENOTDIR
		}
	}
	return made.Node.Ino, err
}

// enterDir is enter, but also finds the junction that one of the session's own directories is, if any.
func (v *view) enterDir(c *vfs.Caller, dir vfs.Ino) (*mount, *junction, error) {
	if dir.IsForeign() {
		return v.enter(c, dir)
	}
	for _, j := range v.junctions {
		if own, err := v.ownDir(c, j); err != nil {
			return nil, nil, err
		} else if own == dir && dir != 0 {
			return nil, j, nil
		}
	}
	return nil, nil, nil
}

// junctionAttr returns the attributes of the session's directory, or else of the stand-in.
func (v *view) junctionAttr(c *vfs.Caller, j *junction) (vfs.Attr, error) {
	own, err := v.ownDir(c, j)
	if own != 0 {
		return v.fs.GetAttr(c, own)
	}
	return vfs.Attr{
		Ino: j.ino, Mode: vfs.TypeDir | 0o755, Nlink: 2, Size: vfs.DirSize, Used: vfs.DirSize, Owner: v.owner,
		Atime: v.started, Mtime: v.started, Ctime: v.started,
	}, err
}

// standIn goes on working for a client that entered it before the session had the directory.
func (v *view) standIn(c *vfs.Caller, j *junction) (vfs.Attr, error) {
	attr, err := v.junctionAttr(c, j)
	attr.Ino = j.ino
	return attr, err
}

func (v *view) graftNamed(j *junction, name string) *graft {
	for _, g := range j.grafts {
		if g.name == name && v.shows(g) {
			return g
		}
	}
	return nil
}

func (v *view) lookupInJunction(c *vfs.Caller, j *junction, dir vfs.Ino, name string) (node, parent vfs.Attr, err error) {
	if parent, err = v.junctionAttr(c, j); err != nil {
		return node, parent, err
	}
	own, g := parent.Ino, v.graftNamed(j, name)
	switch parent.Ino = dir; {
	case name == ".":
		return parent, parent, nil
	case name == ".." && j.parent != nil:
		node, err = v.junctionAttr(c, j.parent)
		return node, parent, err
	case g != nil && g.mount != nil:
		node, err = v.GetAttr(c, g.mount.tag)
		return node, parent, err
	case own.IsForeign():
		if err = vfs.CheckName(name); err == nil {
			err = syscall.ENOENT
		}
	default:
		node, _, err = v.fs.Lookup(c, own, name)
	}
	if g != nil && err == syscall.ENOENT { //nolint:errorlint // errors.Is would allocate
		node, err = v.junctionAttr(c, g.junction)
	}
	return node, parent, err
}

// listJunction lists the session's entries, less those that a mount covers, and the grafts.
func (v *view) listJunction(c *vfs.Caller, j *junction, dir vfs.Ino, at position, detail vfs.Detail, out []vfs.Entry) (page vfs.Page, err error) {
	own, err := v.ownDir(c, j)
	switch {
	case err != nil:
	case own != 0:
		page, err = v.listUncovered(c, j, own, at, detail, out)
	default:
		var above vfs.Attr
		if above, err = v.junctionAttr(c, j.parent); err == nil {
			page.Dir, err = v.junctionAttr(c, j)
		}
		page.End, page.Parent = true, above.Ino
	}
	page.Dir.Ino = dir
	for _, g := range j.grafts {
		if err != nil || g.cookie <= at.after || g.key < at.from || !v.shows(g) {
			continue
		}
		if g.junction != nil && own != 0 {
			if _, _, err = v.fs.Lookup(c, own, g.name); err != syscall.ENOENT { //nolint:errorlint // errors.Is would allocate
				continue
			}
			err = nil
		}
		i := page.Len
		for at.byKey && i > 0 && sortsAfter(&out[i-1], g.key) {
			i--
		}
		if page.Len == len(out) {
			if page.End = false; i == page.Len {
				break
			}
			page.Len--
		}
		copy(out[i+1:page.Len+1], out[i:page.Len])
		out[i], page.Len = vfs.Entry{Name: g.name, Cookie: g.cookie}, page.Len+1
		out[i].Attr, err = v.graftAttr(c, g, detail)
	}
	return page, err
}

// sortsAfter is e.Key() > key, for another name's key, and allocates nothing.
func sortsAfter(e *vfs.Entry, key string) bool {
	if rest, ok := strings.CutPrefix(key, e.Name); ok && e.Attr.Mode.IsDir() {
		return rest < "/"
	}
	return e.Name > key
}

func (v *view) listUncovered(c *vfs.Caller, j *junction, own vfs.Ino, at position, detail vfs.Detail, out []vfs.Entry) (vfs.Page, error) {
	for n := 0; ; {
		page, err := v.listOwn(c, own, at, detail, out[n:])
		if err != nil || page.Len == 0 {
			page.Len = n
			return page, err
		}
		last := out[n+page.Len-1]
		n += len(slices.DeleteFunc(out[n:n+page.Len], func(e vfs.Entry) bool {
			g := v.graftNamed(j, e.Name)
			return g != nil && g.mount != nil
		}))
		if page.Len = n; page.End || n == len(out) {
			return page, nil
		}
		at.after, at.from = last.Cookie, last.Key()+"\x00"
	}
}

// graftAttr never fails because of a source. A single file that cannot be had at a glance
// is listed as it last was, and GetAttr then gives its size or the failure.
func (v *view) graftAttr(c *vfs.Caller, g *graft, detail vfs.Detail) (vfs.Attr, error) {
	m := g.mount
	if m == nil {
		return v.junctionAttr(c, g.junction)
	}
	if m.IsFile && detail == vfs.WithAttrs && !m.down.Load() {
		deadline := time.Now().Add(glance)
		f, err := m.beginListing(c)
		if f != nil {
			err = m.wait(f, deadline)
		}
		if _, measured := m.known(m.root); err == nil && !measured {
			err = m.measure(c, deadline, m.root)
		}
		if errors.Is(err, vfs.ErrWouldBlock) {
			return vfs.Attr{}, err
		}
	}
	return v.owned(m.rootAttr()), nil
}
