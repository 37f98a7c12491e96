package control

import "context"

// OutsideService is the part of Service that brings material into a workspace, and sends it out.
type OutsideService interface {
	Sources(context.Context, WorkspaceRequest) ([]Source, error)
	Sync(context.Context, SyncRequest) (Synced, error)
	Publish(context.Context, PublishRequest) (Published, error)
	Snapshot(context.Context, SnapshotRequest) (Published, error)
}

// The operations of OutsideService.
var (
	OpSources  = unary("sources", "List a workspace's sources, with their instructions.", Service.Sources)
	OpSync     = unary("sync", "Copy sources into a workspace, as one commit.", Service.Sync)
	OpPublish  = unary("publish", "Send a workspace's tree to its targets.", Service.Publish)
	OpSnapshot = unary("snapshot", "Name a workspace's head in its store, and publish it.", Service.Snapshot)
)

// WorkspaceRequest names a workspace, which can be left out where there is one.
type WorkspaceRequest struct {
	Workspace string `json:"workspace,omitempty"`
}

// Source describes outside material.
type Source struct {
	Name         string `json:"name"`
	At           string `json:"at"`
	Mode         string `json:"mode"` // sync or live
	Kind         string `json:"kind"`
	From         string `json:"from,omitempty"`
	Writable     bool   `json:"writable"`
	CacheTime    string `json:"cache_time,omitempty"` // of a live source, such as 30s
	Instructions string `json:"instructions,omitempty"`
}

// SyncRequest asks for a sync of some sources, by default all.
type SyncRequest struct {
	Workspace string   `json:"workspace,omitempty"`
	Sources   []string `json:"sources,omitempty"`
	DryRun    bool     `json:"dry_run,omitempty"`
	Force     bool     `json:"force,omitempty"` // overwrite edits
	Paths     bool     `json:"paths,omitempty"` // list the files
}

// Synced is the outcome of a sync.
type Synced struct {
	Commit  string         `json:"commit"` // "" if none was made
	Branch  string         `json:"branch"`
	Sources []SyncedSource `json:"sources"`
}

// SyncedSource is what a sync did for one source.
type SyncedSource struct {
	Name string `json:"name"`
	Tally
	Kept []Path `json:"kept"` // edited in the workspace, and unchanged in the source
}

// Tally counts what happened to some files.
type Tally struct {
	Added     int         `json:"added"`
	Updated   int         `json:"updated"`
	Removed   int         `json:"removed"`
	Unchanged int         `json:"unchanged"`
	Paths     *TallyPaths `json:"paths,omitempty"` // on request
}

// TallyPaths lists the files of a Tally.
type TallyPaths struct {
	Added     []Path `json:"added"`
	Updated   []Path `json:"updated"`
	Removed   []Path `json:"removed"`
	Unchanged []Path `json:"unchanged"`
}

// PublishRequest asks for a revision, by default the head, to be published.
type PublishRequest struct {
	Workspace string `json:"workspace,omitempty"`
	At        string `json:"at,omitempty"`
	DryRun    bool   `json:"dry_run,omitempty"`
	Adopt     bool   `json:"adopt,omitempty"` // take over targets that hold other files
	Paths     bool   `json:"paths,omitempty"` // list the files
}

// SnapshotRequest asks for the head to be named and published.
type SnapshotRequest struct {
	Workspace string `json:"workspace,omitempty"`
	Name      string `json:"name"`
	DryRun    bool   `json:"dry_run,omitempty"`
	Adopt     bool   `json:"adopt,omitempty"`
	Paths     bool   `json:"paths,omitempty"`
}

// Published is the outcome of a publish or a snapshot.
type Published struct {
	Commit   string            `json:"commit"` // the workspace's
	Snapshot string            `json:"snapshot,omitempty"`
	Targets  []PublishedTarget `json:"targets"`
}

// PublishedTarget is what a publish did to one target.
type PublishedTarget struct {
	To     string `json:"to"`
	Commit string `json:"commit,omitempty"` // on a branch that was moved
	Tally
	Skipped []Path `json:"skipped"` // what the target cannot hold
}
