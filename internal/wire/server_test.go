package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
)

// slow echoes, but for a message that begins with "slow", which waits for gate on a worker.
type slow struct {
	gate    chan struct{}
	waiting atomic.Int32
}

func newSlow() *slow { return &slow{gate: make(chan struct{})} }

func (s *slow) handle(c *Conn, r *Request) error {
	if strings.HasPrefix(Borrow(r.Msg), "slow") {
		if r.Caller.NoWait {
			r.Out = append(r.Out, "discarded"...)
			return vfs.ErrWouldBlock
		}
		s.waiting.Add(1)
		<-s.gate
	}
	return echo(c, r)
}

func TestWaitingRequestDelaysNoOther(t *testing.T) {
	for _, network := range []string{"tcp", "unix"} {
		s := newSlow()
		b := serveOn(t, network, s.handle)
		c := b.dial()
		large := "slow" + strings.Repeat("x", 1<<20)
		c.send("a", large, "", "b")
		c.expect("a", "b")
		c.ping()
		close(s.gate)
		c.expect(large)
		stats := b.Stats()
		equal(t, "requests, deferred and connections", fmt.Sprint(stats.Requests["any"], stats.Deferred, stats.Connections), "5 1 1")
	}
}

func TestFloodIsBoundedAndStarvesNobody(t *testing.T) {
	s := newSlow()
	b := serve(t, func(c *Conn, r *Request) error {
		if string(r.Msg) == "cold" && r.Caller.NoWait {
			return vfs.ErrWouldBlock
		}
		return s.handle(c, r)
	})
	const floods = 2 * MaxWorkers / MaxConnWorkers
	var clients []client
	for range floods {
		c := b.dial()
		c.send(slices.Repeat([]string{"slow"}, 2*MaxRequests)...)
		clients = append(clients, c)
	}
	b.eventually("every slot is taken", func() bool {
		return s.waiting.Load() >= MaxWorkers+floods && b.Stats().Deferred >= floods*(MaxRequests+1)
	})
	other := b.dial()
	other.send("cold")
	other.expect("cold")
	equal(t, "workers", s.waiting.Load(), MaxWorkers+floods)
	equal(t, "requests read", b.Stats().Deferred, floods*(MaxRequests+1)+1)
	close(s.gate)
	for _, c := range clients {
		c.expect(slices.Repeat([]string{"slow"}, 2*MaxRequests)...)
	}
}

func TestWaitingBytesAreBounded(t *testing.T) {
	s := newSlow()
	b := serve(t, s.handle)
	c, large := b.dial(), "slow"+strings.Repeat("x", 1<<20)
	const count, fit = 12, MaxConnBytes / largeSize
	sent := make(chan error)
	go func() {
		_, err := c.Write(slices.Repeat(fragment(large, true), count))
		sent <- err
	}()
	b.eventually("reading pauses", func() bool { return b.Stats().Deferred > fit && s.waiting.Load() >= fit })
	equal(t, "bytes", b.bytes.Load(), fit*largeSize)
	close(s.gate)
	c.expect(slices.Repeat([]string{large}, count)...)
	b.ok(<-sent)
}

func TestStalledClientHoldsNoSharedSlot(t *testing.T) {
	reply := make([]byte, 1<<20)
	var handled atomic.Int32
	b := serve(t, func(_ *Conn, r *Request) error {
		if r.Caller.NoWait {
			return vfs.ErrWouldBlock
		}
		r.Data.Spans = append(r.Data.Spans, vfs.Span{Len: len(reply), Bytes: reply})
		r.AppendData()
		handled.Add(1)
		return nil
	})
	b.dial().send(slices.Repeat([]string{"read"}, MaxRequests)...)
	b.eventually("the workers only write", func() bool { return handled.Load() >= MaxConnWorkers && len(b.slots) == 0 })
	if n := handled.Load(); n > MaxRequests/2 {
		t.Errorf("%d replies were made for a client that takes none", n)
	}
}

