package journal

import (
	"cmp"
	"errors"
	"io"
	"slices"
)

// Snapshot writes the owner's state to w, and returns every range that is still
// in use. It may be called again, and may leave the errors of w to its caller.
type Snapshot func(w io.Writer) []Range

// Cut starts a new segment and returns its position. The owner then freezes a
// state that holds at least the records before it, and calls Compact.
func (j *Journal) Cut() Cut {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.active != nil && j.active.id.before(j.tip.pos) {
		j.active = nil
	}
	j.stats.TailMetaBytes = 0
	return j.tip
}

// Compact replaces the records before cut with a snapshot. It moves the live
// bytes out of the files that are mostly dead, and deletes those. It reports
// whether another round would free more.
func (j *Journal) Compact(cut Cut, save Snapshot) (more bool, err error) {
	if err := errors.Join(j.Sync(j.End()), j.Err()); err != nil {
		return false, err
	}
	// On a full disk, give up the reserve and then move less and less.
	budget := 8 * max(j.opts.SegmentSize, j.Stats().SnapshotBytes)
	for _, next := range [...]int64{j.opts.SegmentSize * 5 / 8, 0, -1} {
		if more, err = j.compact(cut, save, budget); !isFull(err) || next < 0 {
			break
		}
		j.mu.Lock()
		j.shrinkReserveLocked(0)
		j.mu.Unlock()
		budget = next
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	_ = j.fillReserveLocked() // until it is whole, each Normal record tries again
	return more, err
}

func (j *Journal) compact(cut Cut, save Snapshot, budget int64) (more bool, err error) {
	m := mover{Journal: j}
	var chunks []chunk
	size, err := j.writeDraft(cut, func(w io.Writer) ([]chunk, error) {
		live := j.liveChunks(cut.pos, save(w))
		var victims map[*segment]bool
		victims, more = j.pickVictims(live, budget)
		var err error
		chunks, err = m.move(live, victims)
		return chunks, err
	})
	if err != nil {
		m.discard()
		return false, errors.Join(err, j.opts.Disk.Remove(j.path(draftName)))
	}
	if err := j.publishDraft(); err != nil {
		for _, s := range m.files { // they stay, in case the new snapshot does
			s.Release()
		}
		return false, err
	}
	j.adopt(cut.pos, chunks, m.files, size)
	return more && len(m.files) > 0, j.removeUnused()
}

// liveChunk is a chunk and the parts of it that are in use.
type liveChunk struct {
	chunk
	parts []Range
}

func (j *Journal) liveChunks(cut Pos, ranges []Range) []liveChunk {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Addr, b.Addr) })
	merged := ranges[:0]
	for _, r := range ranges {
		// Ranges that only touch stay apart, since they may be in different chunks.
		if last := len(merged) - 1; last >= 0 && r.Addr < merged[last].end() {
			merged[last].Len = uint64(max(r.end(), merged[last].end()) - merged[last].Addr)
		} else {
			merged = append(merged, r)
		}
	}

	j.chunks.mu.RLock()
	old := slices.Clone(j.chunks.sorted[:j.chunks.searchLocked(cut)])
	j.chunks.mu.RUnlock()
	var live []liveChunk
	for _, c := range old {
		for len(merged) > 0 && merged[0].Addr < c.addr {
			merged = merged[1:]
		}
		n := 0
		for n < len(merged) && merged[n].end() <= c.end() {
			n++
		}
		if n > 0 {
			live, merged = append(live, liveChunk{c, merged[:n]}), merged[n:]
		}
	}
	return live
}

// pickVictims chooses the files to empty, cheapest first, and reports whether the budget left any out.
func (j *Journal) pickVictims(live []liveChunk, budget int64) (victims map[*segment]bool, more bool) {
	const tolerateSmall = 16
	used := map[*segment]int64{}
	for i := range live {
		for _, part := range live[i].parts {
			used[live[i].seg] += int64(part.Len)
		}
	}
	var sparse, small []*segment
	for s, bytes := range used { // no length changes once its file is before a cut
		switch {
		case s.damaged:
		case bytes*5 < s.length*3:
			sparse = append(sparse, s)
		case s.length < j.opts.SegmentSize/4:
			small = append(small, s)
		}
	}
	if len(small) > tolerateSmall {
		sparse = append(sparse, small...)
	}
	slices.SortFunc(sparse, func(a, b *segment) int { return cmp.Or(cmp.Compare(used[a], used[b]), cmp.Compare(a.id.n, b.id.n)) })
	victims = map[*segment]bool{}
	for _, s := range sparse {
		if budget -= used[s]; budget < 0 {
			return victims, true
		}
		victims[s] = true
	}
	return victims, false
}

// adopt switches readers to the places in a durable snapshot, and lets go of the files that it does not use.
func (j *Journal) adopt(cut Pos, chunks []chunk, moved []*segment, snapshotSize int64) {
	used := map[*segment]bool{}
	for i := range chunks {
		used[chunks[i].seg] = true
	}
	j.mu.Lock()
	j.chunks.mu.Lock()
	j.chunks.sorted = append(chunks, j.chunks.sorted[j.chunks.searchLocked(cut):]...)
	j.chunks.mu.Unlock()
	var unused []*segment
	j.segments = slices.DeleteFunc(append(j.segments, moved...), func(s *segment) bool {
		if used[s] || !s.id.before(cut) {
			return false
		}
		unused = append(unused, s)
		return true
	})
	j.stats.SnapshotBytes, j.stats.TailBytes, j.stats.Full = snapshotSize, int64(j.tip.pos-cut), false
	j.stats.Compactions++
	j.mu.Unlock()
	for _, s := range unused {
		s.Release()
	}
}
