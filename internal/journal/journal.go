// Package journal is the durable store of all sessions: a snapshot, and one
// checksummed log of the records since. A record is opaque metadata and,
// optionally, file bytes. Those bytes keep one address for life, wherever
// compaction moves them. docs/formats.md describes the files.
//
// The write order follows from these invariants:
//
//   - Append returns only once the kernel has the record.
//   - Each record names the position that was synced when it was written. So a
//     bad record is damage if a later one says it was synced, and otherwise it
//     is a torn tail, which recovery cuts.
//   - A snapshot is renamed into place only after all that it refers to is
//     durable, and a file is deleted only after a durable snapshot has no use for it.
//   - Stored bytes are never overwritten, so a reader needs no lock.
//
// Lock order: Journal.mu, then chunkTable.mu.
package journal

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/wsfsd/wsfsd/internal/disk"
)

// Pos is a count of bytes since the log began. The address of file bytes is the
// position at which they were first written.
type Pos uint64

// Range is Len file bytes, from one record, at an address.
type Range struct {
	Addr Pos
	Len  uint64
}

func (r Range) end() Pos { return r.Addr + Pos(r.Len) }

// Record says where a record is.
type Record struct {
	Data Pos // the address of its file bytes
	End  Pos
}

// DamageError means that synced bytes are no longer what was written.
type DamageError struct {
	File   string
	Offset int64
	Reason string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s is damaged at byte %d: %s", e.File, e.Offset, e.Reason)
}

var errInspecting = errors.New("the log is open only for inspection")

// Options says where a journal is.
type Options struct {
	Disk disk.Disk
	Dir  string
	Log  *slog.Logger
	// SegmentSize is the length at which the log moves to a new file, and the
	// least size of the reserve. Zero picks one to suit the disk.
	SegmentSize int64
	// Inspect opens an existing journal without changing it.
	Inspect bool
}

// Owner rebuilds its state from a journal that is being opened.
type Owner interface {
	// Restore loads what was last given to Compact. It is empty in a new journal.
	Restore(snapshot []byte) error
	// Replay applies the next record. meta is borrowed.
	Replay(meta []byte, at Record) error
}

// Journal is an open store. Only one Cut and Compact may run at a time.
type Journal struct {
	opts   Options
	mark   mark
	chunks chunkTable
	synced atomic.Uint64

	nextData uint64 // the number of the next file of moved bytes; only Compact uses it

	writeback chan writeback
	flusher   sync.WaitGroup

	mu       sync.Mutex
	syncDone sync.Cond
	syncing  bool
	failure  error // set for good by a failed sync
	tip      Cut   // the end of the log
	buf      []byte
	zeros    [zeroStep]byte
	segments []*segment
	active   *segment   // nil until the next record needs it
	unsynced []*segment // written to since the last sync began
	newFile  bool       // the directory needs a sync too
	reserved int64      // the size of the reserve
	stats    Stats
}

// Stats describes a journal.
type Stats struct {
	Bytes         int64 // in all files but the reserve
	SnapshotBytes int64
	TailBytes     int64 // of the records that a start would replay
	TailMetaBytes int64 // the same, less the file bytes
	Syncs         uint64
	Compactions   uint64
	Full          bool // a record was refused for lack of space, and none has been taken since
}

// Stats returns the present figures.
func (j *Journal) Stats() Stats {
	j.mu.Lock()
	defer j.mu.Unlock()
	stats := j.stats
	stats.Bytes = stats.SnapshotBytes
	for _, s := range j.segments {
		stats.Bytes += s.length
	}
	return stats
}

// Space measures the disk.
func (j *Journal) Space() (disk.Space, error) { return j.opts.Disk.Space(j.opts.Dir) }

// Err returns the failure that makes the journal refuse writes, if there was one.
func (j *Journal) Err() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.failure
}

// Fail makes the journal refuse all but Urgent records until it is opened again.
func (j *Journal) Fail(cause error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.failLocked(cause)
}

func (j *Journal) failLocked(cause error) {
	if j.failure == nil {
		j.failure = fmt.Errorf("the log takes no more writes until the server restarts: %w", cause)
		j.opts.Log.Error("the disk failed; sessions can be read and closed, but not changed", "error", cause)
	}
}

// Close syncs the log and releases its files. Nothing else may be running.
func (j *Journal) Close() error {
	err := j.seal()
	j.release()
	return err
}

// seal ends the log with a record that vouches for all before it, so that
// later damage to the last real record is not taken for a torn tail.
func (j *Journal) seal() error {
	if j.opts.Inspect {
		return nil
	}
	if err := j.Sync(j.End()); err != nil {
		return err
	}
	last, err := j.Append(nil, nil, Urgent)
	if err != nil {
		return err
	}
	return j.Sync(last.End)
}

func (j *Journal) release() {
	close(j.writeback)
	j.flusher.Wait()
	for _, s := range append(j.segments, j.unsynced...) {
		s.Release()
	}
}
