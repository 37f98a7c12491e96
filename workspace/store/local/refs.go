package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/workspace/store"
)

const maxSymbolicDepth = 5

// readRefFile reads a loose ref. Old versions of git made HEAD a symlink.
func readRefFile(path string) (string, error) {
	if filepath.Base(path) == "HEAD" {
		if target, _ := os.Readlink(path); strings.HasPrefix(target, "refs/") {
			return "ref: " + target, nil
		}
	}
	return readLine(path)
}

func symbolic(line string) (plumbing.ReferenceName, bool) {
	target, ok := strings.CutPrefix(line, "ref:")
	if !ok {
		return "", false
	}
	return plumbing.ReferenceName(strings.TrimSpace(target)), true
}

// Ref implements store.Store.
func (s *Store) Ref(_ context.Context, name plumbing.ReferenceName) (h plumbing.Hash, err error) {
	defer explain(&err, "read %s", name)
	// The caller will act on this value, so it must not be one that a power cut could undo.
	if dir := s.unsynced.Load(); dir != nil {
		if err := s.syncDir(*dir); err != nil {
			return h, err
		}
		s.unsynced.CompareAndSwap(dir, nil)
	}
	_, h, err = s.follow(name)
	return h, err
}

// follow returns the ref at the end of any symbolic ones, and its value.
func (s *Store) follow(name plumbing.ReferenceName) (plumbing.ReferenceName, plumbing.Hash, error) {
	for range maxSymbolicDepth {
		if err := name.Validate(); err != nil {
			return name, plumbing.ZeroHash, err
		}
		path := s.path(name.String())
		if name == plumbing.HEAD {
			path = filepath.Join(s.GitDir, "HEAD")
		}
		// Loose comes first: git packs a ref before it removes the loose one.
		line, err := readRefFile(path)
		if absent(err) {
			h, err := s.packed.lookup(name)
			return name, h, err
		} else if err != nil {
			return name, plumbing.ZeroHash, err
		}
		target, ok := symbolic(line)
		if !ok {
			if line = strings.TrimSpace(line); !plumbing.IsHash(line) {
				return name, plumbing.ZeroHash, fmt.Errorf("%s is damaged", path)
			}
			return name, plumbing.NewHash(line), nil
		}
		name = target
	}
	return name, plumbing.ZeroHash, errors.New("symbolic refs form a loop")
}

// RefNames implements store.Store.
func (s *Store) RefNames() (names []plumbing.ReferenceName, err error) {
	defer explain(&err, "list the refs")
	// Loose comes first, as in follow.
	err = fs.WalkDir(os.DirFS(s.CommonDir), "refs", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			names = append(names, plumbing.ReferenceName(path))
		}
		if absent(err) {
			return nil
		}
		return err
	})
	err = errors.Join(err, s.packed.each(func(name string, _ plumbing.Hash) { names = append(names, plumbing.ReferenceName(name)) }))
	slices.Sort(names)
	return store.BranchesAndTags(slices.Values(slices.Compact(names))), err
}

// SwapRef implements store.Store.
func (s *Store) SwapRef(ctx context.Context, name plumbing.ReferenceName, from, to plumbing.Hash) (err error) {
	defer explain(&err, "update %s", name)
	if name, _, err = s.follow(name); err != nil {
		return err
	}
	if from.IsZero() {
		if err := s.makeRoom(name); err != nil {
			return err
		}
	}
	s.swapMu.Lock()
	defer s.swapMu.Unlock()
	return s.writeRef(ctx, name, to, func() error {
		if final, now, err := s.follow(name); err != nil {
			return err
		} else if now != from || final != name {
			return store.ErrMoved
		}
		return s.CheckNotCheckedOut(name)
	})
}

// writeRef sets a loose ref under git's lock, if check agrees.
func (s *Store) writeRef(ctx context.Context, name plumbing.ReferenceName, to plumbing.Hash, check func() error) error {
	path := s.path(name.String())
	unlock, err := s.lock(ctx, path)
	if err != nil {
		return err
	}
	if err = check(); err == nil {
		err = s.replace(path, []byte(to.String()+"\n"))
	}
	if err := unlock(); err != nil {
		s.opts.Log.Warn("a lock was left behind, until the next write or start", "error", err)
	}
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if err = s.syncDir(dir); err != nil && name.IsBranch() {
		s.unsynced.Store(&dir)
	}
	return err
}

// syncDir syncs a directory. If it is gone, git has packed the refs that it held.
func (s *Store) syncDir(dir string) error {
	if err := s.disk.SyncDir(dir); !absent(err) {
		return err
	}
	return s.disk.SyncDir(s.CommonDir)
}

// makeRoom fails if a new ref would be the directory of another, or the reverse.
func (s *Store) makeRoom(name plumbing.ReferenceName) error {
	var other string
	err := s.packed.each(func(packed string, _ plumbing.Hash) {
		if strings.HasPrefix(packed, name.String()+"/") || strings.HasPrefix(name.String(), packed+"/") {
			other = packed
		}
	})
	if err != nil {
		return err
	}
	if path := s.path(name.String()); isDir(path) && s.remove(path) != nil {
		other = name.String() + "/"
	}
	if other != "" {
		return fmt.Errorf("%s is in the way: rename or delete that ref", other)
	}
	return nil
}

// CheckNotCheckedOut returns store.ErrCheckedOut if any work tree is on the branch.
func (s *Store) CheckNotCheckedOut(branch plumbing.ReferenceName) error {
	if !branch.IsBranch() {
		return nil
	}
	branch, _, err := s.follow(branch)
	if err != nil {
		return err
	}
	if !s.mainBare && s.isOn(s.CommonDir, branch) {
		return fmt.Errorf("%w in %s", store.ErrCheckedOut, strings.TrimSuffix(s.CommonDir, "/.git"))
	}
	linked, err := readNames(s.path("worktrees"))
	for _, id := range linked {
		if gitDir := s.path("worktrees", id); s.isOn(gitDir, branch) {
			dotGit, _ := readLine(filepath.Join(gitDir, "gitdir"))
			return fmt.Errorf("%w in %s", store.ErrCheckedOut, filepath.Dir(relativeTo(gitDir, dotGit)))
		}
	}
	return err
}

func (s *Store) isOn(gitDir string, branch plumbing.ReferenceName) bool {
	line, _ := readRefFile(filepath.Join(gitDir, "HEAD"))
	head, ok := symbolic(line)
	if !ok {
		return interrupted(gitDir) == branch
	}
	head, _, _ = s.follow(head)
	return head == branch
}
