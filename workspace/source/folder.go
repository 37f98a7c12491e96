package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/internal/hostdir"
)

// File is a source that is the single file at this path.
type File string

// List implements Source.
func (f File) List(context.Context, string) (Page, error) {
	item, regular, err := statItem(string(f), "")
	if err == nil && !regular {
		err = fmt.Errorf("%s is not a regular file", f)
	}
	return Page{Items: []Item{item}}, err
}

// Open implements Source.
func (f File) Open(context.Context, Item) (io.ReadCloser, error) {
	return os.OpenFile(string(f), readFlags, 0)
}

// readFlags keep a file that has become a FIFO from blocking its reader.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

func statItem(file, name string) (item Item, regular bool, err error) {
	var st unix.Stat_t
	if err := unix.Stat(file, &st); err != nil {
		return item, false, &fs.PathError{Op: "stat", Path: file, Err: err}
	}
	status := hostdir.StatusOf(&st)
	return itemOf(name, &status), status.Is(unix.S_IFREG), nil
}

func itemOf(name string, s *hostdir.Status) Item {
	return Item{Path: name, Size: s.Size, Version: s.Stamp, Modified: s.Modified, Executable: s.Mode&0o100 != 0}
}

type folder struct {
	dir, pattern string
	exclude      []string
}

func newFolder(dir, pattern string, exclude []string) folder {
	f := folder{dir: dir, pattern: pattern}
	for _, name := range exclude {
		f.exclude = append(f.exclude, hostdir.Real(name))
	}
	return f
}

// Folder returns the files below dir, without .git and the excluded paths. A
// symlink counts only if it leads to another of those files.
func Folder(dir string, exclude ...string) Writer { return writableFolder{newFolder(dir, "", exclude)} }

// Glob is Folder for the files that match, with paths that start at the first wildcard's folder.
func Glob(pattern string, exclude ...string) (Source, error) {
	dir, pattern := doublestar.SplitPattern(pattern)
	if !doublestar.ValidatePattern(pattern) {
		return nil, fmt.Errorf("%q is not a valid glob", pattern)
	}
	return newFolder(dir, pattern, exclude), nil
}

// hides takes the real path of the top, and of a file.
func (f folder) hides(top, file string) bool {
	return !hostdir.Within(file, top) || strings.Contains(file[len(top):], "/.git/") || strings.HasSuffix(file[len(top):], "/.git") ||
		slices.ContainsFunc(f.exclude, func(excluded string) bool { return hostdir.Within(file, excluded) })
}

func (f folder) List(ctx context.Context, _ string) (page Page, err error) {
	top := hostdir.Real(f.dir)
	prefix := strings.TrimSuffix(top, "/") + "/"
	var count atomic.Int64
	entries, err := hostdir.Walk(ctx, top, func(name string, isDir bool) bool {
		switch {
		case f.hides(top, prefix+name) || strings.HasPrefix(path.Base(name), hostdir.TempPrefix):
			return false
		case isDir:
			return !f.tooDeep(name) && count.Load() <= MaxFiles
		}
		return (f.pattern == "" || doublestar.MatchUnvalidated(f.pattern, name)) && count.Add(1) <= MaxFiles
	})
	switch {
	case errors.Is(err, syscall.ENOTDIR):
		return page, fmt.Errorf("%s is not a folder", f.dir)
	case count.Load() > MaxFiles:
		return page, errTooMany
	}
	page.Items = make([]Item, 0, len(entries))
	for _, e := range entries {
		if e.Is(unix.S_IFREG) {
			page.Items = append(page.Items, itemOf(e.Path, &e.Status))
		} else if e.Is(unix.S_IFLNK) {
			file := hostdir.Real(filepath.Join(top, e.Path))
			if item, regular, _ := statItem(file, e.Path); regular && !f.hides(top, file) {
				page.Items = append(page.Items, item)
			}
		}
	}
	return page, err
}

// tooDeep reports whether nothing in a folder could match.
func (f folder) tooDeep(dir string) bool {
	return f.pattern != "" && !strings.Contains(f.pattern, "**") && strings.Count(dir, "/") >= strings.Count(f.pattern, "/")
}

// reach opens the folder, and returns the name in it that a path leads to.
func (f folder) reach(name string) (*os.Root, string, error) {
	top := hostdir.Real(f.dir)
	file := hostdir.Real(filepath.Join(top, name))
	if f.hides(top, file) {
		return nil, "", fmt.Errorf("%q leads out of the source", name)
	}
	root, err := os.OpenRoot(top)
	return root, strings.TrimPrefix(file[len(top):], "/"), err
}

func (f folder) Open(_ context.Context, item Item) (io.ReadCloser, error) {
	root, name, err := f.reach(item.Path)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenFile(name, readFlags, 0)
}

type writableFolder struct{ folder }

func (f writableFolder) Put(_ context.Context, item Item, content io.Reader) (Item, error) {
	root, name, err := f.reach(item.Path)
	if err != nil {
		return item, err
	}
	defer root.Close()
	err = hostdir.Replace(root, name, func(temp string) error {
		perm := fs.FileMode(0o666)
		if item.Executable {
			perm = 0o777
		}
		file, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
		if err != nil {
			return err
		}
		if old, statErr := root.Stat(name); statErr == nil {
			err = file.Chmod(old.Mode().Perm())
		}
		_, copyErr := io.Copy(file, content)
		return errors.Join(err, copyErr, file.Sync(), file.Close())
	})
	if err == nil {
		err = syncFolders(root, name)
	}
	if err == nil {
		item, _, err = statItem(filepath.Join(root.Name(), name), item.Path)
	}
	return item, err
}

func (f writableFolder) Delete(_ context.Context, item Item) error {
	root, _, err := f.reach(item.Path)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := hostdir.Remove(root, item.Path); err != nil {
		return err
	}
	return syncFolders(root, item.Path)
}

// syncFolders syncs those that exist of the folders above name.
func syncFolders(root *os.Root, name string) error {
	for name != "." {
		name = path.Dir(name)
		dir, err := root.Open(name)
		if err == nil {
			err = errors.Join(dir.Sync(), dir.Close())
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
