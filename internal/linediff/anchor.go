package linediff

import "slices"

// pair is a line of a and an equal line of b.
type pair struct{ i, j int }

// uniquePairs returns the lines that occur once on each side of e, in a's order.
func (m *matcher) uniquePairs(e Edit) []pair {
	type tally struct{ inA, inB, j int32 }
	seen := map[rune]tally{}
	for _, id := range m.a.id[e.Old.Start:e.Old.End] {
		seen[id] = tally{inA: seen[id].inA + 1}
	}
	for j := e.New.Start; j < e.New.End; j++ {
		if t := seen[m.b.id[j]]; t.inA == 1 {
			seen[m.b.id[j]] = tally{1, t.inB + 1, int32(j)}
		}
	}
	var pairs []pair
	for i := e.Old.Start; i < e.Old.End; i++ {
		if t := seen[m.a.id[i]]; t.inB == 1 {
			pairs = append(pairs, pair{i, int(t.j)})
		}
	}
	return pairs
}

// anchor matches the pairs that are in every longest chain that ascends on both
// sides, and returns the parts of e around them.
func (m *matcher) anchor(e Edit, pairs []pair) []Edit {
	// The longest chains that end at each pair, and that start at it.
	ending, starting := make([]int, len(pairs)), make([]int, len(pairs))
	var forward, backward chains
	for k := range pairs {
		back := len(pairs) - 1 - k
		ending[k], starting[back] = forward.add(pairs[k].j), backward.add(-pairs[back].j)
	}
	longest := len(forward)
	rivals := make([]int, longest+1) // for each place in a longest chain, the pairs that can take it
	for k := range pairs {
		if ending[k]+starting[k]-1 == longest {
			rivals[ending[k]]++
		}
	}

	var parts []Edit
	for k, p := range pairs {
		if ending[k]+starting[k]-1 != longest || rivals[ending[k]] > 1 {
			continue
		}
		m.partner[p.i] = int32(p.j)
		if before := (Edit{Range{e.Old.Start, p.i}, Range{e.New.Start, p.j}}); len(parts) == 0 || before.size() > 0 {
			parts = append(parts, before)
		}
		e.Old.Start, e.New.Start = p.i+1, p.j+1
	}
	return append(parts, e)
}

// chains holds, for each length, the lowest value that ends an ascending chain of that length.
type chains []int

// add returns the length of the longest chain that ends at v.
func (c *chains) add(v int) int {
	n, _ := slices.BinarySearch(*c, v)
	if n == len(*c) {
		*c = append(*c, v)
	}
	(*c)[n] = v
	return n + 1
}
