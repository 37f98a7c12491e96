package vfs

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// automaton tells whether a line of ASCII matches, with one lookup in a table
// for each byte, where package regexp takes many steps. It builds the table as
// lines need it, and so belongs to one goroutine.
type automaton struct {
	prog   *syntax.Prog
	states []automatonState
	ids    map[automatonState]int32
	next   []int32 // by state and then by byte: a state, or one of the marks below
}

// automatonState is the instructions that wait for the next character.
type automatonState struct {
	waiting  string // each as four bytes, in order
	previous rune   // -1, or any character of the last one's kind, for ^ and \b
}

const (
	unexplored = 0 // nothing leads back to the first state
	accepted   = -1
	rejected   = -2
	undecided  = -3

	endOfLine = utf8.RuneSelf
	rowLen    = endOfLine + 1
	maxStates = 4096
)

func newAutomaton(prog *syntax.Prog) *automaton {
	a := &automaton{prog: prog, ids: map[automatonState]int32{}}
	a.intern(automatonState{previous: -1})
	return a
}

// run returns accepted, rejected or undecided.
func (a *automaton) run(line []byte) int32 {
	var row int32
	for _, b := range line {
		if b >= utf8.RuneSelf {
			return undecided
		}
		if row = a.step(row, int32(b)); row < 0 {
			return row
		}
	}
	return a.step(row, endOfLine)
}

func (a *automaton) step(row, input int32) int32 {
	if to := a.next[row+input]; to != unexplored {
		return to
	}
	return a.explore(row, input)
}

func (a *automaton) explore(row, input int32) (to int32) {
	defer func() { a.next[row+input] = to }()
	from, r := a.states[row/rowLen], input
	if input == endOfLine {
		r = -1
	}
	todo := []uint32{uint32(a.prog.Start)} // a match may start anywhere
	for pc := range slices.Chunk([]byte(from.waiting), 4) {
		todo = append(todo, binary.LittleEndian.Uint32(pc))
	}
	var moved []uint32
	for seen := map[uint32]bool{}; len(todo) > 0; todo = todo[1:] {
		if seen[todo[0]] {
			continue
		}
		seen[todo[0]] = true
		switch inst := &a.prog.Inst[todo[0]]; inst.Op {
		case syntax.InstMatch:
			return accepted
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^syntax.EmptyOpContext(from.previous, r) == 0 {
				todo = append(todo, inst.Out)
			}
		default:
			if inst.MatchRune(r) {
				moved = append(moved, inst.Out)
			}
		}
	}
	if input == endOfLine {
		return rejected
	}
	slices.Sort(moved)
	var waiting []byte
	for _, pc := range slices.Compact(moved) {
		waiting = binary.LittleEndian.AppendUint32(waiting, pc)
	}
	if syntax.IsWordChar(r) {
		return a.intern(automatonState{string(waiting), 'a'})
	}
	return a.intern(automatonState{string(waiting), ' '})
}

// intern returns the start of a state's row.
func (a *automaton) intern(s automatonState) int32 {
	if row, ok := a.ids[s]; ok {
		return row
	}
	if len(a.states) == maxStates {
		return undecided
	}
	a.ids[s] = int32(len(a.next))
	a.states, a.next = append(a.states, s), append(a.next, make([]int32, rowLen)...)
	return a.ids[s]
}
