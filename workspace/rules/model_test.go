package rules

import (
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

// universe returns every path of up to depth names.
func universe(depth int) []string {
	paths := []string{""}
	for i := 0; i < len(paths) && strings.Count("/"+paths[i], "/") < depth; i++ {
		for _, name := range []string{"a", "b", "c.x", "z"} {
			paths = append(paths, path.Join(paths[i], name))
		}
	}
	return paths
}

// model decides by whole paths, and ranks globs by listing what they cover.
type model struct {
	paths  []string
	covers map[string][]bool // by glob, for each path
	inside map[[2]string]bool
}

func (m *model) covered(glob string) []bool {
	if m.covers[glob] == nil {
		bare, known := glob, map[string]bool{}
		for strings.HasSuffix(bare, "/**") {
			bare = strings.TrimSuffix(bare, "/**")
		}
		for _, p := range m.paths {
			known[p] = bare == "**" || p != "" && (known[path.Dir(p)] || doublestar.MatchUnvalidated(bare, p))
			m.covers[glob] = append(m.covers[glob], known[p])
		}
	}
	return m.covers[glob]
}

func (m *model) within(inner, outer string) bool {
	key := [2]string{inner, outer}
	if _, ok := m.inside[key]; !ok {
		m.inside[key] = true
		wide := m.covered(outer)
		for i, covered := range m.covered(inner) {
			if covered && !wide[i] {
				m.inside[key] = false
				break
			}
		}
	}
	return m.inside[key]
}

func (m *model) fileVerdict(rules []Rule, only []string, at int) (v Verdict) {
	wins := func(r Rule, speaks func(Rule) bool) bool {
		return m.covered(r.Path)[at] && !slices.ContainsFunc(rules, func(o Rule) bool {
			return speaks(o) && m.covered(o.Path)[at] && m.within(o.Path, r.Path) && !m.within(r.Path, o.Path)
		})
	}
	v.Hidden = only != nil && !slices.ContainsFunc(only, func(glob string) bool { return m.covered(glob)[at] })
	for _, r := range rules {
		if r.Hide && wins(r, func(o Rule) bool { return o.Hide || o.Show }) {
			v.Hidden = true
		}
		if wins(r, func(o Rule) bool { return o.Deny != 0 || o.Writable }) {
			v.Deny |= r.Deny
		}
		if r.MaxSize > 0 && (v.MaxSize == 0 || r.MaxSize < v.MaxSize) && wins(r, func(o Rule) bool { return o.MaxSize != 0 }) {
			v.MaxSize = r.MaxSize
		}
	}
	return v
}

func TestAgreesWithWholePathMatching(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	m := &model{paths: universe(6), covers: map[string][]bool{}, inside: map[[2]string]bool{}}
	glob := func() string {
		parts := make([]string, 1+rng.IntN(3))
		for i := range parts {
			parts[i] = []string{"a", "a", "b", "*", "**", "**", "*.x"}[rng.IntN(7)]
		}
		return strings.Join(parts, "/")
	}
	for range 1000 {
		rules := make([]Rule, rng.IntN(7))
		for i := range rules {
			hide, deny := rng.IntN(3), Op(rng.IntN(2)*rng.IntN(8))
			rules[i] = Rule{
				Path: glob(), Hide: hide == 0, Show: hide == 1, Deny: deny, Writable: deny == 0 && rng.IntN(2) == 0,
				MaxSize: int64(rng.IntN(2) * (rng.IntN(5) - 1)),
			}
		}
		var only []string
		for range rng.IntN(2) * rng.IntN(3) {
			only = append(only, glob())
		}
		s := mustSet(t, rules, only)
		for at := 1; strings.Count(m.paths[at], "/") < 4; at++ {
			p := m.paths[at]
			c, want := s.At(p), m.fileVerdict(rules, only, at)
			file, dir := c.Verdict(false), c.Verdict(true)
			parent := s.At(p[:max(0, strings.LastIndexByte(p, '/'))])
			switch {
			case file.Hidden != want.Hidden || file.Deny != want.Deny || file.MaxSize != want.MaxSize:
				t.Errorf("got %+v, want %+v", file, want)
			case dir.Hidden && !file.Hidden || dir.Deny != file.Deny:
				t.Errorf("as a directory %+v, and as a file %+v", dir, file)
			case !dir.Hidden && parent.Verdict(true).Hidden:
				t.Error("it shows in a hidden directory")
			case parent.Free() && want != Verdict{}:
				t.Error("it is restricted in a free directory")
			}
			if t.Failed() {
				t.Fatalf("at %s with %+v, only %q", p, rules, only)
			}
		}
	}
}

// FuzzGlob checks that a glob that is called wider than another never covers less.
func FuzzGlob(f *testing.F) {
	f.Add("a/**/*.{x,y}", "a/b/[c-d]?.x", "a/b/cc.x")
	f.Add(`**/\[*`, `{a,b}/\[x*y`, "a/[xy/z")
	f.Fuzz(func(t *testing.T, wide, narrow, path string) {
		outer, err := parseGlob(wide)
		inner, innerErr := parseGlob(narrow)
		if err != nil || innerErr != nil || len(outer) > 1 || len(inner) > 1 || strings.Contains(path, "\x00") {
			return
		}
		covers := func(glob string) bool {
			return mustSet(t, []Rule{{Path: glob, Deny: Create}}).At(path).Verdict(false).Deny != 0
		}
		if covers(narrow) && !covers(wide) && outer[0].contains(inner[0]) {
			t.Fatal("the wider glob covers less")
		}
	})
}
