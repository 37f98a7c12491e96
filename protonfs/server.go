// Package protonfs serves vfs trees over NFSv3 and MOUNT (RFC 1813), NFSv4.1
// (RFC 8881) and NFSv4.2 with extended attributes (RFC 7862, RFC 8276), on one
// stream port and with no rpcbind.
//
// A client gets in by naming an export's path, to MNT or in NFSv4's pseudo-root.
// From then on each file handle carries the export's secret, so the server
// keeps nothing for a mount, and handles outlive a restart.
//
// The files that begin with v3 or v4 are that version's own. The RPC layer, the
// handles and the statuses know no version.
//
// NFSv4 takes its locks in this order:
//
//	clientTable.sweeping
//	  clientTable.mu, or client.mu
//	    graceTable.mu, shareTable.mu
//	      those of the FS and its LockTable
//	        backChannel.mu, connClients.mu
package protonfs

import (
	"context"
	"hash/maphash"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/wsfsd/wsfsd/internal/wire"
	"github.com/wsfsd/wsfsd/vfs"
)

// Stats counts connections, and requests by the procedure's name in lower case.
// An NFSv4 request counts once, as "v4_" and the name of its main operation.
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
	started  vfs.Time
	seed     maphash.Seed

	operations *operationTable
	clients    clientTable
	shares     shareTable
	grace      graceTable
	records    recordFolder
}

// NewServer returns a server of exports. A nil log discards.
func NewServer(exports vfs.Exports, log *slog.Logger) *Server {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	s := &Server{
		exports: exports, log: log,
		replays:  newReplayCache(time.Now),
		pages:    sync.Pool{New: func() any { return new(entryPage) }},
		verifier: random64(), started: vfs.TimeOf(time.Now()), seed: maphash.MakeSeed(),
		shares:  shareTable{files: map[sharedFile][]*open{}},
		records: recordFolder{log: log},
	}
	s.clients.server, s.clients.clients = s, map[lineage]*client{}
	s.programs.add(nfsProgram, 3, v3Procedures())
	s.programs.add(mountProgram, 3, mountProcedures())
	s.programs.add(nfsProgram, 4, v4Procedures())
	s.operations = v4Operations(&s.programs)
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
	defer s.clients.stop()
	return s.loop.Shutdown(ctx)
}

// Stats returns the server's counters.
func (s *Server) Stats() Stats { return s.loop.Stats() }
