package cowtree

import "github.com/wsfsd/wsfsd/internal/varint"

// A page is stored as one of these tags. Pages are numbered in the order in which they end.
const (
	tagLeaf  = iota // a count, then keys and values in turn
	tagInner        // a count of children, the keys between them, then the children
	tagSeen         // plus the number of a page that was stored before
)

const maxHeight = 32

// Codec saves or loads any number of trees, and each page that they share only once.
type Codec[K Key[K], V comparable] struct {
	PutKey   func(*varint.Writer, K)
	PutValue func(*varint.Writer, *V)
	GetKey   func(*varint.Reader) K
	GetValue func(*varint.Reader) V

	saved  map[*page[K, V]]uint64
	loaded []*page[K, V]
}

// Save appends t to w. It calls drain after each leaf, which may empty w.
func (c *Codec[K, V]) Save(w *varint.Writer, t *Tree[K, V], drain func()) {
	w.Uint(uint64(t.len))
	if t.len == 0 {
		return
	}
	if c.saved == nil {
		c.saved = map[*page[K, V]]uint64{}
	}
	c.save(w, t.root, drain)
}

func (c *Codec[K, V]) save(w *varint.Writer, p *page[K, V], drain func()) {
	if n, ok := c.saved[p]; ok {
		w.Uint(tagSeen + n)
		return
	}
	if p.kids == nil {
		w.Uint(tagLeaf)
		w.Uint(uint64(len(p.keys)))
		for i, k := range p.keys {
			c.PutKey(w, k)
			c.PutValue(w, &p.vals[i])
		}
		drain()
	} else {
		w.Uint(tagInner)
		w.Uint(uint64(len(p.kids)))
		for _, k := range p.keys {
			c.PutKey(w, k)
		}
		for _, kid := range p.kids {
			c.save(w, kid, drain)
		}
	}
	c.saved[p] = uint64(len(c.saved))
}

// Load reads the next tree that Save wrote. No Owner owns its pages.
func (c *Codec[K, V]) Load(r *varint.Reader) Tree[K, V] {
	n := int(r.Uint())
	if n == 0 {
		return Tree[K, V]{}
	}
	root := c.load(r, 0)
	if r.Err != nil {
		return Tree[K, V]{}
	}
	return Tree[K, V]{root, n}
}

func (c *Codec[K, V]) load(r *varint.Reader, depth int) *page[K, V] {
	tag := r.Uint()
	if tag >= tagSeen && tag-tagSeen < uint64(len(c.loaded)) {
		return c.loaded[tag-tagSeen]
	}
	n := r.Count()
	if tag >= tagSeen || n == 0 || n > fanout || depth > maxHeight {
		r.Fail()
		return nil
	}
	p := &page[K, V]{}
	if tag == tagLeaf {
		p.keys, p.vals = make([]K, n), make([]V, n)
		for i := range n {
			p.keys[i] = c.GetKey(r)
			p.vals[i] = c.GetValue(r)
		}
	} else {
		p.keys, p.kids = make([]K, n-1), make([]*page[K, V], n)
		for i := range p.keys {
			p.keys[i] = c.GetKey(r)
		}
		for i := range p.kids {
			p.kids[i] = c.load(r, depth+1)
		}
	}
	c.loaded = append(c.loaded, p)
	return p
}
