package pack

import (
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"sort"

	"github.com/go-git/go-git/v5/plumbing"
)

// worthCopying is how many of a pack's entries can be listed in the time that it takes to compress one.
const worthCopying = 500

// CopyAll adds those of the objects that can be copied from readers as they are
// stored, deltas included. The caller must add the rest, which it returns.
func (b *Builder) CopyAll(readers []*Reader, objects map[plumbing.Hash]bool) (rest []plumbing.Hash, err error) {
	todo := maps.Clone(objects)
	for _, r := range readers {
		whole, err := b.copyFrom(r, todo, objects)
		if err != nil {
			return nil, err
		}
		rest = append(rest, whole...)
	}
	return slices.AppendSeq(rest, maps.Keys(todo)), nil
}

// copyFrom adds, without inflating them, the objects of todo that r holds, and takes
// them out of todo. A delta is copied only if its base is one of all, which the
// finished pack must hold. The others are returned, to be added whole: a copy
// from a later pack could close a loop of deltas.
func (b *Builder) copyFrom(r *Reader, todo, all map[plumbing.Hash]bool) (rest []plumbing.Hash, err error) {
	found := 0
	for h := range todo {
		if _, ok := r.Find(h); ok {
			found++
		}
	}
	if found*worthCopying < r.len() {
		return nil, nil
	}
	z := newInflater()
	defer z.release()
	records, buf := r.records(), make([]byte, maxRead)
	for i, rec := range records {
		if !todo[rec.hash] {
			continue
		}
		delete(todo, rec.hash)
		end := r.size - int64(hashLen)
		if i+1 < len(records) {
			end = records[i+1].offset
		}
		z.source.next = maxRead // the entries are read in order
		e, err := r.entryAt(z, rec.offset)
		if err != nil {
			return nil, err
		}
		header := appendEntryHeader(nil, e.Header)
		if !whole(e.Type) {
			base, ok := sort.Find(len(records), func(i int) int { return int(e.base - records[i].offset) })
			if !ok || !all[records[base].hash] {
				rest = append(rest, rec.hash)
				continue
			}
			header = append(appendEntryHeader(nil, Header{plumbing.REFDeltaObject, e.Size}), records[base].hash[:]...)
		}
		err = b.add(rec.hash, func(l *lane) error {
			sum := crc32.NewIEEE()
			if _, err := io.CopyBuffer(sum, io.LimitReader(z.raw, e.data-e.offset), buf); err != nil {
				return err
			}
			if _, err := l.Write(header); err != nil {
				return err
			}
			if _, err := io.CopyBuffer(io.MultiWriter(l, sum), io.LimitReader(z.raw, end-e.data), buf); err != nil {
				return err
			}
			if sum.Sum32() != rec.crc {
				return corrupt("object %s does not match its checksum", rec.hash)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return rest, nil
}
