package journal

import "errors"

// A sync is twice as fast when the filesystem has no new blocks and no new size
// to record. So while syncs are small, the log writes zeros ahead of itself.
const (
	smallSync = 128 << 10
	zeroAhead = 1 << 20
	zeroStep  = 16 << 10 // one large write would make large folios, which are slow to dirty
)

// Synced reports whether the log is durable up to a position.
func (j *Journal) Synced(upTo Pos) bool { return Pos(j.synced.Load()) >= upTo }

// Sync makes the log durable up to a position. Callers that wait together share one sync.
func (j *Journal) Sync(upTo Pos) error {
	if j.Synced(upTo) {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for j.syncing && !j.Synced(upTo) {
		j.syncDone.Wait()
	}
	switch {
	case j.Synced(upTo):
		return nil
	case j.failure != nil:
		return j.failure
	}

	j.zeroAheadLocked()
	end, segments, newFile := j.tip.pos, j.unsynced, j.newFile
	j.syncing, j.unsynced, j.newFile = true, nil, false
	j.mu.Unlock()
	var err error
	for _, s := range segments {
		err = errors.Join(err, s.Sync())
		s.Release()
	}
	if newFile {
		err = errors.Join(err, j.opts.Disk.SyncDir(j.opts.Dir))
	}
	j.mu.Lock()

	j.syncing = false
	j.stats.Syncs++
	j.syncDone.Broadcast()
	if err != nil {
		j.failLocked(err)
		return j.failure
	}
	j.synced.Store(uint64(end))
	return nil
}

func (j *Journal) zeroAheadLocked() {
	s, size := j.active, int64(j.tip.pos)-int64(j.synced.Load())
	if s == nil || size > smallSync || !j.reserveWholeLocked() {
		return
	}
	end := s.offset(j.tip.pos)
	if s.length-end > size {
		return
	}
	// The stretch doubles, so that a server that is seldom written to stays small.
	for limit := min(end+min(max(end, zeroStep), zeroAhead), j.opts.SegmentSize); s.length < limit; {
		n, err := s.WriteAt(j.zeros[s.length%zeroStep:], s.length)
		if err != nil {
			return // the next record will meet the same fault, and report it
		}
		s.length += int64(n)
	}
}
