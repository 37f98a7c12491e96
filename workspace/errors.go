package workspace

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

var (
	// ErrReadOnly is returned by Land on a read-only workspace.
	ErrReadOnly = errors.New("the workspace is read-only")
	// ErrBadRevision means that Resolve found no one commit.
	ErrBadRevision = errors.New("bad revision")
	// ErrBadProposal means that a message, an author or a list of changes is malformed.
	ErrBadProposal = errors.New("cannot commit")
)

// ConflictError means that a commit could not go onto the branch as it is now.
type ConflictError struct {
	Paths  []string // sorted. It is empty if the branch itself is the obstacle.
	Reason string
}

func (e *ConflictError) Error() string {
	const shown = 20
	var b strings.Builder
	b.WriteString(e.Reason)
	for _, path := range e.Paths[:min(len(e.Paths), shown)] {
		b.WriteString("\n  " + quotePath(path))
	}
	if len(e.Paths) > shown {
		fmt.Fprintf(&b, "\n  and %d more", len(e.Paths)-shown)
	}
	return b.String()
}

// RefusedError means that a rule, a check or git's own format forbids a commit.
type RefusedError struct {
	Path   string // empty if no one path is at fault
	Reason string

	cause error
}

// Unwrap returns the error of the hook that refused, if one did.
func (e *RefusedError) Unwrap() error { return e.cause }

func (e *RefusedError) Error() string {
	if e.Path == "" {
		return e.Reason
	}
	return quotePath(e.Path) + ": " + e.Reason
}

// quotePath keeps control characters in a name away from the terminal.
func quotePath(path string) string {
	if quoted := strconv.Quote(path); quoted[1:len(quoted)-1] != path {
		return quoted
	}
	return path
}