func TestOversizedMessageEndsTheConnection(t *testing.T) {
	b := serve(t, echo)
	c := b.dial()
	mark := b.proto.Prefix(MaxMessage + 1)
	c.write(fragment("before", true), mark[:])
	c.expect("before")
	c.expectEnd()
}

func TestPanicEndsOnlyThatRequest(t *testing.T) {
	b := serve(t, func(c *Conn, r *Request) error {
		err := echo(c, r)
		if string(r.Msg) == "bad" {
			panic("broken")
		}
		return err
	})
	c := b.dial()
	c.send("a", "bad", "b")
	c.expect("a", "failed bad", "b")
	equal(t, "panics", b.Stats().Panics, 1)
}

func TestKeylessConnectionsGiveWay(t *testing.T) {
	export := &vfs.Export{}
	b := serve(t, func(c *Conn, r *Request) error {
		if string(r.Msg) == "key" {
			c.Admit(export)
		}
		return echo(c, r)
	})
	admitted := func() client {
		c := b.dial()
		c.send("key", "key")
		c.expect("key", "key")
		return c
	}
	early, oldest := admitted(), b.dial()
	for range MaxKeyless {
		b.dial().ping()
	}
	oldest.expectEnd()
	early.ping()
	admitted()
	equal(t, "clients", export.Clients.Load(), 2)

	mark := b.proto.Prefix(1 << 20)
	var large []client
	for range MaxKeylessLarge + 1 {
		c := b.dial()
		c.write(fragment("ping", true), mark[:])
		c.expect("ping")
		large = append(large, c)
	}
	large[0].expectEnd()
}

func TestEndOfFileWithTheLastRequestIsSeen(t *testing.T) {
	entered, gate := make(chan *Conn, 1), make(chan struct{})
	b := serve(t, func(c *Conn, r *Request) error {
		if string(r.Msg) == "first" {
			entered <- c
			<-gate
		}
		return echo(c, r)
	})
	c := b.dial()
	c.send("first")
	conn := <-entered
	equal(t, "hung up", conn.HungUp(), false)
	c.send("last")
	b.ok(c.Conn.(*net.TCPConn).CloseWrite())
	b.eventually("the hang-up shows", conn.HungUp)
	close(gate)
	c.expect("first", "last")
	c.expectEnd()
}

func TestPushesKeepTheirOrderAndAreBounded(t *testing.T) {
	conns := make(chan *Conn, 1)
	b := serve(t, func(c *Conn, r *Request) error {
		conns <- c
		return echo(c, r)
	})
	c := b.dial()
	c.ping()
	conn := <-conns
	b.ok(errors.Join(conn.Push([]byte("one")), conn.Push([]byte("two"))))
	c.expect("one", "two")
	var err error
	for err == nil {
		err = conn.Push(make([]byte, 64<<10))
	}
	equal(t, "to a stalled client", err, ErrBacklog)
	conn.Close()
	equal(t, "after Close", conn.Push(nil), net.ErrClosed)
}

func TestShutdownAnswersWhatWasRead(t *testing.T) {
	s := newSlow()
	b := serve(t, s.handle)
	idle, c := b.dial(), b.dial()
	idle.ping()
	c.send("slow")
	b.eventually("it waits", func() bool { return s.waiting.Load() == 1 })
	done := make(chan error)
	go func() { done <- b.Shutdown(context.Background()) }()
	idle.expectEnd()
	close(s.gate)
	c.expect("slow")
	c.expectEnd()
	b.ok(<-done)
}

func TestShutdownGivesUpWithItsContext(t *testing.T) {
	s := newSlow()
	defer close(s.gate)
	b := serve(t, s.handle)
	b.dial().send("slow")
	b.eventually("it waits", func() bool { return s.waiting.Load() == 1 })
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	equal(t, "error", b.Shutdown(ctx), context.Canceled)
}
