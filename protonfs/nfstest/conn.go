// Package nfstest is an NFSv3 client for tests. It encodes with buildbarn's
// generated codec, so it shares no code with the server that it checks.
package nfstest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/buildbarn/go-xdr/pkg/protocols/rpcv2"

	"github.com/wsfsd/wsfsd/vfs"
)

// The numbers of the programs.
const (
	NFSProgram   = 100003
	MountProgram = 100005
)

const (
	lastFragment = 1 << 31
	maxReply     = 2 << 20
	// patience turns a server that hangs into a test that fails.
	patience = time.Minute
)

// Call is an RPC call.
type Call struct {
	XID                         uint32
	Program, Version, Procedure uint32
	Caller                      *vfs.Caller // nil sends no credential
	Args                        io.WriterTo // nil sends none
}

// Encode returns the call as one record, with its mark.
func (c Call) Encode() ([]byte, error) {
	body := rpcv2.CallBody{Rpcvers: 2, Prog: c.Program, Vers: c.Version, Proc: c.Procedure}
	if c.Caller != nil {
		var cred bytes.Buffer
		parms := rpcv2.AuthsysParms{Machinename: "guest", Uid: c.Caller.UID, Gid: c.Caller.GID, Gids: c.Caller.Groups}
		if _, err := parms.WriteTo(&cred); err != nil {
			return nil, fmt.Errorf("encode the credential: %w", err)
		}
		body.Cred = rpcv2.OpaqueAuth{Flavor: rpcv2.AUTH_SYS, Body: cred.Bytes()}
	}
	buf := bytes.NewBuffer(make([]byte, 4, 256))
	_, err := (&rpcv2.RpcMsg{Xid: c.XID, Body: &rpcv2.RpcMsgBody_CALL{Cbody: body}}).WriteTo(buf)
	if err == nil && c.Args != nil {
		_, err = c.Args.WriteTo(buf)
	}
	if err != nil {
		return nil, fmt.Errorf("encode the call: %w", err)
	}
	binary.BigEndian.PutUint32(buf.Bytes(), uint32(buf.Len()-4)|lastFragment)
	return buf.Bytes(), nil
}

// Reply is an RPC reply.
type Reply struct {
	XID    uint32
	Body   rpcv2.ReplyBody
	Result []byte
}

// Decode reads the result of a call that RPC accepted, all of it, with one of the codec's Read functions.
func Decode[R any](reply Reply, read func(io.Reader) (R, int64, error)) (result R, err error) {
	accepted, ok := reply.Body.(*rpcv2.ReplyBody_MSG_ACCEPTED)
	if !ok {
		return result, errors.New("the call was denied")
	}
	if stat := accepted.Areply.ReplyData.GetStat(); stat != rpcv2.SUCCESS {
		return result, fmt.Errorf("the call was refused with RPC status %d", stat)
	}
	r := bytes.NewReader(reply.Result)
	if result, _, err = read(r); err != nil {
		return result, fmt.Errorf("decode the result: %w", err)
	}
	if r.Len() > 0 {
		return result, fmt.Errorf("%d bytes follow the result", r.Len())
	}
	return result, nil
}

// Conn is an RPC connection. Do is safe for concurrent use; Send and Receive
// are for a test that orders the messages itself.
type Conn struct {
	net.Conn
	xid atomic.Uint32
	mu  sync.Mutex // held for each Do
}

// Dial connects to a TCP address.
func Dial(addr string) (*Conn, error) {
	sock, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	c := &Conn{Conn: sock}
	c.xid.Store(rand.Uint32())
	return c, nil
}

// NextXID returns an XID that the connection has not used.
func (c *Conn) NextXID() uint32 { return c.xid.Add(1) }

// SetXID sets what NextXID returns next.
func (c *Conn) SetXID(xid uint32) { c.xid.Store(xid - 1) }

// Send writes calls with one system call.
func (c *Conn) Send(calls ...Call) error {
	var records []byte
	for _, call := range calls {
		record, err := call.Encode()
		if err != nil {
			return err
		}
		records = append(records, record...)
	}
	_, err := c.Write(records)
	return err
}

// Receive reads the next reply.
func (c *Conn) Receive() (Reply, error) {
	if err := c.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return Reply{}, err
	}
	var record bytes.Buffer
	for mark := uint32(0); mark&lastFragment == 0; {
		if err := binary.Read(c, binary.BigEndian, &mark); err != nil {
			return Reply{}, err
		}
		n := int(mark &^ lastFragment)
		if record.Len()+n > maxReply {
			return Reply{}, fmt.Errorf("a reply has a fragment of %d bytes", n)
		}
		if _, err := io.CopyN(&record, c, int64(n)); err != nil {
			return Reply{}, err
		}
	}
	var msg rpcv2.RpcMsg
	if _, err := msg.ReadFrom(&record); err != nil {
		return Reply{}, fmt.Errorf("decode the reply: %w", err)
	}
	body, ok := msg.Body.(*rpcv2.RpcMsgBody_REPLY)
	if !ok {
		return Reply{}, errors.New("the server sent a call")
	}
	return Reply{msg.Xid, body.Rbody, record.Bytes()}, nil
}

// Do sends a call and waits for its reply.
func (c *Conn) Do(call Call) (Reply, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.Send(call); err != nil {
		return Reply{}, err
	}
	reply, err := c.Receive()
	if err == nil && reply.XID != call.XID {
		err = fmt.Errorf("call %d got the reply to %d", call.XID, reply.XID)
	}
	return reply, err
}
