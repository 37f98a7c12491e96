package linediff

import (
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"
)

const (
	none = -1

	// searchDepth is the number of edits below which lcs is sure to be minimal.
	searchDepth = 100

	// effortPerLine bounds the time of a comparison. Each search is charged the
	// lines that it settles or passes over. What is left counts as changed.
	effortPerLine = 64
)

// text is the lines that also occur on the other side, since no other can match.
type text struct {
	id   []rune  // equal for equal lines
	line []int32 // the position in the whole text
}

// matcher pairs the lines of a with those of b.
type matcher struct {
	a, b    text
	partner []int32 // for each line of a, its line in b or none
	effort  int     // what remains to be spent
}

func newMatcher(a, b []string) *matcher {
	m := &matcher{}
	if len(a) == 0 || len(b) == 0 {
		return m
	}
	ids := make(map[string]rune, len(a))
	all := make([]rune, len(a))
	for i, line := range a {
		id, ok := ids[line]
		if !ok {
			id = rune(len(ids))
			ids[line] = id
		}
		all[i] = id
	}
	shared := make([]bool, len(ids))
	for j, line := range b {
		if id, ok := ids[line]; ok {
			shared[id] = true
			m.b.id, m.b.line = append(m.b.id, id), append(m.b.line, int32(j))
		}
	}
	for i, id := range all {
		if shared[id] {
			m.a.id, m.a.line = append(m.a.id, id), append(m.a.line, int32(i))
		}
	}
	m.partner = slices.Repeat([]int32{none}, len(m.a.id))
	m.effort = effortPerLine * (len(m.a.id) + len(m.b.id))
	return m
}

func (m *matcher) run(cautious bool) {
	whole := Edit{Range{0, len(m.a.id)}, Range{0, len(m.b.id)}}
	if cautious {
		if pairs := m.uniquePairs(whole); len(pairs) == len(m.a.id) && len(pairs) == len(m.b.id) {
			m.anchor(whole, pairs)
			return
		}
	}
	for todo := []Edit{whole}; len(todo) > 0; {
		todo = append(todo[:len(todo)-1], m.split(todo[len(todo)-1])...)
	}
}

// split matches some lines of e, and returns the parts that need another look.
func (m *matcher) split(e Edit) []Edit {
	if e.Old.Len() == 0 || e.New.Len() == 0 {
		return nil
	}
	gaps, minimal := m.search(e)
	if minimal {
		m.matchAround(e, gaps)
		return nil
	}
	if m.effort -= e.size(); m.effort > 0 {
		if parts := m.anchor(e, m.uniquePairs(e)); len(parts) > 1 {
			return parts
		}
	}
	m.nibble(e)
	return nil
}

// nibble matches text that has no line to anchor on. A search that gives up has
// still matched a stretch at each end, so repeating it closes in on the middle.
func (m *matcher) nibble(e Edit) {
	for e.Old.Len() > 0 && e.New.Len() > 0 {
		gaps, minimal := m.search(e)
		m.matchAround(e, gaps)
		if minimal {
			return
		}
		rest := slices.MaxFunc(gaps, func(x, y Edit) int { return x.size() - y.size() })
		if rest == e {
			// Nothing matches near either end. Step over the start, in proportion.
			rest.Old.Start += e.Old.Len() * searchDepth / 2 / e.size()
			rest.New.Start += e.New.Len() * searchDepth / 2 / e.size()
		}
		if m.effort -= searchDepth; m.effort < 0 {
			return
		}
		e = rest
	}
}

// search returns the parts of e that lcs leaves unmatched.
func (m *matcher) search(e Edit) (gaps []Edit, minimal bool) {
	size := 0
	for _, d := range lcs.DiffRunes(m.a.id[e.Old.Start:e.Old.End], m.b.id[e.New.Start:e.New.End]) {
		gap := Edit{Range{e.Old.Start + d.Start, e.Old.Start + d.End}, Range{e.New.Start + d.ReplStart, e.New.Start + d.ReplEnd}}
		gaps, size = append(gaps, gap), size+gap.size()
	}
	return gaps, size < searchDepth
}

func (m *matcher) matchAround(e Edit, gaps []Edit) {
	i, j := e.Old.Start, e.New.Start
	for _, gap := range append(gaps, Edit{Old: Range{e.Old.End, e.Old.End}}) {
		for ; i < gap.Old.Start; i, j = i+1, j+1 {
			m.partner[i] = int32(j)
		}
		i, j = gap.Old.End, gap.New.End
	}
}

func (e Edit) size() int { return e.Old.Len() + e.New.Len() }
