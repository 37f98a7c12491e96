package session

import (
	"context"
	"time"

	"github.com/wsfsd/wsfsd/internal/journal"
)

const (
	upkeepEvery   = time.Second
	retryFailedIn = 30 * time.Second
)

// upkeepState is what one round of upkeep leaves for the next.
type upkeepState struct {
	lastEnd    journal.Pos // of the log at the last round
	failedGain int64       // the garbage that makeRoom last failed to free
	more       bool        // the last compaction left work
	notUntil   time.Time
}

func (m *Manager) runUpkeep(ctx context.Context) {
	ticker := time.NewTicker(upkeepEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			m.catchUpGit(ctx)
			m.sweepPins()
			m.keepUp()
		}
	}
}

// keepUp does one round of upkeep.
func (m *Manager) keepUp() {
	m.upkeep.Lock()
	defer m.upkeep.Unlock()
	space, err := m.journal.Space()
	m.tidy(orphanGrace, err == nil && space.Free < min(space.Total/20, 1<<30))

	end, now := m.journal.End(), m.clock.wall()
	idle := end == m.rounds.lastEnd
	m.rounds.lastEnd = end
	if m.compactionDue(idle) && !now.Before(m.rounds.notUntil) {
		if err := m.compactLocked(); err != nil {
			m.log.Error("cannot compact the log", "error", err)
			m.rounds.notUntil = now.Add(retryFailedIn)
		}
	}
}

// tidy drops the orphans and checkpoints whose time is up, and counts what has been freed.
func (m *Manager) tidy(grace time.Duration, shortOfSpace bool) {
	m.shortOfSpace.Store(shortOfSpace)
	m.mu.Lock()
	sessions := make([]*Session, 0, len(m.byID))
	for _, s := range m.byID {
		sessions = append(sessions, s)
	}
	m.mu.Unlock()
	for _, s := range sessions {
		s.reap(grace)
		s.pruneCheckpoints(shortOfSpace)
		s.mu.Lock()
		m.garbage.Add(int64(s.state.freedBytes))
		s.state.freedBytes = 0
		s.mu.Unlock()
	}
}

// compactionDue weighs what a compaction would save against its cost, which is about one snapshot.
func (m *Manager) compactionDue(idle bool) bool {
	const mib = 1 << 20
	stats, garbage := m.journal.Stats(), m.garbage.Load()
	switch cost := stats.SnapshotBytes; {
	case m.journal.Err() != nil:
		return false
	case m.rounds.more:
		return true
	case idle:
		return garbage > max(mib/4, cost/4) || stats.TailMetaBytes > max(4*mib, cost) || stats.TailBytes > max(64*mib, 4*cost)
	default:
		return garbage > max(256*mib, stats.Bytes/3) || stats.TailMetaBytes > max(64*mib, 4*cost) || stats.TailBytes > max(1024*mib, 16*cost)
	}
}

func (m *Manager) compactLocked() error {
	garbage := m.garbage.Swap(0)
	cut, snap := m.cut()
	more, err := m.journal.Compact(cut, snap.save)
	if m.rounds.more = more; err != nil {
		m.garbage.Add(garbage)
	}
	m.shapes.prune()
	return err
}

// Compact gives back the space of all that was overwritten, removed or closed,
// as the Manager would by itself a little later.
func (m *Manager) Compact() error {
	m.upkeep.Lock()
	defer m.upkeep.Unlock()
	return m.compactAllLocked()
}

func (m *Manager) compactAllLocked() error {
	for {
		if err := m.compactLocked(); err != nil || !m.rounds.more {
			return err
		}
	}
}

// makeRoom frees all that it can, for a write that found the disk full.
func (m *Manager) makeRoom() {
	m.upkeep.Lock()
	defer m.upkeep.Unlock()
	m.tidy(0, true)
	// Writers that keep failing must not make it try again with nothing new to gain.
	if gain := m.garbage.Load() + m.journal.Stats().TailMetaBytes/(64<<10); gain > 0 && gain != m.rounds.failedGain {
		if err := m.compactAllLocked(); err != nil {
			m.log.Error("cannot compact the log", "error", err)
			m.rounds.failedGain = m.garbage.Load()
		}
	}
}

// warmUp asks for an origin to be numbered before its first client arrives.
func (m *Manager) warmUp(o *origin) {
	select {
	case m.warm <- o:
	default:
	}
}

func (m *Manager) runWarmUp(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case o := <-m.warm:
			_ = o.loadShape() // its first client will get the error
		}
	}
}
