package protonfs

import (
	"container/list"
	"hash/maphash"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// replayDepth is how many replies each connection keeps. A busy client
	// therefore never pushes out those of a client that is reconnecting.
	replayDepth = 256
	// A closed connection's replies are kept for orphanLife, and at most maxOrphans of them in all.
	orphanLife = 2 * time.Minute
	maxOrphans = 16384
	// maxResult is the longest result of a procedure that is cached: CREATE's.
	maxResult = 4 + 4 + handleXDRSize + postOpSize + 28 + postOpSize
)

// replayCache is the duplicate-request cache (RFC 1813, section 4.5). It lets a
// call that cannot run twice be answered twice.
//
// Cloned guests send the same bytes from the same address, and only one of them
// may be told that it made or removed a name. So a reply belongs to a
// connection, and passes to another only if that is its successor: the first
// has hung up, and sent nothing since the second began. In any doubt the call
// runs again, since a false EEXIST or ENOENT does less harm than a false success.
// What no server can tell from a reconnect is a clone that begins just after
// the winner has hung up.
type replayCache struct {
	seed  maphash.Seed
	now   func() time.Time
	epoch atomic.Uint64 // how many connections have made a call
	// draining is set once the server hangs up on every client, which says nothing about them.
	draining atomic.Bool

	mu       sync.Mutex
	byDigest map[uint64]*replay // the newest with that digest
	closed   list.List          // of *replayLog, oldest first
	orphans  int
}

// replayLog is one connection's part of the cache.
type replayLog struct {
	host   netip.Addr
	hungUp func() bool // asks the socket, which knows before the connection's reader does

	born, lastCall atomic.Uint64 // the epochs of its first call and its latest

	// These are guarded by replayCache.mu.
	ring     []*replay
	next     int
	closedAt time.Time
}

// replay is one call and its result. replayCache.mu guards it.
type replay struct {
	owner   *replayLog // nil once it is out of the cache
	older   *replay    // the next with the same digest
	digest  uint64
	xid     uint32
	running bool
	failed  bool
	done    chan struct{} // made by a duplicate that waits
	size    int
	result  [maxResult]byte
}

// callID identifies a call.
type callID struct {
	xid    uint32
	digest uint64
	// exclusive marks an exclusive CREATE. Its verifier makes it a duplicate
	// whatever its XID, so the digest leaves that out.
	exclusive bool
}

// verdict is what to do with a call.
type verdict uint8

const (
	runCall      verdict = iota
	runContested         // run it, but another client has won with the same verifier
	sendResult           // it has run
	awaitResult          // it is running for a connection that has gone
	dropCall             // the client gets its answer to the other copy
)

// claim is the cache's answer to a call.
type claim struct {
	verdict verdict
	replay  *replay         // after a call runs, pass it to finish
	done    <-chan struct{} // for awaitResult: when it closes, claim again
}

func newReplayCache(now func() time.Time) *replayCache {
	return &replayCache{seed: maphash.MakeSeed(), now: now, byDigest: map[uint64]*replay{}}
}

// identify digests what makes two calls the same. It leaves out the
// credential's stamp, which a client may renew when it sends a call again.
func (c *replayCache) identify(xid, procedure, uid uint32, args []byte, exclusive bool) callID {
	key := struct {
		args                uint64
		xid, procedure, uid uint32
		exclusive           uint32
	}{maphash.Bytes(c.seed, args), xid, procedure, uid, 0}
	if exclusive {
		key.xid, key.exclusive = 0, 1
	}
	return callID{xid, maphash.Comparable(c.seed, key), exclusive}
}

// heard notes that a call of any kind arrived. Only the connection's reader calls it.
func (c *replayCache) heard(l *replayLog) {
	switch epoch := c.epoch.Load(); {
	case l.born.Load() == 0:
		epoch = c.epoch.Add(1)
		l.lastCall.Store(epoch)
		l.born.Store(epoch)
	case l.lastCall.Load() != epoch && !l.hungUp(): // A backlog is no sign of life.
		l.lastCall.Store(epoch)
	}
}

func (c *replayCache) succeedsLocked(l, old *replayLog) bool {
	return l.host == old.host && old.lastCall.Load() < l.born.Load() &&
		(!old.closedAt.IsZero() || old.hungUp()) && !c.draining.Load()
}

