package journal

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/wsfsd/wsfsd/internal/disk"
)

// The reserve is a file that holds space back, so that on a full disk there is
// still room to remove files, to close sessions and to compact. It gives up
// only what is needed and takes it back at once, since whatever else is filling
// the disk would take the rest.
const reserveName = "reserve"

func (j *Journal) reserveWholeLocked() bool { return j.reserved >= j.opts.SegmentSize }

// admitLocked says whether a record may be written.
func (j *Journal) admitLocked(class Class) error {
	if class >= Freeing || j.reserveWholeLocked() {
		return nil
	}
	if err := j.fillReserveLocked(); err != nil || j.reserveWholeLocked() {
		return err
	}
	return syscall.ENOSPC
}

// lendLocked makes room for a record that found the disk full, and reports whether it did.
func (j *Journal) lendLocked(class Class, size int64) bool {
	left := max(j.reserved-size-j.opts.SegmentSize/32, 0)
	return (class == Urgent || class == Freeing && left >= j.opts.SegmentSize*3/4) && j.shrinkReserveLocked(left)
}

func (j *Journal) shrinkReserveLocked(size int64) bool {
	had := j.reserved
	_ = j.withReserveLocked(func(f disk.File) error { return f.Truncate(size) })
	return j.reserved < had
}

// fillReserveLocked brings the reserve as near to its size as the disk allows.
func (j *Journal) fillReserveLocked() error {
	space, err := j.Space()
	if err != nil {
		return err
	}
	return j.withReserveLocked(func(f disk.File) error {
		size := min(j.opts.SegmentSize+2*j.stats.SnapshotBytes, j.reserved+space.Free)
		switch {
		case size < j.reserved:
			return f.Truncate(size)
		case size > j.reserved:
			return f.Allocate(size)
		}
		return nil
	})
}

func (j *Journal) withReserveLocked(change func(disk.File) error) error {
	f, err := j.opts.Disk.Open(j.path(reserveName))
	if errors.Is(err, fs.ErrNotExist) {
		f, err = j.opts.Disk.Create(j.path(reserveName), 0o600)
	}
	if err != nil {
		return err
	}
	defer f.Close()
	if j.reserved, err = f.Size(); err != nil {
		return err
	}
	changeErr := change(f)
	j.reserved, err = f.Size()
	return errors.Join(changeErr, err)
}
