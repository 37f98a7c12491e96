package runtime

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

func newSession(t *testing.T) *session.Session {
	t.Helper()
	ws, err := workspace.Open(t.Context(), workspace.Options{StateDir: filepath.Join(t.TempDir(), "workspace")})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { ws.Close() })
	m, err := session.Open(session.Options{Dir: filepath.Join(t.TempDir(), "sessions"), Workspaces: []*workspace.Workspace{ws}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Shutdown() })
	s, err := m.New(t.Context(), "work", session.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// chatty is a provider that writes to both streams until it is ended.
type chatty struct{}

func (chatty) Run(ctx context.Context, _ *session.Session, cmd Command) (int, error) {
	_, _ = io.WriteString(cmd.Stdout, "out")
	_, _ = io.WriteString(cmd.Stderr, "err")
	<-ctx.Done()
	return 137, nil
}

func TestExecChecksAndBoundsAnyProvider(t *testing.T) {
	s, args := newSession(t), []string{"true"}
	if _, err := Exec(t.Context(), nil, s, Command{Args: args}); !errors.Is(err, ErrNoRuntime) {
		t.Errorf("without a runtime: %v", err)
	}
	for _, cmd := range []Command{
		{}, {Args: []string{"a\x00b"}}, {Args: args, Dir: "/"}, {Args: args, Dir: "../x"}, {Args: args, Dir: "missing"},
		{Args: args, Env: []string{"=x"}}, {Args: args, Env: []string{"A=\x00--share-net"}}, {Args: args, Timeout: -1},
	} {
		if _, err := Exec(t.Context(), chatty{}, s, cmd); !errors.Is(err, ErrBadCommand) {
			t.Errorf("%+v: %v", cmd, err)
		}
	}
	var out strings.Builder
	result, err := Exec(t.Context(), chatty{}, s, Command{Args: args, Stdout: &out, Stderr: &out, MaxOutput: 4, Timeout: time.Nanosecond})
	if want := (Result{StatusTimedOut, true, true}); err != nil || result != want || out.String() != "oute" {
		t.Errorf("got %+v, %q, %v", result, &out, err)
	}
}

func TestSandboxRunsFromAnyProgram(t *testing.T) {
	testenv.Need(t, "bwrap", "bubblewrap")
	testenv.NeedFUSE(t)
	s, sandbox := newSession(t), NewSandbox(SandboxOptions{})
	defer sandbox.Close()
	result, err := Exec(t.Context(), sandbox, s, Command{Args: []string{"sh", "-c", "cat >f; exit 3"}, Stdin: strings.NewReader("text")})
	content, readErr := vfs.Tree{FS: s.FS()}.ReadFile("f")
	if err != nil || result.Status != 3 || string(content) != "text" {
		t.Errorf("got %+v, %v, and the file %q, %v", result, err, content, readErr)
	}
}
