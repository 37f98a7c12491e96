// Package local serves a git repository on this machine in place, beside git itself.
//
// Writes keep one rule: nothing durable names what is not durable. So a pack is
// synced before its index is in place, and both before a ref names their objects.
package local

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/wsfsd/wsfsd/internal/disk"
	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

// Options says how to open a repository.
type Options struct {
	// Owner names this user's pins, locks and temporary files. It is letters and
	// digits, the same at every start, and used by one process at a time.
	Owner string
	// Ledger is a file outside the repository that lists the packs this owner wrote.
	Ledger   string
	ReadOnly bool
	Scratch  *pack.Scratch
	// Disk carries every write to the repository. Nil is the host's.
	Disk disk.Disk
	Log  *slog.Logger
}

// Store is a store.Store in a local repository.
type Store struct {
	*Repository
	opts   Options
	disk   disk.Disk
	packed packedRefs
	temps  atomic.Uint64

	scanMu  sync.Mutex
	objects atomic.Pointer[objectView]

	markMu sync.Mutex
	marked bool

	// These two make sure that a lock file which bears our mark is not in use.
	swapMu, pinMu sync.Mutex

	unsynced atomic.Pointer[string] // the directory of a branch that moved, if syncing it failed

	ledger  ledger
	merging atomic.Bool
	merger  sync.WaitGroup
	hurry   chan struct{} // starts a merge that is waiting
}

var _ store.Store = (*Store)(nil)

// Open serves repo. Unless it is read-only, it removes the locks and temporary
// files that the same owner left in a crash.
func Open(repo *Repository, opts Options) (*Store, error) {
	s := &Store{Repository: repo, opts: opts, disk: opts.Disk, hurry: make(chan struct{}, 1)}
	s.packed.path = s.path("packed-refs")
	s.ledger.path = opts.Ledger
	if s.disk == nil {
		s.disk = disk.Host{}
	}
	if s.opts.Log == nil {
		s.opts.Log = slog.New(slog.DiscardHandler)
	}
	s.objects.Store(&objectView{})
	if _, err := s.rescan(); err != nil {
		return nil, err
	}
	if !opts.ReadOnly {
		if err := errors.Join(s.removeLeftovers(), s.ledger.load()); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Close implements store.Store. No other call may be running.
func (s *Store) Close() error {
	s.hurryMerge()
	s.merger.Wait()
	for _, p := range s.objects.Swap(&objectView{}).packs {
		p.file.Close()
	}
	s.packed.close()
	s.markMu.Lock()
	defer s.markMu.Unlock()
	if !s.marked {
		return nil
	}
	s.marked = false
	return s.remove(s.markPath())
}

// explain adds context to *err, and keeps a vanished file of the repository from
// looking like an absent file of the workspace.
func explain(err *error, format string, args ...any) {
	if *err == nil {
		return
	}
	if errors.Is(*err, fs.ErrNotExist) {
		*err = errors.New((*err).Error())
	}
	*err = fmt.Errorf(format+": %w", append(args, *err)...)
}
