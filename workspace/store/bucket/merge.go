package bucket

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

const (
	// minMerge is the fewest packs that are worth merging.
	minMerge = 16
	// maxMerge is the most bytes that one merge copies.
	maxMerge = 256 << 20
)

// errOvertaken means that another server has merged one of the same packs.
var errOvertaken = errors.New("another server merged first")

// choose returns the small packs that should become one. It leaves those that are
// more than twice all smaller ones together, so a byte is copied only a few times.
func choose(packs []packInfo) []packInfo {
	packs = slices.DeleteFunc(slices.Clone(packs), func(p packInfo) bool { return p.Deltas })
	slices.SortStableFunc(packs, func(a, b packInfo) int { return cmp.Compare(a.size(), b.size()) })
	var n int
	var total int64
	for i, p := range packs {
		if total+p.size() > maxMerge {
			break
		}
		if p.size() <= 2*total {
			n = i + 1
		}
		total += p.size()
	}
	if n < minMerge {
		return nil
	}
	return packs[:n]
}

func (s *Store) startMerge() {
	if choose(s.current().Packs) == nil || !s.merging.CompareAndSwap(false, true) {
		return
	}
	s.merger.Go(func() {
		defer s.merging.Store(false)
		err := s.merge(s.ctx)
		if err != nil && s.ctx.Err() == nil && !errors.Is(err, errOvertaken) && !errors.Is(err, s3remote.ErrNoKey) {
			s.opts.Log.Warn("could not merge packs", "error", err)
		}
	})
}

// merge replaces small packs with one, and deletes those that the merge before retired.
func (s *Store) merge(ctx context.Context) error {
	before := s.current()
	chosen := choose(before.Packs)
	inputs := slices.DeleteFunc(slices.Clone(*s.packs.Load()), func(p *packFile) bool { return !slices.Contains(chosen, p.packInfo) })
	if len(inputs) < minMerge {
		return nil
	}
	b := pack.NewBuilder(s.opts.Scratch)
	defer b.Close()
	if err := gather(b, inputs); err != nil {
		return err
	}
	merged, err := s.upload(ctx, b)
	if err != nil {
		return err
	}
	var deleted []packName
	for _, name := range before.Retired {
		if err := s.remove(ctx, name.key()); err != nil {
			s.opts.Log.Warn("could not delete packs that were merged", "error", err)
			break
		}
		deleted = append(deleted, name)
	}
	err = s.rewrite(ctx, func(m *manifest, _ bool) error {
		if m.knows(merged.Name) {
			return errDone
		}
		m.Retired = slices.DeleteFunc(m.Retired, func(name packName) bool { return slices.Contains(deleted, name) })
		return m.replace(inputs, merged.packInfo)
	})
	if errors.Is(err, errOvertaken) {
		// No manifest lists it, and no write that is still on its way can succeed.
		return cmp.Or(s.remove(ctx, merged.Name.key()), err)
	}
	return err
}

// gather puts commits and trees first, since a new server reads every tree and few files.
func gather(b *pack.Builder, inputs []*packFile) error {
	if err := loadAll(inputs); err != nil {
		return err
	}
	for _, blobs := range []bool{false, true} {
		for _, p := range inputs {
			c := p.loaded.Load()
			err := b.AddSome(c.Reader, func(h plumbing.Hash) bool {
				header, _ := c.header(h)
				return (header.Type == plumbing.BlobObject) == blobs
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// replace retires inputs, and lists merged in place of the first.
func (m *manifest) replace(inputs []*packFile, merged packInfo) error {
	for i, p := range inputs {
		switch at := m.position(p.Name); {
		case at < 0:
			return errOvertaken
		case i == 0:
			m.Packs[at] = merged
		default:
			m.Packs = slices.Delete(m.Packs, at, at+1)
		}
		m.Retired = append(m.Retired, p.Name)
	}
	return nil
}
