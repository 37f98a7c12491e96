// Package memory is a store that ends with the process.
package memory

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

// Store is a store.Store that keeps compressed packs in memory, and drops none.
type Store struct {
	scratch *pack.Scratch

	mu      sync.RWMutex
	objects map[plumbing.Hash]location
	refs    map[plumbing.ReferenceName]plumbing.Hash
	pins    map[plumbing.Hash]bool
}

var _ store.Store = (*Store)(nil)

type location struct {
	pack   *pack.Reader
	offset int64
}

// New returns an empty store.
func New(scratch *pack.Scratch) *Store {
	return &Store{
		scratch: scratch, objects: map[plumbing.Hash]location{},
		refs: map[plumbing.ReferenceName]plumbing.Hash{}, pins: map[plumbing.Hash]bool{},
	}
}

func (s *Store) find(h plumbing.Hash) (location, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	at, ok := s.objects[h]
	if !ok {
		return at, fmt.Errorf("read %s: %w", h, store.ErrMissing)
	}
	return at, nil
}

// Stat implements store.Store.
func (s *Store) Stat(h plumbing.Hash) (pack.Header, error) {
	o, err := s.Read(h, -1)
	return o.Header, err
}

// Read implements store.Store.
func (s *Store) Read(h plumbing.Hash, limit int64) (pack.Object, error) {
	at, err := s.find(h)
	if err != nil {
		return pack.Object{}, err
	}
	return at.pack.Read(h, at.offset, limit)
}

// Stream implements store.Store.
func (s *Store) Stream(h plumbing.Hash, w io.Writer) error {
	at, err := s.find(h)
	if err != nil {
		return err
	}
	return at.pack.Stream(h, at.offset, w)
}

// Match implements store.Store.
func (s *Store) Match(prefix string) (found []plumbing.Hash, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for h := range s.objects {
		if strings.HasPrefix(h.String(), prefix) {
			found = append(found, h)
		}
	}
	return found, nil
}

// Shallow implements store.Store.
func (s *Store) Shallow() (map[plumbing.Hash]bool, error) { return nil, nil }

// AddPack implements store.Store.
func (s *Store) AddPack(_ context.Context, b *pack.Builder) (release func(), err error) {
	data := bytes.NewBuffer(make([]byte, 0, b.Size()))
	index, _, err := b.WriteIndexed(data)
	if err != nil {
		return nil, err
	}
	r, err := pack.NewReader(bytes.NewReader(data.Bytes()), b.Size(), index, s.scratch)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for h, offset := range index.All() {
		s.objects[h] = location{r, offset}
	}
	return func() {}, nil
}

// Ref implements store.Store.
func (s *Store) Ref(_ context.Context, name plumbing.ReferenceName) (plumbing.Hash, error) {
	if name == plumbing.HEAD {
		name = store.DefaultBranch
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.refs[name], nil
}

// RefNames implements store.Store.
func (s *Store) RefNames() ([]plumbing.ReferenceName, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return store.BranchesAndTags(maps.Keys(s.refs)), nil
}

// HeadBranch implements store.Store.
func (s *Store) HeadBranch() (plumbing.ReferenceName, error) { return store.DefaultBranch, nil }

// SwapRef implements store.Store.
func (s *Store) SwapRef(_ context.Context, name plumbing.ReferenceName, from, to plumbing.Hash) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refs[name] != from {
		return store.ErrMoved
	}
	s.refs[name] = to
	return nil
}

// Pin implements store.Store.
func (s *Store) Pin(h plumbing.Hash) error {
	if _, err := s.find(h); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pins[h] = true
	return nil
}

// Unpin implements store.Store.
func (s *Store) Unpin(hashes []plumbing.Hash) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range hashes {
		delete(s.pins, h)
	}
	return nil
}

// Pins implements store.Store.
func (s *Store) Pins() ([]plumbing.Hash, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.pins)), nil
}

// Close implements store.Store.
func (s *Store) Close() error { return nil }
