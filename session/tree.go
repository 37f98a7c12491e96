package session

import (
	"slices"
	"strings"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// tree reads a state over its origin, as one file tree. It applies no permissions and no rules.
type tree struct {
	*state
	*origin
	wait bool // if not, what is not in memory gives a cold error
}

// inode is a node as a tree shows it.
type inode struct {
	node
	pristine bool           // the state has no node for it, or for anything below it
	hash     workspace.Hash // of its entry in the origin, if pristine
	block    block          // its entries in the origin, if it is a directory from there
}

// get fills in n, or returns ESTALE.
func (t tree) get(n *inode, ino vfs.Ino) error {
	stored := t.nodes.Get(inoKey(ino))
	switch {
	case stored != nil && stored.Mode == 0, stored == nil && ino >= firstNewIno:
		return syscall.ESTALE
	case stored != nil && (ino >= firstNewIno || ino == vfs.Private || !stored.Mode.IsDir()):
		*n = inode{node: *stored}
		return nil
	case ino == vfs.Private:
		t.pristineDir(n, ino, block{})
		n.flags = flagPrivate
		return nil
	case ino == vfs.Root:
		root, err := t.rootShape()
		if err != nil {
			return err
		}
		t.originDir(n, ino, block{root, firstOriginIno}, stored)
		return nil
	}
	p, err := t.locate(ino)
	if err != nil {
		return err
	}
	if b := p.in.below(p.i); b.shape != nil || stored != nil {
		t.originDir(n, ino, b, stored)
		return nil
	}
	listing, err := t.gitTree(p.in.shape)
	if err != nil {
		return err
	}
	return t.pristineEntry(n, p.in, listing, p.i)
}

func (t tree) originDir(n *inode, ino vfs.Ino, b block, stored *node) {
	if stored == nil {
		t.pristineDir(n, ino, b)
	} else {
		*n = inode{node: *stored, block: b}
	}
}

// eachName calls visit with the slot and the name of each link to a node. The
// two roots and the orphans have none.
func (t tree) eachName(ino vfs.Ino, visit func(slot, string) error) error {
	if ino < firstOriginIno {
		return nil
	}
	if t.nodes.Get(inoKey(ino)) != nil {
		for c := t.links.Seek(linkKey{ino: ino}); c.Valid() && c.Key().ino == ino; c.Next() {
			if err := visit(c.Key().slot, *c.Value()); err != nil {
				return err
			}
		}
		return nil
	}
	p, err := t.locate(ino)
	if err != nil {
		return err
	}
	listing, err := t.gitTree(p.in.shape)
	if err != nil {
		return err
	}
	return visit(p.slot(), listing.Entries[p.i].Name)
}

// parent returns the directory that holds a directory, and its name there. For
// one without a name it returns the directory itself.
func (t tree) parent(dir vfs.Ino) (parent vfs.Ino, name string, err error) {
	parent = dir
	err = t.eachName(dir, func(at slot, n string) error {
		parent, name = at.dir, n
		return nil
	})
	return parent, name, err
}

// ancestry returns how many directories are above dir, and whether one is dir itself or above it.
func (t tree) ancestry(dir, one vfs.Ino) (depth int, within bool, err error) {
	for {
		within = within || dir == one
		parent, _, err := t.parent(dir)
		if err != nil || parent == dir {
			return depth, within, err
		}
		dir, depth = parent, depth+1
	}
}

// pathAt returns the path of a name in dir, or "" if dir is not below Root.
func (t tree) pathAt(dir vfs.Ino, name string) (string, error) {
	names := []string{name}
	for dir != vfs.Root {
		parent, name, err := t.parent(dir)
		if err != nil || parent == dir {
			return "", err
		}
		dir, names = parent, append(names, name)
	}
	slices.Reverse(names)
	return strings.Join(names, "/"), nil
}

// paths returns a node's paths below Root.
func (t tree) paths(ino vfs.Ino) (paths []string, err error) {
	err = t.eachName(ino, func(at slot, name string) error {
		path, err := t.pathAt(at.dir, name)
		if path != "" {
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}

// resolve fills in n with the node at a path. It returns ENOENT or ENOTDIR if there is none.
func (t tree) resolve(n *inode, path string) error {
	if err := t.get(n, vfs.Root); err != nil || path == "" {
		return err
	}
	for name := range strings.SplitSeq(path, "/") {
		var dir folder
		if err := t.open(&dir, n.Ino); err != nil {
			return err
		}
		e := t.find(&dir, name)
		if e.ino == 0 {
			return syscall.ENOENT
		}
		if err := t.child(n, &dir, e); err != nil {
			return err
		}
	}
	return nil
}

// xattrsOf appends a node's extended attributes to out.
func (t tree) xattrsOf(ino vfs.Ino, out []vfs.Xattr) []vfs.Xattr {
	for c := t.xattrs.Seek(nameKey{ino: ino}); c.Valid() && c.Key().ino == ino; c.Next() {
		out = append(out, vfs.Xattr{Name: c.Key().name, Value: *c.Value()})
	}
	return out
}
