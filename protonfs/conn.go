package protonfs

import (
	"encoding/binary"
	"net"
	"sync/atomic"

	"github.com/wsfsd/wsfsd/internal/wire"
	"github.com/wsfsd/wsfsd/internal/xdr"
	"github.com/wsfsd/wsfsd/vfs"
)

// lastFragment is the bit of a record mark that ends a record (RFC 5531, section 11).
const lastFragment = 1 << 31

// protocol is the wire.Protocol of a Server.
type protocol struct{ server *Server }

func (protocol) ParsePrefix(prefix [wire.PrefixLen]byte) (n int, last bool) {
	mark := binary.BigEndian.Uint32(prefix[:])
	return int(mark &^ lastFragment), mark&lastFragment != 0
}

func (protocol) Prefix(n int) (prefix [wire.PrefixLen]byte) {
	binary.BigEndian.PutUint32(prefix[:], uint32(n)|lastFragment)
	return prefix
}

func (p protocol) Ops() []string { return p.server.programs.names() }

func (p protocol) Open(link *wire.Conn) wire.Handler {
	c := &conn{server: p.server, link: link}
	c.replays.hungUp = link.HungUp
	if addr, ok := link.RemoteAddr().(*net.TCPAddr); ok {
		c.replays.host = addr.AddrPort().Addr()
	}
	return c
}

// conn is the wire.Handler of one connection.
type conn struct {
	server  *Server
	link    *wire.Conn
	replays replayLog
	v4      connClients
	// recent holds the last exports that were admitted. Linux shares one
	// connection among all its mounts of a server.
	recent [8]atomic.Pointer[vfs.Export]
	inline call // reused by the calls that do not wait, which come one at a time
}

// use records that the client has shown e's key.
func (c *conn) use(e *vfs.Export) {
	if slot := &c.recent[e.Credentials.FSID%uint64(len(c.recent))]; slot.Load() != e {
		c.link.Admit(e)
		slot.Store(e)
	}
}

func (c *conn) Handle(r *wire.Request) error {
	cl := &c.inline
	if r.Caller.NoWait {
		c.server.replays.heard(&c.replays)
	} else {
		cl = new(call)
	}
	cl.begin(c, r)
	err := cl.serve()
	r.Out = cl.out.Buf
	cl.end()
	return err
}

func (c *conn) Fail(r *wire.Request, cause error) {
	in, out := xdr.NewReader(r.Msg), xdr.Writer{Buf: r.Out}
	if xid, p := in.Uint32(), c.server.programs.byOp(r.Op); p != nil && p.fail != nil {
		putAccepted(&out, xid, rpcSuccess)
		p.fail(&out, cause)
	} else {
		putAccepted(&out, xid, rpcSystemError)
	}
	r.Out = out.Buf
}

func (c *conn) Close() {
	c.server.replays.close(&c.replays)
	c.v4.closed.Store(true)
}
