// Package disktest is a disk that fails, fills up and loses power.
package disktest

import (
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/wsfsd/wsfsd/internal/disk"
)

// ErrPowerOff is the result of every step from the one named to CrashAt until PowerCut.
var ErrPowerOff = errors.New("simulated disk: no power")

// Sim is a disk.Disk. It passes changes on to the host's files, where any
// program can read them, and remembers which are not synced yet. PowerCut drops,
// tears and reorders those. A step is a call that changes or syncs something.
type Sim struct {
	host disk.Host

	mu       sync.Mutex
	rand     *rand.Rand
	live     map[string]*inode // by path, nil where it was removed
	durable  map[string]*inode // the same paths, as of the last sync of their directory
	pending  []naming
	steps    int
	crashAt  int
	failAt   int
	failure  error
	capacity int64
}

// naming is an unsynced change to a directory. A rename both sets and clears.
type naming struct {
	set, clear string
	node       *inode
}

// New returns a disk whose choices follow from seed.
func New(seed uint64) *Sim {
	return &Sim{
		rand: rand.New(rand.NewPCG(seed, 0)), capacity: 1 << 40,
		live: map[string]*inode{}, durable: map[string]*inode{},
	}
}

// Steps returns the number of steps so far.
func (s *Sim) Steps() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.steps
}

// Unsynced reports whether a power cut could change what path holds.
func (s *Sim) Unsynced(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	node := s.live[path]
	return node != s.durable[path] || node != nil && len(node.pending) > 0
}

// CrashAt turns the power off at the nth step from now. The next step is 1.
func (s *Sim) CrashAt(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.crashAt = s.steps + n
}

// FailAt makes the nth step from now, and only that one, return err.
func (s *Sim) FailAt(n int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failAt, s.failure = s.steps+n, err
}

// SetCapacity bounds the total size of the files that were touched through s.
func (s *Sim) SetCapacity(bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.capacity = bytes
}

// Revive ends CrashAt and FailAt with nothing lost, as if only the process had died.
func (s *Sim) Revive() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.crashAt, s.failAt = 0, 0
}

// PowerCut rewrites the host's files to one of the states that a power cut
// could leave, and turns the disk on again. No file may be used across it.
func (s *Sim) PowerCut() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	survives := s.fateLocked()
	for _, n := range s.pending {
		if survives() {
			s.settleLocked(n)
		}
	}
	var errs []error
	for _, path := range slices.Sorted(maps.Keys(s.durable)) {
		err := s.durable[path].restore(path, s.fateLocked())
		if !errors.Is(err, fs.ErrNotExist) { // it went with its directory
			errs = append(errs, err)
		}
	}
	clear(s.live)
	clear(s.durable)
	s.pending, s.crashAt, s.failAt = nil, 0, 0
	return errors.Join(errs...)
}

// fateLocked returns a biased coin, since losing all, little or nothing are each likely.
func (s *Sim) fateLocked() func() bool {
	odds := []float64{0, 0.5, 0.9, 1}[s.rand.IntN(4)]
	return func() bool { return s.rand.Float64() < odds }
}

func (s *Sim) stepLocked() error {
	s.steps++
	switch {
	case s.crashAt != 0 && s.steps >= s.crashAt:
		return ErrPowerOff
	case s.steps == s.failAt:
		return s.failure
	}
	return nil
}

func (s *Sim) settleLocked(n naming) {
	if n.set != "" {
		s.durable[n.set] = n.node
	}
	if n.clear != "" {
		s.durable[n.clear] = nil
	}
}

// adoptLocked starts to follow path. What is there already counts as durable.
func (s *Sim) adoptLocked(path string) *inode {
	if _, known := s.durable[path]; !known {
		s.live[path] = load(path)
		s.durable[path] = s.live[path]
	}
	return s.live[path]
}

// name makes one change to a directory.
func (s *Sim) name(n naming, change func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.stepLocked(); err != nil {
		return err
	}
	if n.set != "" {
		s.adoptLocked(n.set)
	}
	if n.clear != "" {
		n.node = s.adoptLocked(n.clear)
	}
	if err := change(); err != nil {
		return err
	}
	if n.set != "" {
		s.live[n.set] = n.node
	}
	if n.clear != "" {
		s.live[n.clear] = nil
	}
	s.pending = append(s.pending, n)
	return nil
}

// Create implements disk.Disk.
func (s *Sim) Create(path string, perm fs.FileMode) (disk.File, error) {
	f := &file{sim: s, node: &inode{mode: perm}}
	err := s.name(naming{set: path, node: f.node}, func() (err error) {
		f.File, err = s.host.Create(path, perm)
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Open implements disk.Disk.
func (s *Sim) Open(path string) (disk.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f, err := s.host.Open(path)
	if err != nil {
		return nil, err
	}
	return &file{File: f, sim: s, node: s.adoptLocked(path)}, nil
}

// Link implements disk.Disk.
func (s *Sim) Link(from, to string) error {
	s.mu.Lock()
	node := s.adoptLocked(from)
	s.mu.Unlock()
	return s.name(naming{set: to, node: node}, func() error { return os.Link(from, to) })
}

// Rename implements disk.Disk.
func (s *Sim) Rename(from, to string) error {
	return s.name(naming{set: to, clear: from}, func() error { return os.Rename(from, to) })
}

// Remove implements disk.Disk.
func (s *Sim) Remove(path string) error {
	return s.name(naming{clear: path}, func() error { return os.Remove(path) })
}

// Mkdir implements disk.Disk.
func (s *Sim) Mkdir(path string, perm fs.FileMode) error {
	return s.name(naming{set: path, node: &inode{mode: perm | fs.ModeDir}}, func() error { return os.Mkdir(path, perm) })
}

// List implements disk.Disk.
func (s *Sim) List(dir string) ([]string, error) { return s.host.List(dir) }

// SyncDir implements disk.Disk.
func (s *Sim) SyncDir(dir string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.stepLocked(); err != nil {
		return err
	}
	s.pending = slices.DeleteFunc(s.pending, func(n naming) bool {
		path := n.set
		if path == "" {
			path = n.clear
		}
		if filepath.Dir(path) != filepath.Clean(dir) {
			return false
		}
		s.settleLocked(n)
		return true
	})
	return nil
}

// Space implements disk.Disk.
func (s *Sim) Space(string) (disk.Space, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return disk.Space{Total: s.capacity, Free: max(s.freeLocked(), 0)}, nil
}

func (s *Sim) freeLocked() int64 {
	free := s.capacity
	for _, node := range s.live {
		if node != nil {
			free -= max(node.size, node.allocated)
		}
	}
	return free
}

func (s *Sim) growLocked(node *inode, size int64) error {
	if more := size - max(node.size, node.allocated); more > 0 && more > s.freeLocked() {
		return syscall.ENOSPC
	}
	return nil
}
