package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/wsfsd/wsfsd/internal/disk"
)

// Open recovers the journal in a directory, or starts one. If the disk then
// refuses writes, the journal still opens, for reading: see Err.
func Open(opts Options, owner Owner) (*Journal, error) {
	j := &Journal{opts: opts, writeback: make(chan writeback, 16)}
	j.syncDone.L = &j.mu
	j.flusher.Go(j.runWriteback)
	if err := j.load(owner); err != nil {
		j.release()
		return nil, err
	}
	if opts.Inspect {
		j.failure = errInspecting
	} else if err := j.resume(); err != nil {
		j.Fail(err)
	}
	return j, nil
}

func (j *Journal) load(owner Owner) error {
	if !j.opts.Inspect {
		if err := disk.MkdirAll(j.opts.Disk, j.opts.Dir, 0o700); err != nil {
			return err
		}
	}
	if j.opts.SegmentSize == 0 {
		space, err := j.Space()
		if err != nil {
			return err
		}
		j.opts.SegmentSize = min(max(space.Total/32, 256<<10), 32<<20)
	}
	names, err := j.opts.Disk.List(j.opts.Dir)
	if err != nil {
		return err
	}
	var ids []segmentID
	for _, name := range names {
		if id, ok := parseSegmentID(name); ok {
			ids = append(ids, id)
			if id.moved {
				j.nextData = id.n + 1
			}
		}
	}
	if !slices.Contains(names, snapshotName) {
		if err := j.create(len(ids) > 0); err != nil {
			return err
		}
	}
	if err := j.restore(owner); err != nil {
		return err
	}
	return j.replay(slices.DeleteFunc(ids, func(id segmentID) bool { return id.before(j.tip.pos) }), owner)
}

func (j *Journal) create(hasSegments bool) error {
	if hasSegments || j.opts.Inspect {
		return &DamageError{File: j.path(snapshotName), Reason: "the file is missing"}
	}
	rand.Read(j.mark[:])
	if _, err := j.writeDraft(Cut{}, func(io.Writer) ([]chunk, error) { return nil, nil }); err != nil {
		return err
	}
	return j.publishDraft()
}

func (j *Journal) restore(owner Owner) error {
	path := j.path(snapshotName)
	content, err := disk.ReadFile(j.opts.Disk, path)
	if err != nil {
		return err
	}
	opened := map[segmentID]*segment{}
	var openErr error
	snap, err := parseSnapshot(path, content, func(id segmentID) *segment {
		if opened[id] == nil {
			s, err := j.openSegment(id)
			if !errors.Is(err, fs.ErrNotExist) { // then only the files that had bytes in it are lost
				openErr = errors.Join(openErr, err)
			}
			opened[id] = s
		}
		return opened[id]
	})
	if err = errors.Join(err, openErr); err != nil {
		return err
	}
	j.mark, j.tip, j.chunks.sorted = snap.mark, snap.cut, snap.chunks
	j.synced.Store(uint64(snap.cut.pos))
	j.stats.SnapshotBytes = int64(len(content))
	if err := owner.Restore(snap.state); err != nil {
		return fmt.Errorf("load %s: %w", path, err)
	}
	return nil
}

func (j *Journal) openSegment(id segmentID) (*segment, error) {
	s := j.newSegment(id)
	j.segments = append(j.segments, s)
	if id.moved {
		j.nextData = max(j.nextData, id.n+1)
	}
	var err error
	if s.File, err = j.opts.Disk.Open(s.path); err == nil {
		s.length, err = s.Size()
	}
	return s, err
}

// resume makes what was replayed durable, and removes all else.
func (j *Journal) resume() error {
	// The last process may have died between renaming a snapshot and syncing its name.
	if err := j.opts.Disk.SyncDir(j.opts.Dir); err != nil {
		return err
	}
	if err := j.removeUnused(); err != nil {
		return err
	}
	if s := j.active; s != nil {
		s.length = s.offset(j.tip.pos)
		if err := errors.Join(s.Truncate(s.length), s.Sync()); err != nil {
			return err
		}
	}
	for _, s := range j.segments {
		if err := j.rewriteUnsynced(s); err != nil {
			return err
		}
	}
	if err := j.opts.Disk.SyncDir(j.opts.Dir); err != nil {
		return err
	}
	j.synced.Store(uint64(j.tip.pos))
	_ = j.fillReserveLocked() // without it, each Normal record tries again
	return nil
}

// rewriteUnsynced writes again what is not known to be durable. If the last
// process saw a sync fail, the kernel still shows those pages but will never write them.
func (j *Journal) rewriteUnsynced(s *segment) error {
	from := max(s.offset(Pos(j.synced.Load())), 0)
	if s.id.moved || s.File == nil || from >= s.length {
		return nil
	}
	if _, err := io.Copy(io.NewOffsetWriter(s, from), io.NewSectionReader(s, from, s.length-from)); err != nil {
		return err
	}
	return s.Sync()
}

// removeUnused deletes the files that neither the durable snapshot nor the log after it needs.
func (j *Journal) removeUnused() error {
	names, err := j.opts.Disk.List(j.opts.Dir)
	if err != nil {
		return err
	}
	// A file that is made after the listing is not in it.
	used := map[segmentID]bool{}
	j.mu.Lock()
	for _, s := range j.segments {
		used[s.id] = true
	}
	j.mu.Unlock()
	for _, name := range names {
		if id, ok := parseSegmentID(name); ok && !used[id] || name == draftName {
			err = errors.Join(err, j.opts.Disk.Remove(j.path(name)))
		}
	}
	return err
}
