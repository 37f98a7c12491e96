package attach

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/wsfsd/wsfsd/session"
)

// Detach collects, makes a checkpoint, and undoes on both sides each change of
// the directory that is in no commit. Then it lets go of the directory. After a
// failure it can be repeated.
func (st *Store) Detach(ctx context.Context, s *session.Session, force bool) (Result, error) {
	return st.useOrForget(s, func(a *attachment) (Result, error) {
		if _, err := a.collect(ctx, force); err != nil {
			return Result{}, err
		}
		return a.undo()
	})
}

// useOrForget ends the attachment after op, or without it if the directory is gone.
func (st *Store) useOrForget(s *session.Session, op func(*attachment) (Result, error)) (Result, error) {
	a, err := st.load(s)
	if err != nil {
		return Result{}, err
	}
	result := Result{Dir: a.Dir}
	if _, err := os.Lstat(a.Dir); !errors.Is(err, os.ErrNotExist) {
		if result, err = st.use(s, op); err != nil {
			return result, err
		}
	}
	return result, st.Forget(s)
}

// plan is what to put back on one side.
type plan map[string]source

func (a *attachment) undo() (result Result, err error) {
	inDir, inSession := plan{}, plan{}
	for p, f := range a.Files {
		if f.Undo == nil {
			continue
		}
		if err := a.planUndo(p, f, inDir, inSession); err != nil {
			return result, fileError(p, err)
		}
		_, one := inDir[p]
		if _, other := inSession[p]; one || other {
			result.Paths = append(result.Paths, p)
		}
	}
	if slices.Sort(result.Paths); len(result.Paths) == 0 {
		return result, nil
	}
	if result.Checkpoint, err = a.checkpoint(); err != nil {
		return result, err
	}
	err = inSession.apply(a.tree, a.Folders, a.tree.removeEmpty, func(p string, v version) { a.Files[p].InSession = v })
	if err == nil {
		err = inDir.apply(a.folder, a.Folders, a.folder.removeEmpty, func(p string, v version) { a.Files[p].InDir = v })
	}
	return result, errors.Join(err, a.tree.FS.Sync(&a.tree.Caller), a.save())
}

// planUndo goes back to what the path held at the start, or to the last commit that changed it.
func (a *attachment) planUndo(p string, f *file, inDir, inSession plan) error {
	base, err := a.baseEntry(p)
	if err != nil {
		return err
	}
	forDir, forSession := a.kept(f.Undo, f.Undo.InDir), a.kept(f.Undo, f.Undo.InSession)
	if base != f.Undo.Base {
		forDir, forSession = a.committed(base), a.committed(base)
	}
	wantDir, dirErr := forDir.hash()
	wantSession, sessionErr := forSession.hash()
	theirs, err := versionAt(a.tree, p)
	if !wantDir.same(f.InDir) {
		inDir[p] = forDir
	}
	if theirs.same(f.InSession) && !wantSession.same(theirs) { // another client's later change stays
		inSession[p] = forSession
	}
	return errors.Join(dirErr, sessionErr, err)
}

func (changes plan) apply(to side, folders map[string]bool, removeEmpty func(string) bool, done func(string, version)) error {
	for _, p := range removalsFirst(slices.Sorted(maps.Keys(changes)), func(p string) bool { return changes[p].mode != 0 }) {
		v, err := to.put(p, changes[p])
		if err != nil {
			return fileError(p, err)
		}
		done(p, v)
		prune(p, folders, removeEmpty)
	}
	return nil
}
