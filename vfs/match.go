package vfs

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ErrBadPattern means that a search pattern or a glob cannot be understood.
var ErrBadPattern = errors.New("bad pattern")

// MaxPattern is the length of the longest search pattern or glob.
const MaxPattern = 64 << 10

// Matcher is the part of a Query that selects lines. It is safe for concurrent use.
type Matcher struct {
	query   Query
	needles []needle       // a line that matches holds one of them, unless there are none
	re      *regexp.Regexp // nil if it is enough to hold a needle
	prog    *syntax.Prog   // of re
}

// Compile prepares the query for text that is not in a Tree. Errors: ErrBadPattern.
func (q Query) Compile() (*Matcher, error) {
	if len(q.Pattern) > MaxPattern {
		return nil, fmt.Errorf("%w: it is longer than %d bytes", ErrBadPattern, MaxPattern)
	}
	m := &Matcher{query: q}
	if !q.Regexp && !q.IgnoreCase && !q.Word && !q.WholeLine && q.Pattern != "" && !strings.ContainsAny(q.Pattern, "\r\n") {
		m.needles = []needle{exactNeedle(q.Pattern)}
		return m, nil
	}
	expr, err := q.expression()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadPattern, err)
	}
	expr = q.bounded(expr)
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err == nil {
		m.re, err = regexp.Compile(expr)
	}
	if err == nil {
		m.prog, err = syntax.Compile(tree.Simplify())
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadPattern, err)
	}
	if q.Longest {
		m.re.Longest()
	}
	m.needles = required(tree)
	return m, nil
}

// expression joins the pattern's lines in one regular expression.
func (q Query) expression() (string, error) {
	flags := syntax.Perl
	if !q.Regexp {
		flags |= syntax.Literal
	}
	if q.IgnoreCase {
		flags |= syntax.FoldCase
	}
	parts := strings.Split(q.Pattern, "\n")
	for i, part := range parts {
		tree, err := syntax.Parse(part, flags)
		if err != nil {
			return "", err
		}
		if parts[i] = "(?:)"; part != "" {
			parts[i] = "(?:" + tree.String() + ")"
		}
	}
	return strings.Join(parts, "|"), nil
}

func (q Query) bounded(expr string) string {
	switch {
	case q.WholeLine:
		return `^(?:` + expr + `)$`
	case q.Word:
		return `(?:^|[^\pL\p{Nd}_])(` + expr + `)(?:[^\pL\p{Nd}_]|$)`
	}
	return expr
}

// FindAll returns the start and the end of each match in one line.
func (m *Matcher) FindAll(line string) (found [][]int) {
	if m.re != nil && (!m.query.Word || m.query.WholeLine) {
		return m.re.FindAllStringIndex(line, -1)
	}
	for from := 0; from < len(line); {
		start, end := m.find(line[from:])
		if start < 0 {
			break
		}
		start, end = from+start, from+end
		// The expression took the place where it resumed for the start of a line.
		before, _ := utf8.DecodeLastRuneInString(line[:start])
		if start == end || m.re != nil && (before == '_' || unicode.IsLetter(before) || unicode.IsDigit(before)) {
			_, size := utf8.DecodeRuneInString(line[start:])
			from = start + max(size, 1)
			continue
		}
		found, from = append(found, []int{start, end}), end
	}
	return found
}

func (m *Matcher) find(text string) (start, end int) {
	if m.re == nil {
		start = strings.Index(text, m.query.Pattern)
		return start, start + len(m.query.Pattern)
	}
	if groups := m.re.FindStringSubmatchIndex(text); groups != nil {
		return groups[2], groups[3]
	}
	return -1, -1
}

// Scan searches one text, whether or not it is binary.
func (m *Matcher) Scan(content []byte) Matches {
	s := lineScanner{Matcher: m}
	s.reset()
	s.scan(content, 0, true)
	s.found.Binary = bytes.IndexByte(content, 0) >= 0
	return s.found
}
