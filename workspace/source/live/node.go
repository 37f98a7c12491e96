package live

import (
	"crypto/md5"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace/rules"
	"github.com/wsfsd/wsfsd/workspace/source"
)

// node is a file or a directory of a mount. The mount's mu guards it.
type node struct {
	attr   vfs.Attr // without an owner
	path   string   // in the workspace
	name   string
	key    string
	cookie vfs.Cookie
	parent *node
	// kept is set if a session made the node or emptied it. A directory then stays though the source has nothing there.
	kept bool
	dir  bool // never changes, so it needs no lock

	// Of a directory.
	byKey, byCookie []*node
	xattrs          []vfs.Xattr // that it was made with. The S3 gateway marks the folders that it may prune.
	lastCookie      vfs.Cookie

	// Of a file.
	item     source.Item
	measured bool // attr has the true size and digest
	content  *content
	fetch    *flight
	verifier uint64
}

func (m *mount) newNode(ino vfs.Ino, path string, isDir bool) *node {
	now := vfs.TimeOf(m.set.opts.now())
	n := &node{dir: isDir, attr: vfs.Attr{Ino: ino, Mode: vfs.TypeRegular | 0o644, Nlink: 1, Atime: now, Mtime: now, Ctime: now}}
	if isDir {
		n.attr.Mode, n.attr.Nlink, n.attr.Size, n.attr.Used = vfs.TypeDir|0o755, 2, vfs.DirSize, vfs.DirSize
		n.lastCookie, n.measured = vfs.FirstCookie-1, true
	}
	n.setPath(path)
	return n
}

// change is what a write to the node counts as. Filling a file that a session made is part of creating it.
func (n *node) change() rules.Op {
	if n.kept {
		return rules.Create
	}
	return rules.Update
}

func (n *node) setPath(path string) {
	n.path, n.name = path, path[strings.LastIndexByte(path, '/')+1:]
	n.key = keyOf(n.name, n.dir)
}

// makeLocked returns a node that is not in dir yet. Its number comes from seed.
func (m *mount) makeLocked(dir *node, name string, isDir bool, seed string) *node {
	ino := m.tag | hashOf(seed)&nodeMask
	for m.nodes[ino] != nil {
		ino = m.tag | (ino+1)&nodeMask
	}
	m.nodes[ino] = m.newNode(ino, dir.path+"/"+name, isDir)
	return m.nodes[ino]
}

// search returns the position in byKey of the first child whose key is at least key.
func (n *node) search(key string) (int, bool) {
	return slices.BinarySearchFunc(n.byKey, key, func(child *node, key string) int { return strings.Compare(child.key, key) })
}

func (n *node) child(name string) *node {
	i, found := n.search(name)
	if !found {
		var key [vfs.MaxName + 1]byte
		dirKey := append(append(key[:0], name...), '/')
		i = sort.Search(len(n.byKey), func(i int) bool { return n.byKey[i].key >= string(dirKey) })
	}
	if i < len(n.byKey) && n.byKey[i].name == name {
		return n.byKey[i]
	}
	return nil
}

// attachLocked puts a child in dir, under a new cookie unless it has one.
func (m *mount) attachLocked(dir, child *node) {
	if child.parent = dir; child.cookie == 0 {
		dir.lastCookie++
		child.cookie = dir.lastCookie
	}
	i, _ := dir.search(child.key)
	dir.byKey, dir.byCookie = slices.Insert(dir.byKey, i, child), slices.Insert(dir.byCookie, dir.after(child.cookie), child)
	if child.dir {
		dir.attr.Nlink++
	}
	m.touchLocked(dir)
}

// after returns the position in byCookie of the first child past a cookie.
func (n *node) after(cookie vfs.Cookie) int {
	return sort.Search(len(n.byCookie), func(i int) bool { return n.byCookie[i].cookie > cookie })
}

// detachLocked takes out of dir the children that gone reports.
func (m *mount) detachLocked(dir *node, gone func(*node) bool) {
	before := len(dir.byKey)
	dir.byKey = slices.DeleteFunc(dir.byKey, func(child *node) bool {
		if !gone(child) {
			return false
		}
		if child.parent = nil; child.dir {
			dir.attr.Nlink--
		}
		return true
	})
	if len(dir.byKey) < before {
		dir.byCookie = slices.DeleteFunc(dir.byCookie, func(child *node) bool { return child.parent == nil })
		m.touchLocked(dir)
	}
}

// forgetLocked makes a node, and all below it, stale.
func (m *mount) forgetLocked(n *node) {
	delete(m.nodes, n.attr.Ino)
	m.dropLocked(n)
	for _, child := range n.byKey {
		m.forgetLocked(child)
	}
}

func (m *mount) touchLocked(n *node) {
	n.attr.Ctime = max(n.attr.Ctime+1, vfs.TimeOf(m.set.opts.now()))
	n.attr.Mtime = n.attr.Ctime
}

// mergeLocked makes dir hold the sorted items, whose paths all begin with the same depth bytes.
// A name that stays keeps its node.
func (m *mount) mergeLocked(dir *node, depth int, items []source.Item) {
	listed := map[string]bool{} // whether each name is a directory's
	for _, item := range items {
		name, _, isDir := strings.Cut(item.Path[depth:], "/")
		listed[name] = isDir
	}
	m.detachLocked(dir, func(child *node) bool {
		isDir, ok := listed[child.name]
		if !ok && child.dir {
			m.mergeLocked(child, 0, nil)
			ok, isDir = child.kept || len(child.byKey) > 0, true
		}
		gone := !ok || isDir != child.dir
		if gone {
			m.forgetLocked(child)
		}
		return gone
	})
	for len(items) > 0 {
		name, _, isDir := strings.Cut(items[0].Path[depth:], "/")
		child, n := dir.child(name), 1
		if child == nil {
			child = m.makeLocked(dir, name, isDir, keyOf(items[0].Path[:depth+len(name)], isDir))
			m.attachLocked(dir, child)
		}
		if isDir {
			prefix := items[0].Path[:depth+len(name)+1]
			for n < len(items) && strings.HasPrefix(items[n].Path, prefix) {
				n++
			}
			m.mergeLocked(child, len(prefix), items[:n])
		} else {
			m.updateLocked(child, items[0])
		}
		items = items[n:]
	}
}

// updateLocked takes in what a listing says of a file.
func (m *mount) updateLocked(n *node, item source.Item) {
	was := n.item
	if n.item = item; item.Executable != was.Executable {
		if n.attr.Mode &^= 0o111; item.Executable {
			n.attr.Mode |= 0o111
		}
		n.attr.Ctime++
	}
	if item.Version != "" && item.Version == was.Version {
		return
	}
	n.kept = n.kept && was.Version == ""                             // Another has written it.
	if item.Version != "" || was.Version != "" || n.content != nil { // A download without a version may go on.
		m.dropLocked(n)
	}
	if n.measured = item.Version != "" && item.Size != source.UnknownSize; n.measured {
		m.resizeLocked(n, item.Size, vfs.Digest{Sum: md5.Sum(fmt.Appendf(nil, "%d %q %s", item.Size, n.path, item.Version)), Parts: 1})
	}
}

// resizeLocked notes what a file's content is now.
func (m *mount) resizeLocked(n *node, size int64, digest vfs.Digest) {
	if n.measured = true; digest == n.attr.Digest {
		return
	}
	m.touchLocked(n)
	n.attr.Size, n.attr.Used, n.attr.Digest = uint64(size), uint64(size), digest
	if !n.item.Modified.IsZero() {
		n.attr.Mtime = vfs.TimeOf(n.item.Modified)
	}
}
