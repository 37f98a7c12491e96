package journal

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
)

// replayer reads the log after the snapshot.
type replayer struct {
	*Journal
	owner Owner
	tail  []*segment // in order
	body  []byte
	// vouched is the highest synced position in any header after the first bad record.
	vouched Pos
	scanned bool
}

func (j *Journal) replay(ids []segmentID, owner Owner) error {
	r := &replayer{Journal: j, owner: owner}
	for _, id := range ids {
		s, err := j.openSegment(id)
		if err != nil {
			return err
		}
		r.tail = append(r.tail, s)
	}
	reached := 0
	for ; reached < len(r.tail) && Pos(r.tail[reached].id.n) == j.tip.pos; reached++ {
		j.active = r.tail[reached]
		size := j.active.length
		if reached+1 < len(r.tail) { // what follows in this file is zeros, or a write that failed
			size = min(size, j.active.offset(Pos(r.tail[reached+1].id.n)))
		}
		if err := r.replaySegment(size); err != nil {
			return err
		}
	}

	switch synced, err := r.wasSynced(); {
	case err != nil:
		return err
	case synced && (j.active == nil || j.active.offset(j.tip.pos) >= j.active.length):
		return &DamageError{File: j.path(segmentID{n: uint64(j.tip.pos)}.name()), Reason: "the file is missing, or the one before it is cut short"}
	case synced:
		return &DamageError{File: j.active.path, Offset: j.active.offset(j.tip.pos), Reason: "a synced record does not match its checksum"}
	}
	for _, s := range r.tail[reached:] {
		s.Release()
	}
	j.segments = j.segments[:len(j.segments)-len(r.tail[reached:])]
	return nil
}

// replaySegment stops without an error at the first record that is not whole.
func (r *replayer) replaySegment(size int64) error {
	in := bufio.NewReaderSize(io.NewSectionReader(r.active, 0, size), 256<<10)
	var raw [headerSize]byte
	for left := size; left >= headerSize; {
		if _, err := io.ReadFull(in, raw[:]); err != nil {
			return err
		}
		h, ok := parseHeader(raw[:], r.mark, r.tip.pos)
		if !ok || h.prev != r.tip.sum || h.size() > left {
			return nil
		}
		r.body = slices.Grow(r.body[:0], int(h.size()))[:h.size()-headerSize]
		if _, err := io.ReadFull(in, r.body); err != nil {
			return err
		}
		meta, data, trust := r.body[:h.metaLen], r.body[h.metaLen:], intact
		if checksum(0, meta) != h.metaSum {
			return nil
		}
		if checksum(0, data) != h.dataSum {
			// Damage to file bytes costs only their file, whose reads will fail.
			if synced, err := r.wasSynced(); !synced {
				return err
			}
			trust = unchecked
		}
		offset := size - left
		left -= h.size()
		r.synced.Store(max(r.synced.Load(), uint64(h.synced)))
		if at := r.acceptLocked(&h, trust); len(meta) > 0 {
			if err := r.owner.Replay(meta, at); err != nil {
				return fmt.Errorf("replay %s at byte %d: %w", r.active.path, offset, err)
			}
		}
	}
	return nil
}

// wasSynced reports whether a later record says that the one at the tip was synced.
func (r *replayer) wasSynced() (bool, error) {
	for i := 0; !r.scanned && i < len(r.tail); i++ {
		if err := r.scan(r.tail[i]); err != nil {
			return false, err
		}
	}
	r.scanned = true
	return r.vouched > r.tip.pos, nil
}

func (r *replayer) scan(s *segment) error {
	const step = 1 << 20
	for off := max(s.offset(r.tip.pos), 0); off < s.length; off += step {
		window := make([]byte, min(step+headerSize, s.length-off))
		if n, err := s.ReadAt(window, off); n < len(window) {
			return err
		}
		for at := 0; ; at++ {
			i := bytes.Index(window[at:], r.mark[:])
			if i < 0 {
				break
			}
			at += i
			if h, ok := parseHeader(window[at:], r.mark, Pos(s.id.n)+Pos(off)+Pos(at)); ok {
				r.vouched = max(r.vouched, h.synced)
			}
		}
	}
	return nil
}
