package session

import (
	"errors"
	"fmt"
	"strings"
)

// These errors come wrapped, with the name that they are about.
var (
	ErrNotFound     = errors.New("no such session")
	ErrExists       = errors.New("a session has that name already")
	ErrBadName      = errors.New("bad name")
	ErrReadOnly     = errors.New("read-only")
	ErrNoCheckpoint = errors.New("no such checkpoint")
	ErrNoWorkspace  = errors.New("no such workspace")
	// ErrLimit means that there are as many sessions or checkpoints as there can be.
	ErrLimit = errors.New("limit reached")
)

// UnsavedError is Close's refusal to throw work away.
type UnsavedError struct {
	Session string
	Changed []string // the paths that a commit would hold
	LeftOut LeftOut  // and those that it would not
}

func (e *UnsavedError) Error() string {
	var holds []string
	if n := len(e.Changed); n > 0 {
		holds = append(holds, count(n, "uncommitted change", e.Changed))
	}
	if n := e.LeftOut.Paths; n > 0 {
		holds = append(holds, count(n, "ignored path", e.LeftOut.Examples))
	}
	if len(holds) == 0 {
		return fmt.Sprintf("session %s is still being written to", e.Session)
	}
	return fmt.Sprintf("session %s holds %s", e.Session, strings.Join(holds, " and "))
}

func count(n int, noun string, examples []string) string {
	if n > 1 {
		noun += "s"
	}
	var list []string
	for _, path := range examples[:min(len(examples), maxExamples)] {
		list = append(list, fmt.Sprintf("%q", path))
	}
	if n > len(list) {
		list = append(list, "...")
	}
	return fmt.Sprintf("%d %s (%s)", n, noun, strings.Join(list, ", "))
}
