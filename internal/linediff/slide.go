package linediff

// slide gives one position to an insertion or deletion that repeated lines
// allow in several: joined to a neighbouring edit if it can reach one, and
// otherwise as low as it goes, as git does. Without that, the same edit on both
// sides of a merge could sit in two places and be applied twice.
func slide(a, b []string, edits []Edit) []Edit {
	out := edits[:0]
	for i := 0; i < len(edits); i++ {
		e := edits[i]
		for len(out) > 0 {
			above := out[len(out)-1]
			gap := e.Old.Start - above.Old.End
			if e.room(a, b, -1, gap) < gap {
				break
			}
			e, out = above.through(e.moved(-gap)), out[:len(out)-1]
		}
		for ; i+1 < len(edits); i++ {
			gap := edits[i+1].Old.Start - e.Old.End
			if e.room(a, b, 1, gap) < gap {
				break
			}
			e = e.moved(gap).through(edits[i+1])
		}
		out = append(out, e.moved(e.room(a, b, 1, len(a)-e.Old.End)))
	}
	return out
}

// room returns how far e can move up (-1) or down (1), to at most limit lines.
func (e Edit) room(a, b []string, direction, limit int) int {
	lines, r := a, e.Old
	if r.Len() == 0 {
		lines, r = b, e.New
	} else if e.New.Len() > 0 {
		return 0
	}
	if direction < 0 {
		r = Range{r.Start - 1, r.End - 1}
	}
	n := 0
	for n < limit && lines[r.Start+n*direction] == lines[r.End+n*direction] {
		n++
	}
	return n
}

func (e Edit) moved(n int) Edit {
	return Edit{Range{e.Old.Start + n, e.Old.End + n}, Range{e.New.Start + n, e.New.End + n}}
}

func (e Edit) through(last Edit) Edit {
	return Edit{Range{e.Old.Start, last.Old.End}, Range{e.New.Start, last.New.End}}
}
