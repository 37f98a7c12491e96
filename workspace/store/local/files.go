package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/wsfsd/wsfsd/internal/disk"
)

// lockPatience is how long to wait for a lock that another program holds.
const lockPatience = 5 * time.Second

// A lock or a .keep file is made as a hard link to the owner's mark, a synced
// file that names the owner. So from its first instant it says whose it is, and
// after a crash ours can be told from git's.

func (s *Store) mark() string       { return "wsfsd " + s.opts.Owner + "\n" }
func (s *Store) tempPrefix() string { return ".tmp-wsfsd-" + s.opts.Owner + "-" }
func (s *Store) markPath() string   { return s.path(s.tempPrefix() + "mark") }

// tempPath returns a fresh name in dir. git neither reads nor prunes such a file.
func (s *Store) tempPath(dir string) string {
	return filepath.Join(dir, s.tempPrefix()+strconv.FormatUint(s.temps.Add(1), 10)+".lock")
}

func (s *Store) isMarked(path string) bool {
	data, _ := os.ReadFile(path)
	return string(data) == s.mark()
}

// claim makes path, bearing our mark. It fails with fs.ErrExist if path is another's.
func (s *Store) claim(path string) error {
	if err := s.makeMark(); err != nil {
		return err
	}
	err := s.disk.Link(s.markPath(), path)
	switch {
	case errors.Is(err, fs.ErrExist) && s.isMarked(path):
		return nil // An earlier removal failed.
	case errors.Is(err, syscall.EPERM), errors.Is(err, errors.ErrUnsupported), errors.Is(err, syscall.EXDEV):
		return s.writeFile(path, 0o666, []byte(s.mark())) // The file system has no hard links.
	}
	return err
}

func (s *Store) makeMark() error {
	if s.opts.ReadOnly {
		return syscall.EROFS
	}
	s.markMu.Lock()
	defer s.markMu.Unlock()
	if s.marked && isFile(s.markPath()) {
		return nil
	}
	err := s.remove(s.markPath())
	if err == nil {
		err = s.writeFile(s.markPath(), 0o666, []byte(s.mark()))
	}
	s.marked = err == nil
	return err
}

// lock takes git's lock on the file at path, making its directory if need be.
func (s *Store) lock(ctx context.Context, path string) (unlock func() error, err error) {
	path += ".lock"
	deadline := time.Now().Add(lockPatience)
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		// git removes empty directories of refs at any time.
		if err = s.makeDirs(filepath.Dir(path)); err == nil {
			err = s.claim(path)
		}
		if err == nil {
			return func() error { return s.remove(path) }, nil
		}
		if errors.Is(err, fs.ErrExist) {
			err = fmt.Errorf("another program holds %s: if no git is running, remove that file", path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if time.Now().After(deadline) {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(err, ctx.Err())
		case <-time.After(pause):
		}
	}
}

// makeDirs makes dir and its parents durably.
func (s *Store) makeDirs(dir string) error {
	if s.opts.ReadOnly {
		return syscall.EROFS
	}
	if isDir(dir) {
		return nil
	}
	if dir == s.CommonDir {
		return errors.New("the repository is gone")
	}
	if err := s.makeDirs(filepath.Dir(dir)); err != nil {
		return err
	}
	switch err := s.disk.Mkdir(dir, 0o777); {
	case errors.Is(err, fs.ErrExist) && isFile(dir):
		return fmt.Errorf("%s is in the way: rename or delete that ref", dir)
	case err != nil && !errors.Is(err, fs.ErrExist):
		return err
	}
	err := errors.Join(s.share(dir), s.disk.SyncDir(filepath.Dir(dir)))
	if err != nil {
		_ = s.disk.Remove(dir) // or the next call would take it for durable
	}
	return err
}

// share widens a new file's permissions as core.sharedRepository asks.
func (s *Store) share(path string) error {
	extra := s.config.sharedMode()
	if extra == 0 {
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		extra |= extra&0o444>>2 | fs.ModeSetgid
	} else if info.Mode()&0o200 == 0 {
		extra &^= 0o222
	}
	return os.Chmod(path, info.Mode()|extra)
}

func (s *Store) create(path string, perm fs.FileMode) (disk.File, error) {
	f, err := s.disk.Create(path, perm)
	if err != nil {
		return nil, err
	}
	if err := s.share(path); err != nil {
		return nil, errors.Join(err, f.Close(), s.remove(path))
	}
	return f, nil
}

// writeFile makes a new file whose content is durable, though its name is not yet.
func (s *Store) writeFile(path string, perm fs.FileMode, data []byte) error {
	f, err := s.create(path, perm)
	if err != nil {
		return err
	}
	if err := disk.Fill(f, data); err != nil {
		return errors.Join(err, s.remove(path))
	}
	return nil
}

// replace gives path new content atomically. The caller holds its lock and syncs its directory.
func (s *Store) replace(path string, data []byte) error {
	temp := s.tempPath(filepath.Dir(path))
	if err := s.writeFile(temp, 0o666, data); err != nil {
		return err
	}
	if err := s.disk.Rename(temp, path); err != nil {
		return errors.Join(err, s.remove(temp))
	}
	return nil
}

func (s *Store) remove(path string) error {
	if err := s.disk.Remove(path); !absent(err) {
		return err
	}
	return nil
}

// removeLeftovers cleans up after a crash of this owner, and of no other program.
// It also syncs what the crash left visible but not durable.
func (s *Store) removeLeftovers() error {
	crashed := isFile(s.markPath())
	sweep := func(dir string) error {
		names, err := readNames(dir)
		for _, name := range names {
			path := filepath.Join(dir, name)
			stem, isKeep := strings.CutSuffix(path, ".keep")
			claimed := (isKeep || strings.HasSuffix(name, ".lock")) && s.isMarked(path)
			if !claimed && !strings.HasPrefix(name, s.tempPrefix()) {
				continue
			}
			if isKeep && isFile(stem+".idx") != isFile(stem+".pack") { // half a pack
				err = errors.Join(err, s.remove(stem+".idx"), s.remove(stem+".pack"))
			}
			err = errors.Join(err, s.remove(path))
		}
		if crashed {
			err = errors.Join(err, s.syncDir(dir))
		}
		return err
	}
	err := sweep(s.packDir())
	for _, top := range []string{"refs/heads", "refs/wsfsd"} {
		err = errors.Join(err, filepath.WalkDir(s.path(top), func(path string, d fs.DirEntry, err error) error {
			if err != nil || !d.IsDir() {
				return nil // git may have removed it, and we wrote to none that we cannot read
			}
			return sweep(path)
		}))
	}
	return errors.Join(err, sweep(s.CommonDir)) // The mark goes last.
}
