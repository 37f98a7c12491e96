package protonfs

import (
	"crypto/rand"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/wsfsd/wsfsd/internal/wire"
	"github.com/wsfsd/wsfsd/vfs"
)

// maxConnClients is the most clients on one connection.
const maxConnClients = 4

// clientID is a lineage and, in its low bits, the number of restarts that the lineage has seen.
type clientID uint64

// lineage is a random name that a client keeps across restarts of the server.
type lineage uint64

const restartBits = 16

func (id clientID) lineage() lineage { return lineage(id >> restartBits) }

func (id clientID) successor() clientID {
	return clientID(id.lineage())<<restartBits | (id+1)&(1<<restartBits-1)
}

func random64() uint64 {
	var b [8]byte
	rand.Read(b[:])
	return binary.BigEndian.Uint64(b[:])
}

// ownerName is the hash of what a client calls itself, or one of its processes.
type ownerName uint64

func (x *compound) readOwnerName() ownerName {
	return ownerName(maphash.Bytes(x.server.seed, x.in.Opaque(maxOpaque)))
}

// client is one NFSv4 client. Cloned guests send the same name and verifier, so
// those count only within a connection, and a client has one connection at a time.
type client struct {
	server   *Server
	id       clientID
	name     ownerName
	verifier uint64
	epoch    uint32      // in each of its stateids
	keyed    atomic.Bool // it has shown a key
	back     backChannel

	mu        sync.Mutex
	conn      *conn
	ended     bool
	silent    ticks  // since its last request
	sequence  uint32 // of its last CREATE_SESSION
	created   []byte // the result of that, once the client is confirmed
	sessions  []*session
	reclaimed bool // it has sent RECLAIM_COMPLETE
	holdings
}

// moveLocked puts the client on c, unless its own connection is still there.
func (cl *client) moveLocked(c *conn) bool {
	if !cl.conn.link.HungUp() || !c.v4.add(cl) {
		return false
	}
	cl.conn.v4.remove(cl)
	cl.conn = c
	cl.back.unbind()
	return true
}

// connClients is what NFSv4 keeps for a connection.
type connClients struct {
	closed atomic.Bool // and none of its requests is running
	xid    atomic.Uint32

	mu      sync.Mutex
	clients []*client // replaced, and never changed
	// former is the last client that was asked for and not found. After a
	// restart, it tells exactly which guest is about to come back.
	former                     clientID
	contending, contendedBytes int
}

func (c *connClients) list() []*client {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.clients
}

func (c *connClients) add(cl *client) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.clients) == maxConnClients {
		return false
	}
	c.clients = append(slices.Clip(c.clients), cl)
	return true
}

func (c *connClients) remove(cl *client) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clients = slices.DeleteFunc(slices.Clone(c.clients), func(other *client) bool { return other == cl })
}

func (c *connClients) swapFormer(id clientID) (old clientID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old, c.former = c.former, id
	return old
}

// contend counts in (1) or out (-1) a request that may wait for a delegation. It reports whether there was room.
func (c *connClients) contend(n, bytes int) bool {
	if bytes > wire.MaxMessage/2 {
		bytes = wire.MaxMessage // as the loop counts it
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if n > 0 && (c.contending >= maxContending || c.contendedBytes >= maxContendingBytes) {
		return false
	}
	c.contending, c.contendedBytes = c.contending+n, c.contendedBytes+n*bytes
	return true
}

// findClient returns nil if there is no such client. It may be on another connection.
func (x *compound) findClient(id clientID) *client {
	for _, cl := range x.conn.v4.list() {
		if cl.id == id {
			return cl
		}
	}
	cl := x.server.clients.find(id)
	if cl == nil {
		x.conn.v4.swapFormer(id)
	}
	return cl
}

func (x *compound) exchangeID() error {
	const (
		nonPNFS   = 0x00010000
		update    = 0x40000000
		confirmed = 0x80000000
	)
	verifier, name, flags := x.in.Uint64(), x.readOwnerName(), x.in.Uint32()
	if protection := x.in.Uint32(); protection != 0 || flags&confirmed != 0 {
		x.refuse(syscall.EINVAL) // Protecting state needs Kerberos.
	} else if x.in.Bool() { // the implementation's domain, name and date
		x.in.Opaque(maxOpaque)
		x.in.Opaque(maxOpaque)
		x.in.Fixed(12)
	}
	if err := x.argsError(); err != nil {
		return err
	}
	cl, err := x.identify(name, verifier, flags&update != 0)
	if err != nil {
		return err
	}
	cl.mu.Lock()
	defer cl.mu.Unlock()
	if flags = nonPNFS; cl.created != nil {
		flags |= confirmed
	}
	x.out.Uint64(uint64(cl.id))
	x.out.Uint32(cl.sequence + 1)
	x.out.Uint32(flags)
	x.out.Uint32(0) // no protection
	x.out.Uint64(0) // The server's minor ID, then its major ID.
	x.out.String(strconv.FormatUint(x.server.verifier, 16))
	x.out.String("wsfsd") // The scope. Linux reclaims nothing if it changes.
	x.out.Uint32(0)       // no word on the implementation
	return nil
}

// identify returns the connection's client of that name, which is new unless it has that verifier.
func (x *compound) identify(name ownerName, verifier uint64, mustExist bool) (*client, error) {
	for _, cl := range x.conn.v4.list() {
		switch {
		case cl.name != name:
		case cl.verifier == verifier:
			return cl, nil
		case mustExist:
			return nil, errNotSame
		default:
			if err := x.endClient(cl); err != nil {
				return nil, err
			}
		}
	}
	if mustExist {
		return nil, syscall.ENOENT
	}
	cl := &client{server: x.server, name: name, verifier: verifier, epoch: uint32(random64()>>34) + 1, conn: x.conn}
	if !x.server.clients.add(cl, x.conn.v4.swapFormer(0)) {
		return nil, errDelay
	}
	if !x.conn.v4.add(cl) {
		x.server.clients.end(cl)
		return nil, syscall.ENOSPC
	}
	return cl, nil
}

func (x *compound) endClient(cl *client) error {
	if cl.keyed.Load() && x.caller.NoWait {
		return vfs.ErrWouldBlock // It may have records on disk.
	}
	x.server.clients.end(cl)
	return nil
}

func (x *compound) destroyClientID() error {
	id := clientID(x.in.Uint64())
	if err := x.argsError(); err != nil {
		return err
	}
	cl := x.findClient(id)
	if cl == nil {
		return errStaleClient
	}
	cl.mu.Lock()
	own, busy := cl.conn == x.conn, len(cl.sessions) > 0
	cl.mu.Unlock()
	switch {
	case !own:
		return errStaleClient
	case busy:
		return errClientBusy
	}
	return x.endClient(cl)
}

func (x *compound) reclaimComplete() error {
	oneTree := x.in.Bool()
	if err := x.argsError(); err != nil || oneTree { // which is for migration
		return err
	}
	cl := x.client
	cl.mu.Lock()
	defer cl.mu.Unlock()
	if cl.reclaimed {
		return errCompleteAlready
	}
	cl.reclaimed = true
	x.server.grace.release(cl.id.lineage())
	return nil
}
