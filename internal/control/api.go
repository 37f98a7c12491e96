// Package control is the API of a server: HTTP with JSON, on the control socket
// and on TCP. Each operation is defined once, and the handler, the client and
// the OpenAPI description all follow that definition.
//
// An operation is POST /v1/NAME with its request as the body. The answer is its
// response, or an Error with the HTTP status of its kind. A stream is answered
// with one JSON object a line, and only a last line of {"done":true} means success.
package control

import "context"

// Service is what a server does for the API.
type Service interface {
	AgentService
	FileService
	LocalService
	OutsideService
	Status(context.Context, None) (Status, error)
	New(context.Context, NewRequest) (Started, error)
	Names(context.Context, None) ([]string, error)
	List(context.Context, None) ([]ListedSession, error)
	Access(context.Context, AccessRequest) (Access, error)
	AdminAccess(context.Context, AdminRequest) (AdminAccess, error)
	Changes(context.Context, SessionRequest) (Changes, error)
	Diff(context.Context, DiffRequest, func(Chunk) error) error
	Commit(context.Context, CommitRequest) (Committed, error)
	Rebase(context.Context, SessionRequest) (Rebased, error)
	Fork(context.Context, ForkRequest) ([]Session, error)
	Checkpoint(context.Context, CheckpointRequest) (Checkpoint, error)
	History(context.Context, SessionRequest) ([]Checkpoint, error)
	Rollback(context.Context, RollbackRequest) (RolledBack, error)
	Close(context.Context, CloseRequest) (Closed, error)
	Watch(context.Context, WatchRequest, func(Event) error) error
	Log(context.Context, LogRequest) ([]LogEntry, error)
}

// The operations. Each takes its request and response types from its method.
var (
	OpStatus      = unary("status", "Describe the server.", Service.Status)
	OpNew         = unary("new", "Start a session.", Service.New)
	OpNames       = unary("names", "List the names of the sessions.", Service.Names)
	OpList        = unary("list", "List the sessions, with their changes and overlaps.", Service.List)
	OpAccess      = unary("access", "Get or replace a session's key.", Service.Access)
	OpAdminAccess = unary("admin-access", "Get or replace the admin key.", Service.AdminAccess)
	OpChanges     = unary("changes", "List what a commit would hold.", Service.Changes)
	OpDiff        = stream("diff", "Print what a commit would hold.", Service.Diff)
	OpCommit      = unary("commit", "Land a session's changes.", Service.Commit)
	OpRebase      = unary("rebase", "Bring newer commits into a session.", Service.Rebase)
	OpFork        = unary("fork", "Copy a session.", Service.Fork)
	OpCheckpoint  = unary("checkpoint", "Mark a point to return to.", Service.Checkpoint)
	OpHistory     = unary("history", "List a session's checkpoints, oldest first.", Service.History)
	OpRollback    = unary("rollback", "Return to the base or to a checkpoint.", Service.Rollback)
	OpClose       = unary("close", "End a session.", Service.Close)
	OpWatch       = stream("watch", "Follow a session's changes.", Service.Watch)
	OpLog         = unary("log", "List a workspace's commits, newest first.", Service.Log)
)

// Operations lists every operation.
func Operations() []Operation {
	return []Operation{
		OpShell, OpReadText, OpWriteText, OpEditText, OpSessionSources,
		OpExec, OpExecInput, OpMount, OpUnmount, OpAttach, OpCollect, OpDetach,
		OpStat, OpReadDir, OpGlob, OpSearch, OpMkdir, OpCopy, OpMove, OpRemove,
		OpStatus, OpNew, OpNames, OpList, OpAccess, OpAdminAccess, OpChanges, OpDiff, OpCommit,
		OpRebase, OpFork, OpCheckpoint, OpHistory, OpRollback, OpClose, OpWatch, OpLog,
		OpSources, OpSync, OpPublish, OpSnapshot,
	}
}
