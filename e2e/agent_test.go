package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// agent is the SDK's client, connected to `wsfsd mcp`.
type agent struct {
	*mcp.ClientSession
	t *testing.T
}

func connectAgent(t *testing.T, s *server, flags ...string) agent {
	transport := &mcp.CommandTransport{Command: s.Command(append([]string{"mcp", "work"}, flags...)...)}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	check(t, err)
	t.Cleanup(func() { check(t, session.Close()) })
	return agent{session, t}
}

type arguments map[string]any

func (a agent) tools() string {
	var names []string
	for tool, err := range a.Tools(a.t.Context(), nil) {
		check(a.t, err)
		names = append(names, tool.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func (a agent) call(tool string, args arguments, fails bool) string {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	check(a.t, err)
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != fails {
		a.t.Fatalf("%s %v: failed is %v: %s", tool, args, result.IsError, text)
	}
	return text
}

func (a agent) does(tool string, args arguments) string {
	a.t.Helper()
	return a.call(tool, args, false)
}

func (a agent) refuses(tool string, args arguments, want string) {
	a.t.Helper()
	if text := a.call(tool, args, true); !strings.Contains(text, want) {
		a.t.Errorf("%s %v: %q lacks %q", tool, args, text, want)
	}
}

func TestAgentDrivesEveryTool(t *testing.T) {
	repo := newRepo(t, files{"a.txt": "one\ntwo\ntwo\n", "dos.txt": "\ufeffone\r\ntwo\r\n", "ci/job.yml": "job\n"})
	config := filepath.Join(tempDir(t), "wsfsd.toml")
	check(t, os.WriteFile(config, []byte("[workspace.app]\nstore = "+strconv.Quote(repo)+`
[[workspace.app.rule]]
path = "ci/**"
write = false
[workspace.app.source.guide]
content = "Be brief."
at = "guide.md"
instructions = "Use this for the style guide."
`), 0o644))
	s := serve(t, "--config", config)
	s.run("new", "work")
	a := connectAgent(t, s, "--tools", "write")
	equal(t, "tools", a.tools(), "copy diff edit glob mkdir move read remove search shell write")
	equal(t, "instructions", strings.Contains(a.InitializeResult().Instructions, "guide.md: Use this for the style guide."), true)

	equal(t, "shell", a.does("shell", arguments{"script": "pwd; sort a.txt | uniq -d"}), "/workspace\ntwo\n")
	equal(t, "read", a.does("read", arguments{"path": "/workspace/a.txt", "offset": 2, "limit": 1}), "     2\ttwo\n[the file has 3 lines: continue with offset 3]")
	equal(t, "read CRLF", a.does("read", arguments{"path": "dos.txt"}), "     1\tone\n     2\ttwo\n")
	equal(t, "glob", a.does("glob", arguments{"pattern": "**/*.yml"}), "ci/job.yml\n")
	equal(t, "search", a.does("search", arguments{"pattern": "^o.e$", "regexp": true}), "a.txt:1:one\ndos.txt:1:one\n")

	a.does("write", arguments{"path": "new/b.txt", "content": "b\n"})
	a.refuses("edit", arguments{"path": "a.txt", "old": "two", "new": "2"}, "2 times")
	a.refuses("edit", arguments{"path": "a.txt", "old": "six", "new": "6"}, "not in the file")
	a.does("edit", arguments{"path": "a.txt", "old": "two", "new": "2", "all": true})
	a.does("edit", arguments{"path": "dos.txt", "old": "one\ntwo", "new": "1\n2"})
	a.does("mkdir", arguments{"path": "x/y"})
	a.does("copy", arguments{"from": "a.txt", "to": "x/y/c.txt"})
	a.does("move", arguments{"from": "x/y", "to": "z"})
	a.does("remove", arguments{"path": "a.txt"})
	a.refuses("remove", arguments{"path": "/workspace", "recursive": true}, "invalid")
	a.refuses("write", arguments{"path": "ci/job.yml", "content": ""}, "rule")
	s.fails(1, "sh", "work", "--write", "echo x > ci/job.yml")
	equal(t, "diff", a.does("diff", arguments{"format": "name-status"}), "D\ta.txt\nM\tdos.txt\nA\tnew/b.txt\nA\tz/c.txt\n")
	equal(t, "content", a.does("shell", arguments{"script": "cat dos.txt new/b.txt z/c.txt"}), "\ufeff1\r\n2\r\nb\none\n2\n2\n")
}

func TestInspectingAgentChangesNothing(t *testing.T) {
	s, _ := serveSession(t, files{"a.txt": "one\n"})
	const listing = `find . -printf '%p %s %m %T@\n'`
	before, a := s.run("sh", "work", listing), connectAgent(t, s)
	equal(t, "tools", a.tools(), "diff glob read search shell")
	for _, script := range []string{"echo x > a.txt", ": >> new", "ls &> a.txt", "rm a.txt", "touch a.txt", "find . -delete", "ls | xargs rm", "eval 'mkdir d'"} {
		a.refuses("shell", arguments{"script": script}, "exit status")
	}
	a.refuses("shell", arguments{"script": "rm a.txt", "write": true}, "write")
	if _, err := a.CallTool(t.Context(), &mcp.CallToolParams{Name: "remove", Arguments: arguments{"path": "a.txt"}}); err == nil {
		t.Error("a tool outside the set ran")
	}
	equal(t, "diff", a.does("diff", arguments{}), "[nothing has changed]")
	equal(t, "listing", s.run("sh", "work", listing), before)
	equal(t, "no tools", connectAgent(t, s, "--tools", "none").InitializeResult().Capabilities.Tools == nil, true)
}

func TestServerOutlivesRunawayScripts(t *testing.T) {
	s, _ := serveSession(t, files{"a.txt": "one\n"})
	says := func(stderr, want string) {
		t.Helper()
		equal(t, stderr, strings.Contains(stderr, want), true)
	}
	says(s.fails(124, "sh", "work", "--timeout", "100ms", "while true; do :; done"), "time limit of 100ms")
	says(s.fails(137, "sh", "work", "x=a; while true; do x=$x$x; done"), "memory limit of 128 MiB")
	says(s.fails(137, "sh", "work", "--max-memory", "8MiB", "seq 99999999999 | sort"), "memory limit of 8 MiB")
	says(s.fails(137, "sh", "work", "while true; do printf %99999s; done | cat"), "past the output limit")
	says(s.fails(137, "sh", "work", "f() { f; }; f"), "deep")
	says(s.fails(126, "sh", "work", "--commands", "ls,rg", "cat a.txt"), "not allowed")
	says(s.fails(2, "sh", "work", "--commands", "", "cat a.txt"), "empty")

	equal(t, "analysis", s.run("sh", "work", "--analyze", "--write", "rm a.txt"), "commands: rm\nwrites: yes")
	s.run("sh", "work", "--write", "echo two >> a.txt")
	s.crash()
	equal(t, "JSON", s.run("sh", "work", "--json", "cat a.txt"), `{"status":0,"truncated":false,"stdout":"one\ntwo\n","stderr":""}`)
}
