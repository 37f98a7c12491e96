package cowtree

// Cursor is a position in a tree. It is valid until that copy of the tree changes.
type Cursor[K Key[K], V comparable] struct {
	root, leaf *page[K, V]
	i          int
}

// Seek returns a cursor at the first key that is at least k.
func (t *Tree[K, V]) Seek(k K) Cursor[K, V] {
	c := Cursor[K, V]{root: t.root}
	if t.root != nil {
		c.seek(k, false)
	}
	return c
}

func (c *Cursor[K, V]) seek(k K, past bool) {
	var after *page[K, V]
	p := c.root
	for p.kids != nil {
		i := p.child(k)
		if i+1 < len(p.kids) {
			after = p.kids[i+1]
		}
		p = p.kids[i]
	}
	i, found := p.search(k)
	if found && past {
		i++
	}
	if i == len(p.keys) {
		p, i = after, 0
		for p != nil && p.kids != nil {
			p = p.kids[0]
		}
	}
	c.leaf, c.i = p, i
}

// Valid reports whether the cursor is at an item, and not past the last.
func (c *Cursor[K, V]) Valid() bool { return c.leaf != nil }

// Key returns the item's key.
func (c *Cursor[K, V]) Key() K { return c.leaf.keys[c.i] }

// Value returns the item's value, which must not be written to.
func (c *Cursor[K, V]) Value() *V { return &c.leaf.vals[c.i] }

// Next moves to the following item.
func (c *Cursor[K, V]) Next() {
	if c.i+1 < len(c.leaf.keys) {
		c.i++
		return
	}
	c.seek(c.Key(), true)
}
