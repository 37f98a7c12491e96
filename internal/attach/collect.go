package attach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// ConflictError lists the files that the directory and the session have changed in different ways.
type ConflictError struct{ Paths []string }

func (*ConflictError) Error() string {
	return "both the directory and the session have changed these files"
}

// Result is what Collect or Detach changed.
type Result struct {
	Dir        string
	Paths      []string
	Checkpoint string // that keeps what was overwritten or undone, if anything was
}

func (st *Store) use(s *session.Session, op func(*attachment) (Result, error)) (Result, error) {
	st.op.Lock()
	defer st.op.Unlock()
	a, err := st.load(s)
	if err == nil {
		err = a.openFolder()
	}
	if err != nil {
		return Result{}, err
	}
	defer a.folder.Close()
	result, err := op(a)
	result.Dir = a.Dir
	return result, err
}

// Collect writes to s what has changed in its directory since the last time. A
// file that s has changed too gives a *ConflictError and no change, unless force is set.
func (st *Store) Collect(ctx context.Context, s *session.Session, force bool) (Result, error) {
	return st.use(s, func(a *attachment) (Result, error) { return a.collect(ctx, force) })
}

func (a *attachment) collect(ctx context.Context, force bool) (result Result, err error) {
	found, err := a.scan(ctx)
	if err != nil {
		return result, err
	}
	for p := range found.files {
		a.file(p)
	}
	for p, f := range a.Files {
		if now := found.files[p]; now.same(f.InDir) {
			f.Stamp = now.stamp
		} else {
			result.Paths = append(result.Paths, p)
		}
	}
	slices.Sort(result.Paths)
	if len(result.Paths) > 0 && vfs.IsReadOnly(a.tree.FS) {
		return Result{}, fmt.Errorf("session %s is %w", a.session.Name(), session.ErrReadOnly)
	}
	conflicts, err := a.prepare(result.Paths, found)
	switch {
	case err != nil:
		return Result{}, err
	case len(conflicts) > 0 && !force:
		return Result{}, &ConflictError{conflicts}
	case len(conflicts) > 0:
		if result.Checkpoint, err = a.checkpoint(); err != nil {
			return Result{}, err
		}
	}
	if err := a.save(); err != nil {
		return Result{}, err
	}

	// One file that a rule refuses does not hold up the others.
	var failures []error
	for _, p := range removalsFirst(result.Paths, func(p string) bool { return found.files[p].exists() }) {
		failures = append(failures, fileError(p, a.copyIn(p, found)))
	}
	if err := a.tree.FS.Sync(&a.tree.Caller); err != nil {
		return result, err
	}
	return result, cmp.Or(a.save(), errors.Join(failures...))
}

// prepare keeps what Detach will need of the changed paths, and returns those that are in conflict.
func (a *attachment) prepare(changed []string, found listing) (conflicts []string, err error) {
	for _, p := range changed {
		f := a.Files[p]
		theirs, err := versionAt(a.tree, p)
		if err != nil {
			return nil, fileError(p, err)
		}
		if !theirs.same(f.InSession) && !theirs.same(found.files[p].version) {
			conflicts = append(conflicts, p)
		}
		// An edit of a live source is never committed, and no checkpoint could keep it.
		if f.Undo != nil || a.session.IsLive(p) {
			continue
		}
		if f.Undo, err = a.newUndo(p, f, theirs); err != nil {
			return nil, err
		}
	}
	return conflicts, nil
}

// newUndo takes what the session has at p now.
func (a *attachment) newUndo(p string, f *file, theirs version) (*undo, error) {
	base, err := a.baseEntry(p)
	if err != nil {
		return nil, err
	}
	u := &undo{InDir: f.InDir, InSession: theirs, Base: base}
	if u.InBase, err = a.committed(base).hash(); err == nil && theirs.Sum != u.InBase.Sum {
		u.InSession, err = a.keep(a.tree, p)
	}
	if err != nil {
		return nil, err
	}
	if f.InDir.same(f.InSession) && !f.InSession.same(u.InSession) { // no copy has what both had at the start
		u.InDir = u.InSession
	}
	return u, nil
}

func (a *attachment) copyIn(p string, found listing) error {
	src, err := a.folder.at(p)
	if err != nil {
		return err
	}
	v, err := a.tree.put(p, src)
	if err != nil {
		return err
	}
	f := a.Files[p]
	f.InDir, f.InSession, f.Stamp = v, v, found.files[p].stamp
	prune(p, found.folders, a.tree.removeEmpty)
	return nil
}

// removalsFirst orders paths so that a file can take a folder's place, and a folder a file's.
func removalsFirst(paths []string, stays func(string) bool) []string {
	return slices.Concat(slices.DeleteFunc(slices.Clone(paths), stays), slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return !stays(p) }))
}

// prune removes the empty folders above p, up to one that is to stay.
func prune(p string, stay map[string]bool, removeEmpty func(string) bool) {
	for dir := path.Dir(p); dir != "." && !stay[dir] && removeEmpty(dir); {
		dir = path.Dir(dir)
	}
}

func (a *attachment) checkpoint() (string, error) {
	c, err := a.session.Checkpoint("")
	return c.Label, err
}

// baseEntry returns the file or symlink that the session's base has at p, or a zero entry.
func (a *attachment) baseEntry(p string) (workspace.Entry, error) {
	entry := workspace.Entry{Mode: filemode.Dir, Hash: a.session.Info().Base.Tree}
	for name := range strings.SplitSeq(p, "/") {
		if entry.Mode != filemode.Dir {
			return workspace.Entry{}, nil
		}
		t, err := a.session.Workspace().Tree(entry.Hash)
		if err != nil {
			return workspace.Entry{}, err
		}
		i, ok := t.Find(name)
		if !ok {
			return workspace.Entry{}, nil
		}
		entry = t.Entries[i].Entry
	}
	if !entry.Mode.IsFile() {
		return workspace.Entry{}, nil
	}
	return entry, nil
}

func (a *attachment) committed(e workspace.Entry) source {
	return source{vfs.Mode(e.Mode), func() (io.ReadCloser, error) { return a.session.Workspace().OpenBlob(e.Hash) }}
}
