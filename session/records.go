package session

import (
	"encoding/json"
	"fmt"

	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/internal/varint"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// A record of the journal is a session's number, a time and a kind. All but
// kindEdits and kindReap go on with a JSON document, and any may end with edits.
type recordKind uint8

const (
	kindEdits      recordKind = iota + 1
	kindReap                  // edits that no client can see
	kindServer                // serverMeta
	kindCreate                // []newSession, copies of the record's session unless that is 0
	kindMeta                  // meta
	kindCheckpoint            // checkpointMeta, of a new checkpoint or of one that changes
	kindForget                // []checkpointID
	kindClose                 // null
)

type sessionID uint64

type serverMeta struct {
	FirstIno vfs.Ino   `json:"first_ino"` // new nodes are numbered above it
	LastID   sessionID `json:"last_id"`
}

// meta is all of a session but its files and its checkpoints. A copy shares
// slices, so they are replaced and never changed.
type meta struct {
	Name           string             `json:"name"`
	Key            vfs.Key            `json:"key"`
	Created        vfs.Time           `json:"created"`
	Settings       Settings           `json:"settings"`
	Origin         workspace.Revision `json:"origin"`
	OriginTime     vfs.Time           `json:"origin_time"`
	Base           base               `json:"base"`
	LastCheckpoint checkpointID       `json:"last_checkpoint,omitempty"`
	// Borrowed lists the commits and trees, besides the origin, whose blobs extents may name.
	Borrowed []workspace.Hash `json:"borrowed,omitempty"`
	// Trial marks the fork in which a commit is checked, which ends with the process.
	Trial bool `json:"trial,omitempty"`
	// Ephemeral marks a session of a workspace in memory, which also ends with the process.
	Ephemeral bool `json:"ephemeral,omitempty"`
	// History lists the packs that its .git began with.
	History []sharedPack `json:"history,omitempty"`
	// Intent is a commit that may or may not have landed.
	Intent *workspace.Landing `json:"intent,omitempty"`
}

// base is what a session's files are compared with.
type base struct {
	workspace.Revision
	// Rebased is when the files last took in other people's work, or zero.
	Rebased   vfs.Time   `json:"rebased,omitempty"`
	Conflicts []conflict `json:"conflicts,omitempty"`
	// Git is nil without a .git. Until followGit has run, it lags Revision.
	Git *gitState `json:"git,omitempty"`
}

type newSession struct {
	ID   sessionID `json:"id"`
	Meta meta      `json:"meta"`
}

type document interface {
	serverMeta | []newSession | meta | checkpointMeta | []checkpointID | snapshotMeta
}

func encode[D document](doc D) string {
	encoded, err := json.Marshal(doc)
	if err != nil {
		panic(err) // none of these types can fail
	}
	return string(encoded)
}

func decode[D document](encoded string) (doc D, err error) {
	err = json.Unmarshal([]byte(encoded), &doc)
	return doc, err
}

func appendHead(buf []byte, id sessionID, now vfs.Time, kind recordKind) []byte {
	w := varint.Writer{Buf: buf}
	w.Uint(uint64(id))
	w.Fixed(uint64(now))
	w.Uint(uint64(kind))
	return w.Buf
}

func (m *Manager) record(id sessionID, kind recordKind, doc string) []byte {
	w := varint.Writer{Buf: appendHead(nil, id, m.clock.tick(), kind)}
	w.String(doc)
	return w.Buf
}

// recovery rebuilds a Manager from its journal.
type recovery struct{ *Manager }

// Replay implements journal.Owner.
func (m recovery) Replay(record []byte, at journal.Record) (err error) {
	r := varint.Reader{Buf: record}
	id, now, kind := sessionID(r.Uint()), vfs.Time(r.Fixed()), recordKind(r.Uint())
	var doc string
	if kind != kindEdits && kind != kindReap {
		doc = r.String()
	}
	m.clock.observe(now)
	s := m.byID[id]
	switch {
	case r.Err != nil:
		return r.Err
	case kind == kindServer:
		lastID := m.server.LastID
		m.server, err = decode[serverMeta](doc)
		m.server.LastID = max(m.server.LastID, lastID)
		return err
	case kind == kindCreate && (s != nil || id == 0):
		made, err := decode[[]newSession](doc)
		m.addLocked(made, s, at.End)
		return err
	case s == nil:
		return fmt.Errorf("a record of session %d, which does not exist", id)
	case at.End <= s.end:
		return nil // the snapshot froze the session after this
	}
	s.end = at.End
	if err := s.replay(kind, doc); err != nil || !r.More() {
		return err
	}
	if kind != kindReap {
		s.changedAt = now
	}
	return s.state.apply(r.Buf, at.Data)
}

func (s *Session) replay(kind recordKind, doc string) (err error) {
	switch kind {
	case kindEdits, kindReap:
	case kindMeta:
		s.meta, err = decode[meta](doc)
	case kindCheckpoint:
		var cp checkpointMeta
		cp, err = decode[checkpointMeta](doc)
		s.putCheckpointLocked(cp)
	case kindForget:
		var ids []checkpointID
		ids, err = decode[[]checkpointID](doc)
		s.forgetLocked(ids)
	case kindClose:
		s.m.removeLocked(s)
	default:
		err = fmt.Errorf("a record of unknown kind %d", kind)
	}
	return err
}
