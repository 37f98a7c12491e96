package fusefs

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
)

// maxWait bounds the wait for an invalidation. The kernel needs a directory's
// lock for one, and a process that is stopped can hold that for good.
const maxWait = 2 * time.Second

// kernelCache knows which nodes the kernel has, and tells it which are stale.
//
// It holds each node until the kernel forgets it, which covers open files,
// mappings and working directories alike.
type kernelCache struct {
	changes atomic.Uint64 // counts outside changes. It moves only under mu.
	wake    chan struct{}

	mu      sync.Mutex
	fs      vfs.FS // nil before the start and after the end
	root    vfs.Ino
	lookups map[vfs.Ino]uint64
	pending *batch
	last    *batch // the newest, sent or not
}

// batch is what has gone stale since the kernel was last told.
type batch struct {
	nodes map[vfs.Ino]struct{}
	names map[session.Name]struct{}
	sent  chan struct{}
}

func newKernelCache() *kernelCache { return &kernelCache{wake: make(chan struct{}, 1)} }

func (k *kernelCache) start(fsys vfs.FS, root vfs.Ino) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.fs, k.root, k.lookups = fsys, root, map[vfs.Ino]uint64{root: 1}
	_ = fsys.Hold(root) // if it has gone, every request will say so
}

func (k *kernelCache) stop() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for ino := range k.lookups {
		k.fs.Release(ino)
	}
	k.fs, k.lookups = nil, nil
	close(k.wake)
}

// remember counts a reply that gives the kernel a node. It returns for how long
// the reply is good: not at all if a change came after the count seen, because
// that change found nothing to invalidate.
func (k *kernelCache) remember(ino vfs.Ino, seen uint64) (seconds uint64) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.lookups[ino]++; k.lookups[ino] == 1 {
		_ = k.fs.Hold(ino) // if it has gone, the next request will say so
	}
	return k.goodFor(ino, seen)
}

func (k *kernelCache) goodFor(ino vfs.Ino, seen uint64) (seconds uint64) {
	if k.changes.Load() != seen || ino.IsForeign() {
		return 0
	}
	return cacheSeconds
}

func (f *fileSystem) Forget(id, count uint64) {
	k, ino := f.cache, f.ino(id)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.lookups[ino] > count {
		k.lookups[ino] -= count
	} else if k.lookups[ino] > 0 {
		delete(k.lookups, ino)
		k.fs.Release(ino)
	}
}

func (k *kernelCache) has(ino vfs.Ino) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.lookups[ino] > 0
}

// Invalidate makes the kernel drop what a change has made wrong. It is for session.Session.Follow.
func (s *Server) Invalidate(stale session.Stale) {
	if b := s.cache.add(stale); stale.MayWait {
		b.wait()
	}
}

// Settle waits until the kernel has been told of every change so far.
func (s *Server) Settle() {
	s.cache.mu.Lock()
	last := s.cache.last
	s.cache.mu.Unlock()
	last.wait()
}

func (b *batch) wait() {
	if b != nil {
		select {
		case <-b.sent:
		case <-time.After(maxWait):
		}
	}
}

// add returns nil if the kernel has none of what is stale.
func (k *kernelCache) add(stale session.Stale) (b *batch) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.changes.Add(1)
	for _, ino := range stale.Nodes {
		if k.lookups[ino] > 0 {
			b = k.pendingLocked()
			b.nodes[ino] = struct{}{}
		}
	}
	for _, name := range stale.Names {
		if k.lookups[name.Dir] > 0 {
			b = k.pendingLocked()
			b.names[name] = struct{}{}
		}
	}
	return b
}

func (k *kernelCache) pendingLocked() *batch {
	if k.pending == nil {
		k.pending = &batch{map[vfs.Ino]struct{}{}, map[session.Name]struct{}{}, make(chan struct{})}
		k.last = k.pending
		k.wake <- struct{}{} // there is room: the last one was taken before pending was
	}
	return k.pending
}

// notify sends batches until stop. It has a goroutine to itself, since the
// kernel may finish a request of its own before it takes a notice.
func (k *kernelCache) notify(conn *fuse.Server) {
	for range k.wake {
		k.mu.Lock()
		b := k.pending
		k.pending = nil
		k.mu.Unlock()
		// Names go first: they wait for a listing in progress, which the directory's notice then drops.
		for name := range b.names {
			conn.EntryNotify(swap(uint64(name.Dir), k.root), name.Name)
		}
		for ino := range b.nodes {
			k.notifyNode(conn, ino)
		}
		b.nodes, b.names = nil, nil
		close(b.sent)
	}
}

// notifyNode tries again while the reply that introduces the node, or the
// kernel's word that it has forgotten it, is on its way.
func (k *kernelCache) notifyNode(conn *fuse.Server, ino vfs.Ino) {
	for pause := 20 * time.Microsecond; pause < maxWait/2; pause *= 2 {
		if conn.InodeNotify(swap(uint64(ino), k.root), 0, 0) != fuse.ENOENT || !k.has(ino) {
			return
		}
		time.Sleep(pause)
	}
}
