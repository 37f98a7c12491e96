package transfer

import (
	"context"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/internal/parallel"
	"github.com/wsfsd/wsfsd/workspace/progress"
	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

// maxInline is the largest object that is copied through memory.
const maxInline = 1 << 20

// copier is a store whose objects can be copied without inflating them.
type copier interface {
	CopyPacked(b *pack.Builder, objects map[plumbing.Hash]bool) (rest []plumbing.Hash, err error)
}

func read(from store.Store, h plumbing.Hash, limit int64) (pack.Object, error) {
	if h == emptyTree {
		return pack.Object{Header: pack.Header{Type: plumbing.TreeObject}, Data: []byte{}}, nil
	}
	return from.Read(h, limit)
}

// AsStored adds objects to b, keeping what deltas it can. That is the fastest way, and the smallest.
func AsStored(ctx context.Context, b *pack.Builder, from store.Store, objects Objects) error {
	rest := slices.Concat(objects.Structure, objects.Blobs)
	if c, ok := from.(copier); ok {
		set := make(map[plumbing.Hash]bool, len(rest))
		for _, h := range rest {
			set[h] = true
		}
		var err error
		if rest, err = c.CopyPacked(b, set); err != nil {
			return err
		}
	}
	return addWhole(ctx, b, from, rest, parallel.Workers())
}

// InOrder adds objects to b whole, with the trees together, so that few ranges of the pack serve a reader.
func InOrder(ctx context.Context, b *pack.Builder, from store.Store, objects Objects) error {
	if err := addWhole(ctx, b, from, objects.Structure, 1); err != nil {
		return err
	}
	return addWhole(ctx, b, from, objects.Blobs, parallel.Workers())
}

func addWhole(ctx context.Context, b *pack.Builder, from store.Store, hashes []plumbing.Hash, workers int) error {
	meter := progress.Start(ctx, "packing", progress.Objects, int64(len(hashes)))
	defer meter.Finish()
	return parallel.Limit(ctx, workers, len(hashes), func(_ context.Context, i int) error {
		defer meter.Add(1)
		h := hashes[i]
		o, err := read(from, h, maxInline)
		switch {
		case err != nil:
			return err
		case o.Data != nil:
			return b.AddBytes(h, o.Type, o.Data)
		}
		return b.AddStream(h, o.Header, func(w io.Writer) error { return from.Stream(h, w) })
	})
}
