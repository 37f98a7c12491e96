package protonfs

import (
	"net/netip"
	"testing"
	"time"
)

type replayTest struct {
	*replayCache
	clock time.Time
}

func newReplayTest() *replayTest {
	c := &replayTest{clock: time.Unix(1, 0)}
	c.replayCache = newReplayCache(func() time.Time { return c.clock })
	return c
}

func (c *replayTest) connect() *replayLog {
	l := &replayLog{hungUp: func() bool { return false }}
	c.heard(l)
	return l
}

// send makes a call, which succeeds if it is run.
func (c *replayTest) send(l *replayLog, xid uint32) verdict {
	var out []byte
	claim := c.claim(l, c.identify(xid, 0, 0, nil, false), &out)
	if claim.replay != nil {
		c.finish(claim.replay, []byte("done"), false)
	}
	return claim.verdict
}

func TestTheCacheIsBounded(t *testing.T) {
	c := newReplayTest()
	xid := uint32(0)
	for range 2 * maxOrphans / replayDepth {
		l := c.connect()
		for range 2 * replayDepth {
			xid++
			c.send(l, xid)
		}
		c.close(l)
	}
	if len(c.byDigest) != maxOrphans {
		t.Errorf("the cache holds %d results, want %d", len(c.byDigest), maxOrphans)
	}
	c.clock = c.clock.Add(orphanLife)
	if c.send(c.connect(), xid) != runCall || len(c.byDigest) != 1 {
		t.Errorf("%d results outlived their time", len(c.byDigest))
	}
}

func TestABusyClientDoesNotPushOutAnothersResults(t *testing.T) {
	c := newReplayTest()
	busy, dropped := c.connect(), c.connect()
	c.send(dropped, 0)
	c.close(dropped)
	xid := uint32(0)
	flood := func() {
		for range maxOrphans {
			xid++
			c.send(busy, xid)
		}
	}
	if n := testing.AllocsPerRun(1, flood); n > 10 {
		t.Errorf("%v allocations in %d calls", n, maxOrphans)
	}
	if got := c.send(c.connect(), 0); got != sendResult {
		t.Errorf("got the verdict %d", got)
	}
}

func TestAnotherHostInheritsNothing(t *testing.T) {
	c := newReplayTest()
	first := c.connect()
	c.send(first, 1)
	c.close(first)
	second := c.connect()
	second.host = netip.IPv6Loopback()
	if got := c.send(second, 1); got != runCall {
		t.Errorf("got the verdict %d", got)
	}
}

func TestACallThatItsDuplicateOvertookIsDropped(t *testing.T) {
	c := newReplayTest()
	first, second := c.connect(), c.connect()
	first.hungUp = func() bool { return true }
	c.send(second, 1)
	if got := c.send(first, 1); got != dropCall {
		t.Errorf("got the verdict %d", got)
	}
}

func TestACallReadLateFromADeadConnectionIsInherited(t *testing.T) {
	c := newReplayTest()
	first, second := c.connect(), c.connect()
	first.hungUp = func() bool { return true }
	c.heard(first)
	c.send(first, 1)
	if got := c.send(second, 1); got != sendResult {
		t.Errorf("got the verdict %d", got)
	}
}

func TestNothingIsInheritedDuringShutdown(t *testing.T) {
	c := newReplayTest()
	first, second := c.connect(), c.connect()
	c.draining.Store(true)
	c.send(first, 1)
	c.close(first)
	if got := c.send(second, 1); got != runCall {
		t.Errorf("got the verdict %d", got)
	}
}
