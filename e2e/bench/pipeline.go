//go:build linux

package main

import (
	"bufio"
	"io"
	"net"
	"time"
)

// exchange is a request that is ready to send, and what its reply must be.
type exchange struct {
	request []byte // with its framing
	payload []byte // that follows it
	// bind, if set, writes into request whatever depends on the slot, besides the tag.
	bind  func(slot int)
	check func(reply []byte)
	then  *exchange // the rest of the same operation
}

// dialect is how a protocol frames and tags its messages.
type dialect interface {
	tag(request []byte, slot int)
	// length returns the bytes that follow a prefix.
	length(prefix []byte) int
	// open returns a reply's slot and its results.
	open(message []byte) (slot int, results []byte)
}

// pipeline keeps requests in flight on one connection. Like a kernel, it sends each with a call of its own.
type pipeline struct {
	dialect
	conn net.Conn
	in   *bufio.Reader
	buf  []byte
}

func (b *bench) dial(addr string, d dialect) *pipeline {
	conn := must(net.Dial("tcp", addr))
	b.cleanup(func() { conn.Close() })
	return &pipeline{dialect: d, conn: conn, in: bufio.NewReaderSize(conn, 128*kib)}
}

func (p *pipeline) send(x *exchange, slot int) {
	if p.tag(x.request, slot); x.bind != nil {
		x.bind(slot)
	}
	if x.payload == nil {
		must(p.conn.Write(x.request))
	} else {
		must((&net.Buffers{x.request, x.payload}).WriteTo(p.conn))
	}
}

func (p *pipeline) receive() (slot int, results []byte) {
	n := p.length(must(p.in.Peek(4)))
	must(p.in.Discard(4))
	if n > cap(p.buf) {
		p.buf = make([]byte, n)
	}
	must(io.ReadFull(p.in, p.buf[:n]))
	return p.open(p.buf[:n])
}

// call sends one request, and returns results that are valid until the next.
func (p *pipeline) call(x exchange) []byte {
	p.send(&x, 0)
	_, results := p.receive()
	if x.check != nil {
		x.check(results)
	}
	return results
}

// run goes round ops, with depth of them in flight, for as long as more says. It returns how many it did.
func (p *pipeline) run(ops []exchange, depth int, more func(started int) bool) int {
	check(p.conn.SetDeadline(time.Now().Add(5 * time.Minute)))
	flying, started := make([]*exchange, depth), 0
	start := func(slot int) bool {
		if !more(started) {
			return false
		}
		flying[slot] = &ops[started%len(ops)]
		p.send(flying[slot], slot)
		started++
		return true
	}
	busy := 0
	for busy < depth && start(busy) {
		busy++
	}
	for busy > 0 {
		slot, results := p.receive()
		x := flying[slot]
		x.check(results)
		if flying[slot] = x.then; x.then != nil {
			p.send(x.then, slot)
		} else if !start(slot) {
			busy--
		}
	}
	return started
}

// roundTime is the length of a round of small requests.
const roundTime = 300 * time.Millisecond

func during(d time.Duration) func(int) bool {
	end := time.Now().Add(d)
	return func(int) bool { return time.Now().Before(end) }
}

func upTo(n int) func(int) bool { return func(started int) bool { return started < n } }
