package runtime

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/workspace"
)

const (
	// DefaultCheckTimeout bounds a check, because other commits wait for it.
	DefaultCheckTimeout = 10 * time.Minute
	// checkTail is how much of a failed check's output is reported.
	checkTail = 8 << 10
)

// Check returns a session.CommitOptions.Check that runs cmd on the merged tree.
// If it fails, the commit gives a *workspace.RefusedError with the end of its output.
func Check(rt Runtime, cmd Command) func(context.Context, *session.Session) error {
	return func(ctx context.Context, merged *session.Session) error {
		var output tail
		cmd := cmd
		cmd.Stdout, cmd.Stderr, cmd.MaxOutput, cmd.Timeout = &output, &output, -1, cmp.Or(cmd.Timeout, DefaultCheckTimeout)
		result, err := Exec(ctx, rt, merged, cmd)
		if err != nil || result.Status == 0 {
			return err
		}
		reason := fmt.Sprintf("the check exited with status %d", result.Status)
		if result.TimedOut {
			reason = fmt.Sprintf("the check did not end within %s", cmd.Timeout)
		}
		if text := bytes.TrimSpace(output); len(text) > 0 {
			// An error is shown with its control characters escaped.
			reason += ". Its output ends:\n" + string(bytes.ReplaceAll(text, []byte("\t"), []byte("    ")))
		}
		return &workspace.RefusedError{Reason: reason}
	}
}

// tail keeps the last bytes that were written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-checkTail):]
	return len(p), nil
}
