package control

import "context"

// AgentService is the part of a Service that an agent with no mount works through.
type AgentService interface {
	Shell(context.Context, ShellRequest) (ShellResult, error)
	ReadText(context.Context, ReadTextRequest) (Text, error)
	WriteText(context.Context, WriteTextRequest) (File, error)
	EditText(context.Context, EditTextRequest) (Edited, error)
	SessionSources(context.Context, SessionRequest) ([]Source, error)
}

// The operations of AgentService.
var (
	OpShell          = unary("shell", "Run a script in the built-in shell.", Service.Shell)
	OpReadText       = unary("read-text", "Read lines of a text file.", Service.ReadText)
	OpWriteText      = unary("write-text", "Make or replace a text file, and the directories above it.", Service.WriteText)
	OpEditText       = unary("edit-text", "Replace a piece of a text file.", Service.EditText)
	OpSessionSources = unary("session-sources", "List the sources of a session's workspace.", Service.SessionSources)
)

// ShellRequest asks to run a script. A limit of zero is the default.
type ShellRequest struct {
	Name      string   `json:"name"`
	Script    string   `json:"script"`
	Write     bool     `json:"write,omitempty"`
	Commands  []string `json:"commands,omitempty"`   // the only ones allowed
	MaxOutput int      `json:"max_output,omitempty"` // characters
	Timeout   float64  `json:"timeout,omitempty"`    // seconds
	MaxMemory int64    `json:"max_memory,omitempty"` // bytes
}

// ShellResult is how a script ended.
type ShellResult struct {
	Stdout    []byte `json:"stdout"`
	Stderr    []byte `json:"stderr"`
	Status    int    `json:"status"`
	Truncated bool   `json:"truncated"`
	Limit     string `json:"limit,omitempty"` // that stopped it: time, memory, depth or output
}

// ReadTextRequest asks for lines.
type ReadTextRequest struct {
	Name  string `json:"name"`
	Path  Path   `json:"path"`
	Line  int    `json:"line,omitempty"`  // the first, from 1
	Lines int    `json:"lines,omitempty"` // by default as many as fit in MaxText
}

// The limits of the operations on text, in bytes.
const (
	MaxText     = 30_000   // of the lines in a Text
	MaxTextFile = 64 << 20 // of a file that is read or edited
)

// Text is some of a file's lines, without their endings or a byte order mark.
type Text struct {
	Line  int      `json:"line"` // the number of the first
	Lines []string `json:"lines"`
	Total int      `json:"total"`         // lines in the file
	Cut   bool     `json:"cut,omitempty"` // the one line was longer than MaxText
}

// WriteTextRequest gives a file's whole content.
type WriteTextRequest struct {
	Name    string `json:"name"`
	Path    Path   `json:"path"`
	Content string `json:"content"`
}

// EditTextRequest asks to replace Old, which must be in the file once unless All is set.
type EditTextRequest struct {
	Name string `json:"name"`
	Path Path   `json:"path"`
	Old  string `json:"old"`
	New  string `json:"new"`
	All  bool   `json:"all,omitempty"`
}

// Edited is the result of an edit.
type Edited struct {
	Replaced int `json:"replaced"`
}
