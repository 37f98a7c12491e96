package session

import (
	"io"

	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/internal/varint"
	"github.com/wsfsd/wsfsd/vfs"
)

// snapshotMeta starts a snapshot. The states follow: each session's, and then its checkpoints'.
type snapshotMeta struct {
	Server   serverMeta      `json:"server"`
	Clock    vfs.Time        `json:"clock"`
	Sessions []storedSession `json:"sessions"`
}

type storedSession struct {
	newSession
	End         journal.Pos      `json:"end"`
	ChangedAt   vfs.Time         `json:"changed_at"`
	Checkpoints []checkpointMeta `json:"checkpoints,omitempty"`
}

// snapshot is every session, frozen.
type snapshot struct {
	meta   snapshotMeta
	states []*state
	inUse  []*state // that are not stored, but whose bytes are still being read
}

// cut freezes each session in turn, so none waits for another. Each notes its
// last record, and replay skips what its frozen state holds already.
func (m *Manager) cut() (journal.Cut, *snapshot) {
	m.mu.Lock()
	defer m.mu.Unlock()
	cut, snap := m.journal.Cut(), &snapshot{meta: snapshotMeta{Server: m.server}}
	for _, s := range m.listLocked() {
		snap.add(s)
	}
	snap.meta.Clock = m.clock.tick()
	m.frozenMu.Lock()
	defer m.frozenMu.Unlock()
	for f := range m.frozen {
		snap.inUse = append(snap.inUse, f.state)
	}
	return cut, snap
}

func (snap *snapshot) add(s *Session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stored, copied := storedSession{newSession: newSession{s.id, s.meta}, End: s.end, ChangedAt: s.changedAt}, s.copyLocked()
	snap.states = append(snap.states, &copied)
	for _, c := range s.checkpoints {
		stored.Checkpoints, snap.states = append(stored.Checkpoints, c.checkpointMeta), append(snap.states, &c.state)
	}
	snap.meta.Sessions = append(snap.meta.Sessions, stored)
}

// save is a journal.Snapshot.
func (snap *snapshot) save(out io.Writer) []journal.Range {
	codec, w := newStateCodec(), &varint.Writer{}
	flush := func() {
		_, _ = out.Write(w.Buf) // the journal sees the error
		w.Buf = w.Buf[:0]
	}
	drain := func() {
		if len(w.Buf) >= 256<<10 {
			flush()
		}
	}
	w.String(encode(snap.meta))
	for _, st := range snap.states {
		codec.save(w, st, drain)
	}
	flush()
	out = io.Discard
	for _, st := range snap.inUse {
		codec.extents.Save(w, &st.extents, drain)
	}
	return codec.live
}

// Restore implements journal.Owner.
func (m recovery) Restore(stored []byte) error {
	r := varint.Reader{Buf: stored}
	if !r.More() {
		return nil
	}
	snap, err := decode[snapshotMeta](r.String())
	if err != nil {
		return err
	}
	m.server = snap.Server
	m.clock.observe(snap.Clock)
	codec := newStateCodec()
	for _, stored := range snap.Sessions {
		s := m.addLocked([]newSession{stored.newSession}, nil, stored.End)[0]
		s.changedAt, s.state = stored.ChangedAt, codec.load(&r)
		s.state.owner = m.owners.New()
		for _, c := range stored.Checkpoints {
			s.checkpoints = append(s.checkpoints, &checkpoint{checkpointMeta: c, state: codec.load(&r)})
		}
	}
	return r.Err
}
