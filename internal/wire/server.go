package wire

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// acceptPause is the wait after accepting has failed for want of resources.
const acceptPause = 20 * time.Millisecond

// Server runs a Protocol on any number of listeners.
type Server struct {
	protocol Protocol
	log      *slog.Logger
	ops      []string
	buffers  buffers
	slots    chan struct{} // one for each worker that runs in a shared slot
	running  sync.WaitGroup
	bytes    atomic.Int64 // in waiting requests
	direct   atomic.Int32 // readers that keep a processor

	requests                            []atomic.Uint64
	accepted, refused, deferred, panics atomic.Uint64

	mu           sync.Mutex
	listeners    map[net.Listener]struct{}
	conns        map[*Conn]struct{}
	keyless      []*Conn // oldest first
	keylessLarge []*Conn
	stopped      chan struct{} // made by Shutdown, and closed when all has ended
}

// NewServer returns a server of p. A nil log discards.
func NewServer(p Protocol, log *slog.Logger) *Server {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	ops := p.Ops()
	return &Server{
		protocol: p, log: log, ops: ops,
		slots:     make(chan struct{}, MaxWorkers),
		requests:  make([]atomic.Uint64, len(ops)),
		listeners: map[net.Listener]struct{}{},
		conns:     map[*Conn]struct{}{},
	}
}

// Serve accepts connections from a TCP or unix listener, and closes it. It
// returns nil after Shutdown.
func (s *Server) Serve(l net.Listener) error {
	defer l.Close()
	if !s.listen(l) {
		return nil
	}
	defer s.running.Done()
	for {
		sock, err := l.Accept()
		switch {
		case err == nil:
			if err := s.start(sock); err != nil {
				_ = sock.Close()
				return err
			}
		case exhausted(err):
			s.mu.Lock()
			s.evictLocked(s.keyless)
			s.mu.Unlock()
			time.Sleep(acceptPause)
		case s.unlisten(l):
			return nil
		default:
			return fmt.Errorf("accept: %w", err)
		}
	}
}

func exhausted(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) ||
		errors.Is(err, syscall.ENOBUFS) || errors.Is(err, syscall.ENOMEM)
}

func (s *Server) listen(l net.Listener) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped != nil {
		return false
	}
	s.listeners[l] = struct{}{}
	s.running.Add(1)
	return true
}

// unlisten forgets l, and reports whether it was Shutdown that closed it.
func (s *Server) unlisten(l net.Listener) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.listeners, l)
	return s.stopped != nil
}

func (s *Server) start(sock net.Conn) error {
	host, ok := sock.(syscall.Conn)
	if !ok {
		return fmt.Errorf("serve: a %T is not a TCP or unix socket", sock)
	}
	raw, err := host.SyscallConn()
	if err != nil {
		return fmt.Errorf("serve: %w", err)
	}
	c := newConn(s, sock, raw)
	if !s.add(c) {
		_ = sock.Close()
		return nil
	}
	c.handler = s.protocol.Open(c)
	s.running.Go(c.read)
	return nil
}

func (s *Server) add(c *Conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped != nil {
		return false
	}
	if (len(s.conns) >= MaxConns || len(s.keyless) >= MaxKeyless) && !s.evictLocked(s.keyless) {
		s.refused.Add(1)
		return false
	}
	s.accepted.Add(1)
	s.conns[c] = struct{}{}
	s.keyless = append(s.keyless, c)
	// Held apart from any goroutine, since the reading can change hands.
	s.running.Add(1)
	return true
}

// evictLocked closes the oldest of some keyless connections, if there is one.
func (s *Server) evictLocked(among []*Conn) bool {
	if len(among) == 0 {
		return false
	}
	c := among[0]
	s.refused.Add(1)
	s.unlistLocked(c)
	c.Close()
	return true
}

func (s *Server) unlistLocked(c *Conn) {
	is := func(other *Conn) bool { return other == c }
	s.keyless, s.keylessLarge = slices.DeleteFunc(s.keyless, is), slices.DeleteFunc(s.keylessLarge, is)
}

func (s *Server) admit(c *Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unlistLocked(c)
}

func (s *Server) noteLarge(c *Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.keyless, c) {
		return
	}
	if len(s.keylessLarge) >= MaxKeylessLarge {
		s.evictLocked(s.keylessLarge)
	}
	s.keylessLarge = append(s.keylessLarge, c)
}

func (s *Server) remove(c *Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unlistLocked(c)
	delete(s.conns, c)
	s.running.Done()
}

// Shutdown stops accepting, answers what has been read, and closes every
// connection. If ctx ends first it drops those that are left, and returns
// ctx's error without waiting for calls that are still in the FS.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	if s.stopped == nil {
		s.stopped = make(chan struct{})
		for l := range s.listeners {
			_ = l.Close()
		}
		for c := range s.conns {
			c.stop()
		}
		go func() {
			s.running.Wait()
			close(s.stopped)
		}()
	}
	s.mu.Unlock()
	select {
	case <-s.stopped:
		return nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		c.Close()
	}
	return ctx.Err()
}

// Stats returns the server's counters.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	open := len(s.conns)
	s.mu.Unlock()
	stats := Stats{
		Connections: open, Accepted: s.accepted.Load(), Refused: s.refused.Load(),
		Deferred: s.deferred.Load(), Panics: s.panics.Load(), Requests: map[string]uint64{},
	}
	for op, name := range s.ops {
		if n := s.requests[op].Load(); n > 0 && name != "" {
			stats.Requests[name] += n
		}
	}
	return stats
}

// Count adds one to an operation, for a request that holds several.
func (r *Request) Count(op int) { r.conn.server.count(op) }

func (s *Server) count(op int) {
	if op >= 0 && op < len(s.requests) {
		s.requests[op].Add(1)
	}
}

func (s *Server) opName(op int) string {
	if op >= 0 && op < len(s.ops) {
		return s.ops[op]
	}
	return ""
}
