package wire

import (
	"context"
	"runtime"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
)

// roomForOne lets one reader go direct.
func roomForOne(t *testing.T) {
	was := runtime.GOMAXPROCS(directShare)
	t.Cleanup(func() { runtime.GOMAXPROCS(was) })
}

// hurry sends requests until the connection's reader is direct. The server must answer with tellMode.
func (c client) hurry() {
	c.b.Helper()
	c.b.eventually("the reader is direct", func() bool {
		for range 3 * burstReads {
			if c.mode() == "direct" {
				return true
			}
		}
		return false
	})
}

func (c client) mode() string {
	c.send("mode")
	return c.receive()
}

func tellMode(next func(*Conn, *Request) error) func(*Conn, *Request) error {
	return func(c *Conn, r *Request) error {
		if string(r.Msg) != "mode" {
			return next(c, r)
		}
		r.Out = append(r.Out, map[bool]string{true: "direct", false: "polled"}[c.sock.direct]...)
		return nil
	}
}

func TestADirectReaderAnswersEveryKindOfRequest(t *testing.T) {
	roomForOne(t)
	export := &vfs.Export{FS: &syncer{wait: func() error { return nil }}}
	for _, network := range []string{"tcp", "unix"} {
		c := serveOn(t, network, tellMode(func(c *Conn, r *Request) error {
			switch msg := string(r.Msg); {
			case msg == "cold" && r.Caller.NoWait:
				return vfs.ErrWouldBlock
			case msg == "sync":
				r.AfterSync(export)
			case msg == "push":
				return c.Push(r.Msg)
			case msg == "collect":
				if r.Caller.NoWait {
					return vfs.ErrWouldBlock
				}
				runtime.GC()
			}
			return echo(c, r)
		})).dial()
		for _, msg := range []string{"warm", "cold", "sync", "push", "collect", strings.Repeat("x", 1<<20)} {
			c.hurry()
			c.send(msg)
			c.expect(msg)
		}
	}
}

func TestADirectReaderGivesItsProcessorBack(t *testing.T) {
	roomForOne(t)
	b := serve(t, tellMode(echo))
	free := func() bool { return b.direct.Load() == 0 }
	first, second := b.dial(), b.dial()

	first.hurry()
	b.eventually("a pause frees it", free)
	equal(t, "after a pause", first.mode(), "polled")

	second.hurry()
	second.Close()
	b.eventually("hanging up frees it", free)

	first.hurry()
	b.ok(b.Shutdown(context.Background()))
	first.expectEnd()
	equal(t, "free after Shutdown", free(), true)
}

func TestAReaderStaysPolledWithNoProcessorToSpare(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(directShare - 1))
	c := serve(t, tellMode(echo)).dial()
	for range 10 * burstReads {
		equal(t, "mode", c.mode(), "polled")
	}
}

func TestCloseEndsADirectWriteThatTheClientDoesNotRead(t *testing.T) {
	roomForOne(t)
	flooding := make(chan *Conn, 1)
	b := serve(t, tellMode(func(c *Conn, r *Request) error {
		r.Out = append(r.Out, make([]byte, 64<<20)...)
		flooding <- c
		return nil
	}))
	c := b.dial()
	c.hurry()
	c.send("flood")
	conn := <-flooding
	_, err := c.Read(make([]byte, 1))
	b.ok(err)
	conn.Close()
	b.eventually("the connection has ended", func() bool { return b.Stats().Connections == 0 })
}
