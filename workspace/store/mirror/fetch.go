package mirror

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

// smallFetch is the size up to which a pack is stored without deltas, so that it can be merged with others.
const smallFetch = 64 << 10

// fetch brings in a ref's history, and returns its value.
func (s *Store) fetch(ctx context.Context, name plumbing.ReferenceName) (plumbing.Hash, error) {
	s.mu.Lock()
	haves := slices.Collect(maps.Values(s.state.Fetched))
	s.mu.Unlock()
	h, err := s.server.Fetch(ctx, name, haves, func(in io.Reader) error { return s.receive(ctx, in) })
	if err == nil && !h.IsZero() {
		_, err = s.Stat(h)
	}
	return h, err
}

func (s *Store) receive(ctx context.Context, in io.Reader) error {
	file, err := s.scratch.TempFile()
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := io.Copy(file, in)
	if err != nil {
		return err
	}
	r, err := pack.Scan(ctx, file, size, s.scratch)
	if err != nil {
		return err
	}
	b := pack.NewBuilder(s.scratch)
	defer b.Close()
	if err := repack(b, r, size > smallFetch); err != nil {
		return err
	}
	release, err := s.AddPack(ctx, b)
	if err == nil {
		release()
	}
	return err
}

func repack(b *pack.Builder, r *pack.Reader, keepDeltas bool) (err error) {
	all := map[plumbing.Hash]bool{}
	for h := range r.All() {
		all[h] = true
	}
	rest := slices.Collect(maps.Keys(all))
	if keepDeltas {
		if rest, err = b.CopyAll([]*pack.Reader{r}, all); err != nil {
			return err
		}
	}
	for _, h := range rest {
		offset, _ := r.Find(h)
		o, err := r.Read(h, offset, -1)
		if err == nil {
			err = b.AddStream(h, o.Header, func(w io.Writer) error { return r.Stream(h, offset, w) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}
