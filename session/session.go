package session

import (
	"fmt"
	"sync"
	"time"

	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// Session is a private, durable, copy-on-write view of one commit. It is safe
// for concurrent use. Once it is closed, its methods return ErrNotFound.
type Session struct {
	m      *Manager
	id     sessionID
	name   string
	origin *origin
	own    *view // the library's, which no key opens
	locks  vfs.LockTable

	prunedAt vfs.Time // guarded by Manager.upkeep

	op sync.Mutex

	mu          sync.RWMutex
	meta        meta
	state       state
	end         journal.Pos // of its last record
	changedAt   vfs.Time    // of its last change
	frozenAt    vfs.Time    // of the last copy of state
	checkpoints []*checkpoint
	feed        feed
	keyed       *view
	followers   []*view        // replaced, and never changed
	exports     [2]*vfs.Export // read-write and read-only
	closed      bool
	tx          txn

	holdsMu sync.Mutex
	holds   map[heldBy]int
}

// attach connects a session that was made or recovered to its workspace, and opens it to its keys.
func (s *Session) attach() error {
	m, settings := s.m, s.meta.Settings
	ws, err := m.workspace(settings.Workspace)
	if err != nil {
		return err
	}
	narrowed, err := rulesFor(ws, settings)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.origin = &origin{
		ws: ws, journal: m.journal, shapes: &m.shapes, rules: narrowed, live: m.livePaths(ws), log: m.log.With("session", s.name),
		hash: s.meta.Origin.Tree, user: settings.Owner, time: s.meta.OriginTime,
	}
	s.own, s.frozenAt = &view{Session: s}, m.clock.tick()
	s.exportLocked()
	return nil
}

func (s *Session) readOnlyLocked() bool { return s.m.opts.ReadOnly || s.meta.Settings.ReadOnly }

func (s *Session) guardedLocked(v *view) vfs.FS {
	var fsys vfs.FS = v
	if s.meta.Settings.Git {
		fsys = answering{v}
	}
	if wrap := s.m.opts.Wrap; wrap != nil {
		fsys = wrap(s.origin.ws, fsys, s.origin.rules, s.meta.Settings.Owner)
	}
	if s.readOnlyLocked() {
		return vfs.ReadOnly(fsys)
	}
	return fsys
}

func (s *Session) exportLocked() {
	s.keyed = &view{Session: s}
	s.exports[0] = &vfs.Export{FS: s.guardedLocked(s.keyed), Credentials: s.meta.Key.Credentials(s.name)}
	s.exports[1] = &vfs.Export{FS: vfs.ReadOnly(s.exports[0].FS), Credentials: s.meta.Key.ReadOnly().Credentials(s.name)}
	for _, e := range s.exports {
		e.Name, e.Owner = s.name, s.meta.Settings.Owner
		s.m.exports.Add(e)
	}
}

func (s *Session) withdrawLocked() {
	if s.origin == nil { // It was never attached, so it has no exports.
		return
	}
	for _, e := range s.exports {
		s.m.exports.Remove(e)
	}
	s.keyed.withdrawLocked()
	s.locks.Clear()
}

// retireLocked ends all use of the session, and lets go of its memory.
func (s *Session) retireLocked() {
	s.withdrawLocked()
	s.feed.wake()
	s.closed, s.state, s.checkpoints, s.feed = true, state{}, nil, feed{}
}

// Name returns the session's name.
func (s *Session) Name() string { return s.name }

// Workspace returns the workspace that the session was made from.
func (s *Session) Workspace() *workspace.Workspace { return s.origin.ws }

// IsLive reports whether a path lies in one of Options.Live, where no commit, checkpoint or rollback reaches.
func (s *Session) IsLive(path string) bool { return s.origin.live.Covers(path) }

// FS returns the session's files.
func (s *Session) FS() vfs.FS {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.guardedLocked(s.own)
}

// Export returns the session as its present key, or its read-only key, opens it.
func (s *Session) Export(readOnly bool) *vfs.Export {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if readOnly {
		return s.exports[1]
	}
	return s.exports[0]
}

// RotateKey replaces both keys. From its return, all that the old ones opened gives ESTALE.
func (s *Session) RotateKey() error {
	return s.durably(func() error {
		next := s.meta
		next.Key = vfs.NewKey()
		if err := s.setMetaLocked(next, journal.Urgent); err != nil {
			return err
		}
		s.withdrawLocked()
		s.exportLocked()
		return nil
	})
}

// Info describes a session.
type Info struct {
	Name      string
	Workspace string
	Created   time.Time
	Base      workspace.Revision
	Settings
	Bytes     int64    // written to it and still there
	Clients   int      // open 9P and NFS connections
	Conflicts []string // that the last rebase left, until the next commit
}

// Info describes the session as it is now.
func (s *Session) Info() Info {
	s.mu.RLock()
	defer s.mu.RUnlock()
	info := Info{
		Name: s.name, Workspace: s.meta.Settings.Workspace, Created: s.meta.Created.Time(), Base: s.meta.Base.Revision,
		Settings: s.meta.Settings, Bytes: max(s.state.bytes()-s.meta.Base.Git.bytes(), 0), Clients: int(s.exports[0].Clients.Load() + s.exports[1].Clients.Load()),
	}
	info.ReadOnly = s.readOnlyLocked()
	for _, c := range s.meta.Base.Conflicts {
		info.Conflicts = append(info.Conflicts, string(c.Path))
	}
	return info
}

// locked runs op under the write lock of a session that is open.
func (s *Session) locked(op func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return fmt.Errorf("%w: %q", ErrNotFound, s.name)
	}
	return op()
}

// durably is locked, and then waits until the session would survive a power cut as it is.
func (s *Session) durably(op func() error) error {
	var end journal.Pos
	err := s.locked(func() error {
		err := op()
		end = s.end
		return err
	})
	if err != nil {
		return err
	}
	return s.m.journal.Sync(end)
}

func (s *Session) checkWritable() error {
	return s.locked(func() error {
		if s.readOnlyLocked() {
			return fmt.Errorf("session %s is %w", s.name, ErrReadOnly)
		}
		return nil
	})
}

func (s *Session) setMetaLocked(next meta, class journal.Class) error {
	if _, err := s.appendLocked(s.m.record(s.id, kindMeta, encode(next)), nil, class); err != nil {
		return err
	}
	s.meta = next
	return nil
}

func (s *Session) changedLocked(at vfs.Time) {
	s.changedAt = at
	s.feed.wake()
}
