package runtime

import "log/slog"

// Where a command in a Sandbox finds the session's files and its HOME.
const (
	SandboxDir  = "/workspace"
	SandboxHome = "/wsfsd/home"
)

// SandboxOptions says what every command in a Sandbox gets.
type SandboxOptions struct {
	Show []string // more of the host's folders and files, read-only
	Net  bool     // the host's network
	Env  []string // NAME=VALUE
	// Secrets returns paths that are never shown, such as the state directory. It is called for each command.
	// The home folder and the session's repository are always left out, but for the parts that Show names.
	Secrets func() []string
	Log     *slog.Logger
}
