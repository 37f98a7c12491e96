package rules

import (
	"cmp"
	"encoding/binary"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"weak"
)

// Cursor is the matcher's state at a path. Equal cursors give equal verdicts
// for every path below them. The zero Cursor allows everything.
type Cursor struct{ state *state }

// Child returns the cursor at a name in the directory. It does not keep name,
// and allocates only the first time that a name of its kind arrives.
func (c Cursor) Child(name string) Cursor {
	if c.state == nil {
		return c
	}
	return Cursor{c.state.child(name)}
}

// Verdict returns what the rules say of the path that led here.
func (c Cursor) Verdict(isDir bool) Verdict {
	switch {
	case c.state == nil:
		return Verdict{}
	case isDir:
		return c.state.dir
	}
	return c.state.file
}

// Free reports whether no rule can restrict this path or any below it.
func (c Cursor) Free() bool { return c.state == nil }

// place is how many components of a pattern a path has matched.
type place struct{ pattern, matched int32 }

// state is a node of an automaton over names, built as they arrive. Nil is the
// state in which nothing can be restricted any more.
type state struct {
	set       *Set
	places    []place // sorted
	file, dir Verdict

	// The components that the places wait for, each once. A name's kind is the
	// list of those that match it.
	literals  map[string]uint32
	wildcards []component

	paidFor   atomic.Bool            // its places were charged to edgeBudget
	unmatched atomic.Pointer[Cursor] // the edge of a name that none matches

	mu    sync.RWMutex
	edges map[string]*state // by kind
}

// edgeBudget bounds the memory that a set's edges keep alive. An edge costs
// edgeCost, and the first to a state also its places. Past the budget, Child
// works out a new kind of name afresh each time.
const (
	edgeBudget = 1 << 18
	edgeCost   = 16
)

// stateTable interns the states of a set. It holds them weakly, since names
// can be chosen to reach a number of states that is exponential in the rules.
type stateTable struct {
	spent atomic.Int64 // of edgeBudget

	mu     sync.Mutex
	states map[string]weak.Pointer[state]
}

func newSet(patterns []pattern, filters int) *Set {
	if len(patterns) == 0 {
		return nil
	}
	s := &Set{patterns: patterns, filters: filters, table: &stateTable{states: map[string]weak.Pointer[state]{}}}
	var places []place
	for i := range patterns {
		places = s.enter(places, place{pattern: int32(i)})
	}
	// The top is not interned, because no other directory is exempt from hiding.
	if s.root = s.newState(s.reduce(places)); s.root != nil && s.root.dir.Hidden {
		s.root.dir.Hidden = false
	}
	return s
}

// enter appends p, and the place after it if p waits for a **, which can match no name at all.
func (s *Set) enter(places []place, p place) []place {
	if c := s.awaited(p); c != nil && c.kind == anyDepth {
		return append(places, p, place{p.pattern, p.matched + 1})
	}
	return append(places, p)
}

// awaited returns the next component, or nil if the pattern has matched.
func (s *Set) awaited(p place) *component {
	if g := s.patterns[p.pattern].glob; int(p.matched) < len(g) {
		return &g[p.matched]
	}
	return nil
}

// reduce sorts places, and drops the other places of a pattern that has matched.
func (s *Set) reduce(places []place) []place {
	slices.SortFunc(places, func(a, b place) int {
		return cmp.Or(cmp.Compare(a.pattern, b.pattern), cmp.Compare(b.matched, a.matched))
	})
	kept := places[:0]
	for _, p := range places {
		if n := len(kept) - 1; n < 0 || kept[n].pattern != p.pattern || kept[n] != p && s.awaited(kept[n]) != nil {
			kept = append(kept, p)
		}
	}
	return kept
}

func (s *Set) newState(places []place) *state {
	st := &state{set: s, places: places, literals: map[string]uint32{}, edges: map[string]*state{}}
	at := standing{set: s}
	for _, p := range places {
		c := s.awaited(p)
		if c == nil {
			at.covering = append(at.covering, int(p.pattern))
			continue
		}
		at.pending = append(at.pending, int(p.pattern))
		if _, known := st.literals[c.text]; c.kind == literal && !known {
			st.literals[c.text] = uint32(len(st.literals))
		} else if c.kind != literal && c.kind != anyDepth && !slices.Contains(st.wildcards, *c) {
			st.wildcards = append(st.wildcards, *c)
		}
	}
	if at.free() {
		return nil
	}
	st.file, st.dir = at.verdict(false), at.verdict(true)
	return st
}

func (st *state) child(name string) *state {
	var buffer [256]byte
	kind := buffer[:0]
	if i, ok := st.literals[name]; ok {
		kind = binary.AppendUvarint(kind, uint64(len(st.wildcards))+uint64(i))
	}
	for i := range st.wildcards {
		if st.wildcards[i].matches(name) {
			kind = binary.AppendUvarint(kind, uint64(i))
		}
	}
	if c := st.unmatched.Load(); len(kind) == 0 && c != nil {
		return c.state
	}
	st.mu.RLock()
	next, ok := st.edges[string(kind)]
	st.mu.RUnlock()
	if !ok {
		if next = st.set.intern(st.advance(name)); st.set.table.afford(next) {
			st.addEdge(string(kind), next)
		}
	}
	return next
}

func (st *state) addEdge(kind string, next *state) {
	if kind == "" {
		st.unmatched.Store(&Cursor{next})
		return
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	st.edges[kind] = next
}

func (st *state) advance(name string) []place {
	var places []place
	for _, p := range st.places {
		switch c := st.set.awaited(p); {
		case c == nil, c.kind == anyDepth:
			places = st.set.enter(places, p)
		case c.matches(name):
			places = st.set.enter(places, place{p.pattern, p.matched + 1})
		}
	}
	return st.set.reduce(places)
}

func (s *Set) intern(places []place) *state {
	var encoded []byte
	for _, p := range places {
		encoded = append(binary.AppendUvarint(encoded, uint64(p.pattern)), byte(p.matched))
	}
	t, key := s.table, string(encoded)
	t.mu.Lock()
	defer t.mu.Unlock()
	st := t.states[key].Value()
	if st == nil {
		if st = s.newState(places); st != nil {
			t.states[key] = weak.Make(st)
			runtime.AddCleanup(st, t.forget, key)
		}
	}
	return st
}

// afford charges for an edge to target, if the budget allows.
func (t *stateTable) afford(target *state) bool {
	if t.spent.Load() >= edgeBudget {
		return false
	}
	if target != nil && !target.paidFor.Swap(true) {
		t.spent.Add(int64(len(target.places)))
	}
	t.spent.Add(edgeCost)
	return true
}

func (t *stateTable) forget(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.states[key].Value() == nil {
		delete(t.states, key)
	}
}
