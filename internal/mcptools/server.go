// Package mcptools offers a session to an agent as MCP tools. Each tool is one
// operation of the control API, so the server's rules apply to it.
package mcptools

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/shell"
)

// Set is a choice of tools.
type Set string

// The sets, each of which holds the one before.
const (
	None    Set = "none"
	Inspect Set = "inspect"
	Write   Set = "write"
)

// Config says what to serve.
type Config struct {
	Client  *control.Client
	Version string
	Tools   Set
	// Shell names the session, and holds the shell's allowed commands and limits.
	Shell control.ShellRequest
}

type tools struct {
	Config
	server  *mcp.Server
	session string
}

// New returns a server of a session's tools. It fails if the session is not
// there, or the shell's options are bad.
func New(ctx context.Context, c Config) (*mcp.Server, error) {
	c.Shell.Script, c.Shell.Write = "", false
	if _, err := control.OpShell.Call(ctx, c.Client, c.Shell); err != nil {
		return nil, err
	}
	sources, err := control.OpSessionSources.Call(ctx, c.Client, control.SessionRequest{Name: c.Shell.Name})
	if err != nil {
		return nil, err
	}
	t := &tools{Config: c, session: c.Shell.Name}
	t.server = mcp.NewServer(&mcp.Implementation{Name: "wsfsd", Version: c.Version}, &mcp.ServerOptions{Instructions: instructions(t.session, sources)})
	if c.Tools == Inspect || c.Tools == Write {
		t.addInspecting()
	}
	if c.Tools == Write {
		t.addWriting()
	}
	return t.server, nil
}

func instructions(session string, sources []control.Source) string {
	var b strings.Builder
	fmt.Fprintf(&b, "The session %q is a private copy of a repository, at %s. A path starts there.\n", session, shell.Root)
	for _, s := range sources {
		if s.Instructions != "" {
			fmt.Fprintf(&b, "\nThe source %q is at %s/%s: %s\n", s.Name, shell.Root, s.At, s.Instructions)
		}
	}
	return b.String()
}

// add registers a tool that answers with text.
func add[In any](t *tools, set Set, name, description string, run func(context.Context, In) (string, error)) {
	hints := &mcp.ToolAnnotations{ReadOnlyHint: set == Inspect, OpenWorldHint: new(false)}
	mcp.AddTool(t.server, &mcp.Tool{Name: name, Description: description, Annotations: hints},
		func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
			text, err := run(ctx, in)
			if e, ok := errors.AsType[*control.Error](err); ok && e.Hint != "" {
				err = fmt.Errorf("%w\n%s", e, e.Hint)
			}
			if err != nil {
				return nil, nil, err
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
		})
}

// inSession accepts a path as the shell shows it, or from the session's top.
func inSession(path string) control.Path {
	if rest, ok := strings.CutPrefix(path, shell.Root); ok && (rest == "" || rest[0] == '/') {
		path = strings.TrimLeft(rest, "/")
	}
	return control.Path(path)
}

// capped cuts a tool's answer to the output limit, and says so.
func (t *tools) capped(text string) string {
	limit, n := t.limit(), 0
	for i := range text {
		if n++; n > limit {
			return fmt.Sprintf("%s\n[cut after %d characters: ask for less]", text[:i], limit)
		}
	}
	return text
}

func (t *tools) limit() int {
	if t.Shell.MaxOutput > 0 {
		return t.Shell.MaxOutput
	}
	return shell.DefaultOutput
}
