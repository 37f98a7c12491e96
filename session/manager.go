package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wsfsd/wsfsd/internal/cowtree"
	"github.com/wsfsd/wsfsd/internal/disk"
	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/rules"
)

// Options says where sessions are kept, and what they can be made from.
type Options struct {
	// Dir holds the journal. One Manager at a time may use it.
	Dir        string
	Workspaces []*workspace.Workspace
	// ReadOnly makes every session read-only.
	ReadOnly bool
	Log      *slog.Logger
	// Wrap, if set, may add to each view of a session, such as live sources. It is given the
	// session's rules and owner, runs under the session's lock, and must not call the FS.
	Wrap func(*workspace.Workspace, vfs.FS, *rules.Set, vfs.Owner) vfs.FS
	// Live, if set, returns the paths at which Wrap shows files that are not the session's.
	Live func(*workspace.Workspace) []string

	// Tests set these.
	disk        disk.Disk
	now         func() time.Time
	segmentSize int64
	maxNodes    int
	noUpkeep    bool
}

// Manager holds the sessions of one state directory. It is safe for concurrent use.
type Manager struct {
	opts     Options
	log      *slog.Logger
	journal  *journal.Journal
	clock    clock
	owners   cowtree.Owners
	shapes   shapes
	memo     *memo
	exports  vfs.ExportTable
	maxNodes int
	git      gitManager
	owned    []io.Closer // what OpenStore opened for it

	// Open sets these.
	server     serverMeta
	firstIno   vfs.Ino
	started    vfs.Time
	untouched  state
	bootRecord []byte
	booted     atomic.Bool

	stop         context.CancelFunc
	background   sync.WaitGroup
	warm         chan *origin
	garbage      atomic.Int64 // bytes that may have died since the last snapshot
	shortOfSpace atomic.Bool

	pins      sync.RWMutex
	stalePins atomic.Bool

	upkeep sync.Mutex
	rounds upkeepState

	mu       sync.Mutex
	byID     map[sessionID]*Session
	byName   map[string]*Session
	unlogged bool // a session was closed on a disk that could not record it, so it may be back

	frozenMu sync.Mutex
	frozen   map[*frozen]struct{}
}

func newManager(opts Options) *Manager {
	opts.disk = cmp.Or[disk.Disk](opts.disk, disk.Host{})
	m := &Manager{
		opts: opts, log: cmp.Or(opts.Log, slog.New(slog.DiscardHandler)), maxNodes: cmp.Or(opts.maxNodes, MaxNodes),
		byID: map[sessionID]*Session{}, byName: map[string]*Session{}, frozen: map[*frozen]struct{}{},
		warm: make(chan *origin, 64),
	}
	if m.clock.wall = opts.now; opts.now == nil {
		m.clock.wall = time.Now
	}
	return m
}

func (m *Manager) openJournal(inspect bool) (err error) {
	m.journal, err = journal.Open(journal.Options{
		Disk: m.opts.disk, Dir: m.opts.Dir, Log: m.log, SegmentSize: m.opts.segmentSize, Inspect: inspect,
	}, recovery{m})
	return err
}

// Open recovers the sessions in a directory, or starts with none.
func Open(opts Options) (*Manager, error) {
	m := newManager(opts)
	if err := m.openJournal(false); err != nil {
		return nil, err
	}
	m.memo = newMemo()
	m.boot()
	for _, s := range m.List() {
		if s.meta.Ephemeral {
			_ = m.remove(s, nil) // it fails only for a session that is closed
			continue
		}
		if err := s.attach(); err != nil {
			return nil, errors.Join(fmt.Errorf("session %s: %w", s.name, err), m.journal.Close())
		}
		if s.meta.Trial {
			s.endTrial()
			continue
		}
		if err := checkGit(s.origin.ws, s.meta.Settings); err != nil {
			m.log.Warn("the session's .git is hidden, and will be back under the old rules", "session", s.name, "reason", err)
		}
		if err := s.settleIntent(context.Background()); err != nil {
			m.log.Warn("cannot tell yet whether an interrupted commit landed", "session", s.name, "error", err)
		}
		m.warmUp(s.origin)
	}
	m.stalePins.Store(true)
	m.git.behind.Store(true)

	var ctx context.Context
	ctx, m.stop = context.WithCancel(context.Background())
	if !opts.noUpkeep {
		m.background.Go(func() { m.runUpkeep(ctx) })
		m.background.Go(func() { m.runWarmUp(ctx) })
	}
	return m, nil
}

