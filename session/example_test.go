package session_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"github.com/wsfsd/wsfsd/proto9p"
	"github.com/wsfsd/wsfsd/protonfs"
	"github.com/wsfsd/wsfsd/s3gw"
	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/session/runtime"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/rules"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func Example() {
	ctx, state := context.Background(), must(os.MkdirTemp("", "state"))
	defer os.RemoveAll(state)
	sessions := must(session.OpenStore(ctx, "", state)) // an empty workspace; or name a repository
	defer func() { check(sessions.Shutdown()) }()

	s := must(sessions.New(ctx, "fix-login", session.Settings{}))
	check(s.Tree().WriteFile("notes.md", []byte("hello\n"), 0o644))
	diff := must(s.Diff(ctx))
	for _, change := range diff.Changes {
		fmt.Println(change.Path, change.Size)
	}
	diff.Close()
	fmt.Println(must(s.Commit(ctx, session.CommitOptions{Message: "Add notes"})).Files, "file committed")
	check(s.Close(ctx, false))
	// Output:
	// notes.md 6
	// 1 file committed
}

func ExampleSession_Tree() {
	ctx, state := context.Background(), must(os.MkdirTemp("", "state"))
	defer os.RemoveAll(state)
	sessions := must(session.OpenStore(ctx, "", state))
	defer func() { check(sessions.Shutdown()) }()
	files := must(sessions.New(ctx, "work", session.Settings{})).Tree()

	must(files.MkdirAll("src", 0o755))
	check(files.WriteFile("src/a.go", []byte("package a\n\nfunc Login() {}\n"), 0o644))
	check(files.Copy("src", "old"))
	for entry, err := range files.Sorted(vfs.Root, vfs.NamesOnly) {
		check(err)
		fmt.Println(entry.Name)
	}
	fmt.Println(must(files.Stat("old/a.go")).Size, must(files.Glob(ctx, "**/*.go")))
	for found, err := range files.Search(ctx, vfs.Query{Pattern: `^func \w+`, Regexp: true, Paths: []string{"src"}, Limit: 10}) {
		check(err)
		fmt.Println(found.Path, found.Lines[0].Number, found.Lines[0].Text)
	}
	// Output:
	// old
	// src
	// 27 [old/a.go src/a.go]
	// src/a.go 3 func Login() {}
}

// Opening the workspace yourself lets you give it rules, a branch or a shared cache.
func ExampleOpen() {
	ctx, state := context.Background(), must(os.MkdirTemp("", "state"))
	defer os.RemoveAll(state)
	ws := must(workspace.Open(ctx, workspace.Options{
		Name: "app", StateDir: filepath.Join(state, "app"),
		Rules: must(rules.New([]rules.Rule{{Path: "*.lock", Deny: rules.AllOps}})),
	}))
	defer ws.Close()
	sessions := must(session.Open(session.Options{Dir: filepath.Join(state, "sessions"), Workspaces: []*workspace.Workspace{ws}}))
	defer func() { check(sessions.Shutdown()) }()

	fmt.Println(must(sessions.New(ctx, "work", session.Settings{})).Tree().WriteFile("yarn.lock", nil, 0o644))
	// Output: write yarn.lock: permission denied
}

// A runtime decides where a command runs. runtime.NewSandbox gives one on this
// machine, and a Launcher reaches any other through a program such as ssh.
func Example_exec() {
	ctx, state := context.Background(), must(os.MkdirTemp("", "state"))
	defer os.RemoveAll(state)
	sessions := must(session.OpenStore(ctx, "", state))
	defer func() { check(sessions.Shutdown()) }()
	s := must(sessions.New(ctx, "work", session.Settings{}))

	launcher := runtime.Launcher{Command: []string{"sh", "-c"}}
	result := must(runtime.Exec(ctx, launcher, s, runtime.Command{Args: []string{"sh", "-c", "echo in $WSFSD_SESSION; exit 3"}, Stdout: os.Stdout}))
	fmt.Println("status", result.Status)
	// Output:
	// in work
	// status 3
}

// Each front end serves every session, to whoever has its key: see Session.Export.
func ExampleManager_Exports() {
	ctx, state := context.Background(), must(os.MkdirTemp("", "state"))
	defer os.RemoveAll(state)
	sessions := must(session.OpenStore(ctx, "", state))
	defer func() { check(sessions.Shutdown()) }()

	var address string
	for _, server := range []interface {
		Serve(net.Listener) error
		Shutdown(context.Context) error
	}{
		proto9p.NewServer(sessions.Exports(), nil),
		protonfs.NewServer(sessions.Exports(), nil),
		s3gw.New(s3gw.Config{Exports: sessions.Exports()}),
	} {
		l, served := must(net.Listen("tcp", "127.0.0.1:0")), make(chan error)
		go func() { served <- server.Serve(l) }()
		defer func() { check(server.Shutdown(ctx)); check(<-served) }()
		address = l.Addr().String()
	}
	response, err := http.Get("http://" + address + "/work/notes.md") // S3, with no key
	check(err)
	defer response.Body.Close()
	fmt.Println(response.Status)
	// Output: 403 Forbidden
}
