// Package protonfs serves vfs trees over NFSv3 and MOUNT (RFC 1813), on one
// stream port and with no rpcbind.
//
// A client gets in by naming an export's path to MNT. From then on each file
// handle carries the export's secret, so the server keeps nothing for a mount,
// and handles outlive a restart.
//
// The files that begin with v3 are NFSv3's own. The RPC layer, the handles and
// the statuses know no version.
package protonfs

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/wsfsd/wsfsd/internal/wire"
	"github.com/wsfsd/wsfsd/vfs"
)

// Stats counts connections, and requests by the procedure's name in lower case.
type Stats = wire.Stats

// Server answers NFS and MOUNT calls for a set of exports.
type Server struct {
	exports  vfs.Exports
	log      *slog.Logger
	loop     *wire.Server
	programs programTable
	replays  *replayCache
	pages    sync.Pool // of *entryPage
	// verifier differs for each Server, which makes clients send again the
	// writes that an earlier one had not synced.
	verifier uint64
}

// NewServer returns a server of exports. A nil log discards.
func NewServer(exports vfs.Exports, log *slog.Logger) *Server {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	var verifier [8]byte
	rand.Read(verifier[:])
	s := &Server{
		exports: exports, log: log,
		replays:  newReplayCache(time.Now),
		pages:    sync.Pool{New: func() any { return new(entryPage) }},
		verifier: binary.BigEndian.Uint64(verifier[:]),
	}
	s.programs.add(nfsProgram, 3, v3Procedures())
	s.programs.add(mountProgram, 3, mountProcedures())
	s.loop = wire.NewServer(protocol{s}, log)
	return s
}

// Serve accepts connections from a TCP or unix listener, and closes it. It
// returns nil after Shutdown.
func (s *Server) Serve(l net.Listener) error { return s.loop.Serve(l) }

// Shutdown stops accepting, answers what has been read, and closes every
// connection. If ctx ends first, it drops them and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.replays.draining.Store(true)
	return s.loop.Shutdown(ctx)
}

// Stats returns the server's counters.
func (s *Server) Stats() Stats { return s.loop.Stats() }
