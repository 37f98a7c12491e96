package rig

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/willscott/go-nfs-client/nfs"
	"github.com/willscott/go-nfs-client/nfs/rpc"
	"github.com/willscott/go-nfs-client/nfs/xdr"
)

// NFSClient speaks NFSv3 as root, one request at a time, with go-nfs-client's
// codec. That library's own transport retries and reconnects, which would hide
// what the server acknowledged.
type NFSClient struct {
	Root Handle
	XID  uint32 // of the next request. Setting it back repeats one.
	conn net.Conn
}

// Handle is an NFS file handle.
type Handle []byte

type dirOp struct {
	Dir  Handle
	Name string
}

const nfsChunk = 256 << 10

// DialNFS connects and mounts.
func DialNFS(addr, export string) (*NFSClient, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	c := &NFSClient{conn: conn, XID: rand.Uint32()}
	reply, err := call[struct{ Root Handle }](c, nfs.MountProg, nfs.MountProc3MNT, export)
	if err != nil {
		conn.Close()
		return nil, err
	}
	c.Root = reply.Root
	return c, nil
}

// call makes one request, and decodes as much of a successful result as R names.
func call[R, A any](c *NFSClient, program, procedure uint32, args A) (result R, err error) {
	xid := c.XID
	c.XID++
	root := rpc.AuthUnix{Machinename: "rig", GidLen: 1}
	var request bytes.Buffer
	err = xdr.Write(&request, struct {
		Mark, XID, Type uint32
		Header          rpc.Header
		Args            A
	}{XID: xid, Header: rpc.Header{Rpcvers: 2, Prog: program, Vers: 3, Proc: procedure, Cred: root.Auth()}, Args: args})
	if err != nil {
		return result, err
	}
	reply, err := c.exchange(request.Bytes())
	if err != nil {
		return result, err
	}
	var head struct {
		XID, Type, Denied uint32
		Verifier          rpc.Auth
		Failed, Status    uint32
	}
	if err := xdr.Read(reply, &head); err != nil || head.XID != xid || head.Denied != 0 || head.Failed != 0 {
		return result, errors.Join(fmt.Errorf("call %d was not accepted: %+v", xid, head), err)
	}
	if head.Status != nfs.NFS3Ok {
		return result, nfsErrno(head.Status)
	}
	err = xdr.Read(reply, &result)
	return result, err
}

// exchange sends a record, whose first four bytes it fills with the mark, and reads one.
func (c *NFSClient) exchange(record []byte) (io.Reader, error) {
	const last = 1 << 31
	if err := c.conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	binary.BigEndian.PutUint32(record, last|uint32(len(record)-4))
	if _, err := c.conn.Write(record); err != nil {
		return nil, err
	}
	var reply bytes.Buffer
	for mark := uint32(0); mark&last == 0; {
		if err := binary.Read(c.conn, binary.BigEndian, &mark); err != nil {
			return nil, err
		}
		if _, err := io.CopyN(&reply, c.conn, int64(mark&^last)); err != nil {
			return nil, err
		}
	}
	return &reply, nil
}

func nfsErrno(status uint32) error {
	switch {
	case status <= nfs.NFS3ErrMLink: // up to here, every Unix has the same numbers
		return syscall.Errno(status)
	case status == nfs.NFS3ErrDQuot:
		return syscall.EDQUOT
	case status == nfs.NFS3ErrStale:
		return syscall.ESTALE
	}
	return nfs.NFS3Error(status)
}

// Lookup returns the handle of a path.
func (c *NFSClient) Lookup(name string) (Handle, error) {
	handle := c.Root
	if name == "." {
		return handle, nil
	}
	for part := range strings.SplitSeq(name, "/") {
		reply, err := call[struct{ Handle Handle }](c, nfs.Nfs3Prog, nfs.NFSProc3Lookup, dirOp{handle, part})
		if err != nil {
			return nil, err
		}
		handle = reply.Handle
	}
	return handle, nil
}

// GetAttr returns the attributes of a handle.
func (c *NFSClient) GetAttr(h Handle) (nfs.Fattr, error) {
	return call[nfs.Fattr](c, nfs.Nfs3Prog, nfs.NFSProc3GetAttr, h)
}

