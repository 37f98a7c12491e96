package journal

import (
	"errors"
	"slices"
	"syscall"
)

// Class says how a record fares on a disk that is full or has failed.
type Class uint8

const (
	// Normal records are refused while the reserve is not whole.
	Normal Class = iota
	// Scratch records are Normal ones that nobody will sync, so their writeback is left to the kernel.
	Scratch
	// Freeing records remove files, and may use part of the reserve.
	Freeing
	// Urgent records may use all of the reserve, and are tried even after a failed sync.
	Urgent
)

const (
	// copyLimit is the most file bytes that are cheaper to copy than to write with a second call.
	copyLimit = 32 << 10
	// writebackStep keeps a small sync short while another client writes in bulk.
	writebackStep = 4 << 20
)

// Append adds a record. After an error the log goes on as if it had not been
// called, though a start that follows at once may find the record.
func (j *Journal) Append(meta, data []byte, class Class) (Record, error) {
	if len(meta) > MaxMeta || len(data) > MaxData {
		return Record{}, syscall.EFBIG
	}
	h := header{metaLen: uint32(len(meta)), dataLen: uint32(len(data)), metaSum: checksum(0, meta), dataSum: checksum(0, data)}

	j.mu.Lock()
	defer j.mu.Unlock()
	if j.failure != nil && class != Urgent {
		return Record{}, j.failure
	}
	err := j.admitLocked(class)
	if err == nil {
		err = j.writeLocked(&h, meta, data)
	}
	if isFull(err) && j.lendLocked(class, h.size()) {
		err = j.writeLocked(&h, meta, data)
	}
	switch {
	case isFull(err):
		j.stats.Full = true
		return Record{}, syscall.ENOSPC
	case err != nil:
		return Record{}, err
	}

	s, at := j.active, j.acceptLocked(&h, intact)
	j.stats.Full = j.stats.Full && class >= Freeing
	if end := s.offset(at.End); class != Scratch && end-s.flushed >= writebackStep {
		j.startWritebackLocked(s, end)
	}
	return at, nil
}

func isFull(err error) bool {
	return err != nil && (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT))
}

func (j *Journal) writeLocked(h *header, meta, data []byte) error {
	if j.active == nil || j.active.offset(j.tip.pos) >= j.opts.SegmentSize {
		s, err := j.createSegment(segmentID{n: uint64(j.tip.pos)})
		if err != nil {
			return err
		}
		j.active, j.segments, j.newFile = s, append(j.segments, s), true
	}
	s := j.active
	j.needSyncLocked(s)

	h.synced, h.prev = Pos(j.synced.Load()), j.tip.sum
	buf := append(h.appendTo(j.buf[:0], j.mark, j.tip.pos), meta...)
	if len(data) <= copyLimit {
		buf, data = append(buf, data...), nil
	}
	if cap(buf) <= 4*copyLimit {
		j.buf = buf
	}
	off := s.offset(j.tip.pos)
	_, err := s.WriteAt(buf, off)
	if err == nil && data != nil {
		_, err = s.WriteAt(data, off+int64(len(buf)))
	}
	return err
}

func (j *Journal) needSyncLocked(s *segment) {
	if !slices.Contains(j.unsynced, s) {
		j.unsynced = append(j.unsynced, s.retain())
	}
}

// acceptLocked moves the end of the log past a record in the active segment.
func (j *Journal) acceptLocked(h *header, trust trust) Record {
	s, at := j.active, h.record(j.tip.pos)
	if h.dataLen > 0 {
		j.chunks.add(chunk{addr: at.Data, seg: s, off: uint32(s.offset(at.Data)), len: h.dataLen, sum: h.dataSum, trust: trust})
	}
	s.length = max(s.length, s.offset(at.End))
	j.stats.TailBytes += h.size()
	j.stats.TailMetaBytes += h.size() - int64(h.dataLen)
	j.tip = Cut{pos: at.End, sum: h.sum}
	return at
}

// End returns the position after the last record.
func (j *Journal) End() Pos {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.tip.pos
}

type writeback struct {
	seg    *segment
	off, n int64
}

func (j *Journal) startWritebackLocked(s *segment, end int64) {
	end &^= 1<<16 - 1 // the last page will be written again
	select {
	case j.writeback <- writeback{s.retain(), s.flushed, end - s.flushed}:
		s.flushed = end
	default:
		s.Release()
	}
}

func (j *Journal) runWriteback() {
	for w := range j.writeback {
		w.seg.Writeback(w.off, w.n)
		w.seg.Release()
	}
}
