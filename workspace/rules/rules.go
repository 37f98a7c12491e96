// Package rules says, by glob, which paths of a workspace are hidden, how they
// may be written and how large they may grow.
//
// A glob starts at the top of the workspace. It covers the paths that it
// matches and all below them, so "docs", "docs/" and "docs/**" are the same.
//
// Writing, hiding and size are each decided by the rules that speak of them,
// and the most specific wins: a rule overrides another if its glob lies inside
// the other's, as "docs/drafts" lies inside "docs". Where the globs only
// overlap, as "docs" and "**/*.md" do, the stricter holds. Order never matters.
package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Op is a set of kinds of write.
type Op uint8

// The kinds of write.
const (
	Create Op = 1 << iota
	Update
	Delete

	AllOps = Create | Update | Delete
)

// String lists the kinds, as in "create, delete".
func (o Op) String() string {
	var names []string
	for i, name := range []string{"create", "update", "delete"} {
		if o&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// Unlimited is the MaxSize of a Rule that lifts a wider rule's cap.
const Unlimited = -1

// Rule restricts the paths that a glob covers, or lifts a wider rule's
// restriction. It leaves alone whatever its zero fields would speak of.
type Rule struct {
	Path string

	Deny     Op   // forbids these kinds of write, and allows the others
	Writable bool // allows every kind

	Hide bool
	Show bool // the directories that could lead to these paths show too

	MaxSize int64 // in bytes, or Unlimited
}

// Check returns the error that New would give for the rule.
func (r Rule) Check() error {
	_, err := r.compile()
	return err
}

func (r Rule) compile() ([]glob, error) {
	globs, err := parseGlob(r.Path)
	switch {
	case err != nil:
	case r.Deny&^AllOps != 0:
		err = errors.New("it denies an unknown kind of write")
	case r.Deny != 0 && r.Writable:
		err = errors.New("it both denies and allows writing")
	case r.Hide && r.Show:
		err = errors.New("it both hides and shows")
	case r.MaxSize < Unlimited:
		err = errors.New("its size cap is negative")
	}
	if err != nil {
		return nil, fmt.Errorf("rule %q: %w", r.Path, err)
	}
	return globs, nil
}

// maxGlobs bounds the rules of a set, and the globs of one Only, once braces are expanded.
const maxGlobs = 4096

// Set is a compiled list of rules, safe for concurrent use. A nil Set allows everything.
type Set struct {
	patterns []pattern
	filters  int // the calls of Only that made it
	table    *stateTable
	root     *state
}

// New compiles rules. With none it returns nil.
func New(rules []Rule) (*Set, error) { return (*Set)(nil).With(rules...) }

// With returns the set of s's rules and some more. What Only has hidden stays hidden.
func (s *Set) With(more ...Rule) (*Set, error) {
	if s == nil {
		s = &Set{}
	}
	patterns := slices.Clone(s.patterns)
	for _, r := range more {
		globs, err := r.compile()
		if err != nil {
			return nil, err
		}
		for _, g := range globs {
			patterns = append(patterns, pattern{glob: g, rule: r})
		}
		if len(patterns) > maxGlobs {
			return nil, fmt.Errorf("the rules have more than %d globs", maxGlobs)
		}
	}
	rank(patterns)
	return newSet(patterns, s.filters), nil
}

// Only returns a narrower set, which also hides all that no glob covers, but
// for the directories that could lead there. With no globs it returns s.
func (s *Set) Only(globs []string) (*Set, error) {
	if len(globs) == 0 {
		return s, nil
	}
	var added []pattern
	if s == nil {
		s = &Set{}
	}
	for _, text := range globs {
		parsed, err := parseGlob(text)
		if err != nil {
			return nil, fmt.Errorf("glob %q: %w", text, err)
		}
		for _, g := range parsed {
			added = append(added, pattern{glob: g, filter: s.filters + 1})
		}
		if len(added) > maxGlobs {
			return nil, fmt.Errorf("there are more than %d globs", maxGlobs)
		}
	}
	return newSet(slices.Concat(s.patterns, added), s.filters+1), nil
}

// Hides reports whether the set can hide any path.
func (s *Set) Hides() bool {
	return s != nil && (s.filters > 0 || slices.ContainsFunc(s.patterns, func(p pattern) bool { return p.rule.Hide }))
}

// Root returns the cursor at the top of the workspace, which is never hidden.
func (s *Set) Root() Cursor {
	if s == nil {
		return Cursor{}
	}
	return Cursor{s.root}
}

// At returns the cursor at a path of the form "a/b". The top is "".
func (s *Set) At(path string) Cursor {
	c := s.Root()
	for name := range strings.SplitSeq(path, "/") {
		if name != "" {
			c = c.Child(name)
		}
	}
	return c
}
