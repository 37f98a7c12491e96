// Package cowtree is a copy-on-write B+tree whose copies keep sharing their
// pages through a comparison and through a save and a load. General-purpose
// trees hide their pages, and so can do neither.
package cowtree

import (
	"slices"
	"sync/atomic"
)

// fanout is the most items in a leaf, and the most children of any other page.
const fanout = 32

// Key orders a tree.
type Key[K any] interface {
	Compare(other K) int
}

// Owner stands for the right to change pages in place. To freeze a tree, copy
// it by value and never use its Owner again.
type Owner uint64

// Owners issues owners. Trees that share pages take theirs from one Owners.
type Owners struct{ last atomic.Uint64 }

// New returns an owner that owns no page yet.
func (o *Owners) New() Owner { return Owner(o.last.Add(1)) }

// Tree is a sorted map. The zero value is empty. Any number of readers may use
// it at once, but not beside a writer of the same copy.
type Tree[K Key[K], V comparable] struct {
	root *page[K, V]
	len  int
}

// page is never empty. In an inner page, keys[i] is at most the keys under
// kids[i+1] and above those under kids[i].
type page[K Key[K], V comparable] struct {
	owner Owner
	keys  []K
	vals  []V
	kids  []*page[K, V]
}

// Len returns the number of items.
func (t *Tree[K, V]) Len() int { return t.len }

func (p *page[K, V]) search(k K) (int, bool) {
	lo, hi := 0, len(p.keys)
	for lo < hi {
		mid := int(uint(lo+hi) >> 1)
		switch c := p.keys[mid].Compare(k); {
		case c == 0:
			return mid, true
		case c < 0:
			lo = mid + 1
		default:
			hi = mid
		}
	}
	return lo, false
}

func (p *page[K, V]) child(k K) int {
	i, found := p.search(k)
	if found {
		i++
	}
	return i
}

func (p *page[K, V]) size() int { return len(p.vals) + len(p.kids) }

// Get returns the value at k, or nil. It is valid until the tree next changes,
// and must not be written to.
func (t *Tree[K, V]) Get(k K) *V {
	p := t.root
	if p == nil {
		return nil
	}
	for p.kids != nil {
		p = p.kids[p.child(k)]
	}
	if i, found := p.search(k); found {
		return &p.vals[i]
	}
	return nil
}

// own makes *slot a page that o may change.
func own[K Key[K], V comparable](o Owner, slot **page[K, V]) *page[K, V] {
	if p := *slot; p.owner != o {
		*slot = &page[K, V]{o, slices.Clone(p.keys), slices.Clone(p.vals), slices.Clone(p.kids)}
	}
	return *slot
}

// insert grows s no further than a page needs.
func insert[T any](s []T, i int, v T) []T {
	if len(s) == cap(s) {
		s = append(make([]T, 0, max(min(2*len(s), fanout), len(s)+1)), s...)
	}
	return slices.Insert(s, i, v)
}

// Set stores v at k.
func (t *Tree[K, V]) Set(o Owner, k K, v V) {
	if t.root == nil {
		t.root = &page[K, V]{owner: o}
	}
	if bound, right := t.set(o, own(o, &t.root), k, &v); right != nil {
		t.root = &page[K, V]{owner: o, keys: []K{bound}, kids: []*page[K, V]{t.root, right}}
	}
}

// set returns the new right sibling of p, if it had to split.
func (t *Tree[K, V]) set(o Owner, p *page[K, V], k K, v *V) (bound K, right *page[K, V]) {
	if p.kids == nil {
		return t.setInLeaf(o, p, k, v)
	}
	i := p.child(k)
	kidBound, kid := t.set(o, own(o, &p.kids[i]), k, v)
	if kid == nil {
		return bound, nil
	}
	p.keys, p.kids = insert(p.keys, i, kidBound), insert(p.kids, i+1, kid)
	if len(p.kids) <= fanout {
		return bound, nil
	}
	const half = fanout / 2
	right = &page[K, V]{owner: o, keys: slices.Clone(p.keys[half:]), kids: slices.Clone(p.kids[half:])}
	bound = p.keys[half-1]
	p.keys, p.kids = slices.Clone(p.keys[:half-1]), slices.Clone(p.kids[:half])
	return bound, right
}

func (t *Tree[K, V]) setInLeaf(o Owner, p *page[K, V], k K, v *V) (bound K, right *page[K, V]) {
	i, found := p.search(k)
	if found {
		p.vals[i] = *v
		return bound, nil
	}
	t.len++
	if len(p.keys) < fanout {
		p.keys, p.vals = insert(p.keys, i, k), insert(p.vals, i, *v)
		return bound, nil
	}
	// Most keys arrive in rising order. Splitting where the new one goes leaves full pages behind.
	at := max(i, fanout/2)
	right = &page[K, V]{owner: o, keys: make([]K, 0, fanout), vals: make([]V, 0, fanout)}
	right.keys, right.vals = append(right.keys, p.keys[at:]...), append(right.vals, p.vals[at:]...)
	p.keys, p.vals = slices.Delete(p.keys, at, fanout), slices.Delete(p.vals, at, fanout)
	if i == fanout {
		p, i = right, 0
	}
	p.keys, p.vals = insert(p.keys, i, k), insert(p.vals, i, *v)
	return right.keys[0], right
}

// Delete removes k, if it is there.
func (t *Tree[K, V]) Delete(o Owner, k K) {
	if t.Get(k) == nil {
		return
	}
	t.len--
	own(o, &t.root).remove(o, k)
	for len(t.root.kids) == 1 {
		t.root = t.root.kids[0]
	}
	if t.len == 0 {
		t.root = nil
	}
}

func (p *page[K, V]) remove(o Owner, k K) {
	if p.kids == nil {
		i, _ := p.search(k)
		p.keys, p.vals = slices.Delete(p.keys, i, i+1), slices.Delete(p.vals, i, i+1)
		return
	}
	i := p.child(k)
	kid := own(o, &p.kids[i])
	kid.remove(o, k)
	switch left := max(i-1, 0); {
	case kid.size() == 0:
		p.kids = slices.Delete(p.kids, i, i+1)
		p.keys = slices.Delete(p.keys, left, min(left+1, len(p.keys)))
	case kid.size() < fanout/4 && len(p.kids) > 1 && p.kids[left].size()+p.kids[left+1].size() <= fanout*3/4:
		p.join(o, left)
	}
}

// join makes one page of kids[i] and kids[i+1].
func (p *page[K, V]) join(o Owner, i int) {
	left, right := own(o, &p.kids[i]), p.kids[i+1]
	if left.kids != nil {
		left.keys = append(left.keys, p.keys[i])
	}
	left.keys = append(left.keys, right.keys...)
	left.vals = append(left.vals, right.vals...)
	left.kids = append(left.kids, right.kids...)
	p.keys, p.kids = slices.Delete(p.keys, i, i+1), slices.Delete(p.kids, i+1, i+2)
}
