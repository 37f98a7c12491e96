// Package parallel runs the turns of a loop at once.
package parallel

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Workers is how many goroutines can compute at once. A server has more Go processors than cores.
func Workers() int { return min(runtime.GOMAXPROCS(0), runtime.NumCPU()) }

// For calls do for each i below n, on every processor, until one call fails or ctx ends.
func For(ctx context.Context, n int, do func(i int) error) error {
	return Limit(ctx, Workers(), n, func(_ context.Context, i int) error { return do(i) })
}

// Limit is For with a chosen number of workers, for turns that mostly wait. Their context ends when one fails.
func Limit(ctx context.Context, workers, n int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	// A goroutine for each turn would spend more on growing its stack than a short turn takes.
	for range min(n, workers) {
		group.Go(func() (err error) {
			for i := int(next.Add(1) - 1); i < n && err == nil; i = int(next.Add(1) - 1) {
				if err = ctx.Err(); err == nil {
					err = do(ctx, i)
				}
			}
			return err
		})
	}
	return group.Wait()
}