// CreateExclusive sends one exclusive CREATE.
func (c *NFSClient) CreateExclusive(dir Handle, name string, verifier uint64) (Handle, error) {
	const exclusive = 2
	reply, err := call[nfs.PostOpFH3](c, nfs.Nfs3Prog, nfs.NFSProc3Create, struct {
		Where    dirOp
		How      uint32
		Verifier uint64
	}{dirOp{dir, name}, exclusive, verifier})
	return reply.FH, err
}

// Read returns the content of a handle.
func (c *NFSClient) Read(h Handle) (data []byte, err error) {
	for {
		reply, err := call[struct {
			Attr  nfs.PostOpAttr
			Count uint32
			EOF   bool
			Data  []byte
		}](c, nfs.Nfs3Prog, nfs.NFSProc3Read, struct {
			File   Handle
			Offset uint64
			Count  uint32
		}{h, uint64(len(data)), nfsChunk})
		data = append(data, reply.Data...)
		if err != nil || reply.EOF {
			return data, err
		}
	}
}

// Write puts data at the start of a handle's file, with unstable writes.
func (c *NFSClient) Write(h Handle, data []byte) error {
	var offset uint64
	for chunk := range slices.Chunk(data, nfsChunk) {
		reply, err := call[struct {
			Change nfs.WccData
			Count  uint32
		}](c, nfs.Nfs3Prog, nfs.NFSProc3Write, struct {
			File          Handle
			Offset        uint64
			Count, Stable uint32
			Data          []byte
		}{h, offset, uint32(len(chunk)), 0, chunk})
		if err != nil {
			return err
		}
		if int(reply.Count) < len(chunk) {
			return io.ErrShortWrite
		}
		offset += uint64(len(chunk))
	}
	return nil
}

func (c *NFSClient) parent(name string) (dirOp, error) {
	dir, err := c.Lookup(path.Dir(name))
	return dirOp{dir, path.Base(name)}, err
}

// ReadFile implements Client.
func (c *NFSClient) ReadFile(name string) ([]byte, error) {
	h, err := c.Lookup(name)
	if err != nil {
		return nil, err
	}
	return c.Read(h)
}

// WriteFile implements Client.
func (c *NFSClient) WriteFile(name string, data []byte) error {
	where, err := c.parent(name)
	if err != nil {
		return err
	}
	const unchecked = 0
	reply, err := call[nfs.PostOpFH3](c, nfs.Nfs3Prog, nfs.NFSProc3Create, struct {
		Where dirOp
		How   uint32
		Attr  nfs.Sattr3
	}{where, unchecked, nfs.Sattr3{Mode: nfs.SetMode{SetIt: true, Mode: 0o644}, Size: nfs.SetSize{SetIt: true}}})
	if err != nil {
		return err
	}
	return c.Write(reply.FH, data)
}

// Mkdir implements Client.
func (c *NFSClient) Mkdir(name string) error {
	where, err := c.parent(name)
	if err != nil {
		return err
	}
	_, err = call[struct{}](c, nfs.Nfs3Prog, nfs.NFSProc3Mkdir, struct {
		Where dirOp
		Attr  nfs.Sattr3
	}{where, nfs.Sattr3{Mode: nfs.SetMode{SetIt: true, Mode: 0o755}}})
	return err
}

// Remove implements Client.
func (c *NFSClient) Remove(name string) error {
	where, err := c.parent(name)
	if err != nil {
		return err
	}
	_, err = call[struct{}](c, nfs.Nfs3Prog, nfs.NFSProc3Remove, where)
	return err
}

// Rename implements Client.
func (c *NFSClient) Rename(from, to string) error {
	source, err := c.parent(from)
	if err != nil {
		return err
	}
	target, err := c.parent(to)
	if err != nil {
		return err
	}
	_, err = call[struct{}](c, nfs.Nfs3Prog, nfs.NFSProc3Rename, [2]dirOp{source, target})
	return err
}

// Close implements Client.
func (c *NFSClient) Close() error { return c.conn.Close() }
