package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// MaxSessions is the most sessions that a Manager holds.
const MaxSessions = 20_000

// Settings are the choices that a session is made with. Its forks keep them.
type Settings struct {
	// Workspace can be left out where there is only one.
	Workspace string `json:"workspace"`
	// At is the revision to start from. By default that is the workspace's head.
	At       string `json:"at,omitempty"`
	ReadOnly bool   `json:"read_only,omitempty"`
	// Scratch answers a sync at once, so a power cut may take the latest changes.
	Scratch bool `json:"scratch,omitempty"`
	// Git gives the session a private .git.
	Git bool `json:"git,omitempty"`
	// Owner owns the files that come from commits.
	Owner vfs.Owner `json:"owner"`
	// Quota is the most bytes that can be written and kept. By default it is half of the free disk.
	Quota int64 `json:"quota"`
	// Only, unless it is empty, hides every path that none of its globs covers.
	Only []string `json:"only,omitempty"`
}

// validName accepts what can also name an S3 bucket.
func validName(name string) bool {
	return len(name) >= 3 && len(name) <= 63 && strings.Trim(name, "-") == name &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

func (m *Manager) checkNamesLocked(names []string) error {
	for i, name := range names {
		switch {
		case !validName(name):
			return fmt.Errorf("%w %q: use 3 to 63 lower-case letters, digits and hyphens, with no hyphen at either end", ErrBadName, name)
		case m.byName[name] != nil, slices.Contains(names[:i], name):
			return fmt.Errorf("%w: %s", ErrExists, name)
		case len(m.byName)+len(names) > MaxSessions:
			return fmt.Errorf("%w: a server holds at most %d sessions", ErrLimit, MaxSessions)
		}
	}
	return nil
}

// New starts a session. Without Settings.Git, its cost does not depend on the size of the workspace.
func (m *Manager) New(ctx context.Context, name string, settings Settings) (*Session, error) {
	m.mu.Lock()
	err := m.checkNamesLocked([]string{name})
	m.mu.Unlock()
	if err != nil {
		return nil, err
	}
	ws, err := m.complete(&settings)
	if err != nil {
		return nil, err
	}
	var at workspace.Revision
	if settings.At == "" {
		at, err = ws.Head(ctx)
	} else {
		at, err = ws.Resolve(ctx, settings.At)
	}
	if err != nil {
		return nil, err
	}

	m.pins.RLock()
	defer m.pins.RUnlock()
	if err := pin(ws, at.Commit); err != nil {
		return nil, err
	}
	var made []*Session
	template := meta{Settings: settings, Origin: at, OriginTime: m.clock.tick(), Base: base{Revision: at}}
	if template.Ephemeral = ws.Describe().Kind == workspace.KindMemory; settings.Git {
		made, err = m.createWithGit(ctx, ws, name, template)
	} else {
		made, err = m.create(nil, []string{name}, template)
	}
	if err != nil {
		m.stalePins.Store(true)
		return nil, err
	}
	m.warmUp(made[0].origin)
	return made[0], nil
}

// complete checks settings and fills in their defaults.
func (m *Manager) complete(settings *Settings) (*workspace.Workspace, error) {
	ws, err := m.workspace(settings.Workspace)
	if err != nil {
		return nil, err
	}
	settings.Workspace, settings.Only = ws.Name(), slices.Clone(settings.Only)
	if _, err := ws.Rules().Only(settings.Only); err != nil {
		return nil, err
	}
	if settings.Quota <= 0 {
		space, err := m.journal.Space()
		if err != nil {
			return nil, err
		}
		settings.Quota = space.Free / 2
	}
	return ws, nil
}

// Fork makes sessions that start as copies of this one, with its ignored files
// and its mtimes, but with their own keys and no checkpoints. It makes all or
// none. A copy costs no time, memory or disk until it is changed.
func (s *Session) Fork(names ...string) ([]*Session, error) {
	s.op.Lock()
	defer s.op.Unlock()
	return s.m.create(s, names, meta{})
}

// create makes sessions from a parent, or else from a template.
func (m *Manager) create(parent *Session, names []string, template meta) (made []*Session, err error) {
	var end journal.Pos
	record := func(from sessionID, template meta) error {
		specs := make([]newSession, len(names))
		for i, name := range names {
			template.Name, template.Key, template.Created = name, vfs.NewKey(), m.clock.tick()
			template.LastCheckpoint = 0
			specs[i] = newSession{m.server.LastID + sessionID(i+1), template}
		}
		at, err := m.journal.Append(m.record(from, kindCreate, encode(specs)), nil, journal.Normal)
		if err == nil {
			made, end = m.addLocked(specs, parent, at.End), at.End
		}
		return err
	}

	m.mu.Lock()
	switch err = m.checkNamesLocked(names); {
	case err != nil:
	case parent == nil:
		err = record(0, template)
	default:
		err = parent.locked(func() error {
			inherited := parent.meta
			inherited.Trial = template.Trial
			return record(parent.id, inherited)
		})
	}
	for i := 0; i < len(made) && err == nil; i++ {
		err = made[i].attach()
	}
	m.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return made, m.journal.Sync(end)
}

// addLocked adds sessions that a record has made. The caller also holds the lock of parent, if there is one.
func (m *Manager) addLocked(specs []newSession, parent *Session, end journal.Pos) []*Session {
	var start state
	if parent != nil {
		start = parent.copyLocked()
	}
	made := make([]*Session, len(specs))
	for i, spec := range specs {
		s := &Session{m: m, id: spec.ID, name: spec.Meta.Name, meta: spec.Meta, state: start, end: end, changedAt: spec.Meta.Created}
		s.state.owner, s.state.freedBytes = m.owners.New(), 0
		if old := m.byName[s.name]; old != nil {
			m.removeLocked(old) // it was closed while the disk was failing
		}
		m.byID[s.id], m.byName[s.name], made[i] = s, s, s
		m.server.LastID = max(m.server.LastID, s.id)
	}
	return made
}

func (m *Manager) removeLocked(s *Session) {
	delete(m.byID, s.id)
	delete(m.byName, s.name)
}
