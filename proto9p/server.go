// Package proto9p serves vfs exports over 9P2000.L, as Linux's v9fs speaks it.
//
// The aname of an attach is an export's Credentials.Path, which is its key,
// optionally followed by a directory. A fid names a node and not a path, so it
// follows renames, and an open fid keeps an unlinked file alive. The guest's
// kernel checks the modes, so every caller is Trusted.
//
// conn.mu guards a connection's fids and locks. It is held across FS.Hold,
// FS.Release and the lock table, which never wait, and across no other FS call.
package proto9p

import (
	"context"
	"encoding/binary"
	"log/slog"
	"net"
	"sync"

	"github.com/wsfsd/wsfsd/internal/wire"
	"github.com/wsfsd/wsfsd/vfs"
)

// The limits of one connection.
const (
	// MaxMessageSize is the largest msize. It carries 1 MiB of data.
	MaxMessageSize = vfs.MaxWrite + ioHeader
	// MinMessageSize is the smallest msize.
	MinMessageSize = 512
	// MaxFids is the most fids. Past it, making one gives EMFILE.
	MaxFids = 1 << 18
	// MaxXattrBytes is the most bytes that xattr fids hold. Past it, making one gives ENOMEM.
	MaxXattrBytes = 8 << 20
	// MaxLockers is the most pairs of a process and a file that it has locked.
	// Past it, locking gives ENOLCK.
	MaxLockers = vfs.MaxLocks
)

// Stats counts connections, and requests by name: "walk" for Twalk, and so on.
type Stats = wire.Stats

// Server is a 9P2000.L server.
type Server struct{ loop *wire.Server }

// NewServer returns a server of exports. A nil log discards.
func NewServer(exports vfs.Exports, log *slog.Logger) *Server {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	log = log.With("proto", "9p")
	return &Server{wire.NewServer(&protocol{exports: exports, log: log, creations: creations{nodes: map[nodeKey]*creation{}}}, log)}
}

// Serve accepts connections from a TCP or unix listener, and closes it. It
// returns nil after Shutdown.
func (s *Server) Serve(l net.Listener) error { return s.loop.Serve(l) }

// Shutdown stops accepting, answers what has been read, and closes every
// connection. If ctx ends first it drops those that are left.
func (s *Server) Shutdown(ctx context.Context) error { return s.loop.Shutdown(ctx) }

// Stats returns the server's counters.
func (s *Server) Stats() Stats { return s.loop.Stats() }

// protocol implements wire.Protocol.
type protocol struct {
	exports vfs.Exports
	log     *slog.Logger
	pages   sync.Pool // of *page

	creations creations
}

// ParsePrefix reads size[4], which counts itself.
func (*protocol) ParsePrefix(prefix [wire.PrefixLen]byte) (n int, last bool) {
	size := binary.LittleEndian.Uint32(prefix[:])
	if size < header || size > wire.MaxMessage {
		return -1, true
	}
	return int(size) - wire.PrefixLen, true
}

func (*protocol) Prefix(n int) (prefix [wire.PrefixLen]byte) {
	binary.LittleEndian.PutUint32(prefix[:], uint32(n+wire.PrefixLen))
	return prefix
}

func (*protocol) Ops() []string { return opNames() }

func (p *protocol) Open(c *wire.Conn) wire.Handler { return &conn{protocol: p, link: c} }
