package bucket

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/sync/errgroup"

	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

const (
	// indexBatch is how much of indexes is fetched at once in looking for an object.
	indexBatch = 256 << 10
	// maxFetches is how many indexes are fetched at once.
	maxFetches = 16
	// maxLookups bounds the tries at reading from packs that other servers keep merging.
	maxLookups = 8
)

// onPacks calls use with the packs, and again if one was deleted after a merge.
func (s *Store) onPacks(use func([]*packFile) error) (err error) {
	for range maxLookups {
		packs := *s.packs.Load()
		if err = use(packs); !errors.Is(err, s3remote.ErrNoKey) {
			return err
		}
		gone := slices.DeleteFunc(slices.Clone(packs), func(p *packFile) bool { return !p.gone.Load() })
		if err := s.Refresh(s.ctx); err != nil {
			return err
		}
		for _, p := range gone {
			s.dropPending(p)
		}
		if slices.Equal(packs, *s.packs.Load()) {
			return fmt.Errorf("a pack has been deleted from the bucket: %w", err)
		}
	}
	return err
}

// loadAll fetches indexes. It goes on after a failure, since another pack may do.
func loadAll(packs []*packFile) error {
	var fetches errgroup.Group
	fetches.SetLimit(maxFetches)
	for _, p := range packs {
		if p.loaded.Load() == nil {
			fetches.Go(func() error {
				_, err := p.load()
				return err
			})
		}
	}
	return fetches.Wait()
}

// find fetches indexes only until it has the object, the newest first.
func find(packs []*packFile, h plumbing.Hash) (*contents, int64, error) {
	var failure error
	for tried := 0; ; {
		for _, p := range packs {
			if c := p.loaded.Load(); c != nil {
				if offset, ok := c.Find(h); ok {
					return c, offset, nil
				}
			}
		}
		if tried == len(packs) || errors.Is(failure, remote.ErrUnavailable) {
			return nil, 0, cmp.Or(failure, store.ErrMissing)
		}
		first := tried
		for size := int64(0); tried < len(packs); tried++ {
			if p := packs[tried]; p.loaded.Load() == nil {
				if size += p.Index; size > indexBatch && size > p.Index {
					break
				}
			}
		}
		failure = cmp.Or(loadAll(packs[first:tried]), failure)
	}
}

// onObject calls use with the place of an object.
func (s *Store) onObject(h plumbing.Hash, use func(c *contents, offset int64) error) error {
	err := s.onPacks(func(packs []*packFile) error {
		c, offset, err := find(packs, h)
		if err != nil {
			return err
		}
		return use(c, offset)
	})
	if err != nil {
		return fmt.Errorf("read %s: %w", h, err)
	}
	return nil
}

// Stat implements store.Store.
func (s *Store) Stat(h plumbing.Hash) (pack.Header, error) {
	o, err := s.Read(h, -1)
	return o.Header, err
}

// Read implements store.Store.
func (s *Store) Read(h plumbing.Hash, limit int64) (o pack.Object, err error) {
	err = s.onObject(h, func(c *contents, offset int64) (err error) {
		if header, known := c.header(h); known && header.Size > limit {
			o = pack.Object{Header: header}
			return nil
		}
		o, err = c.Read(h, offset, limit)
		return err
	})
	if err != nil {
		return pack.Object{}, err
	}
	return o, nil
}

// Stream implements store.Store.
func (s *Store) Stream(h plumbing.Hash, w io.Writer) error {
	out := resumingWriter{w: w}
	return s.onObject(h, func(c *contents, offset int64) error {
		out.at = 0
		return c.Stream(h, offset, &out)
	})
}

// resumingWriter passes each byte on once, though the stream may start again from another pack.
type resumingWriter struct {
	w           io.Writer
	at, written int64
}

func (r *resumingWriter) Write(p []byte) (int, error) {
	skip := int(min(r.written-r.at, int64(len(p))))
	n, err := r.w.Write(p[skip:])
	r.at, r.written = r.at+int64(skip+n), r.written+int64(n)
	return skip + n, err
}

// readers fetches every index.
func (s *Store) readers() (readers []*pack.Reader, err error) {
	err = s.onPacks(func(packs []*packFile) error {
		if err := loadAll(packs); err != nil {
			return err
		}
		for _, p := range packs {
			readers = append(readers, p.loaded.Load().Reader)
		}
		return nil
	})
	return readers, err
}

// Match implements store.Store.
func (s *Store) Match(prefix string) (found []plumbing.Hash, err error) {
	readers, err := s.readers()
	for _, r := range readers {
		found = append(found, r.Match(prefix)...)
	}
	plumbing.HashesSort(found)
	return slices.Compact(found), err
}

// CopyPacked adds to b those of the objects that are in packs with deltas, as they
// are stored. The caller must add the rest, which it returns. No merge deletes such a pack.
func (s *Store) CopyPacked(b *pack.Builder, objects map[plumbing.Hash]bool) (rest []plumbing.Hash, err error) {
	var readers []*pack.Reader
	for _, p := range *s.packs.Load() {
		if p.Deltas {
			c, err := p.load()
			if err != nil {
				return nil, err
			}
			readers = append(readers, c.Reader)
		}
	}
	return b.CopyAll(readers, objects)
}
