package rules

import "slices"

// Verdict is what the rules say of one path. The zero value allows everything.
type Verdict struct {
	Hidden  bool
	Deny    Op
	MaxSize int64 // 0 if there is no cap

	// Rule is the glob behind Hidden, or else Deny, or else MaxSize. If Hidden is
	// set it may name a hidden path, and so is for the log alone.
	Rule string
	// SizeRule is the glob behind MaxSize.
	SizeRule string
}

// onlyRule is the Rule of a path that Only hides.
const onlyRule = "--only"

// property is one of the things that rules decide separately.
type property uint8

const (
	hiding property = iota
	writing
	sizing
	properties
)

func (r *Rule) restricts(p property) bool {
	return [properties]bool{r.Hide, r.Deny != 0, r.MaxSize > 0}[p]
}

func (r *Rule) speaksOf(p property) bool {
	return [properties]bool{r.Hide || r.Show, r.Deny != 0 || r.Writable, r.MaxSize != 0}[p]
}

// pattern is one glob, free of braces, of a rule or of a call of Only.
type pattern struct {
	glob   glob
	rule   Rule
	filter int   // which call of Only it came from, counting from 1
	inner  []int // the patterns that are more specific, in ascending order
}

// rank finds which patterns lie inside which.
func rank(patterns []pattern) {
	for i := range patterns {
		outer := &patterns[i]
		outer.inner = nil
		for j := range patterns {
			if g := patterns[j].glob; i != j && outer.glob.contains(g) && !g.contains(outer.glob) {
				outer.inner = append(outer.inner, j)
			}
		}
	}
}

// standing is where a path stands with the patterns of a set, each in ascending order.
type standing struct {
	set      *Set
	covering []int // these cover it
	pending  []int // these could cover a path below it
}

// inForce returns those of the candidates that restrict p, and that no covering pattern overrides.
func (s standing) inForce(p property, candidates []int) []int {
	return slices.DeleteFunc(slices.Clone(candidates), func(i int) bool {
		return !s.set.patterns[i].rule.restricts(p) || slices.ContainsFunc(s.covering, func(j int) bool {
			return s.set.patterns[j].rule.speaksOf(p) && s.overrides(j, i)
		})
	})
}

func (s standing) overrides(inner, outer int) bool {
	_, found := slices.BinarySearch(s.set.patterns[outer].inner, inner)
	return found
}

func (s standing) verdict(isDir bool) Verdict {
	var v Verdict
	for _, i := range s.inForce(sizing, s.covering) {
		if r := &s.set.patterns[i].rule; v.MaxSize == 0 || r.MaxSize < v.MaxSize {
			v.MaxSize, v.SizeRule, v.Rule = r.MaxSize, r.Path, r.Path
		}
	}
	for _, i := range s.inForce(writing, s.covering) {
		if r := &s.set.patterns[i].rule; v.Deny|r.Deny != v.Deny {
			v.Deny, v.Rule = v.Deny|r.Deny, r.Path
		}
	}
	if !s.passesFilters(isDir) {
		v.Hidden, v.Rule = true, onlyRule
	}
	for _, i := range s.inForce(hiding, s.covering) {
		if !isDir || !s.leadsPast(i) {
			v.Hidden, v.Rule = true, s.set.patterns[i].rule.Path
		}
	}
	return v
}

// leadsPast reports whether a rule that overrides a hiding one could show a path below.
func (s standing) leadsPast(hider int) bool {
	return slices.ContainsFunc(s.pending, func(i int) bool {
		return s.set.patterns[i].rule.Show && s.overrides(i, hider)
	})
}

func (s standing) passesFilters(orBelow bool) bool {
	for filter := 1; filter <= s.set.filters; filter++ {
		belongs := func(i int) bool { return s.set.patterns[i].filter == filter }
		if !slices.ContainsFunc(s.covering, belongs) && (!orBelow || !slices.ContainsFunc(s.pending, belongs)) {
			return false
		}
	}
	return true
}

func (s standing) free() bool {
	for p := range properties {
		if len(s.inForce(p, s.covering)) > 0 || len(s.inForce(p, s.pending)) > 0 {
			return false
		}
	}
	return s.passesFilters(false)
}
