package session

import (
	"fmt"
	"maps"
	"sort"
	"sync"
	"weak"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"golang.org/x/sync/singleflight"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// The origin's inode numbers are positions, so reading stores nothing for a
// file. A directory has a block of numbers: first one for each of its entries,
// in order, and then the blocks of its subdirectories. Clients and the journal
// keep these numbers, so the scheme is a stored format.
const (
	firstOriginIno vfs.Ino = 16
	firstNewIno    vfs.Ino = 1 << 40
)

// shape is what numbering needs of a git tree. Equal trees share one.
type shape struct {
	hash    workspace.Hash
	entries uint32
	subdirs uint32 // with submodules
	height  uint32
	size    uint64 // of the block
	subs    []subShape
}

type subShape struct {
	index  uint32 // among the entries
	offset uint64 // of its block in this one
	*shape
}

// block is a directory of the origin: its shape, and the number of its first entry.
type block struct {
	*shape
	first vfs.Ino
}

// place is an entry of the origin.
type place struct {
	dir vfs.Ino
	in  block
	i   int
}

func (p *place) slot() slot { return slot{p.dir, vfs.FirstCookie + vfs.Cookie(p.i)} }

// locate finds the entry with a number, which must lie in the root's block.
func (s *shape) locate(ino vfs.Ino) place {
	dir, b := vfs.Root, block{s, firstOriginIno}
	for {
		rel := uint64(ino - b.first)
		if rel < uint64(b.entries) {
			return place{dir, b, int(rel)}
		}
		subs := b.subs
		sub := &subs[sort.Search(len(subs), func(i int) bool { return subs[i].offset > rel })-1]
		dir, b = b.first+vfs.Ino(sub.index), block{sub.shape, b.first + vfs.Ino(sub.offset)}
	}
}

// below returns the block of entry i, which is zero unless that is a tree.
func (b block) below(i int) block {
	subs := b.subs
	at := sort.Search(len(subs), func(j int) bool { return int(subs[j].index) >= i })
	if at == len(subs) || int(subs[at].index) != i {
		return block{}
	}
	return block{subs[at].shape, b.first + vfs.Ino(subs[at].offset)}
}

// shapes remembers the shapes that some session still uses, so that a new
// commit costs only the trees that changed.
type shapes struct {
	loads singleflight.Group

	mu     sync.Mutex
	byHash map[workspace.Hash]weak.Pointer[shape]
}

func (c *shapes) cached(hash workspace.Hash) *shape {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byHash[hash].Value()
}

// get reads every tree below hash whose shape is not known.
func (c *shapes) get(ws *workspace.Workspace, hash workspace.Hash) (*shape, error) {
	s, err, _ := c.loads.Do(hash.String(), func() (any, error) { return c.load(ws, hash, 0) })
	if err != nil {
		return nil, err
	}
	return s.(*shape), nil
}

func (c *shapes) load(ws *workspace.Workspace, hash workspace.Hash, depth uint32) (*shape, error) {
	s := c.cached(hash)
	if depth > vfs.MaxDepth || s != nil && depth+s.height > vfs.MaxDepth {
		return nil, fmt.Errorf("tree %s is more than %d directories deep", hash, vfs.MaxDepth)
	}
	if s != nil {
		return s, nil
	}
	tree, err := ws.Tree(hash)
	if err != nil {
		return nil, err
	}
	s = &shape{hash: hash, entries: uint32(len(tree.Entries)), size: uint64(len(tree.Entries))}
	for i := range tree.Entries {
		e := &tree.Entries[i]
		if typeOf(e.Mode).IsDir() {
			s.subdirs++
		}
		if e.Mode != filemode.Dir {
			continue
		}
		sub, err := c.load(ws, e.Hash, depth+1)
		if err != nil {
			return nil, err
		}
		s.subs = append(s.subs, subShape{uint32(i), s.size, sub})
		s.height = max(s.height, sub.height+1)
		if s.size += sub.size; s.size > uint64(firstNewIno-firstOriginIno) {
			return nil, fmt.Errorf("tree %s has more than %d paths", hash, firstNewIno-firstOriginIno)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byHash == nil {
		c.byHash = map[workspace.Hash]weak.Pointer[shape]{}
	}
	c.byHash[hash] = weak.Make(s)
	return s, nil
}

func (c *shapes) prune() {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.byHash, func(_ workspace.Hash, p weak.Pointer[shape]) bool { return p.Value() == nil })
}
