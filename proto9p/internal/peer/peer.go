// Package peer is a bare 9P client for tests. It sends what the client of
// package p9 cannot: users, xattrs, locks, flushes and malformed messages.
package peer

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/hugelgupf/p9/linux"
	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
)

// MessageSize is the msize that Version asks for.
const MessageSize = 1<<20 + 24

// Client is one connection, for one goroutine. It allocates nothing once warm.
type Client struct {
	net.Conn
	in              *bufio.Reader
	body, out, last []byte
	fid             msg.Fid
}

// Reply is a message from the server. It is valid until the next is received.
type Reply struct {
	msg.Decoder
	Type msg.Type
	Tag  uint16
}

// New returns a client that has sent nothing.
func New(conn net.Conn) *Client {
	return &Client{Conn: conn, in: bufio.NewReader(conn), body: make([]byte, 0, 256)}
}

// Body returns an empty message body, which is valid until the next call of Body.
func (c *Client) Body() msg.Encoder { return c.body }

// NewFid returns a fid that this session has not used.
func (c *Client) NewFid() msg.Fid {
	c.fid++
	return c.fid
}

// Queue adds a request to those that Flush sends.
func (c *Client) Queue(kind msg.Type, tag uint16, body []byte) {
	c.out = append(msg.Encoder(c.out).U32(uint32(7+len(body))).U8(uint8(kind)).U16(tag), body...)
}

// Flush sends the queued requests in one write.
func (c *Client) Flush() error {
	_, err := c.Write(c.out)
	c.out = c.out[:0]
	return err
}

// Receive reads one reply. An Rlerror is returned with its errno.
func (c *Client) Receive() (r Reply, err error) {
	prefix, err := c.in.Peek(4)
	if err != nil {
		return r, err
	}
	size := int(binary.LittleEndian.Uint32(prefix))
	if size < 7 || size > MessageSize {
		return r, fmt.Errorf("a reply has %d bytes", size)
	}
	c.last = slices.Grow(c.last[:0], size)[:size]
	if _, err := io.ReadFull(c.in, c.last); err != nil {
		return r, err
	}
	r.Rest = c.last[4:]
	r.Type, r.Tag = msg.Type(r.U8()), r.U16()
	if r.Type == msg.Rlerror {
		return r, msg.HostError(linux.Errno(r.U32()))
	}
	return r, nil
}

// Call sends a request and reads its reply.
func (c *Client) Call(kind msg.Type, body []byte) (Reply, error) {
	c.Queue(kind, 0, body)
	if err := c.Flush(); err != nil {
		return Reply{}, err
	}
	r, err := c.Receive()
	if err == nil && (r.Type != kind+1 || r.Tag != 0) {
		err = fmt.Errorf("request %d got the reply %d with the tag %d", kind, r.Type, r.Tag)
	}
	return r, err
}

// Do is Call for a reply that says nothing.
func (c *Client) Do(kind msg.Type, body []byte) error {
	_, err := c.Call(kind, body)
	return err
}

// Version begins a session, in which fids count from 1.
func (c *Client) Version() error {
	c.fid = 0
	return c.Do(msg.Tversion, c.Body().U32(MessageSize).Text(msg.Version))
}

// Attach returns a fid for the root.
func (c *Client) Attach(aname string, uid p9.UID) (msg.Fid, error) {
	id := c.NewFid()
	return id, c.Do(msg.Tattach, c.Body().Fid(id).Fid(msg.NoFid).Text("").Text(aname).U32(uint32(uid)))
}

// Walk returns a new fid. The walk must not be partial.
func (c *Client) Walk(from msg.Fid, names ...string) (msg.Fid, error) {
	id := c.NewFid()
	body := c.Body().Fid(from).Fid(id).U16(uint16(len(names)))
	for _, name := range names {
		body = body.Text(name)
	}
	r, err := c.Call(msg.Twalk, body)
	if n := int(r.U16()); err == nil && n != len(names) {
		err = fmt.Errorf("walked %d of %d names", n, len(names))
	}
	return id, err
}

// Open walks to a new fid, and opens it.
func (c *Client) Open(from msg.Fid, flags p9.OpenFlags, names ...string) (msg.Fid, error) {
	id, err := c.Walk(from, names...)
	if err != nil {
		return id, err
	}
	if err = c.Do(msg.Tlopen, c.Body().Fid(id).U32(uint32(flags))); err != nil {
		_ = c.Clunk(id)
	}
	return id, err
}

// Clunk ends a fid.
func (c *Client) Clunk(id msg.Fid) error { return c.Do(msg.Tclunk, c.Body().Fid(id)) }
