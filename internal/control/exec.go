package control

import "context"

// LocalService is the part of the API that runs commands, and that uses folders of the server's machine.
type LocalService interface {
	Exec(context.Context, ExecRequest, func(ExecEvent) error) error
	ExecInput(context.Context, ExecInput) (None, error)
	Mount(context.Context, MountRequest) (Mount, error)
	Unmount(context.Context, UnmountRequest) (Mount, error)
	Attach(context.Context, AttachRequest) (Attached, error)
	Collect(context.Context, CollectRequest) (Collected, error)
	Detach(context.Context, CollectRequest) (Detached, error)
}

// The operations of LocalService.
var (
	OpExec      = stream("exec", "Run a command in a session. It ends if the client hangs up.", Service.Exec)
	OpExecInput = unary("exec-input", "Send input or a signal to a command.", Service.ExecInput)
	OpMount     = unary("mount", "Mount a session on the server's machine.", Service.Mount)
	OpUnmount   = unary("unmount", "End such a mount.", Service.Unmount)
	OpAttach    = unary("attach", "Tie a plain directory to a session.", Service.Attach)
	OpCollect   = unary("collect", "Read that directory's changes into the session.", Service.Collect)
	OpDetach    = unary("detach", "Undo its uncommitted changes, and untie it.", Service.Detach)
)

// Confinement says what a command gets. Net and Show loosen the sandbox, so they are for the server's own user.
type Confinement struct {
	Env     []Path  `json:"env,omitempty"`     // NAME=VALUE
	Timeout float64 `json:"timeout,omitempty"` // in seconds
	Net     bool    `json:"net,omitempty"`
	Show    []Path  `json:"show,omitempty"` // absolute
}

// ExecRequest describes a command. Its words may hold any bytes, so they are written as paths are.
type ExecRequest struct {
	Name string `json:"name"`
	Args []Path `json:"args"`
	Dir  Path   `json:"dir,omitempty"`
	Confinement
	MaxOutput int64         `json:"max_output,omitempty"` // in bytes: 0 is 64 MiB, and -1 is no limit
	Stdin     []byte        `json:"stdin,omitempty"`
	MoreStdin bool          `json:"more_stdin,omitempty"` // the input goes on, through ExecInput
	Terminal  *TerminalSize `json:"terminal,omitempty"`
}

// TerminalSize is the size of a command's terminal.
type TerminalSize struct {
	Rows    uint16 `json:"rows"`
	Columns uint16 `json:"columns"`
}

// ExecEvent has one of its fields. ID comes first, and Exit last.
type ExecEvent struct {
	ID     string `json:"id,omitempty"`
	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	Exit   *Exit  `json:"exit,omitempty"`
}

// Exit is how a command ended.
type Exit struct {
	Status    int  `json:"status"`
	TimedOut  bool `json:"timed_out"`
	Truncated bool `json:"truncated"`
}

// ExecInput is for a command that is running. It is answered once the command has room for Stdin.
type ExecInput struct {
	ID       string        `json:"id"`
	Stdin    []byte        `json:"stdin,omitempty"`
	EndStdin bool          `json:"end_stdin,omitempty"`
	Signal   string        `json:"signal,omitempty"` // such as SIGINT
	Resize   *TerminalSize `json:"resize,omitempty"`
}

// Check is a shell command that must pass on the merged tree before a commit lands.
type Check struct {
	Command Path `json:"command"`
	Confinement
}

// MountRequest asks for a FUSE mount.
type MountRequest struct {
	Mount
	AllowOther bool `json:"allow_other,omitempty"`
}

// Mount is a session on a directory.
type Mount struct {
	Name string `json:"name"`
	Dir  Path   `json:"dir"` // absolute
}

// UnmountRequest asks to end a mount.
type UnmountRequest struct {
	Dir   Path `json:"dir"`
	Force bool `json:"force,omitempty"` // even if it is in use
}

// AttachRequest names a session and an absolute directory.
type AttachRequest struct {
	Name string `json:"name"`
	Dir  Path   `json:"dir"`
}

// Attached is the result of attaching a directory.
type Attached struct {
	Dir     Path `json:"dir"`
	Adopted bool `json:"adopted"` // it held files, and was not written
	Files   int  `json:"files"`
	Differ  int  `json:"differ"` // files in which it and the session differ
}

// CollectRequest asks for an attached directory's changes.
type CollectRequest struct {
	Name  string `json:"name"`
	Force bool   `json:"force,omitempty"` // where the session has changed a file too, the directory wins
}

// Collected is the result of collecting.
type Collected struct {
	Dir   Path   `json:"dir"`
	Paths []Path `json:"paths"`
	Undo  string `json:"undo,omitempty"` // the checkpoint that has what Force replaced
}

// Detached is the result of detaching.
type Detached struct {
	Dir    Path   `json:"dir"`
	Undone []Path `json:"undone"`
	Undo   string `json:"undo,omitempty"` // the checkpoint that has what was undone
}
