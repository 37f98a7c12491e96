package protonfs

import (
	"errors"

	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/internal/wire"
	"github.com/wsfsd/wsfsd/internal/xdr"
	"github.com/wsfsd/wsfsd/vfs"
)

// maxString bounds a name or a symlink's target as it is decoded. It is loose
// so that vfs answers a long one, with ENAMETOOLONG.
const maxString = wire.MaxMessage

// call is one RPC call and its reply. A procedure reads all its arguments,
// returns argsError if there is one, and only then acts.
type call struct {
	server *Server
	conn   *conn
	req    *wire.Request
	in     xdr.Reader
	out    xdr.Writer
	xid    uint32
	caller vfs.Caller
	groups [maxGroups]uint32

	nodes     [2]node // those of the handles that were read
	handles   int
	refusal   error // the first fault in well-formed arguments
	contested bool  // another client has won an exclusive create with this verifier

	v4 compound
}

func (c *call) begin(conn *conn, r *wire.Request) {
	c.server, c.conn, c.req = conn.server, conn, r
	c.in, c.out.Buf = xdr.NewReader(r.Msg), r.Out
	c.caller = vfs.Caller{NoWait: r.Caller.NoWait}
	c.nodes, c.handles, c.refusal, c.contested = [2]node{}, 0, nil, false
}

// end lets go of the buffers, which an idle connection must not keep alive.
func (c *call) end() { c.in, c.out.Buf = xdr.Reader{}, nil }

func (c *call) refuse(err error) {
	if c.refusal == nil {
		c.refusal = err
	}
}

func (c *call) argsError() error {
	if c.in.Bad() {
		return errGarbage
	}
	return c.refusal
}

func (c *call) readHandle() node {
	n, err := resolve(c.server.exports, c.in.Opaque(nfs.FHSize))
	if err != nil {
		c.refuse(err)
	} else {
		c.conn.use(n.export)
	}
	c.nodes[c.handles] = n
	c.handles++
	return n
}

func (c *call) readName() string { return wire.Borrow(c.in.Opaque(maxString)) }

// grow makes room for n more bytes of reply.
func (c *call) grow(n int) {
	c.req.Out = c.out.Buf
	c.req.Grow(n)
	c.out.Buf = c.req.Out
}

// putData writes the n bytes in c.req.Data as opaque data.
func (c *call) putData(n int) {
	c.out.Uint32(uint32(n))
	c.req.Out = c.out.Buf
	c.req.AppendData()
	c.out.Buf = c.req.Out
	c.out.Pad(n)
}

// status translates an error, and logs it if it is unexpected.
func (c *call) status(err error) nfs.NFSStatus {
	status, expected := statusOf(err)
	if !expected {
		log := c.server.log.With("op", c.server.programs.byOp(c.req.Op).name)
		if n := c.nodes[0]; n.export != nil {
			log = log.With("session", n.export.Name, "ino", n.ino)
		}
		log.Error("request failed", "err", err)
	}
	return status
}

func wouldBlock(err error) bool { return errors.Is(err, vfs.ErrWouldBlock) }
