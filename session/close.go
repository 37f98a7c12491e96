package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/rules"
)

// Close ends the session, withdraws its keys and gives back its space. Unless
// discard is set, it returns an *UnsavedError if the session holds files that
// are in no commit. With discard it works even on a disk that is full or failing.
func (s *Session) Close(ctx context.Context, discard bool) error {
	s.op.Lock()
	defer s.op.Unlock()
	var checked *frozen
	if !discard || s.m.opts.ReadOnly {
		var err error
		if checked, err = s.freeze(); err != nil {
			return err
		}
		defer checked.release()
		if err := checked.checkSaved(ctx, s.name); err != nil && discard {
			return fmt.Errorf("%v, and the server is %w", err, ErrReadOnly) //nolint:errorlint // discard cannot help
		} else if err != nil {
			return err
		}
	}
	if err := s.m.remove(s, checked); err != nil {
		return err
	}
	s.m.stalePins.Store(true)
	s.m.sweepPins()
	return nil
}

func (f *frozen) checkSaved(ctx context.Context, name string) error {
	// A rule that is newer than an edit may hide it.
	found, err := f.scanUnder(ctx, rules.Cursor{}, pathsOnly)
	if err == nil {
		err = f.addGit(ctx, &found.leftOut)
	}
	switch {
	case err != nil:
		return err
	case len(found.changes) == 0 && found.leftOut.Paths == 0:
		return nil
	}
	// S3 clients empty a bucket in order to remove it, so that alone is not work.
	if found.leftOut.Paths == 0 && !slices.ContainsFunc(found.changes, func(c workspace.Change) bool { return c.New != workspace.Entry{} }) {
		if left, err := f.holdsFile(vfs.Root); err != nil || !left {
			return err
		}
	}
	return &UnsavedError{Session: name, Changed: found.paths(), LeftOut: found.leftOut}
}

// holdsFile reports whether a client can see a regular file anywhere below a directory.
func (t tree) holdsFile(ino vfs.Ino) (found bool, err error) {
	var dir shownFolder
	if err := t.openShown(&vfs.Caller{}, &dir, ino); err != nil {
		return false, err
	}
	t.byCookie(&dir.folder, 0, func(e dirent) bool {
		if dir.shows(e) {
			if found = e.typ.IsRegular(); e.typ.IsDir() {
				found, err = t.holdsFile(e.ino)
			}
		}
		return !found && err == nil
	})
	return found, err
}

// remove closes s, unless it has changed since it was checked.
func (m *Manager) remove(s *Session, checked *frozen) error {
	var logErr error
	m.mu.Lock()
	err := s.locked(func() error {
		if checked != nil && checked.changedAt != s.changedAt {
			return &UnsavedError{Session: s.name}
		}
		if _, logErr = s.appendLocked(m.record(s.id, kindClose, "null"), nil, journal.Urgent); logErr != nil {
			m.unlogged = true
		}
		m.garbage.Add(s.weightLocked())
		m.removeLocked(s)
		s.retireLocked()
		return nil
	})
	m.mu.Unlock()
	if err != nil {
		return err
	}
	if logErr == nil {
		logErr = m.journal.Sync(m.journal.End())
	}
	if logErr != nil {
		m.log.Warn("the session is closed, but may be back after a restart", "session", s.name, "error", logErr)
	}
	return nil
}

// weightLocked estimates the most that the session can take up on disk.
func (s *Session) weightLocked() int64 {
	const nodeBytes = 128
	weight := s.state.bytes() + int64(s.state.freedBytes) + nodeBytes*int64(s.state.nodes.Len())
	for _, c := range s.checkpoints {
		weight += c.state.bytes()
	}
	return weight
}
