package journal

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/wsfsd/wsfsd/internal/disk"
)

// segmentID names a file: a piece of the log by its first position, or a file
// of bytes that compaction moved by its number.
type segmentID struct {
	moved bool
	n     uint64
}

const logSuffix, movedSuffix = ".log", ".data"

func (id segmentID) name() string {
	if id.moved {
		return fmt.Sprintf("%016x%s", id.n, movedSuffix)
	}
	return fmt.Sprintf("%016x%s", id.n, logSuffix)
}

func parseSegmentID(name string) (segmentID, bool) {
	digits, _, _ := strings.Cut(name, ".")
	n, err := strconv.ParseUint(digits, 16, 64)
	id := segmentID{moved: strings.HasSuffix(name, movedSuffix), n: n}
	return id, err == nil && id.name() == name
}

// before reports whether a snapshot at cut takes the place of the file's records.
func (id segmentID) before(cut Pos) bool { return id.moved || Pos(id.n) < cut }

// segment is an open file, lent out as a vfs.File. It closes with its last reference.
type segment struct {
	disk.File // nil if the file is missing
	id        segmentID
	path      string
	refs      atomic.Int32
	damaged   bool // compaction could not empty it, and will not try again

	// Journal.mu guards these.
	length  int64 // of the file, with any zeros written ahead
	flushed int64 // writeback has been started up to here
}

func (j *Journal) path(name string) string { return filepath.Join(j.opts.Dir, name) }

func (j *Journal) newSegment(id segmentID) *segment {
	s := &segment{id: id, path: j.path(id.name())}
	s.refs.Store(1)
	return s
}

func (j *Journal) createSegment(id segmentID) (*segment, error) {
	s := j.newSegment(id)
	var err error
	s.File, err = j.opts.Disk.Create(s.path, 0o600)
	return s, err
}

func (s *segment) retain() *segment {
	s.refs.Add(1)
	return s
}

// Release implements vfs.File.
func (s *segment) Release() {
	if s.refs.Add(-1) == 0 && s.File != nil {
		_ = s.Close() // Sync has reported any failure to write
	}
}

// offset returns where a position of the log is in this piece of it.
func (s *segment) offset(at Pos) int64 { return int64(uint64(at) - s.id.n) }
