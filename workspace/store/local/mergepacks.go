package local

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

const (
	// maxSmallPacks is how many of our packs gather before they are merged.
	maxSmallPacks = 50
	// mergeDelay keeps a merge away from the commit that made it due. Like git's
	// own repacking, it would upset a git fsck that a script runs next.
	mergeDelay = time.Minute
	// smallPack is the size above which a pack is not worth copying again.
	smallPack = 8 << 20
	// gcLifetime is how long git itself believes a gc.pid file.
	gcLifetime = 12 * time.Hour
)

// record notes a pack of ours, and starts a merge if there are many.
func (s *Store) record(id plumbing.Hash) {
	n, err := s.ledger.add(id)
	if err != nil {
		s.opts.Log.Warn("could not record a pack for merging", "error", err)
	}
	if n > 5*maxSmallPacks {
		s.hurryMerge()
	}
	if n <= maxSmallPacks || !s.merging.CompareAndSwap(false, true) {
		return
	}
	s.merger.Go(func() {
		defer s.merging.Store(false)
		select {
		case <-s.hurry:
		case <-time.After(mergeDelay):
		}
		if err := s.mergePacks(); err != nil {
			s.opts.Log.Warn("could not merge packs", "error", err)
		}
	})
}

func (s *Store) hurryMerge() {
	select {
	case s.hurry <- struct{}{}:
	default:
	}
}

// mergePacks replaces our small packs with one. It drops no object.
func (s *Store) mergePacks() error {
	if gc, err := os.Stat(s.path("gc.pid")); err == nil && time.Since(gc.ModTime()) < gcLifetime {
		return nil
	}
	ids := s.ledger.list()
	b := pack.NewBuilder(s.opts.Scratch)
	defer b.Close()
	merged, err := s.gather(b, ids)
	if err != nil || len(merged) < 2 {
		// A damaged pack is not tried again.
		return errors.Join(err, s.ledger.drop(ids))
	}
	id, unkeep, err := s.writePack(b)
	if err != nil {
		return err
	}
	defer unkeep()
	for _, old := range merged {
		// A commit in flight may have written the same pack again, and keeps it.
		if stem := s.packStem(old); old != id && !isFile(stem+".keep") {
			err = errors.Join(err, s.remove(stem+".idx"), s.remove(stem+".pack"))
		}
	}
	err = errors.Join(err, s.ledger.drop(ids))
	_, addErr := s.ledger.add(id)
	_, scanErr := s.rescan()
	return errors.Join(err, addErr, scanErr)
}

// gather adds to b those of our packs that may be deleted, and returns them.
func (s *Store) gather(b *pack.Builder, ids []plumbing.Hash) (gathered []plumbing.Hash, err error) {
	if s.config.isTrue("extensions.preciousobjects") || isDir(filepath.Join(s.packDir(), "multi-pack-index.d")) {
		return nil, nil
	}
	indexed, err := s.multiPackNames()
	if err != nil {
		return nil, err
	}
	view, err := s.rescan()
	if err != nil {
		return nil, err
	}
	open := map[string]*packFile{}
	for _, p := range view.packs {
		open[filepath.Base(p.stem)] = p
	}
	for _, id := range ids {
		stem := s.packStem(id)
		p := open[filepath.Base(stem)]
		if p == nil || p.size > smallPack || isFile(stem+".keep") || bytes.Contains(indexed, []byte(id.String())) {
			continue
		}
		if p.HasDeltas() { // It was fetched, and would grow.
			continue
		}
		if err := b.AddPack(p.Reader); err != nil {
			return nil, err
		}
		gathered = append(gathered, id)
	}
	return gathered, nil
}

// multiPackNames returns the start of git's multi-pack index, where it names the packs that it needs.
func (s *Store) multiPackNames() ([]byte, error) {
	f, err := os.Open(filepath.Join(s.packDir(), "multi-pack-index"))
	if absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, 4<<20))
}
