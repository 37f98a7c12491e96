package local

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/sync/errgroup"

	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

func (s *Store) packDir() string { return s.path("objects", "pack") }

func (s *Store) packStem(id plumbing.Hash) string {
	return filepath.Join(s.packDir(), "pack-"+id.String())
}

// AddPack implements store.Store.
func (s *Store) AddPack(_ context.Context, b *pack.Builder) (release func(), err error) {
	defer explain(&err, "write a pack")
	if b.Len() == 0 {
		return func() {}, nil
	}
	id, unkeep, err := s.writePack(b)
	if err != nil {
		return nil, err
	}
	return func() {
		unkeep()
		s.record(id)
	}, nil
}

// writePack installs a pack with a .keep file, so that git gc leaves it alone
// while no ref names its objects.
func (s *Store) writePack(b *pack.Builder) (id plumbing.Hash, unkeep func(), err error) {
	if err := s.makeDirs(s.packDir()); err != nil {
		return id, nil, err
	}
	tempPack, tempIndex := s.tempPath(s.packDir()), s.tempPath(s.packDir())
	if id, err = s.stagePack(b, tempPack, tempIndex); err != nil {
		return id, nil, errors.Join(err, s.remove(tempPack), s.remove(tempIndex))
	}
	stem := s.packStem(id)
	unkeep = func() {
		if err := s.remove(stem + ".keep"); err != nil {
			s.opts.Log.Warn("a .keep file was left behind, until the next start", "error", err)
		}
	}
	if err = s.claim(stem + ".keep"); errors.Is(err, fs.ErrExist) {
		unkeep, err = func() {}, nil // The same pack is here, and another keeps it.
	}
	if err == nil {
		err = s.disk.Rename(tempPack, stem+".pack")
	}
	if err == nil {
		err = s.disk.Rename(tempIndex, stem+".idx")
	}
	if err == nil {
		err = s.disk.SyncDir(s.packDir())
	}
	if err == nil {
		_, err = s.rescan()
	}
	if err != nil {
		if !isFile(stem + ".idx") {
			err = errors.Join(err, s.remove(stem+".pack"))
		}
		unkeep()
		return id, nil, errors.Join(err, s.remove(tempPack), s.remove(tempIndex))
	}
	return id, unkeep, nil
}

// stagePack writes a pack and its index, and syncs the two at once.
func (s *Store) stagePack(b *pack.Builder, packPath, indexPath string) (id plumbing.Hash, err error) {
	f, err := s.create(packPath, 0o444)
	if err != nil {
		return id, err
	}
	if id, err = b.WritePack(f); err != nil {
		return id, errors.Join(err, f.Close())
	}
	var syncing errgroup.Group
	syncing.Go(func() error { return errors.Join(f.Sync(), f.Close()) })
	index, err := b.Index(id)
	if err == nil {
		err = s.writeFile(indexPath, 0o444, index)
	}
	return id, errors.Join(err, syncing.Wait())
}
