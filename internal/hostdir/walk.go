package hostdir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/internal/parallel"
)

// Status is what stat says of a file.
type Status struct {
	Mode     uint32 // as in stat(2)
	Size     int64
	Modified time.Time
	Stamp    string
}

// StatusOf takes the result of a stat that has just been made.
func StatusOf(st *unix.Stat_t) Status {
	return Status{uint32(st.Mode), st.Size, time.Unix(st.Mtim.Unix()), Stamp(st, time.Now())} //nolint:unconvert // a mode has 16 bits on macOS
}

// Is reports whether the file is of a type, such as unix.S_IFREG.
func (s *Status) Is(kind uint32) bool { return s.Mode&unix.S_IFMT == kind }

// Entry is a file of any type, or a folder. A folder's Path ends in a slash, and it has no Status.
type Entry struct {
	Path string
	Status

	below []Entry
}

// IsFolder reports whether e is one.
func (e *Entry) IsFolder() bool { return strings.HasSuffix(e.Path, "/") }

// Walk returns the files and the empty folders below top, sorted by path. It follows no symlink, and
// leaves out what vanishes or keep rejects. It reads folders on every processor, and so calls keep.
func Walk(ctx context.Context, top string, keep func(path string, isDir bool) bool) ([]*Entry, error) {
	root, count := &Entry{}, 0
	for level := []*Entry{root}; len(level) > 0; {
		err := parallel.For(ctx, len(level), func(i int) error {
			err := level[i].read(top, keep)
			if errors.Is(err, fs.ErrNotExist) && level[i] != root {
				return nil
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		var next []*Entry
		for _, folder := range level {
			count += len(folder.below)
			for i := range folder.below {
				if e := &folder.below[i]; e.IsFolder() {
					next = append(next, e)
				}
			}
		}
		level = next
	}
	return root.appendLeaves(make([]*Entry, 0, count)), nil
}

// read fills in a folder. It stats by descriptor, which spares the kernel a walk of the whole path for each file.
func (e *Entry) read(top string, keep func(string, bool) bool) error {
	// With O_NONBLOCK, os does not switch that flag on and off again.
	dir, err := os.OpenFile(filepath.Join(top, e.Path), os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.ReadDir(0)
	if err != nil {
		return err
	}
	fd := int(dir.Fd())
	e.below = make([]Entry, 0, len(names))
	for _, name := range names {
		var st unix.Stat_t
		switch path := e.Path + name.Name(); {
		case !keep(path, name.IsDir()):
		case name.IsDir():
			e.below = append(e.below, Entry{Path: path + "/"})
		default:
			if err := unix.Fstatat(fd, name.Name(), &st, unix.AT_SYMLINK_NOFOLLOW); err == nil {
				e.below = append(e.below, Entry{Path: path, Status: StatusOf(&st)})
			} else if !errors.Is(err, fs.ErrNotExist) {
				return &fs.PathError{Op: "stat", Path: filepath.Join(top, path), Err: err}
			}
		}
	}
	slices.SortFunc(e.below, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return nil
}

func (e *Entry) appendLeaves(leaves []*Entry) []*Entry {
	for i := range e.below {
		if child := &e.below[i]; len(child.below) > 0 {
			leaves = child.appendLeaves(leaves)
		} else {
			leaves = append(leaves, child)
		}
	}
	return leaves
}
