// Package bucket is a store in an S3 bucket, which any number of servers share.
//
// Packs never change, and their names are never used again. One small manifest
// lists them and holds the refs, and only a conditional PUT replaces it. So:
//
//   - A pack is uploaded before a manifest lists it. Until then it is pending, and only its writer knows of it.
//   - A pack leaves the list only for one that holds all its objects. It is then retired.
//   - Only a retired pack is deleted, and the manifest forgets it only after that.
//
// No object is ever dropped, so no lease, lock or clock is needed.
//
// Lock order: turn, then mu.
package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

// Options says how to open a bucket.
type Options struct {
	// Dir holds this user's pins. One process at a time may use it.
	Dir string
	// ReadOnly makes no request but GET.
	ReadOnly bool
	Scratch  *pack.Scratch
	// CacheSize bounds the disk that ranges of packs are kept in.
	CacheSize int64
	Log       *slog.Logger
}

// Store is a store.Shared.
type Store struct {
	s3      *s3remote.Remote
	opts    Options
	cache   *blockCache
	offline error

	// ctx bounds reads and merges, and ends at Close.
	ctx     context.Context
	stop    context.CancelFunc
	merging atomic.Bool
	merger  sync.WaitGroup

	lastFailure atomic.Pointer[failure]

	// turn is taken to read or write the manifest, and guards the next two.
	turn   store.Turn
	etag   string // of manifest, or "" if that may be stale
	probed bool

	mu       sync.Mutex
	manifest *manifest // replaced, and never changed
	pending  []*packFile
	pins     map[plumbing.Hash]bool
	// packs is the pending and the listed ones, the newest first.
	packs atomic.Pointer[[]*packFile]
}

var _ store.Shared = (*Store)(nil)

// Open takes over s3, and makes an empty store if there is none. It refuses a service that
// ignores conditions. If the service is down, it goes on with what it knew at the last start.
func Open(ctx context.Context, s3 *s3remote.Remote, opts Options) (_ *Store, err error) {
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	s := &Store{s3: s3, opts: opts, turn: store.NewTurn(), pins: map[plumbing.Hash]bool{}}
	s.packs.Store(new([]*packFile))
	if s.cache, err = newBlockCache(opts.Scratch, opts.CacheSize); err != nil {
		return nil, err
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	if err = s.load(); err == nil {
		err = s.connect(ctx)
	}
	if err != nil && (s.manifest == nil || !errors.Is(err, remote.ErrUnavailable)) {
		return nil, errors.Join(err, s.Close())
	}
	s.offline = err
	return s, nil
}

// Offline implements store.Shared.
func (s *Store) Offline() error { return s.offline }

func (s *Store) connect(ctx context.Context) error {
	m, etag, err := s.getManifest(ctx)
	absent := errors.Is(err, s3remote.ErrNoKey)
	switch {
	case err != nil && !absent:
		return err
	case absent && s.opts.ReadOnly:
		return fmt.Errorf("%s holds no store: fill it with wsfsd import", s.s3.Location)
	case s.manifest != nil && (absent || m.ID != s.manifest.ID):
		if len(s.pins) > 0 {
			return fmt.Errorf("%s is not the store that the sessions began on: check the endpoint, or choose another state directory", s.s3.Location)
		}
		s.manifest, s.pending = nil, nil
	}
	if !s.opts.ReadOnly {
		if err := s.probe(ctx); err != nil {
			return err
		}
	}
	if absent {
		if m, etag, err = s.create(ctx); err != nil {
			return err
		}
	}
	s.adopt(m, etag)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.saveLocked()
}

// Close implements store.Store.
func (s *Store) Close() error {
	s.stop()
	s.merger.Wait()
	s.s3.Close()
	return s.cache.close()
}

func (s *Store) current() *manifest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.manifest
}

// Ref implements store.Store.
func (s *Store) Ref(_ context.Context, name plumbing.ReferenceName) (plumbing.Hash, error) {
	m := s.current()
	if name == plumbing.HEAD {
		name = m.Head
	}
	return m.Refs[name], nil
}

// RefNames implements store.Store.
func (s *Store) RefNames() ([]plumbing.ReferenceName, error) {
	return store.BranchesAndTags(maps.Keys(s.current().Refs)), nil
}

// HeadBranch implements store.Store.
func (s *Store) HeadBranch() (plumbing.ReferenceName, error) { return s.current().Head, nil }

// Shallow implements store.Store.
func (s *Store) Shallow() (map[plumbing.Hash]bool, error) {
	commits := map[plumbing.Hash]bool{}
	for _, hex := range s.current().Shallow {
		commits[plumbing.NewHash(hex)] = true
	}
	return commits, nil
}

// SwapRef implements store.Store.
func (s *Store) SwapRef(ctx context.Context, name plumbing.ReferenceName, from, to plumbing.Hash) error {
	return s.Apply(ctx, Update{From: store.Refs{name: from}, To: store.Refs{name: to}, Head: name})
}

// Update moves several refs, all or none.
type Update struct {
	// Each ref of To must have its value in From, or else be absent.
	From, To store.Refs
	// Head is what HEAD comes to name, if it is a branch and HEAD names none that exists.
	Head plumbing.ReferenceName
	// Shallow lists new commits whose parents are left out.
	Shallow []plumbing.Hash
}

// Apply is SwapRef for an Update.
func (s *Store) Apply(ctx context.Context, u Update) error {
	err := s.rewrite(ctx, func(m *manifest, sent bool) error {
		done := sent
		for name, to := range u.To {
			done = done && m.Refs[name] == to
		}
		if done {
			return errDone
		}
		if u.Head.IsBranch() && m.Refs[m.Head].IsZero() {
			m.Head = u.Head
		}
		for name, to := range u.To {
			if m.Refs[name] != u.From[name] {
				return store.ErrMoved
			}
			if err := m.setRef(name, to); err != nil {
				return err
			}
		}
		for _, h := range u.Shallow {
			m.Shallow = append(m.Shallow, h.String())
		}
		return s.listPending(ctx, m)
	})
	if err == nil {
		s.startMerge()
	}
	return err
}