// boot records this start. Inode numbers jump, since a power cut may have
// erased the record of some that a client still remembers.
func (m *Manager) boot() {
	const jump = 1 << 32
	for _, s := range m.byID {
		m.server.FirstIno = max(m.server.FirstIno, s.state.lastIno)
	}
	m.server.FirstIno = max(m.server.FirstIno+jump, firstNewIno)
	m.firstIno, m.started = m.server.FirstIno, m.clock.tick()
	m.bootRecord = m.record(0, kindServer, encode(m.server))
	if err := m.recordBoot(); err != nil {
		m.log.Warn("no file can be made until the disk takes writes", "error", err)
	}
}

// recordBoot must succeed before a new inode number is given out. On a disk
// that was full at the start, that may be much later.
func (m *Manager) recordBoot() error {
	if m.booted.Load() {
		return nil
	}
	at, err := m.journal.Append(m.bootRecord, nil, journal.Urgent)
	if err == nil {
		err = m.journal.Sync(at.End)
	}
	m.booted.CompareAndSwap(false, err == nil)
	return err
}

// Shutdown makes every change durable and ends all background work. No other call may be running.
func (m *Manager) Shutdown() error {
	m.stop()
	m.background.Wait()
	for _, s := range m.List() {
		s.mu.Lock()
		s.retireLocked()
		s.mu.Unlock()
	}
	return errors.Join(m.journal.Close(), m.closeOwned())
}

// Exports finds the sessions by their keys.
func (m *Manager) Exports() vfs.Exports { return &m.exports }

// FirstStart reports whether no session has ever been made here.
func (m *Manager) FirstStart() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.server.LastID == 0
}

// Get finds a session.
func (m *Manager) Get(name string) (*Session, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.byName[name]; s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("%w: %q", ErrNotFound, name)
}

// List returns the sessions in order of name.
func (m *Manager) List() []*Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.listLocked()
}

func (m *Manager) listLocked() []*Session {
	return slices.SortedFunc(maps.Values(m.byName), func(a, b *Session) int { return strings.Compare(a.name, b.name) })
}

// workspace finds a workspace. Where there is only one, it needs no name.
func (m *Manager) workspace(name string) (*workspace.Workspace, error) {
	var names []string
	for _, ws := range m.opts.Workspaces {
		if ws.Name() == name || name == "" && len(m.opts.Workspaces) == 1 {
			return ws, nil
		}
		names = append(names, ws.Name())
	}
	return nil, fmt.Errorf("%w: %q (this server has %s)", ErrNoWorkspace, name, strings.Join(names, ", "))
}

func (m *Manager) livePaths(ws *workspace.Workspace) []string {
	if m.opts.Live == nil {
		return nil
	}
	return slices.Sorted(slices.Values(m.opts.Live(ws)))
}

// Health returns why writes are being refused, if they are.
func (m *Manager) Health() error {
	if err := m.journal.Err(); err != nil {
		return err
	}
	if m.journal.Stats().Full {
		return fmt.Errorf("the disk that holds %s is full", m.opts.Dir)
	}
	return nil
}

// Stats are a Manager's figures.
type Stats struct {
	Sessions    int
	Nodes       int   // made, changed or removed, in all sessions
	LiveBytes   int64 // written to the sessions and still there; forks count in full
	DiskBytes   int64 // of the journal's files
	Syncs       uint64
	Compactions uint64
}

// Stats returns the present figures.
func (m *Manager) Stats() Stats {
	stored := m.journal.Stats()
	stats := Stats{DiskBytes: stored.Bytes, Syncs: stored.Syncs, Compactions: stored.Compactions}
	for _, s := range m.List() {
		s.mu.RLock()
		stats.Sessions++
		stats.Nodes += s.state.nodes.Len()
		stats.LiveBytes += s.state.bytes()
		s.mu.RUnlock()
	}
	return stats
}
