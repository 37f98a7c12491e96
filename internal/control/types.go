package control

import (
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

// None is the request of an operation that needs no input.
type None struct{}

// Protocol names a listener.
type Protocol string

// The protocols.
const (
	NineP Protocol = "9p"
	NFS   Protocol = "nfs"
	S3    Protocol = "s3"
	HTTP  Protocol = "http"
)

// Status describes a server that is ready.
type Status struct {
	PID         int                            `json:"pid"`
	Version     string                         `json:"version"`
	State       Path                           `json:"state"`
	Started     time.Time                      `json:"started"`
	ReadOnly    bool                           `json:"read_only"`
	Problem     string                         `json:"problem,omitempty"` // why the health check fails
	Listen      map[Protocol]Address           `json:"listen"`
	Workspaces  []Workspace                    `json:"workspaces"`
	Sessions    int                            `json:"sessions"`
	Connections map[Protocol]int               `json:"connections"` // open now
	Requests    map[Protocol]map[string]uint64 `json:"requests"`    // since the start, by operation
}

// Workspace describes what a server serves.
type Workspace struct {
	Name     string `json:"name"`
	Kind     string `json:"kind"`
	Location Path   `json:"location"`
	Root     Path   `json:"root,omitempty"`
	Branch   string `json:"branch"`  // where commits go
	Follows  string `json:"follows"` // the branch that it keeps up with, if any
	Warning  string `json:"warning,omitempty"`
	ReadOnly bool   `json:"read_only"`
}

// SessionRequest names a session.
type SessionRequest struct {
	Name string `json:"name"`
}

// NewRequest describes a session to start.
type NewRequest struct {
	Name      string     `json:"name"`
	Workspace string     `json:"workspace,omitempty"`
	At        string     `json:"at,omitempty"`
	ReadOnly  bool       `json:"read_only,omitempty"`
	Scratch   bool       `json:"scratch,omitempty"`
	Git       bool       `json:"git,omitempty"`
	Owner     *vfs.Owner `json:"owner,omitempty"` // by default the server's user
	Quota     int64      `json:"quota,omitempty"` // in bytes
	Only      []string   `json:"only,omitempty"`
}

// Session describes a session.
type Session struct {
	Name      string    `json:"name"`
	Workspace string    `json:"workspace"`
	Created   time.Time `json:"created"`
	Base      string    `json:"base"` // a commit, or "" on a branch that has none
	ReadOnly  bool      `json:"read_only"`
	Scratch   bool      `json:"scratch"`
	Git       bool      `json:"git"`
	Owner     vfs.Owner `json:"owner"`
	Quota     int64     `json:"quota"`
	Only      []string  `json:"only,omitempty"`
	Bytes     int64     `json:"bytes"`
	Clients   int       `json:"clients"`
	Conflicts []Path    `json:"conflicts"` // left unresolved by a rebase
}

// Started is a new session.
type Started struct {
	Session
	Warning string `json:"warning,omitempty"`
}

// ListedSession is a session with a summary of its changes.
type ListedSession struct {
	Session
	Changed     int       `json:"changed"`           // files
	Overlapping int       `json:"overlapping"`       // sessions that have changed some of the same files
	Overlaps    []Overlap `json:"overlaps"`          // at most MaxOverlaps of those, which share the most, by name
	Problem     string    `json:"problem,omitempty"` // why the changes are not known
}

// Overlap says that another session has changed some of the same files.
type Overlap struct {
	Session string `json:"session"`
	Files   int    `json:"files"`
	Paths   []Path `json:"paths"` // at most MaxOverlapPaths of them
}

// These bound a listing, in which every fork overlaps every other.
const (
	MaxOverlaps     = 20
	MaxOverlapPaths = 10
)

// AccessRequest asks for a session's key.
type AccessRequest struct {
	Name     string `json:"name"`
	ReadOnly bool   `json:"read_only,omitempty"`
	Rotate   bool   `json:"rotate,omitempty"`   // first withdraw both of the session's keys
	MountAt  Path   `json:"mount_at,omitempty"` // where it will be mounted, which a private .git can use
}

// Access is a key in the form that each protocol takes.
type Access struct {
	Export   string               `json:"export"`
	Token    string               `json:"token"`
	URL      string               `json:"url"` // of the HTTP API, or unix:PATH, or "" if that is off
	S3       S3Access             `json:"s3"`
	ReadOnly bool                 `json:"read_only"`
	Listen   map[Protocol]Address `json:"listen"`
}

// AdminRequest asks for the admin key.
type AdminRequest struct {
	Rotate bool `json:"rotate,omitempty"` // first withdraw the present one
}

// AdminAccess is the admin key. Its token may call every operation, and its S3 key opens every session.
type AdminAccess struct {
	Token string   `json:"token"`
	URL   string   `json:"url"` // as in Access
	S3    S3Access `json:"s3"`
}

// S3Access is what an S3 client needs.
type S3Access struct {
	Endpoint  string `json:"endpoint"` // a URL, or unix:PATH, or "" if S3 is off
	Bucket    string `json:"bucket,omitempty"`
	AccessKey string `json:"access_key"`
	SecretKey string `json:"secret_key"`
	Region    string `json:"region"`
	CABundle  Path   `json:"ca_bundle,omitempty"` // the server's certificate file, if it signs itself
}

// Changes is what a commit would hold.
type Changes struct {
	Files   []Change `json:"files"`
	LeftOut LeftOut  `json:"left_out"`
}

// Change is one changed file. A side that is absent has no mode and no hash.
type Change struct {
	Path    Path   `json:"path"`
	Status  string `json:"status"` // A, D, M or T, as in git
	OldMode string `json:"old_mode,omitempty"`
	NewMode string `json:"new_mode,omitempty"`
	OldHash string `json:"old_hash,omitempty"`
	NewHash string `json:"new_hash,omitempty"`
	Size    int64  `json:"size"`
}

// LeftOut is what stays in a session and out of its commit.
type LeftOut struct {
	Paths    int    `json:"paths"`
	Examples []Path `json:"examples"`
}

// DiffFormat is one of git's ways to print a diff.
type DiffFormat string

// The formats of a diff.
const (
	Patch      DiffFormat = ""
	Stat       DiffFormat = "stat"
	NameStatus DiffFormat = "name-status"
)

// DiffRequest asks for a session's changes as text.
type DiffRequest struct {
	Name   string     `json:"name"`
	Format DiffFormat `json:"format,omitempty"`
}

// Chunk is the next bytes of a stream.
type Chunk struct {
	Data []byte `json:"data"`
}

// CommitRequest asks to land a session's changes.
type CommitRequest struct {
	Name    string `json:"name"`
	Message string `json:"message"`
	Author  string `json:"author,omitempty"`
	IfHead  string `json:"if_head,omitempty"`
	Check   *Check `json:"check,omitempty"`
}

// Committed is the result of a commit.
type Committed struct {
	Commit   string   `json:"commit"` // "" if nothing had changed
	Branch   string   `json:"branch"`
	Files    int      `json:"files"`
	LeftOut  LeftOut  `json:"left_out"`
	Warnings []string `json:"warnings,omitempty"`
}

// Rebased is the result of a rebase.
type Rebased struct {
	Head      string `json:"head"`
	Updated   int    `json:"updated"` // files
	Conflicts []Path `json:"conflicts"`
}

// ForkRequest asks for copies of a session.
type ForkRequest struct {
	Name string   `json:"name"`
	New  []string `json:"new"`
}

// CheckpointRequest asks for a checkpoint. Without a label, the server picks one.
type CheckpointRequest struct {
	Name  string `json:"name"`
	Label string `json:"label,omitempty"`
}

// Checkpoint is a point that a session can return to.
type Checkpoint struct {
	Label string    `json:"label"`
	Time  time.Time `json:"time"`
	Auto  bool      `json:"auto"`
}

// RollbackRequest asks to return to the base, or to a label or an age such as 5m.
type RollbackRequest struct {
	Name string `json:"name"`
	To   string `json:"to,omitempty"`
}

// RolledBack is the result of a rollback.
type RolledBack struct {
	Undo string `json:"undo"` // the label of the checkpoint made just before
}

// CloseRequest asks to end a session.
type CloseRequest struct {
	Name    string `json:"name"`
	Discard bool   `json:"discard,omitempty"`
}

// Closed is the result of closing a session.
type Closed struct {
	Name string `json:"name"`
}

// WatchRequest asks for the changes after a cursor, or from now on.
type WatchRequest struct {
	Name  string `json:"name"`
	After string `json:"after,omitempty"`
}

// Event is one change in a session.
type Event struct {
	Cursor string `json:"cursor"`
	Op     string `json:"op"` // create, write, attrib, remove, rename or reset
	Path   Path   `json:"path,omitempty"`
	From   Path   `json:"from,omitempty"`
}

// LogRequest asks for a workspace's newest commits.
type LogRequest struct {
	Workspace string `json:"workspace,omitempty"`
	Limit     int    `json:"limit,omitempty"` // by default DefaultLog
}

// DefaultLog is the default of LogRequest.Limit.
const DefaultLog = 20

// LogEntry is one commit.
type LogEntry struct {
	Commit  string    `json:"commit"`
	Author  string    `json:"author"`
	Time    time.Time `json:"time"`
	Message string    `json:"message"`
}
