package vfstest

import (
	"github.com/wsfsd/wsfsd/vfs"
)

// readSize is the size of the reads that cover whole files.
const readSize = 256 << 10

// adopt copies the target's trees into the model.
func (r *run) adopt() {
	copies := map[vfs.Ino]*node{}
	for _, top := range []vfs.Ino{vfs.Root, vfs.Private} {
		if top == vfs.Root || r.has(Private) {
			r.adoptNode(r.model.nodes[top], top, copies)
		}
	}
}

func (r *run) adoptNode(n *node, ino vfs.Ino, copies map[vfs.Ino]*node) {
	tree := vfs.Tree{FS: r.target.FS, Caller: vfs.Caller{Private: true}}
	check := func(err error) {
		if err != nil {
			r.failf("copy the target's node %d: %v", ino, err)
		}
	}
	attr, err := tree.FS.GetAttr(&tree.Caller, ino)
	check(err)
	r.identify(n.Ino, attr.Ino)
	number := n.Ino
	n.Attr, copies[ino] = attr, n
	n.Ino = number
	r.model.lastTime = max(r.model.lastTime, n.Ctime)
	r.seen[n.Ino] = sighting{n.Attr, attr}
	if r.has(Xattrs) {
		xattrs, err := tree.FS.Xattrs(&tree.Caller, ino, nil)
		check(err)
		for _, x := range xattrs {
			n.setXattr(x)
		}
	}
	switch n.Mode.Type() {
	case vfs.TypeRegular, vfs.TypeSymlink:
		check(n.copyContent(tree.FS, ino))
	case vfs.TypeDir:
		for e, err := range tree.Entries(ino, vfs.NamesOnly) {
			check(err)
			child := copies[e.Attr.Ino]
			if child == nil {
				r.model.lastIno++
				child = &node{Attr: vfs.Attr{Ino: r.model.lastIno}, top: n.top, private: n.private, directory: directory{parent: n}}
				r.model.nodes[child.Ino] = child
				r.adoptNode(child, e.Attr.Ino, copies)
			}
			n.put(e.Name, child)
			r.observeEntry(n, e, vfs.NamesOnly)
		}
	}
}

// copyContent copies a file's bytes into n, and leaves its holes as holes.
func (n *node) copyContent(fsys vfs.FS, ino vfs.Ino) error {
	var data vfs.Data
	defer data.Release()
	for start := uint64(0); start < n.Size; start += readSize {
		if _, err := fsys.Read(&vfs.Caller{Private: true}, ino, start, readSize, &data); err != nil {
			return err
		}
		off := start
		for _, span := range data.Spans {
			if span.Len > 0 && (span.Bytes != nil || span.File != nil) {
				buf := make([]byte, span.Len)
				if err := span.CopyTo(buf); err != nil {
					return err
				}
				n.content = append(n.content, extent{off, buf})
			}
			off += uint64(span.Len)
		}
		data.Release()
	}
	return nil
}

// compareTrees compares every node that has a name or a hold.
func (r *run) compareTrees() {
	r.note("Compare the trees")
	root, before := vfs.Caller{Private: true}, r.recent
	for _, n := range r.nodes {
		if n.isOrphan() {
			continue
		}
		r.refresh(n)
		if r.has(Xattrs) {
			r.xattrsOf(root, n)
		}
		switch n.Mode.Type() {
		case vfs.TypeDir:
			r.readDirAll(root, n)
			for _, e := range n.byCookie {
				r.lookupIn(root, n, e.name)
			}
		case vfs.TypeRegular, vfs.TypeSymlink:
			r.compareContent(n)
		}
		r.recent = before // so that a failure shows the mutations that led to it
	}
}

// compareContent reads all of a file, but for the middle of each long hole.
func (r *run) compareContent(n *node) {
	for off := uint64(0); off <= n.Size; {
		r.readAt(vfs.Caller{Private: true}, n, off, readSize)
		off += readSize
		next := n.Size
		if i, j := n.content.find(off, n.Size); i < j {
			next = n.content[i].off
		}
		off = max(off, next-min(next, readSize/2))
	}
}
