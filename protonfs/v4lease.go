package protonfs

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// ticks is a time in seconds, counted by sweeps. A server that was stopped or
// starved therefore expires nobody for its own silence.
type ticks int

const (
	// leaseTime is how long a client that has hung up keeps its state. Linux renews
	// after two thirds of it, and then gives back the delegations that it has not used.
	leaseTime ticks = 30
	// pausedTime is how long a silent client that is still connected keeps others
	// from a file. If it keeps nobody from anything, it stays for as long as its connection.
	pausedTime ticks = 90

	maxClients = 4096
)

// clientTable is the NFSv4 clients of a server, and their leases.
type clientTable struct {
	server *Server
	states atomic.Int64 // opens, locks and delegations of all clients

	sweeping sync.Mutex // held for each sweep, and taken before mu

	mu      sync.Mutex
	clients map[lineage]*client
	keyless []*client   // oldest first; some have shown a key since
	timer   *time.Timer // of the next sweep, if there is anything to sweep
	stopped bool
}

func (t *clientTable) find(id clientID) *client {
	t.mu.Lock()
	defer t.mu.Unlock()
	if cl := t.clients[id.lineage()]; cl != nil && cl.id == id {
		return cl
	}
	return nil
}

// add gives cl an ID, and what former had before a restart. It reports whether there was room.
func (t *clientTable) add(cl *client, former clientID) bool {
	if victim := t.surplus(); victim != nil {
		t.end(victim)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.clients) >= maxClients {
		return false
	}
	cl.id = former.successor()
	if t.clients[former.lineage()] != nil || !t.server.grace.bequeath(cl) {
		for cl.id = 0; cl.id == 0 || t.clients[cl.id.lineage()] != nil; {
			cl.id = clientID(random64())
		}
		t.keyless = append(t.keyless, cl)
	}
	t.clients[cl.id.lineage()] = cl
	t.scheduleLocked()
	return true
}

// surplus returns the oldest client that has shown no key, if the table is full.
func (t *clientTable) surplus() *client {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.keyless = slices.DeleteFunc(t.keyless, func(cl *client) bool { return cl.keyed.Load() })
	if len(t.clients) < maxClients || len(t.keyless) == 0 {
		return nil
	}
	return t.keyless[0]
}

// end frees all that a client has. If it has shown a key, that waits for the disk.
func (t *clientTable) end(cl *client) {
	cl.mu.Lock()
	records := cl.recordsLocked()
	cl.ended, cl.sessions = true, nil
	cl.conn.v4.remove(cl)
	cl.mu.Unlock()
	// Once another has had its locks, the client must not be able to reclaim them.
	t.server.records.forget(records)
	t.server.grace.release(cl.id.lineage())
	cl.free()

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.clients[cl.id.lineage()] == cl {
		delete(t.clients, cl.id.lineage())
	}
	t.keyless = slices.DeleteFunc(t.keyless, func(other *client) bool { return other == cl })
}

func (t *clientTable) scheduleLocked() {
	if t.timer == nil && !t.stopped && (len(t.clients) > 0 || t.server.grace.active.Load()) {
		t.timer = time.AfterFunc(time.Second, func() {
			t.sweep()
			t.mu.Lock()
			defer t.mu.Unlock()
			t.timer = nil
			t.scheduleLocked()
		})
	}
}

// sweep lets one tick pass.
func (t *clientTable) sweep() {
	t.sweeping.Lock()
	defer t.sweeping.Unlock()
	t.mu.Lock()
	clients, stopped := slices.Collect(maps.Values(t.clients)), t.stopped
	t.mu.Unlock()
	if stopped {
		return
	}
	t.server.grace.tick(&t.server.records)
	for _, cl := range clients {
		expired, obsolete := cl.tick()
		t.server.records.forget(obsolete)
		if expired {
			t.end(cl)
		}
	}
}

// tick reports whether the client's lease is over, and which of its records are of withdrawn keys.
func (cl *client) tick() (expired bool, obsolete []record) {
	cl.mu.Lock()
	defer cl.mu.Unlock()
	cl.checkRecallsLocked()
	cl.ageRevokedLocked()
	obsolete = cl.dropWithdrawnLocked()
	if cl.silent++; cl.silent <= leaseTime {
		return false, obsolete
	}
	cl.revokeAllLocked()
	return cl.conn.link.HungUp() || cl.silent > pausedTime && (!cl.keyed.Load() || cl.excludesLocked()), obsolete
}

// stop ends the sweeps and frees all state. The records stay, for the next server.
func (t *clientTable) stop() {
	t.sweeping.Lock()
	defer t.sweeping.Unlock()
	t.mu.Lock()
	clients := slices.Collect(maps.Values(t.clients))
	if t.stopped = true; t.timer != nil {
		t.timer.Stop()
	}
	t.mu.Unlock()
	for _, cl := range clients {
		cl.free()
	}
	t.server.grace.stop()
}
