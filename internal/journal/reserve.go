package journal

import (
	"errors"
	"io/fs"
	"syscall"
)

const reserveName = "reserve"

// reserve is a file that holds space back, so that on a full disk there is
// still room to remove files, to close sessions and to compact.
type reserve struct {
	held  bool
	spent int64 // on Freeing records since it was released
}

func (j *Journal) reserveSizeLocked() int64 { return j.opts.SegmentSize + 2*j.stats.SnapshotBytes }

// admitLocked says whether a record may be written.
func (j *Journal) admitLocked(class Class, size int64) error {
	switch {
	case j.reserve.held, class == Urgent:
		return nil
	case class == Freeing && j.reserve.spent+size <= j.opts.SegmentSize/4:
		j.reserve.spent += size
		return nil
	}
	return j.holdReserveLocked()
}

// holdReserveLocked makes the reserve, or brings it to its present size.
func (j *Journal) holdReserveLocked() error {
	size := j.reserveSizeLocked()
	if space, err := j.Space(); err == nil && !j.reserve.held && space.Free < size {
		return syscall.ENOSPC
	}
	f, err := j.opts.Disk.Open(j.path(reserveName))
	if errors.Is(err, fs.ErrNotExist) {
		f, err = j.opts.Disk.Create(j.path(reserveName), 0o600)
	}
	if err != nil {
		return err
	}
	defer f.Close()
	if had, err := f.Size(); err == nil && had > size {
		_ = f.Truncate(size) // a reserve that is too large still works
	}
	if err := f.Allocate(size); err != nil {
		if !j.reserve.held {
			_ = j.opts.Disk.Remove(j.path(reserveName)) // or it would keep the last free blocks
		}
		return err
	}
	j.reserve = reserve{held: true}
	return nil
}

// releaseReserveLocked reports whether it made room.
func (j *Journal) releaseReserveLocked() bool {
	if !j.reserve.held || j.opts.Disk.Remove(j.path(reserveName)) != nil {
		return false
	}
	j.reserve = reserve{}
	j.opts.Log.Warn("the disk is full; writes are refused until there is room again", "dir", j.opts.Dir)
	return true
}
