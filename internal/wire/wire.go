// Package wire is the connection loop that 9P and NFS share.
//
// One goroutine reads a batch of requests, answers the warm ones in place and
// writes their replies with one call. A request leaves that path in two ways:
//
//   - Its handler returns vfs.ErrWouldBlock. The request is copied, and handled
//     again on a worker, where it may wait.
//   - Its handler calls Request.AfterSync. The finished reply is held until the
//     tree is synced, and the replies of one batch share that sync.
//
// A client that floods or stalls is no longer read, so it holds no more than
// the limits below. No worker holds a shared slot while it writes.
//
// Server.mu, Conn.mu and sender.mu are never held together. socket.mu comes after any.
package wire

// The limits of one Server.
const (
	// MaxMessage is the largest request: 1 MiB of data and its headers. A
	// larger one ends the connection.
	MaxMessage = 1<<20 + 16<<10
	// MaxConns is the most connections. Past it, a new one replaces the oldest
	// that has shown no key, or is closed if all have.
	MaxConns = 4096
	// MaxKeyless is the most connections that have shown no key, and
	// MaxKeylessLarge the most of those that have begun a large message. Past
	// either, the oldest is closed.
	MaxKeyless      = 1024
	MaxKeylessLarge = 32
	// MaxRequests is the most requests of one connection that wait, and
	// MaxConnBytes the most bytes in them. Past either, reading pauses.
	MaxRequests  = 256
	MaxConnBytes = 8 << 20
	// MaxBytes is the most bytes in all waiting requests. Past it, each
	// connection may still have one.
	MaxBytes = 64 << 20
	// MaxConnWorkers is the most workers of one connection. Its first is its
	// own, and the others share MaxWorkers slots with all connections.
	MaxConnWorkers = 16
	MaxWorkers     = 128
	// MaxPushes is the most messages that Conn.Push queues.
	MaxPushes = 256
)

// PrefixLen is the size of the prefix that frames a message or a fragment.
const PrefixLen = 4

// Protocol is what a Server speaks.
type Protocol interface {
	// ParsePrefix returns the number of bytes that follow a prefix, and whether
	// they end the message. A negative number ends the connection.
	ParsePrefix(prefix [PrefixLen]byte) (n int, last bool)
	// Prefix returns the prefix of a whole message of n more bytes.
	Prefix(n int) [PrefixLen]byte
	// Ops names the operations for Stats, indexed by Request.Op. Gaps are empty.
	Ops() []string
	// Open returns the handler of a new connection.
	Open(c *Conn) Handler
}

// Handler answers the requests of one connection. Calls with NoWait set come
// one at a time and in order. Calls on workers run beside those and each other.
type Handler interface {
	// Handle appends the reply to r.Out, or nothing if there is none. With
	// r.Caller.NoWait set it may return vfs.ErrWouldBlock, which discards the
	// reply so far. Any other error ends the connection.
	Handle(r *Request) error
	// Fail appends the reply that stands in for one that was discarded, because
	// Handle panicked, or stored bytes could not be read, or the sync failed.
	// The cause has been logged. Op and State are as Handle left them, and Msg
	// may be cut to HeadLen bytes. It can run beside any other call.
	Fail(r *Request, cause error)
	// Close is the last call. No other is running.
	Close()
}

// Stats is what a Server has done since it was made.
type Stats struct {
	Connections int               // open now
	Accepted    uint64            // connections in all
	Refused     uint64            // connections closed for a limit
	Deferred    uint64            // requests that went to a worker
	Panics      uint64            // requests that panicked
	Requests    map[string]uint64 // by the name of the operation; no zeros
}
