package protonfs

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/wsfsd/wsfsd/vfs"
)

const (
	// graceTime is how long after a restart a client has to come back. An idle one
	// notices when it next renews its lease.
	graceTime = leaseTime + 5
	// reclaimTime is how long one that has come back has to finish reclaiming.
	reclaimTime ticks = 90
)

// Recover makes NFSv4 locks outlast a restart. The server notes in dir which
// clients have state under which key. Those that the last server noted get a
// grace period, in their own trees only, which ends as soon as they have all
// reclaimed. exports is all that there are. Call it once, before any front end serves.
func (s *Server) Recover(dir string, exports []*vfs.Export) error {
	s.records.dir = dir
	records, err := s.records.load()
	if err != nil {
		return fmt.Errorf("read the records of NFSv4 clients: %w", err)
	}
	byFSID := make(map[uint64]*vfs.Export, len(exports))
	for _, e := range exports {
		byFSID[e.Credentials.FSID] = e
	}
	s.records.forget(slices.DeleteFunc(records, func(r record) bool {
		e := byFSID[r.fsid]
		if e != nil {
			s.grace.add(r, e)
		}
		return e != nil
	}))
	s.clients.mu.Lock()
	defer s.clients.mu.Unlock()
	s.clients.scheduleLocked()
	return nil
}

// graceTable is the clients that have yet to reclaim, and the trees that wait for them.
type graceTable struct {
	active atomic.Bool

	mu      sync.Mutex
	age     ticks
	clients map[lineage]*absentee
	trees   map[*vfs.LockTable]*treeGrace
}

type absentee struct {
	had  map[*vfs.Export]recordKind
	back bool // and the records are its own again
}

type treeGrace struct {
	waiting int // for that many entries of an absentee.had
	kinds   recordKind
	end     func()
}

func (g *graceTable) add(r record, e *vfs.Export) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.active.Swap(true) {
		g.clients, g.trees = map[lineage]*absentee{}, map[*vfs.LockTable]*treeGrace{}
	}
	table := e.FS.Locks()
	if g.clients[r.lineage] == nil {
		g.clients[r.lineage] = &absentee{had: map[*vfs.Export]recordKind{}}
	}
	if g.trees[table] == nil {
		g.trees[table] = &treeGrace{end: table.BeginGrace()}
	}
	had, tree := g.clients[r.lineage].had, g.trees[table]
	if _, counted := had[e]; !counted {
		tree.waiting++
	}
	had[e] |= r.kind
	tree.kinds |= r.kind
}

// bequeath gives a client that nobody else can reach yet the records of its
// lineage, and reports whether there were any.
func (g *graceTable) bequeath(cl *client) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	a := g.clients[cl.id.lineage()]
	if a == nil {
		return false
	}
	a.back = true
	cl.keyed.Store(true)
	for e, kinds := range a.had {
		cl.tenancyLocked(e).recorded = kinds
	}
	return true
}

// covers reports whether state of that kind may yet be reclaimed in e's tree.
func (g *graceTable) covers(e *vfs.Export, kind recordKind) bool {
	if !g.active.Load() {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	tree := g.trees[e.FS.Locks()]
	return tree != nil && tree.kinds&kind != 0
}

// awaits reports whether a client may reclaim under e's key.
func (g *graceTable) awaits(l lineage, e *vfs.Export) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	a := g.clients[l]
	return a != nil && a.had[e] != 0
}

// release stops waiting for a client.
func (g *graceTable) release(l lineage) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.releaseLocked(l)
}

func (g *graceTable) releaseLocked(l lineage) {
	a := g.clients[l]
	if a == nil {
		return
	}
	for e := range a.had {
		tree := g.trees[e.FS.Locks()]
		if tree.waiting--; tree.waiting == 0 {
			tree.end()
			delete(g.trees, e.FS.Locks())
		}
	}
	delete(g.clients, l)
	g.active.Store(len(g.clients) > 0)
}

// tick gives up on the clients that are late. Their records go before anyone can take their locks.
func (g *graceTable) tick(folder *recordFolder) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.age++
	var late []lineage
	var records []record
	for l, a := range g.clients {
		if !a.back && g.age > graceTime {
			for e, kinds := range a.had {
				records = append(records, kinds.records(l, e)...)
			}
		} else if g.age <= reclaimTime {
			continue
		}
		late = append(late, l)
	}
	folder.forget(records)
	for _, l := range late {
		g.releaseLocked(l)
	}
}

func (g *graceTable) stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for l := range g.clients {
		g.releaseLocked(l)
	}
}
