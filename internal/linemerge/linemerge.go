// Package linemerge merges two edited copies of a text, line by line.
package linemerge

import (
	"bytes"
	"slices"

	"github.com/wsfsd/wsfsd/internal/linediff"
)

// Merge applies to base the edits of both sides. Edits that overlap or touch
// conflict, unless they give the same lines. Then clean is false, and merged
// has git's markers around each conflict. Two different edits of a text past
// linediff's limits are one conflict. The result may be one of the arguments.
func Merge(base, ours, theirs []byte, oursLabel, theirsLabel string) (merged []byte, clean bool) {
	switch {
	case bytes.Equal(base, theirs), bytes.Equal(ours, theirs):
		return ours, true
	case bytes.Equal(base, ours):
		return theirs, true
	}
	out := output{oursLabel: oursLabel, theirsLabel: theirsLabel, eol: lineEnding(base, ours, theirs)}
	if linediff.TooLarge(base) || linediff.TooLarge(ours) || linediff.TooLarge(theirs) {
		out.markers([]string{string(ours)}, []string{string(theirs)})
		return out.text, false
	}

	original := linediff.Split(base)
	us, them := newSide(original, ours), newSide(original, theirs)
	out.text, out.ours, out.theirs = make([]byte, 0, max(len(ours), len(theirs))), us.lines, them.lines
	for len(us.edits) > 0 || len(them.edits) > 0 {
		start := min(us.next(), them.next())
		region := linediff.Edit{Old: us.at(start), New: them.at(start)}
		ourEdits, theirEdits := len(us.edits), len(them.edits)
		end := start
		for min(us.next(), them.next()) <= end {
			end = them.take(us.take(end))
		}
		region.Old.End, region.New.End = end+us.shift, end+them.shift

		switch {
		case ourEdits == len(us.edits):
			out.takeTheirs(region)
		case theirEdits == len(them.edits):
			out.flush() // ours stands, and parts the conflicts around it
		case !slices.Equal(region.Old.Of(us.lines), region.New.Of(them.lines)):
			out.conflict(region)
		}
	}
	return out.finish()
}

// side is one edited copy, read from top to bottom.
type side struct {
	lines []string
	edits []linediff.Edit // those not yet taken
	shift int             // what the others add to a line number of the base
	end   int             // a line number past every edit
}

func newSide(base []string, content []byte) *side {
	lines := linediff.Split(content)
	return &side{lines: lines, edits: linediff.Cautious(base, lines), end: len(base) + 1}
}

// next returns the line of the base at which the next edit starts.
func (s *side) next() int {
	if len(s.edits) == 0 {
		return s.end
	}
	return s.edits[0].Old.Start
}

func (s *side) at(line int) linediff.Range {
	return linediff.Range{Start: line + s.shift, End: line + s.shift}
}

// take consumes the edits that touch a region of the base, and returns where it then ends.
func (s *side) take(end int) int {
	for s.next() <= end {
		e := s.edits[0]
		end, s.shift, s.edits = max(end, e.Old.End), e.New.End-e.Old.End, s.edits[1:]
	}
	return end
}
