package live

import (
	"container/list"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/source"
)

const (
	parallelFetches = 8
	// failureTime is how long a failure is repeated to callers before the source is asked again.
	failureTime = time.Second
)

// mount is the cache of one source.
type mount struct {
	source.Mount
	set   *Set
	above *junction
	tag   vfs.Ino

	turn    chan struct{} // holds a token during a listing or an edit, so that neither undoes the other
	fetches chan struct{}
	// While down is set only one caller waits, since each ties up one of a front end's workers.
	down    atomic.Bool
	waiting atomic.Int32

	mu      sync.RWMutex
	root    *node
	nodes   map[vfs.Ino]*node
	expires time.Time // of the listing
	listing *flight
	cached  list.List // the nodes that have content, the oldest first
	memory  int64
	disk    int64
}

func newMount(s *Set, settings source.Mount, above *junction, tag vfs.Ino) *mount {
	m := &mount{Mount: settings, set: s, above: above, tag: tag, turn: make(chan struct{}, 1), fetches: make(chan struct{}, parallelFetches)}
	m.root = m.newNode(tag, m.At, !m.IsFile)
	m.nodes = map[vfs.Ino]*node{tag: m.root}
	return m
}

// flight is work on a source, which any number of callers may wait for.
type flight struct {
	deadline time.Time // callers give up here, though the work may go on
	done     chan struct{}
	// These are set before done is closed.
	err   error
	ended time.Time
}

// start runs work once it has a token of room.
func (m *mount) start(room chan struct{}, work func(context.Context) error) *flight {
	f := &flight{deadline: m.deadline(), done: make(chan struct{})}
	m.set.running.Go(func() {
		defer close(f.done)
		select {
		case room <- struct{}{}:
			f.err = work(m.set.ctx)
			<-room
		case <-time.After(m.Timeout):
			f.err = source.ErrTimeout
		}
		f.ended = m.set.opts.now()
		if _, expected := f.err.(refusal); !expected { //nolint:errorlint // it is never wrapped
			m.down.Store(errors.Is(f.err, source.ErrTimeout) || errors.Is(f.err, remote.ErrUnavailable))
			if f.err != nil && m.set.ctx.Err() == nil {
				m.set.opts.Log.Warn("a live source failed", "source", m.Name, "error", f.err)
			}
		}
	})
	return f
}

// refusal is an answer of the view's own, which reaches the caller. An errno from a source never does.
type refusal struct{ error }

// joinable reports whether f is still running, or has only just failed.
func (m *mount) joinable(f *flight) bool {
	if f == nil {
		return false
	}
	select {
	case <-f.done:
		return f.err != nil && m.set.opts.now().Sub(f.ended) < failureTime
	default:
		return true
	}
}

// wait gives EIO for all that goes wrong with the source.
func (m *mount) wait(f *flight, deadline time.Time) error {
	defer m.waiting.Add(-1)
	if m.waiting.Add(1) > 1 && m.down.Load() {
		deadline = time.Now().Add(m.Timeout / 20)
	}
	select {
	case <-f.done:
	default:
		select {
		case <-f.done:
		case <-time.After(min(time.Until(deadline), time.Until(f.deadline))):
			return syscall.EIO
		}
	}
	if r, ok := f.err.(refusal); ok { //nolint:errorlint // it is never wrapped
		return r.error
	} else if f.err != nil {
		return syscall.EIO
	}
	return nil
}

// fresh returns once the listing is within its cache time.
func (m *mount) fresh(c *vfs.Caller) error {
	f, err := m.beginListing(c)
	if f == nil {
		return err
	}
	return m.wait(f, f.deadline)
}

// beginListing returns nil if there is nothing to wait for.
func (m *mount) beginListing(c *vfs.Caller) (*flight, error) {
	m.mu.RLock()
	current := m.set.opts.now().Before(m.expires)
	m.mu.RUnlock()
	switch {
	case current:
		return nil, nil
	case c.NoWait:
		return nil, vfs.ErrWouldBlock
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.set.opts.now().Before(m.expires) {
		return nil, nil
	}
	if !m.joinable(m.listing) {
		m.listing = m.start(m.turn, m.list)
	}
	return m.listing, nil
}

func (m *mount) list(ctx context.Context) error {
	items, err := m.Items(ctx)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.IsFile {
		m.updateLocked(m.root, items[0])
	} else {
		m.mergeLocked(m.root, 0, items)
	}
	m.expires = m.set.opts.now().Add(m.CacheTime)
	return nil
}

// rootAttr never asks the source, so that the folder above does not depend on it. Once the listing
// has expired it shows a change, or an NFS client would keep its own copy of that listing for good.
func (m *mount) rootAttr() vfs.Attr {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.IsFile && !m.set.opts.now().Before(m.expires) && m.root.attr.Ctime.Time().Before(m.expires) {
		m.touchLocked(m.root)
	}
	return m.root.attr
}

// node finds a node in a current listing.
func (m *mount) node(c *vfs.Caller, ino vfs.Ino) (*node, error) {
	if err := m.fresh(c); err != nil {
		return nil, err
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	if n := m.nodes[ino]; n != nil {
		return n, nil
	}
	return nil, syscall.ESTALE
}

// stat returns a node's attributes, fetching it if nothing else tells its size.
func (m *mount) stat(c *vfs.Caller, n *node) (vfs.Attr, error) {
	if attr, measured := m.known(n); measured {
		return attr, nil
	}
	err := m.measure(c, m.deadline(), n)
	attr, _ := m.known(n)
	return attr, err
}

func (m *mount) known(n *node) (attr vfs.Attr, measured bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return n.attr, n.measured
}

// measure fetches several files at once.
func (m *mount) measure(c *vfs.Caller, deadline time.Time, nodes ...*node) error {
	if c.NoWait {
		return vfs.ErrWouldBlock
	}
	flights := make([]*flight, len(nodes))
	for i, n := range nodes {
		flights[i] = m.beginFetch(n)
	}
	for _, f := range flights {
		if f != nil {
			if err := m.wait(f, deadline); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *mount) deadline() time.Time { return time.Now().Add(m.Timeout) }