// claim decides about a call on l. For sendResult, it appends the result to out.
func (c *replayCache) claim(l *replayLog, id callID, out *[]byte) claim {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expireLocked()
	r, v := c.findLocked(l, id)
	switch {
	case r == nil && v == dropCall:
		return claim{verdict: dropCall}
	case r == nil:
		r = c.addLocked(l, id)
		r.failed = v == runContested // so that it does not pass for the winner meanwhile
		return claim{verdict: v, replay: r}
	case r.owner != l:
		// The result passes on once, so of two clones that both resend, one runs the call again.
		c.placeLocked(l, r)
	case r.running && r.done == nil:
		return claim{verdict: dropCall}
	}
	if r.running {
		if r.done == nil {
			r.done = make(chan struct{})
		}
		return claim{verdict: awaitResult, done: r.done}
	}
	*out = append(*out, r.result[:r.size]...)
	return claim{verdict: sendResult}
}

// findLocked returns the call that id repeats, or else the verdict on a new call.
func (c *replayCache) findLocked(l *replayLog, id callID) (*replay, verdict) {
	var inherited, winner *replay
	overtaken := false
	for r := c.byDigest[id.digest]; r != nil; r = r.older {
		if winner == nil && !r.failed {
			winner = r
		}
		switch {
		case r.xid != id.xid:
		case r.owner == l:
			return r, sendResult
		case inherited == nil && c.succeedsLocked(l, r.owner):
			inherited = r
		case r.owner.host == l.host && r.owner.born.Load() > l.born.Load():
			overtaken = true
		}
	}
	switch {
	case inherited != nil:
		return inherited, sendResult
	case overtaken && l.hungUp():
		// The client gave up on this connection, and the copy that it sent on the next one ran first.
		return nil, dropCall
	case id.exclusive && winner != nil && winner.owner != l && !c.succeedsLocked(l, winner.owner):
		return nil, runContested
	}
	return nil, runCall
}

// addLocked records a call that is about to run, in the memory of l's oldest if it can.
func (c *replayCache) addLocked(l *replayLog, id callID) *replay {
	r := c.evictLocked(l)
	if r == nil {
		r = new(replay)
	}
	r.digest, r.xid, r.running = id.digest, id.xid, true
	r.older, c.byDigest[id.digest] = c.byDigest[id.digest], r
	c.placeLocked(l, r)
	return r
}

// evictLocked makes room in l, and returns a record that nothing else uses, or nil.
func (c *replayCache) evictLocked(l *replayLog) *replay {
	if l.next == len(l.ring) {
		l.ring = append(l.ring, nil)
	}
	r := l.ring[l.next]
	l.ring[l.next] = nil
	if r == nil || r.owner != l {
		return nil
	}
	c.removeLocked(r)
	if r.running || r.done != nil {
		return nil
	}
	return r
}

func (c *replayCache) placeLocked(l *replayLog, r *replay) {
	c.evictLocked(l)
	r.owner, l.ring[l.next] = l, r
	l.next = (l.next + 1) % replayDepth
}

func (c *replayCache) removeLocked(r *replay) {
	switch newest := c.byDigest[r.digest]; {
	case newest != r:
		for newest.older != r {
			newest = newest.older
		}
		newest.older = r.older
	case r.older != nil:
		c.byDigest[r.digest] = r.older
	default:
		delete(c.byDigest, r.digest)
	}
	r.owner, r.older = nil, nil
}

// finish stores a call's result. An empty one means that the call did not run, and forgets it.
func (c *replayCache) finish(r *replay, result []byte, failed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r.running, r.failed, r.size = false, failed, copy(r.result[:], result)
	if len(result) == 0 && r.owner != nil {
		c.removeLocked(r)
	}
	if r.done != nil {
		close(r.done)
	}
}

// close keeps l's results for its successor. No call on l is running.
func (c *replayCache) close(l *replayLog) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(l.ring) > 0 {
		l.closedAt = c.now()
		c.closed.PushBack(l)
		c.orphans += len(l.ring)
	}
	c.expireLocked()
}

func (c *replayCache) expireLocked() {
	for c.closed.Len() > 0 {
		l := c.closed.Front().Value.(*replayLog)
		if c.orphans <= maxOrphans && c.now().Sub(l.closedAt) < orphanLife {
			return
		}
		c.closed.Remove(c.closed.Front())
		c.orphans -= len(l.ring)
		for _, r := range l.ring {
			if r != nil && r.owner == l {
				c.removeLocked(r)
			}
		}
	}
}
