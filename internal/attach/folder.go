package attach

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/internal/hostdir"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// folder is the directory's side. Its os.Root keeps even a race with a symlink inside.
type folder struct{ *os.Root }

// isGit reports whether some filesystem would take name for .git.
func isGit(name string) bool {
	return workspace.CheckPath(name, filemode.Regular) != nil
}

// openFolder refuses a directory that has become a symlink, or has moved behind one.
func (a *attachment) openFolder() error {
	resolved, err := filepath.EvalSymlinks(a.Dir)
	if err == nil && resolved != a.Dir {
		err = errors.New("it now leads through a symlink")
	}
	if err == nil {
		a.folder.Root, err = os.OpenRoot(a.Dir)
	}
	return fileError(a.Dir, err)
}

func (f folder) enter(dir string) (folder, error) {
	root, err := f.OpenRoot(dir)
	return folder{root}, err
}

func (f folder) list() ([]fs.DirEntry, error) {
	d, err := f.Open(".")
	if err != nil {
		return nil, err
	}
	defer d.Close()
	return d.ReadDir(-1)
}

// lstat gives ENOTDIR for a symlink on the way, which os.Root would follow, perhaps into .git.
func (f folder) lstat(p string) (fs.FileInfo, error) {
	if dir := path.Dir(p); dir != "." {
		if info, err := f.lstat(dir); err != nil {
			return nil, err
		} else if !info.IsDir() {
			return nil, syscall.ENOTDIR
		}
	}
	return f.Lstat(p)
}

func (f folder) at(p string) (source, error) {
	info, err := f.lstat(p)
	if isAbsent(err) {
		return source{}, nil
	} else if err != nil {
		return source{}, err
	}
	return f.source(p, info), nil
}

func (f folder) source(p string, info fs.FileInfo) source {
	switch info.Mode().Type() {
	case fs.ModeSymlink:
		return source{vfs.TypeSymlink | 0o777, func() (io.ReadCloser, error) {
			target, err := f.Readlink(p)
			return io.NopCloser(strings.NewReader(target)), err
		}}
	case 0:
		return source{vfs.TypeRegular | vfs.Mode(info.Mode().Perm()), func() (io.ReadCloser, error) {
			file, err := f.OpenFile(p, os.O_RDONLY|syscall.O_NONBLOCK, 0)
			if err != nil {
				return nil, err
			}
			if opened, err := file.Stat(); err != nil || !os.SameFile(info, opened) {
				return nil, errors.Join(errors.New("it was replaced while it was being read"), file.Close())
			}
			return file, nil
		}}
	}
	return source{}
}

// create writes a name that is free. After a failure, the version exists if a part was written.
func (f folder) create(p string, src source) (version, error) {
	if src.mode.IsSymlink() {
		target, v, err := src.target()
		if err == nil {
			err = f.Symlink(target, p)
		}
		if err != nil {
			return version{}, err
		}
		return v, nil
	}
	file, err := f.OpenFile(p, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(src.mode).Perm())
	if err != nil {
		return version{}, err
	}
	v, err := src.copyTo(file)
	v.Mode = src.mode
	return v, errors.Join(err, file.Close())
}

func (f folder) put(p string, src source) (v version, err error) {
	old, err := f.lstat(p)
	switch {
	case src.mode == 0 && (isAbsent(err) || err == nil && old.IsDir()):
		return v, nil
	case src.mode == 0 && err == nil:
		return v, f.Remove(p)
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err == nil && old.IsDir():
		err = f.Remove(p)
	}
	if err != nil {
		return v, err
	}
	err = hostdir.Replace(f.Root, p, func(temp string) (err error) {
		v, err = f.create(temp, src)
		return err
	})
	return v, err
}

// removeEmpty removes a directory if it is one, and is empty.
func (f folder) removeEmpty(p string) bool {
	info, err := f.lstat(p)
	return err == nil && info.IsDir() && f.Remove(p) == nil
}
