package vfs

import "bytes"

const byteOrderMark = "\ufeff"

// lineScanner selects the lines of one text, which comes in blocks. It looks
// for a line's ends, and counts lines, only around what it has found.
type lineScanner struct {
	*Matcher
	found Matches
	stop  <-chan struct{}
	next  []int // where each needle is next in the block
	table *automaton

	base    int64 // the block's offset in the text
	shown   int64 // the offset in the text after the last line in found
	owed    int   // lines of context still to follow the last selected line
	counted int   // an offset in the block
	number  int   // the number of the line at counted
}

func (s *lineScanner) reset() {
	*s = lineScanner{Matcher: s.Matcher, stop: s.stop, next: s.next, table: s.table, number: 1}
	if s.next == nil {
		s.next = make([]int, len(s.needles))
	}
}

// full reports whether no more lines may be selected.
func (s *lineScanner) full() bool {
	q := &s.query
	return q.PerFile > 0 && s.found.Count >= q.PerFile || q.Limit > 0 && s.found.Count >= q.Limit
}

// finished reports whether the rest of the text makes no difference.
func (s *lineScanner) finished() bool {
	select {
	case <-s.stop:
		return true
	default:
		return s.full() && s.owed == 0
	}
}

// scan takes a block of whole lines, of which those before from were in the last
// block too. It returns the offset of the lines that the next must begin with.
func (s *lineScanner) scan(block []byte, from int, last bool) (keep int) {
	if s.base == 0 && from == 0 && !s.query.KeepBOM && bytes.HasPrefix(block, []byte(byteOrderMark)) {
		from = len(byteOrderMark)
		s.shown = int64(from)
	}
	for i := range s.next {
		s.next[i] = -1
	}
	for from < len(block) && !s.finished() {
		candidate := s.candidate(block, from)
		if !s.query.Invert && s.owed == 0 {
			if candidate == len(block) {
				break
			}
			from += bytes.LastIndexByte(block[from:candidate], '\n') + 1
		}
		line, end := s.lineAt(block, from)
		matches := candidate < end && s.matches(line)
		switch {
		case matches != s.query.Invert && !s.full():
			s.selectLine(block, from)
		case s.owed > 0:
			s.owed--
			s.show(block, from, true)
		}
		from = end
	}
	if last {
		return len(block)
	}
	keep = s.contextBefore(block, len(block))
	s.countTo(block, keep)
	s.base, s.counted = s.base+int64(keep), 0
	return keep
}

// candidate returns an offset in the first line that may match, or else len(block).
func (s *lineScanner) candidate(block []byte, from int) int {
	if len(s.needles) == 0 {
		return from
	}
	first := len(block)
	for i := range s.needles {
		if s.next[i] < from {
			s.next[i] = s.needles[i].index(block, from)
		}
		first = min(first, s.next[i])
	}
	return first
}

// matches takes a line that holds a needle.
func (s *lineScanner) matches(line []byte) bool {
	if s.re == nil {
		return true
	}
	if s.table == nil {
		s.table = newAutomaton(s.prog)
	}
	verdict := s.table.run(line)
	return verdict == accepted || verdict == undecided && s.re.Match(line)
}

// lineAt returns the text of the line at start, and the start of the next.
func (s *lineScanner) lineAt(block []byte, start int) (line []byte, end int) {
	line, rest, _ := bytes.Cut(block[start:], []byte{'\n'})
	if !s.query.KeepCR {
		line = bytes.TrimSuffix(line, []byte{'\r'})
	}
	return line, len(block) - len(rest)
}

func (s *lineScanner) selectLine(block []byte, start int) {
	if s.found.Count++; s.query.CountOnly {
		return
	}
	for at := s.contextBefore(block, start); at < start; {
		at = s.show(block, at, true)
	}
	s.show(block, start, false)
	s.owed = s.query.After
}

// contextBefore returns the start of the context of the line at start.
func (s *lineScanner) contextBefore(block []byte, start int) int {
	floor := int(max(s.shown-s.base, 0))
	for n := s.query.Before; n > 0 && start > floor; n-- {
		start = floor + bytes.LastIndexByte(block[floor:start-1], '\n') + 1
	}
	return start
}

func (s *lineScanner) countTo(block []byte, offset int) {
	s.number += bytes.Count(block[s.counted:offset], []byte{'\n'})
	s.counted = offset
}

func (s *lineScanner) show(block []byte, start int, context bool) (end int) {
	line, end := s.lineAt(block, start)
	s.countTo(block, start)
	s.found.Lines = append(s.found.Lines, Line{Number: s.number, Offset: s.base + int64(start), Text: string(line), Context: context})
	s.shown = s.base + int64(end)
	return end
}
