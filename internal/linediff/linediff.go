// Package linediff finds the changed lines between two texts, for patches and merges.
//
// The search is go-udiff's, which is minimal up to about a hundred edits and
// then gives up on the rest. This package hands it pieces that it can finish.
// The result depends on the input alone, never on a clock.
package linediff

import (
	"bytes"
	"slices"
	"strings"
)

// The largest text that is compared by line. Both bound the memory of a comparison.
const (
	MaxBytes = 64 << 20
	MaxLines = 2_000_000
)

// BinaryProbe is how many leading bytes IsBinary looks at.
const BinaryProbe = 8000

// IsBinary is git's test: a NUL near the start.
func IsBinary(content []byte) bool {
	return bytes.IndexByte(content[:min(len(content), BinaryProbe)], 0) >= 0
}

// TooLarge reports whether content is past MaxBytes or MaxLines.
func TooLarge(content []byte) bool {
	return len(content) > MaxBytes || bytes.Count(content, []byte("\n")) > MaxLines
}

// Split returns the lines of content with their endings. The last may have none.
func Split(content []byte) []string {
	lines := make([]string, 0, bytes.Count(content, []byte("\n"))+1)
	return slices.AppendSeq(lines, strings.Lines(string(content)))
}

// Range is the lines from Start up to, and not including, End.
type Range struct{ Start, End int }

// Len returns the number of lines.
func (r Range) Len() int { return r.End - r.Start }

// Of returns those lines.
func (r Range) Of(lines []string) []string { return lines[r.Start:r.End] }

// Edit replaces a range of the old text with a range of the new.
type Edit struct{ Old, New Range }

// Diff returns the edits that turn a into b, in order, with at least one
// unchanged line between each and the next.
func Diff(a, b []string) []Edit { return diff(a, b, false) }

// Cautious is Diff for a merge. Where distinct lines have changed places and it
// is a toss-up which of them moved, it counts them all as changed.
func Cautious(a, b []string) []Edit { return diff(a, b, true) }

func diff(a, b []string, cautious bool) []Edit {
	prefix, suffix := commonEnds(a, b)
	m := newMatcher(a[prefix:len(a)-suffix], b[prefix:len(b)-suffix])
	m.run(cautious)

	var edits []Edit
	x, y := prefix, prefix
	keep := func(i, j int) {
		if i > x || j > y {
			edits = append(edits, Edit{Range{x, i}, Range{y, j}})
		}
		x, y = i+1, j+1
	}
	for i, j := range m.partner {
		if j != none {
			keep(prefix+int(m.a.line[i]), prefix+int(m.b.line[j]))
		}
	}
	keep(len(a)-suffix, len(b)-suffix)
	return slide(a, b, edits)
}

func commonEnds(a, b []string) (prefix, suffix int) {
	shorter := min(len(a), len(b))
	for prefix < shorter && a[prefix] == b[prefix] {
		prefix++
	}
	for prefix+suffix < shorter && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	return prefix, suffix
}
