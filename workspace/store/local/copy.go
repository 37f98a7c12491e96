package local

import (
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

// CopyPacked adds to b those of the objects that can be copied as they are
// stored, deltas included. The caller must add the rest, which it returns.
func (s *Store) CopyPacked(b *pack.Builder, objects map[plumbing.Hash]bool) (rest []plumbing.Hash, err error) {
	defer explain(&err, "copy from the packs of %s", s.CommonDir)
	view, err := s.rescan()
	if err != nil {
		return nil, err
	}
	readers := make([]*pack.Reader, len(view.packs))
	for i, p := range view.packs {
		readers[i] = p.Reader
	}
	return b.CopyAll(readers, objects)
}
