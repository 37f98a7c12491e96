package local

import (
	"maps"
	"slices"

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
	todo := maps.Clone(objects)
	for _, p := range view.packs {
		whole, err := b.Copy(p.Reader, todo, objects)
		if err != nil {
			return nil, err
		}
		rest = append(rest, whole...)
	}
	return slices.AppendSeq(rest, maps.Keys(todo)), nil
}
