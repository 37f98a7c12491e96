// Package clock is a map with a budget, which evicts by the CLOCK algorithm.
// A hit takes a shared lock and allocates nothing, which the request path needs.
package clock

import (
	"sync"
	"sync/atomic"
)

// overhead is what a slot and its map entry cost, in bytes.
const overhead = 128

type slot[K comparable, V any] struct {
	key   K
	value V
	cost  int64
	used  atomic.Bool
	next  *slot[K, V]
}

// Cache is safe for concurrent use.
type Cache[K comparable, V any] struct {
	budget int64

	mu    sync.RWMutex
	slots map[K]*slot[K, V]
	last  *slot[K, V] // in a ring: last.next is the next to be considered for eviction
	cost  int64
}

// New returns a cache whose values cost at most budget bytes together. A value
// that alone costs more stays until the next Put.
func New[K comparable, V any](budget int64) *Cache[K, V] {
	return &Cache[K, V]{budget: budget, slots: map[K]*slot[K, V]{}}
}

// Get returns the value under key.
func (c *Cache[K, V]) Get(key K) (value V, ok bool) {
	c.mu.RLock()
	s := c.slots[key]
	c.mu.RUnlock()
	if s == nil {
		return value, false
	}
	if !s.used.Load() {
		s.used.Store(true)
	}
	return s.value, true
}

// Put adds value unless key has one, and returns the value that key now has.
func (c *Cache[K, V]) Put(key K, value V, cost int64) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.slots[key]; s != nil {
		return s.value
	}
	s := &slot[K, V]{key: key, value: value, cost: cost + overhead}
	for c.last != nil && c.cost+s.cost > c.budget {
		c.stepLocked()
	}
	if c.last == nil {
		s.next = s
	} else {
		s.next, c.last.next = c.last.next, s
	}
	c.last, c.slots[key] = s, s
	c.cost += s.cost
	return value
}

// stepLocked evicts the oldest slot, or spares it once if it has been used.
func (c *Cache[K, V]) stepLocked() {
	s := c.last.next
	if s.used.Swap(false) {
		c.last = s
		return
	}
	delete(c.slots, s.key)
	c.cost -= s.cost
	if s == c.last {
		c.last = nil
	} else {
		c.last.next = s.next
	}
}
