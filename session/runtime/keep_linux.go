package runtime

import (
	"log/slog"
	"sync"
	"time"

	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
)

const (
	// A namespace that no command uses is kept for idleTime, and at most maxIdle of them are.
	idleTime = 5 * time.Minute
	maxIdle  = 8
)

// namespaces keeps one namespace for each session that has run a command lately.
// Commands of one session share it, and so see each other's writes at once.
type namespaces struct {
	log     *slog.Logger
	closing sync.WaitGroup

	mu  sync.Mutex
	all map[*session.Session]*kept
}

type kept struct {
	open func() (*namespace, error) // does its work once
	home vfs.Ino

	// namespaces.mu guards these.
	users  int
	idle   time.Time // since when it has had no users
	expiry *time.Timer
}

func (p *namespaces) acquire(s *session.Session) (n *namespace, release func(), err error) {
	home, err := findHome(s)
	if err != nil {
		return nil, nil, err
	}
	p.mu.Lock()
	k := p.all[s]
	if k == nil || k.home != home { // a rollback can replace HOME
		p.dropLocked(s)
		k = &kept{home: home, open: sync.OnceValues(func() (*namespace, error) { return newNamespace(s, home, p.log) })}
		p.all[s] = k
	}
	if k.users++; k.expiry != nil {
		k.expiry.Stop()
	}
	p.mu.Unlock()

	if n, err = k.open(); err != nil {
		p.forget(s)
		return nil, nil, err
	}
	return n, func() { p.release(s, k) }, nil
}

func (p *namespaces) release(s *session.Session, k *kept) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if k.users--; k.users > 0 {
		return
	}
	if p.all[s] != k {
		p.discard(k)
		return
	}
	k.idle, k.expiry = time.Now(), time.AfterFunc(idleTime, func() { p.expire(s) })
	oldest, idle := s, 0
	for other, o := range p.all {
		if o.users == 0 {
			if idle++; o.idle.Before(p.all[oldest].idle) {
				oldest = other
			}
		}
	}
	if idle > maxIdle {
		p.dropLocked(oldest)
	}
}

func (p *namespaces) expire(s *session.Session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if k := p.all[s]; k != nil && k.users == 0 {
		p.dropLocked(s)
	}
}

func (p *namespaces) forget(s *session.Session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropLocked(s)
}

// dropLocked leaves a namespace that is in use to its last user.
func (p *namespaces) dropLocked(s *session.Session) {
	k := p.all[s]
	delete(p.all, s)
	if k != nil && k.users == 0 {
		k.expiry.Stop()
		p.discard(k)
	}
}

// discard works in the background, since unmounting a large cache takes a while.
func (p *namespaces) discard(k *kept) {
	p.closing.Go(func() {
		if n, err := k.open(); err == nil {
			n.close()
		}
	})
}

func (p *namespaces) close() {
	p.mu.Lock()
	for s := range p.all {
		p.dropLocked(s)
	}
	p.mu.Unlock()
	p.closing.Wait()
}
