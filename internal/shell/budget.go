package shell

import (
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	// DefaultBudget lets four scripts use their default limit at once.
	DefaultBudget = 4 * DefaultMemory
	// unbudgeted is what a script may use without asking, so that the usual ones never wait.
	unbudgeted = 8 << 20
)

// Budget bounds the memory of all the scripts that share it. A script that needs
// much waits once, for all of its limit, so none waits while it holds a share.
// The wait counts toward its timeout.
type Budget struct {
	size int64
	free *semaphore.Weighted
}

// NewBudget returns a budget of size bytes. A script with a higher limit takes all of it.
func NewBudget(size int64) *Budget { return &Budget{size, semaphore.NewWeighted(size)} }

// share is a run's part of the budget.
type share struct {
	ask     sync.Once
	size    int64
	refused bool // the run ended first
}

func (r *run) reserve() {
	b := r.opts.Budget
	if b == nil {
		return
	}
	r.share.ask.Do(func() {
		size := min(int64(r.opts.Memory), b.size)
		if r.share.refused = b.free.Acquire(r.ctx, size) != nil; !r.share.refused {
			r.share.size = size
		}
	})
	if r.share.refused {
		panic(halt{})
	}
}

func (r *run) giveBack() {
	if r.share.size > 0 {
		r.opts.Budget.free.Release(r.share.size)
	}
}
