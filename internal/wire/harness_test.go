package wire

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/wsfsd/wsfsd/vfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// hang bounds a test that would otherwise hang.
const hang = time.Minute

const lastFragment = 1 << 31

// marking frames messages as ONC RPC does, and answers them with one function.
type marking struct {
	handle func(*Conn, *Request) error
	closed atomic.Int32
}

func (*marking) ParsePrefix(p [PrefixLen]byte) (int, bool) {
	mark := binary.BigEndian.Uint32(p[:])
	return int(mark &^ lastFragment), mark&lastFragment != 0
}

func (*marking) Prefix(n int) (p [PrefixLen]byte) {
	binary.BigEndian.PutUint32(p[:], uint32(n)|lastFragment)
	return p
}

func (*marking) Ops() []string          { return []string{"any"} }
func (m *marking) Open(c *Conn) Handler { return handler{m, c} }

type handler struct {
	*marking
	conn *Conn
}

func (h handler) Handle(r *Request) error {
	r.Op = 0
	return h.handle(h.conn, r)
}

func (handler) Fail(r *Request, _ error) { r.Out = append(append(r.Out, "failed "...), r.Msg...) }
func (h handler) Close()                 { h.closed.Add(1) }

func echo(_ *Conn, r *Request) error {
	r.Out = append(r.Out, r.Msg...)
	return nil
}

func fragment(body string, last bool) []byte {
	mark := uint32(len(body))
	if last {
		mark |= lastFragment
	}
	return append(binary.BigEndian.AppendUint32(nil, mark), body...)
}

type bed struct {
	testing.TB
	*Server
	proto *marking
	addr  net.Addr
}

func serve(t testing.TB, handle func(*Conn, *Request) error) *bed { return serveOn(t, "tcp", handle) }

func serveOn(t testing.TB, network string, handle func(*Conn, *Request) error) *bed {
	b := &bed{TB: t, proto: &marking{handle: handle}}
	b.Server = NewServer(b.proto, nil)
	address := "127.0.0.1:0"
	if network == "unix" {
		address = filepath.Join(t.TempDir(), "s")
	}
	l, err := net.Listen(network, address)
	b.ok(err)
	b.addr = l.Addr()
	served := make(chan error, 1)
	go func() { served <- b.Serve(l) }()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), hang)
		defer cancel()
		b.ok(b.Shutdown(ctx))
		b.ok(<-served)
		equal(t, "bytes still counted", b.bytes.Load(), 0)
		equal(t, "handlers closed", uint64(b.proto.closed.Load()), b.Stats().Accepted)
	})
	return b
}

func (b *bed) ok(err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.100s, want %.100s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (b *bed) eventually(what string, done func() bool) {
	b.Helper()
	for end := time.Now().Add(hang); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(end) {
			b.Fatal("gave up waiting until " + what)
		}
	}
}

type client struct {
	net.Conn
	b *bed
}

func (b *bed) dial() client {
	conn, err := net.Dial(b.addr.Network(), b.addr.String())
	b.ok(err)
	b.ok(conn.SetDeadline(time.Now().Add(hang)))
	b.Cleanup(func() { conn.Close() })
	return client{conn, b}
}

func (c client) write(parts ...[]byte) {
	_, err := c.Write(slices.Concat(parts...))
	c.b.ok(err)
}

// send writes messages with one call.
func (c client) send(msgs ...string) {
	var all [][]byte
	for _, m := range msgs {
		all = append(all, fragment(m, true))
	}
	c.write(all...)
}

func (c client) receive() string {
	c.b.Helper()
	var mark [PrefixLen]byte
	_, err := io.ReadFull(c, mark[:])
	c.b.ok(err)
	n, _ := c.b.proto.ParsePrefix(mark)
	body := make([]byte, n)
	_, err = io.ReadFull(c, body)
	c.b.ok(err)
	return string(body)
}

func (c client) expect(want ...string) {
	c.b.Helper()
	for _, w := range want {
		equal(c.b, "reply", c.receive(), w)
	}
}

func (c client) ping() {
	c.b.Helper()
	c.send("ping")
	c.expect("ping")
}

func (c client) expectEnd() {
	c.b.Helper()
	n, err := c.Read(make([]byte, 1))
	if timeout, ok := err.(net.Error); n > 0 || ok && timeout.Timeout() { //nolint:errorlint // Read returns it bare
		c.b.Fatalf("the connection is still open: %d bytes, %v", n, err)
	}
}

// syncer is an FS of which only Sync is used.
type syncer struct {
	vfs.FS
	wait  func() error
	syncs atomic.Int32
}

func (s *syncer) Sync(c *vfs.Caller) error {
	if c.NoWait {
		return vfs.ErrWouldBlock
	}
	s.syncs.Add(1)
	return s.wait()
}
