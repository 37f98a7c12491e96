package server

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/session/runtime"
	"github.com/wsfsd/wsfsd/workspace"
)

// CheckSandbox runs a command as wsfsd run would, in a session that it then throws away.
func CheckSandbox(ctx context.Context) error {
	state, err := os.MkdirTemp("", "wsfsd-doctor")
	if err != nil {
		return err
	}
	defer os.RemoveAll(state)
	sessions, err := session.OpenStore(ctx, workspace.Memory, state)
	if err != nil {
		return err
	}
	defer func() { _ = sessions.Shutdown() }() // it holds nothing to keep
	sn, err := sessions.New(ctx, "doctor", session.Settings{Scratch: true})
	if err != nil {
		return err
	}
	sandbox := runtime.NewSandbox(runtime.SandboxOptions{})
	defer sandbox.Close()
	var output strings.Builder
	result, err := runtime.Exec(ctx, sandbox, sn, runtime.Command{Args: []string{"/bin/sh", "-c", "echo >file"}, Stderr: &output, Timeout: time.Minute})
	if err == nil && result.Status != 0 {
		err = fmt.Errorf("a command that writes a file exited with status %d: %s", result.Status, strings.TrimSpace(output.String()))
	}
	return err
}
