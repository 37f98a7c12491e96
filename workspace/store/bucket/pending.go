package bucket

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/minio/minio-go/v7"

	"github.com/wsfsd/wsfsd/internal/disk"
	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

// AddPack implements store.Store. The pack is pending until the next swap lists it,
// so that a commit needs one conditional write. Meanwhile a pin records it on disk.
func (s *Store) AddPack(ctx context.Context, b *pack.Builder) (release func(), err error) {
	if b.Len() == 0 {
		return func() {}, nil
	}
	p, err := s.upload(ctx, b)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = append(s.pending, p)
	s.arrangeLocked()
	return func() {}, nil
}

// adopt takes in a manifest that the bucket has.
func (s *Store) adopt(m *manifest, etag string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.manifest, s.etag = m, etag
	s.pending = slices.DeleteFunc(s.pending, func(p *packFile) bool { return m.knows(p.Name) || p.gone.Load() })
	s.arrangeLocked()
}

// arrangeLocked sets packs, and keeps the indexes that are loaded.
func (s *Store) arrangeLocked() {
	open := map[packName]*packFile{}
	for _, p := range *s.packs.Load() {
		open[p.Name] = p
	}
	packs := make([]*packFile, 0, len(s.manifest.Packs)+len(s.pending))
	for _, info := range s.manifest.Packs {
		p := open[info.Name]
		if p == nil {
			p = &packFile{packInfo: info, store: s}
		}
		packs = append(packs, p)
	}
	packs = append(packs, s.pending...)
	slices.Reverse(packs)
	s.packs.Store(&packs)
}

// doubtPending notes that a manifest which lists the pending packs may have been written.
func (s *Store) doubtPending() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.pending {
		p.doubted.Store(true)
	}
}

// dropPending forgets a pack that is gone. It was listed after all, and then merged.
func (s *Store) dropPending(gone *packFile) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = slices.DeleteFunc(s.pending, func(p *packFile) bool { return p == gone })
	s.arrangeLocked()
}

// listPending adds the pending packs to m. One that m does not know, and that
// still exists, was never listed: a manifest forgets a pack only once it is deleted.
func (s *Store) listPending(ctx context.Context, m *manifest) error {
	s.mu.Lock()
	pending := slices.Clone(s.pending)
	s.mu.Unlock()
	for _, p := range pending {
		var err error
		if p.doubted.Load() {
			err = s.s3.Do(ctx, func() error {
				_, err := s.s3.Client.StatObject(ctx, s.s3.Bucket, s.s3.Prefix+p.Name.key(), minio.StatObjectOptions{})
				return err
			})
		}
		switch {
		case err == nil:
			m.Packs = append(m.Packs, p.packInfo)
		case errors.Is(err, s3remote.ErrNoKey):
			p.gone.Store(true)
		default:
			return err
		}
	}
	return nil
}

// state is what one user keeps on its own disk, in bucket.json.
type state struct {
	Version  int        `json:"version"`
	Manifest *manifest  `json:"manifest"`
	Pending  []packInfo `json:"pending"`
	Pins     []string   `json:"pins"`
}

const stateVersion = 1

func (s *Store) statePath() string { return filepath.Join(s.opts.Dir, "bucket.json") }

func (s *Store) load() error {
	data, err := os.ReadFile(s.statePath())
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(s.opts.Dir, 0o700); err != nil {
			return err
		}
		return disk.Host{}.SyncDir(filepath.Dir(s.opts.Dir))
	}
	var saved state
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", s.statePath(), err)
	}
	if saved.Version != stateVersion || saved.Manifest == nil {
		return fmt.Errorf("%s is damaged, or not of version %d", s.statePath(), stateVersion)
	}
	for _, hex := range saved.Pins {
		s.pins[plumbing.NewHash(hex)] = true
	}
	for _, info := range saved.Pending {
		s.pending = append(s.pending, &packFile{packInfo: info, store: s})
	}
	s.doubtPending()
	s.adopt(saved.Manifest, "")
	return nil
}

func (s *Store) saveLocked() error {
	saved := state{Version: stateVersion, Manifest: s.manifest}
	for _, p := range s.pending {
		saved.Pending = append(saved.Pending, p.packInfo)
	}
	for h := range s.pins {
		saved.Pins = append(saved.Pins, h.String())
	}
	data, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	return disk.ReplaceFile(disk.Host{}, s.statePath(), data)
}

// Pin implements store.Store.
func (s *Store) Pin(h plumbing.Hash) error {
	if _, err := s.Stat(h); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pins[h] = true
	return s.saveLocked()
}

// Unpin implements store.Store.
func (s *Store) Unpin(hashes []plumbing.Hash) error {
	if len(hashes) == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range hashes {
		delete(s.pins, h)
	}
	return s.saveLocked()
}

// Pins implements store.Store.
func (s *Store) Pins() ([]plumbing.Hash, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.pins)), nil
}
