package session

import (
	"cmp"

	"github.com/wsfsd/wsfsd/internal/cowtree"
	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// state is how a session differs from its origin. A copy whose owner is never
// used again is frozen. Every directory above a node that is in nodes is there too.
type state struct {
	owner cowtree.Owner

	nodes   cowtree.Tree[inoKey, node]
	entries cowtree.Tree[slot, entry]
	extents cowtree.Tree[extentKey, extent]
	xattrs  cowtree.Tree[nameKey, string]
	moves   cowtree.Tree[nameKey, vfs.Time] // see noteMove

	// These three are indexes.
	names   cowtree.Tree[nameKey, vfs.Cookie] // of the entries that are not whiteouts
	links   cowtree.Tree[linkKey, string]     // every name of the nodes in nodes
	orphans cowtree.Tree[inoKey, vfs.Time]    // nodes without a name, and since when

	lastIno    vfs.Ino
	dataBytes  uint64 // in extents of the journal
	xattrBytes uint64
	freedBytes uint64 // ever dropped from dataBytes by this process
}

// node is a file or directory that was made or changed. A zero Mode marks a
// node of the origin that is gone.
type node struct {
	vfs.Attr
	// stamp tells states apart. For a directory, it differs between two frozen
	// states if anything at or below it does. For a file, it names the content
	// across all sessions, and is zero if the content is one whole blob.
	stamp    vfs.Time
	next     vfs.Cookie // a directory's next cookie
	verifier uint64
	flags    nodeFlags
}

type nodeFlags uint8

const (
	flagVerified  nodeFlags = 1 << iota // made by vfs.Verify, and not changed since
	flagNameless                        // made by vfs.Nameless, and not linked yet
	flagPrivate                         // below vfs.Private
	flagSubmodule                       // an empty directory; its one extent names the commit
)

func (n *node) is(f nodeFlags) bool { return n.flags&f != 0 }

// slot is a place in a directory. Entry i of the origin's tree has the cookie
// vfs.FirstCookie+i, and an entry in its slot hides it.
type slot struct {
	dir    vfs.Ino
	cookie vfs.Cookie
}

// entry fills a slot. A zero ino is a whiteout.
type entry struct {
	name string
	ino  vfs.Ino
	typ  vfs.Mode
}

// extent is a run of a file's bytes: in blob at offset at or, without a blob, in
// the journal at that address. What no extent covers is a hole.
type extent struct {
	len  uint64
	at   uint64
	blob workspace.Hash
}

func (e *extent) inJournal() bool { return e.blob == workspace.Hash{} }

func (e *extent) journalRange() journal.Range {
	return journal.Range{Addr: journal.Pos(e.at), Len: e.len}
}

type inoKey vfs.Ino

// extentKey has the extent's end, so that one seek finds the first extent past an offset.
type extentKey struct {
	ino vfs.Ino
	end uint64
}

// nameKey sorts as git does, with a slash after the name of a directory.
type nameKey struct {
	ino   vfs.Ino
	name  string
	isDir bool
}

type linkKey struct {
	ino vfs.Ino
	slot
}

func (k inoKey) Compare(o inoKey) int { return cmp.Compare(k, o) }

func (k slot) Compare(o slot) int {
	if k.dir != o.dir {
		return cmp.Compare(k.dir, o.dir)
	}
	return cmp.Compare(k.cookie, o.cookie)
}

func (k extentKey) Compare(o extentKey) int {
	if k.ino != o.ino {
		return cmp.Compare(k.ino, o.ino)
	}
	return cmp.Compare(k.end, o.end)
}

func (k linkKey) Compare(o linkKey) int {
	if k.ino != o.ino {
		return cmp.Compare(k.ino, o.ino)
	}
	return k.slot.Compare(o.slot)
}

func (k nameKey) Compare(o nameKey) int {
	if k.ino != o.ino {
		return cmp.Compare(k.ino, o.ino)
	}
	return workspace.CompareNames(k.name, k.isDir, o.name, o.isDir)
}
