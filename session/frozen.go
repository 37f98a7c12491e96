package session

import "github.com/wsfsd/wsfsd/vfs"

// frozen is a session at one moment. It can be read without a lock while the
// session moves on, and compaction keeps its bytes until it is released.
type frozen struct {
	tree
	m         *Manager
	base      base
	changedAt vfs.Time
}

// copyLocked returns a copy of the state that will never change.
func (s *Session) copyLocked() state {
	copied := s.state
	s.state.owner, s.frozenAt = s.m.owners.New(), s.m.clock.tick()
	return copied
}

func (s *Session) freezeLocked() *frozen {
	copied := s.copyLocked()
	f := &frozen{tree{&copied, s.origin, true}, s.m, s.meta.Base, s.changedAt}
	s.m.frozenMu.Lock()
	defer s.m.frozenMu.Unlock()
	s.m.frozen[f] = struct{}{}
	return f
}

func (s *Session) freeze() (f *frozen, err error) {
	err = s.locked(func() error {
		f = s.freezeLocked()
		return nil
	})
	return f, err
}

func (f *frozen) release() {
	f.m.frozenMu.Lock()
	defer f.m.frozenMu.Unlock()
	delete(f.m.frozen, f)
}
