// Package gitignore decides which untracked paths git would ignore, by the
// rules of gitignore(5). Names are bytes, and case matters.
package gitignore

import (
	"path"
	"slices"
	"strings"
)

// Rules is a stack of .gitignore files. It is immutable, and nil ignores nothing.
type Rules struct {
	outer    *Rules
	prefix   string // the file's directory and a slash, or "" at the top
	patterns []pattern

	// Each pattern is in one of these lists of ascending indexes, so that a
	// path is tried only against those that could match its last component.
	byName      map[string][]int
	byExtension map[string][]int
	others      []int
}

// With returns r and the .gitignore of dir, which is "" or of the form "a/b".
// The new file outranks those in r, so add a directory's before its children's.
func (r *Rules) With(dir string, content []byte) *Rules {
	next := &Rules{outer: r, byName: map[string][]int{}, byExtension: map[string][]int{}}
	if dir != "" {
		next.prefix = dir + "/"
	}
	for line := range strings.SplitSeq(strings.TrimPrefix(string(content), "\ufeff"), "\n") {
		if p, ok := parseLine(line); ok {
			next.add(p)
		}
	}
	if len(next.patterns) == 0 {
		return r
	}
	return next
}

func (r *Rules) add(p pattern) {
	i := len(r.patterns)
	r.patterns = append(r.patterns, p)
	last := &p.components[len(p.components)-1]
	switch extension := path.Ext(last.suffix); {
	case last.literal():
		r.byName[last.suffix] = append(r.byName[last.suffix], i)
	case extension != "":
		r.byExtension[extension] = append(r.byExtension[extension], i)
	default:
		r.others = append(r.others, i)
	}
}

// Ignored reports whether the rules ignore this very path. Git also ignores all
// that is below an ignored directory, so the caller must not enter one.
func (r *Rules) Ignored(name string, isDir bool) bool {
	base := name[strings.LastIndexByte(name, '/')+1:]
	extension := path.Ext(base)
	for ; r != nil; r = r.outer {
		relative, ok := strings.CutPrefix(name, r.prefix)
		if !ok {
			continue
		}
		last := -1
		for _, list := range [...][]int{r.byName[base], r.byExtension[extension], r.others} {
			for _, i := range slices.Backward(list) {
				if i < last {
					break
				}
				if r.patterns[i].matches(relative, base, isDir) {
					last = i
				}
			}
		}
		if last >= 0 {
			return !r.patterns[last].negated
		}
	}
	return false
}
