package session

import (
	"errors"
	"slices"

	"github.com/wsfsd/wsfsd/workspace"
)

// pin keeps objects from git gc. The caller holds Manager.pins until a session names them.
func pin(ws *workspace.Workspace, hashes ...workspace.Hash) (err error) {
	for _, h := range hashes {
		if !h.IsZero() && h != workspace.EmptyTree {
			err = errors.Join(err, ws.Pin(h))
		}
	}
	return err
}

// needs returns the objects that the session and its checkpoints are made of or compared with.
func (s *Session) needs() []workspace.Hash {
	s.mu.RLock()
	defer s.mu.RUnlock()
	needs := append(slices.Concat(s.meta.Borrowed, s.meta.Base.needs()), s.meta.Origin.Commit)
	if intent := s.meta.Intent; intent != nil {
		needs = append(needs, intent.Commit, intent.Tree)
	}
	for _, c := range s.checkpoints {
		needs = append(needs, c.Base.needs()...)
	}
	return needs
}

func (b *base) needs() []workspace.Hash {
	if b.Git == nil {
		return []workspace.Hash{b.Commit, b.Tree}
	}
	// A .git that lags is moved on from the tree that it has.
	return []workspace.Hash{b.Commit, b.Tree, b.Git.Base.Commit, b.Git.Base.Tree}
}

// borrowing returns m with a commit or tree whose blobs the session is about to use.
func (m meta) borrowing(h workspace.Hash) meta {
	if h != m.Origin.Commit && !slices.Contains(m.Borrowed, h) {
		m.Borrowed = append(slices.Clip(m.Borrowed), h)
	}
	return m
}

// sweepPins drops the pins that nothing needs. If a commit is under way, it leaves that to the next upkeep.
func (m *Manager) sweepPins() {
	if !m.stalePins.Load() || !m.pins.TryLock() {
		return
	}
	defer m.pins.Unlock()
	m.stalePins.Store(false)
	keep := map[*workspace.Workspace]map[workspace.Hash]bool{}
	for _, ws := range m.opts.Workspaces {
		keep[ws] = map[workspace.Hash]bool{}
	}
	m.mu.Lock()
	for _, s := range m.byID {
		for _, h := range s.needs() {
			keep[s.origin.ws][h] = true
		}
	}
	unsure := m.unlogged
	m.mu.Unlock()
	// A power cut must not bring back a need whose pin is gone.
	if unsure || m.journal.Sync(m.journal.End()) != nil {
		return
	}
	for ws, hashes := range keep {
		if err := ws.KeepPins(hashes); err != nil {
			m.log.Warn("cannot drop unused pins", "workspace", ws.Name(), "error", err)
		}
	}
}
