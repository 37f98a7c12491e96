package vfs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

// Glob returns the paths that match a pattern, in git's order. In a pattern *
// and ? stay within a name, and match a leading dot. ** is any number of
// directories, [a-z] is a class and {a,b} is a choice. A final slash keeps only
// directories. Symlinks are followed only before the first wildcard, and what
// the caller may not list is left out. Errors: ErrBadPattern, ErrOutside.
func (t Tree) Glob(ctx context.Context, pattern string) ([]string, error) {
	if err := CheckGlob(pattern); err != nil {
		return nil, err
	}
	pattern, dirsOnly := strings.CutSuffix(strings.TrimPrefix(strings.TrimLeft(pattern, "/"), "./"), "/")
	base, rest := doublestar.SplitPattern(pattern)
	top, err := t.find(base+"/", FollowAll)
	if isGone(err) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	} else if err != nil {
		return nil, pathError("glob", base, err)
	}
	if base = asPrefix(base); base == "./" {
		base = ""
	}
	var paths []string
	leads := leadsTo(rest)
	// Most patterns end in plain text, which rules out most names at once.
	suffix := rest[strings.LastIndexAny(rest, `*?]}\/`)+1:]
	d := descent{tree: t, stop: ctx.Done()}
	d.fail = func(prefix string, failure error) {
		if err == nil && !errors.Is(failure, syscall.EACCES) {
			err = pathError("glob", base+prefix, failure)
		}
	}
	d.visit = func(prefix string, e *Entry) bool {
		isDir := e.Attr.Mode.IsDir()
		if (isDir || !dirsOnly) && strings.HasSuffix(e.Name, suffix) && doublestar.MatchUnvalidated(rest, prefix+e.Name) {
			paths = append(paths, base+prefix+e.Name)
		}
		return isDir && leads(strings.Count(prefix, "/"), e.Name)
	}
	d.enter(top.node.Ino, "")
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	return paths, nil
}

// leadsTo returns a test of whether a directory can hold a match of pattern.
func leadsTo(pattern string) func(depth int, name string) bool {
	parts := strings.Split(pattern, "/")
	// From here on, a part of the pattern need not stand for one name.
	loose := slices.IndexFunc(parts, func(part string) bool {
		return strings.Contains(part, "**") || !doublestar.ValidatePattern(part)
	})
	return func(depth int, name string) bool {
		return loose >= 0 && depth >= loose || depth < len(parts)-1 && doublestar.MatchUnvalidated(parts[depth], name)
	}
}

// maxChoices bounds the ways through a glob's braces, each of which is tried in turn.
const maxChoices = 4096

// CheckGlob returns ErrBadPattern for what Glob would refuse.
func CheckGlob(pattern string) error {
	if len(pattern) > MaxPattern {
		return fmt.Errorf("%w: a glob is longer than %d bytes", ErrBadPattern, MaxPattern)
	}
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%w: the glob %q has an unmatched bracket, brace or backslash", ErrBadPattern, pattern)
	}
	choices := 1
	for _, group := range strings.Split(pattern, "{")[1:] {
		if choices *= strings.Count(group, ",") + 1; choices > maxChoices {
			return fmt.Errorf("%w: the braces of a glob give more than %d choices", ErrBadPattern, maxChoices)
		}
	}
	return nil
}

// globSet is Query.Globs.
type globSet []searchGlob

type searchGlob struct {
	pattern                    string
	exclude, anchored, dirOnly bool
}

func newGlobSet(patterns []string) (globSet, error) {
	set := make(globSet, len(patterns))
	for i, pattern := range patterns {
		if err := CheckGlob(pattern); err != nil {
			return nil, err
		}
		g := &set[i]
		pattern, g.exclude = strings.CutPrefix(pattern, "!")
		pattern, g.dirOnly = strings.CutSuffix(pattern, "/")
		g.pattern, g.anchored = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/"), strings.Contains(pattern, "/")
	}
	return set, nil
}

func (set globSet) allows(prefix, name string, isDir bool) bool {
	allowed := true
	for _, g := range slices.Backward(set) {
		subject := name
		if g.anchored {
			subject = prefix + name
		}
		if (isDir || !g.dirOnly) && doublestar.MatchUnvalidated(g.pattern, subject) {
			return !g.exclude
		}
		allowed = allowed && (g.exclude || isDir)
	}
	return allowed
}
