package protonfs

import (
	"encoding/binary"
	"errors"

	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/internal/xdr"
	"github.com/wsfsd/wsfsd/vfs"
)

// The numbers of ONC RPC, from RFC 5531.
const (
	rpcVersion = 2

	msgCall  = 0
	msgReply = 1

	msgAccepted = 0
	msgDenied   = 1

	rejectVersion = 0
	rejectAuth    = 1

	maxAuthBytes   = 400
	maxMachineName = 255
	maxGroups      = 16
)

type acceptStat uint32

const (
	rpcSuccess acceptStat = iota
	rpcNoProgram
	rpcNoVersion
	rpcNoProcedure
	rpcGarbage
	rpcSystemError
)

type authStat uint32

const (
	authOK      authStat = 0
	authBadCred authStat = 1
	authBadVerf authStat = 3
	authTooWeak authStat = 5
)

// nobody is the user and the group of a call with no credential.
const nobody = 65534

var errNotRPC = errors.New("the message is not an RPC call")

// serve answers the call. An error is vfs.ErrWouldBlock, or ends the connection.
func (c *call) serve() error {
	c.xid = c.in.Uint32()
	if c.in.UpTo(msgReply) == msgReply {
		for _, cl := range c.conn.v4.list() {
			cl.back.answered(c.conn, c.xid, c.in)
		}
		return nil
	}
	rpc, number, version, proc := c.in.Uint32(), c.in.Uint32(), c.in.Uint32(), c.in.Uint32()
	switch {
	case c.in.Bad():
		return errNotRPC
	case rpc != rpcVersion:
		c.deny(rejectVersion, rpcVersion, rpcVersion)
		return nil
	}
	if stat := c.authenticate(); stat != authOK {
		c.deny(rejectAuth, uint32(stat))
		return nil
	}
	p, stat := c.server.programs.find(number, version, proc)
	start := len(c.out.Buf)
	putAccepted(&c.out, c.xid, stat)
	if stat == rpcNoVersion {
		low, high := c.server.programs.versions(number)
		c.out.Uint32(low)
		c.out.Uint32(high)
	}
	if stat != rpcSuccess {
		return nil
	}

	c.req.Op = p.op
	err := p.run(c)
	if err == nil {
		return nil
	}
	c.out.Buf = c.out.Buf[:start]
	switch {
	case errors.Is(err, errGarbage):
		putAccepted(&c.out, c.xid, rpcGarbage)
	case !errors.Is(err, errNoReply):
		return err
	}
	return nil
}

// authenticate reads the credential and the verifier, and sets the caller.
func (c *call) authenticate() authStat {
	flavor, body := nfs.AuthFlavor(c.in.Uint32()), c.in.Opaque(maxAuthBytes)
	if c.in.Bad() {
		return authBadCred
	}
	c.in.Uint32()
	c.in.Opaque(maxAuthBytes)
	switch {
	case c.in.Bad():
		return authBadVerf
	case flavor == nfs.AuthFlavorNull:
		c.caller.Owner, c.caller.Groups = vfs.Owner{UID: nobody, GID: nobody}, nil
		return authOK
	case flavor != nfs.AuthFlavorUnix:
		return authTooWeak
	}
	cred := xdr.NewReader(body)
	cred.Uint32() // stamp
	cred.Opaque(maxMachineName)
	c.caller.UID, c.caller.GID = cred.Uint32(), cred.Uint32()
	c.caller.Groups = c.groups[:cred.UpTo(maxGroups)]
	for i := range c.caller.Groups {
		c.caller.Groups[i] = cred.Uint32()
	}
	if cred.Bad() {
		return authBadCred
	}
	return authOK
}

func putAccepted(w *xdr.Writer, xid uint32, stat acceptStat) {
	b := (*[24]byte)(w.Extend(24))
	binary.BigEndian.PutUint32(b[0:], xid)
	binary.BigEndian.PutUint64(b[4:], msgReply<<32|msgAccepted)
	binary.BigEndian.PutUint64(b[12:], 0) // an empty verifier
	binary.BigEndian.PutUint32(b[20:], uint32(stat))
}

func (c *call) deny(reason ...uint32) {
	c.out.Uint32(c.xid)
	c.out.Uint32(msgReply)
	c.out.Uint32(msgDenied)
	for _, word := range reason {
		c.out.Uint32(word)
	}
}
