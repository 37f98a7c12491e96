// Package mirror is a store on a git server. Objects are fetched into a private
// local repository, and a swap of a ref is a push.
package mirror

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/internal/disk"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/remote/gitremote"
	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/local"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
	"github.com/wsfsd/wsfsd/workspace/store/transfer"
)

const stateVersion = 1

// state is what was last known of the server. It is kept in mirror.json.
type state struct {
	Version int                    `json:"version"`
	Head    plumbing.ReferenceName `json:"head"`
	// Fetched has the refs whose objects are here.
	Fetched store.Refs `json:"fetched"`
}

// Store is a store.Shared. Its objects and pins are the local repository's.
type Store struct {
	*local.Store
	server  *gitremote.Remote
	scratch *pack.Scratch
	path    string
	offline error

	// Reads of the server take turns, so that answers are taken in order. A long push delays only other pushes.
	reading, pushing store.Turn

	mu       sync.Mutex
	state    state
	refs     store.Refs
	onServer map[plumbing.Hash]bool // tips that a push need not send
}

var _ store.Shared = (*Store)(nil)

// Open keeps its copy in dir, and takes over server. If that is down, it goes on
// with what it knew, provided that it has been opened before.
func Open(ctx context.Context, server *gitremote.Remote, dir string, opts local.Options) (_ *Store, err error) {
	s := &Store{
		server: server, scratch: opts.Scratch, path: filepath.Join(dir, "mirror.json"), reading: store.NewTurn(), pushing: store.NewTurn(),
		onServer: map[plumbing.Hash]bool{},
	}
	if err := s.load(); err != nil {
		return nil, err
	}
	if err := local.Init(dir); err != nil {
		return nil, err
	}
	repo, err := local.Find(dir)
	if err != nil {
		return nil, err
	}
	opts.Ledger = filepath.Join(dir, "ledger")
	if s.Store, err = local.Open(repo, opts); err != nil {
		return nil, err
	}
	if s.offline = s.Refresh(ctx); s.offline != nil && (s.state.Head == "" || !errors.Is(s.offline, remote.ErrUnavailable)) {
		return nil, errors.Join(s.offline, s.Close())
	}
	return s, nil
}

// Offline implements store.Shared.
func (s *Store) Offline() error { return s.offline }

func (s *Store) load() error {
	s.state = state{Version: stateVersion, Fetched: store.Refs{}}
	data, err := os.ReadFile(s.path)
	if err == nil {
		err = json.Unmarshal(data, &s.state)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read %s: %w", s.path, err)
	}
	if s.state.Version != stateVersion {
		return fmt.Errorf("%s has version %d, and this program reads version %d", s.path, s.state.Version, stateVersion)
	}
	s.refs = maps.Clone(s.state.Fetched)
	return nil
}

func (s *Store) saveLocked() error {
	data, err := json.Marshal(s.state)
	if err != nil {
		return err
	}
	return disk.ReplaceFile(disk.Host{}, s.path, data)
}

// Close implements store.Store.
func (s *Store) Close() error {
	s.server.Close()
	return s.Store.Close()
}

// Refresh implements store.Shared. It fetches nothing: Ref does.
func (s *Store) Refresh(ctx context.Context) error {
	return s.reading.Do(ctx, func() error {
		refs, err := s.server.Refs(ctx)
		if err != nil {
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.refs = refs.Values
		if head := cmp.Or(refs.Head, s.state.Head, store.DefaultBranch); head != s.state.Head {
			s.state.Head = head
			return s.saveLocked()
		}
		return nil
	})
}

// HeadBranch implements store.Store.
func (s *Store) HeadBranch() (plumbing.ReferenceName, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.Head, nil
}

// RefNames implements store.Store.
func (s *Store) RefNames() ([]plumbing.ReferenceName, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return store.BranchesAndTags(maps.Keys(s.refs)), nil
}

// Ref implements store.Store. It fetches the ref's history if that is not here,
// and then returns the value that it fetched.
func (s *Store) Ref(ctx context.Context, name plumbing.ReferenceName) (plumbing.Hash, error) {
	s.mu.Lock()
	if name == plumbing.HEAD {
		name = s.state.Head
	}
	h := s.refs[name]
	ready := h.IsZero() || s.onServer[h] && s.state.Fetched[name] == h
	s.mu.Unlock()
	if ready {
		return h, nil
	}
	err := s.reading.Do(ctx, func() (err error) {
		s.mu.Lock()
		was := s.refs[name]
		s.mu.Unlock()
		h = was
		// A pack comes with all that it names, so one object stands for its history.
		if _, err = s.Stat(h); errors.Is(err, store.ErrMissing) {
			h, err = s.fetch(ctx, name)
		}
		if err != nil {
			return err
		}
		return s.note(name, was, h)
	})
	return h, err
}

// note records a ref's value on the server, whose objects are here. If the ref
// is no longer known as was, newer news has come meanwhile.
func (s *Store) note(name plumbing.ReferenceName, was, h plumbing.Hash) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refs[name] == was {
		s.refs[name] = h
	}
	if h.IsZero() {
		return nil
	}
	if s.onServer[h] = true; s.state.Fetched[name] == h {
		return nil
	}
	s.state.Fetched[name] = h
	return s.saveLocked()
}

// SwapRef implements store.Store.
func (s *Store) SwapRef(ctx context.Context, name plumbing.ReferenceName, from, to plumbing.Hash) error {
	objects, err := transfer.NewWalk(s.Store, func(h plumbing.Hash) (bool, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		return h == from || s.onServer[h], nil
	}).History(ctx, to)
	if err != nil {
		return err
	}
	b := pack.NewBuilder(s.scratch)
	defer b.Close()
	if err := transfer.AsStored(ctx, b, s.Store, objects); err != nil {
		return err
	}
	return s.pushing.Do(ctx, func() error {
		if err := s.server.Push(ctx, name, from, to, b); err != nil {
			return err
		}
		return s.note(name, from, to)
	})
}
