package session

import (
	"sync/atomic"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

// clock follows the wall clock, but never repeats and never goes back, even
// across a restart. So a reading can name a change.
type clock struct {
	wall func() time.Time
	last atomic.Int64
}

func (c *clock) tick() vfs.Time {
	now := c.wall().UnixNano()
	for {
		last := c.last.Load()
		if next := max(now, last+1); c.last.CompareAndSwap(last, next) {
			return vfs.Time(next)
		}
	}
}

// observe is for recovery, before any tick.
func (c *clock) observe(t vfs.Time) { c.last.Store(max(c.last.Load(), int64(t))) }
