//go:build !linux

package runtime

import (
	"context"
	"fmt"
	"syscall"

	"github.com/wsfsd/wsfsd/session"
)

// Sandbox works only on Linux.
type Sandbox struct{}

// NewSandbox returns a Runtime that always fails.
func NewSandbox(SandboxOptions) *Sandbox { return &Sandbox{} }

// Run implements Runtime.
func (*Sandbox) Run(context.Context, *session.Session, Command) (int, error) {
	return 0, fmt.Errorf("%w: the sandbox needs Linux", ErrCannotStart)
}

// Forget does nothing.
func (*Sandbox) Forget(*session.Session) {}

// Close does nothing.
func (*Sandbox) Close() error { return nil }

func endWithParent(*syscall.SysProcAttr) {}
