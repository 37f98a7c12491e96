//go:build !linux

package fusefs

import (
	"errors"
	"log/slog"

	"github.com/wsfsd/wsfsd/session"
)

var errNeedsLinux = errors.New("mounting through FUSE needs Linux")

// Mount exists only on Linux.
type Mount struct{}

// MountSession fails.
func MountSession(*session.Session, string, bool, *slog.Logger) (*Mount, error) {
	return nil, errNeedsLinux
}

// Ended reports true.
func (*Mount) Ended() bool { return true }

// Unmount fails.
func (*Mount) Unmount(bool) error { return errNeedsLinux }
