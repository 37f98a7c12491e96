package cowtree

// Diff calls changed, in order, for each key whose value differs between two
// trees, with nil where a tree lacks it. It skips the pages that they share.
func Diff[K Key[K], V comparable](from, to *Tree[K, V], changed func(k K, old, now *V)) {
	a, b := newFrontier(from), newFrontier(to)
	for {
		pa, pb := a.top(), b.top()
		switch {
		case len(a.keys) > 0 && len(b.keys) > 0:
			switch c := a.keys[0].Compare(b.keys[0]); {
			case c < 0:
				changed(a.keys[0], &a.vals[0], nil)
				a.skip()
			case c > 0:
				changed(b.keys[0], nil, &b.vals[0])
				b.skip()
			default:
				if a.vals[0] != b.vals[0] {
					changed(a.keys[0], &a.vals[0], &b.vals[0])
				}
				a.skip()
				b.skip()
			}
		case len(a.keys) > 0 && (pb == nil || a.keys[0].Compare(pb.first()) < 0):
			changed(a.keys[0], &a.vals[0], nil)
			a.skip()
		case len(b.keys) > 0 && (pa == nil || b.keys[0].Compare(pa.first()) < 0):
			changed(b.keys[0], nil, &b.vals[0])
			b.skip()
		case len(a.keys) > 0:
			b.open()
		case len(b.keys) > 0:
			a.open()
		case pa == nil && pb == nil:
			return
		case pa == pb:
			a.pop()
			b.pop()
		case pb == nil || pa != nil && opensFirst(pa, pb):
			a.open()
		default:
			b.open()
		}
	}
}

// opensFirst keeps whole the page that may yet be found in the other tree: the
// one that starts later, or else the lower one.
func opensFirst[K Key[K], V comparable](a, b *page[K, V]) bool {
	if c := a.first().Compare(b.first()); c != 0 {
		return c < 0
	}
	for a.kids != nil && b.kids != nil {
		a, b = a.kids[0], b.kids[0]
	}
	return b.kids == nil
}

func (p *page[K, V]) first() K {
	for p.kids != nil {
		p = p.kids[0]
	}
	return p.keys[0]
}

// frontier is what is left of a tree: the rest of one leaf, then whole pages, the nearest last.
type frontier[K Key[K], V comparable] struct {
	keys  []K
	vals  []V
	pages []*page[K, V]
}

func newFrontier[K Key[K], V comparable](t *Tree[K, V]) *frontier[K, V] {
	return &frontier[K, V]{pages: []*page[K, V]{nil, t.root}}
}

func (f *frontier[K, V]) top() *page[K, V] { return f.pages[len(f.pages)-1] }

func (f *frontier[K, V]) pop() { f.pages = f.pages[:len(f.pages)-1] }

func (f *frontier[K, V]) skip() { f.keys, f.vals = f.keys[1:], f.vals[1:] }

func (f *frontier[K, V]) open() {
	p := f.top()
	f.pop()
	if p.kids == nil {
		f.keys, f.vals = p.keys, p.vals
	}
	for i := len(p.kids) - 1; i >= 0; i-- {
		f.pages = append(f.pages, p.kids[i])
	}
}
