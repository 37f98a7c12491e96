// Package attach ties a plain directory to a session, for hosts that cannot mount.
//
// It deals in regular files and symlinks, as git does. It follows no symlink, and
// neither reads nor writes anything called .git. A manifest in the state directory
// says what each side held when they last met, and keeps what Detach puts back.
package attach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/wsfsd/wsfsd/internal/hostdir"
	"github.com/wsfsd/wsfsd/internal/parallel"
	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
)

var (
	// ErrNotAttached means that the session has no directory.
	ErrNotAttached = errors.New("no directory is attached")
	// ErrAttached means that the session or the directory is taken.
	ErrAttached = errors.New("already attached")
	// ErrFile marks a file that could not be read or written.
	ErrFile = errors.New("cannot use")
)

func fileError(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w %q: %w", ErrFile, path, err)
}

// Store holds the attachments of a server's sessions.
type Store struct {
	dir string
	op  sync.Mutex // one operation at a time

	mu   sync.Mutex
	dirs map[string]string // by session
}

// Open reads the attachments in dir, and drops those whose session is gone.
func Open(dir string, sessions *session.Manager) (*Store, error) {
	st := &Store{dir: dir, dirs: map[string]string{}}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for _, e := range entries {
		var a *attachment
		s, err := sessions.Get(e.Name())
		if err == nil {
			a, err = st.load(s)
		}
		switch {
		case err == nil:
			st.dirs[s.Name()] = a.Dir
		case errors.Is(err, session.ErrNotFound), errors.Is(err, ErrNotAttached):
			if err := os.RemoveAll(filepath.Join(dir, e.Name())); err != nil {
				return nil, err
			}
		default:
			return nil, err
		}
	}
	return st, nil
}

// Dirs returns the attached directories.
func (st *Store) Dirs() (dirs []string) {
	st.mu.Lock()
	defer st.mu.Unlock()
	for _, dir := range st.dirs {
		dirs = append(dirs, dir)
	}
	return dirs
}

// Dir returns a session's directory, or "" if it has none.
func (st *Store) Dir(s *session.Session) string {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.dirs[s.Name()]
}

// Forget drops a session's attachment, and leaves its directory as it is.
func (st *Store) Forget(s *session.Session) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	delete(st.dirs, s.Name())
	return os.RemoveAll(filepath.Join(st.dir, s.Name()))
}

// claim reserves dir for s.
func (st *Store) claim(s *session.Session, dir string) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	for name, taken := range st.dirs {
		if name == s.Name() || hostdir.Within(dir, taken) || hostdir.Within(taken, dir) {
			return fmt.Errorf("%s is %w to the session %s", taken, ErrAttached, name)
		}
	}
	st.dirs[s.Name()] = dir
	return nil
}

// Attached is the result of Attach.
type Attached struct {
	Adopted       bool
	Files, Differ int
}

// Attach fills dir from s if it is new or empty, and otherwise adopts it without
// writing to it. dir is absolute, with no symlink on its path.
func (st *Store) Attach(ctx context.Context, s *session.Session, dir string) (result Attached, err error) {
	st.op.Lock()
	defer st.op.Unlock()
	if slices.ContainsFunc(strings.Split(dir, "/")[1:], isGit) {
		return result, fileError(dir, errors.New("it is in a .git"))
	}
	if err := st.claim(s, dir); err != nil {
		return result, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, st.Forget(s))
		}
	}()
	a := st.blank(s)
	a.Dir = dir
	if err := errors.Join(os.MkdirAll(a.home, 0o700), fileError(dir, os.MkdirAll(dir, 0o777))); err != nil {
		return result, err
	}
	if err := a.openFolder(); err != nil {
		return result, err
	}
	defer a.folder.Close()
	entries, err := a.folder.list()
	if err != nil {
		return result, fileError(dir, err)
	}
	result.Adopted = len(entries) > 0
	defer func() {
		if err != nil && !result.Adopted {
			a.unfill()
		}
	}()
	if err := a.readSession(ctx, !result.Adopted); err != nil {
		return result, err
	}
	if result.Adopted {
		if err := a.adopt(ctx); err != nil {
			return result, err
		}
	}
	for _, f := range a.Files {
		if f.InDir.exists() {
			result.Files++
		}
		if !f.InDir.same(f.InSession) {
			result.Differ++
		}
	}
	return result, a.save()
}

// readSession notes the session's files, and with fill copies them to the directory.
func (a *attachment) readSession(ctx context.Context, fill bool) error {
	byFolder := map[string][]sessionFile{}
	err := a.tree.walk(func(p string, node vfs.Attr) error {
		if node.Mode.IsDir() && fill {
			a.Folders[p] = true
			return cmp.Or(fileError(p, a.folder.Mkdir(p, 0o777)), ctx.Err())
		}
		if from := a.tree.source(node); from.mode != 0 {
			byFolder[path.Dir(p)] = append(byFolder[path.Dir(p)], sessionFile{a.file(p), p, from})
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	dirs := slices.Sorted(maps.Keys(byFolder))
	return parallel.For(ctx, len(dirs), func(i int) (err error) {
		var to folder
		if fill {
			if to, err = a.folder.enter(dirs[i]); err != nil {
				return fileError(dirs[i], err)
			}
			defer to.Close()
		}
		for _, f := range byFolder[dirs[i]] {
			if fill {
				// A name that is taken is one that this filesystem cannot tell from another, as with case on macOS.
				f.InSession, err = to.create(path.Base(f.path), f.from)
				f.InDir = f.InSession
			} else {
				f.InSession, err = f.from.hash()
			}
			if err := cmp.Or(fileError(f.path, err), ctx.Err()); err != nil {
				return err
			}
		}
		return nil
	})
}

type sessionFile struct {
	*file
	path string
	from source
}

// unfill removes what was copied before a failure, which the next Attach would adopt as if it were whole.
func (a *attachment) unfill() {
	for p, f := range a.Files {
		if f.InDir.exists() {
			_, _ = a.folder.put(p, source{})
		}
	}
	for _, p := range slices.Backward(slices.Sorted(maps.Keys(a.Folders))) {
		a.folder.removeEmpty(p)
	}
}

// adopt notes the directory's files, and keeps a copy of those that the session could not put back.
func (a *attachment) adopt(ctx context.Context) error {
	found, err := a.scan(ctx)
	if err != nil {
		return err
	}
	a.Folders, a.Ignored = found.folders, found.ignored
	for path, now := range found.files {
		f := a.file(path)
		if f.InDir, f.Stamp = now.version, now.stamp; !f.InDir.same(f.InSession) {
			if f.InDir, err = a.keep(a.folder, path); err != nil {
				return err
			}
		}
	}
	return nil
}
