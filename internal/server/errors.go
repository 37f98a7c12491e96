package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/remote"
)

// explain gives an error from an operation on the named session its kind, and says what to do next.
func (s *server) explain(err error, name string) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*control.Error](err); ok {
		return e
	}
	if conflict, ok := errors.AsType[*workspace.ConflictError](err); ok {
		e := control.Errorf(control.Conflict, "%s", conflict.Reason)
		e.Paths = control.Paths(conflict.Paths)
		return e.WithHint("Nothing was changed. %s", s.afterConflict(conflict, name))
	}
	kind, hint := classify(err, name)
	if hint == "" {
		if !errors.Is(err, context.Canceled) {
			s.Logger.Error("a command failed", "session", name, "error", err)
		}
		hint = "`wsfsd doctor` checks the machine, and the server's log may say more."
	}
	return control.Errorf(kind, "%v", err).WithHint("%s", hint)
}

func (s *server) afterConflict(conflict *workspace.ConflictError, name string) string {
	if len(conflict.Paths) == 0 {
		return "`wsfsd log` shows where the branch is."
	}
	if sn, err := s.sessions.Get(name); err == nil && slices.Contains(sn.Info().Conflicts, conflict.Paths[0]) {
		return "Resolve them in the session, and try again."
	}
	return fmt.Sprintf("Run `wsfsd rebase %s`, resolve what it marks, and commit again.", name)
}

// classify returns no hint for an error that is unexpected.
func classify(err error, name string) (kind control.Kind, hint string) {
	_, refused := errors.AsType[*workspace.RefusedError](err)
	_, unsaved := errors.AsType[*session.UnsavedError](err)
	switch {
	case refused:
		return control.Refused, "Nothing was changed. Put that right in the session, and try again."
	case unsaved:
		return control.Unsaved, fmt.Sprintf("Keep changes with `wsfsd commit %[1]s -m MSG`, or throw it all away with `wsfsd close %[1]s --discard`.", name)
	case errors.Is(err, session.ErrNotFound):
		return control.NotFound, "`wsfsd ls` lists the sessions."
	case errors.Is(err, session.ErrExists):
		return control.Exists, "Choose another name, or end that session with `wsfsd close`."
	case errors.Is(err, session.ErrBadName):
		return control.Invalid, "Choose a name such as fix-login."
	case errors.Is(err, session.ErrLimit):
		return control.Failed, "`wsfsd ls` and `wsfsd history` show what there is, and `wsfsd close` ends a session."
	case errors.Is(err, session.ErrNoCheckpoint):
		return control.NotFound, fmt.Sprintf("`wsfsd history %s` lists the checkpoints.", name)
	case errors.Is(err, session.ErrReadOnly), errors.Is(err, workspace.ErrReadOnly):
		return control.ReadOnly, "Writing needs a server and a session that were both started without --read-only."
	case errors.Is(err, workspace.ErrBadRevision):
		return control.Invalid, "Name a commit, a branch or a tag. `wsfsd log` lists the commits."
	case errors.Is(err, workspace.ErrBadProposal):
		return control.Invalid, "See `wsfsd commit --help`."
	case errors.Is(err, remote.ErrUnavailable):
		return control.Unavailable, "Nothing is lost. Repeat the command when the store is back: `wsfsd status` warns until it is."
	case errors.Is(err, remote.ErrRefused):
		return control.Failed, "Nothing is lost. The server read its secrets when it started, so restart it if they have changed."
	case errors.Is(err, errors.ErrUnsupported):
		return control.Failed, "Run the command without that option."
	case errors.Is(err, syscall.ENOSPC):
		return control.Failed, "Free some disk. `wsfsd close NAME --discard` gives back a session's space."
	}
	return control.Failed, ""
}

// session finds a session, or says which there are.
func (s *server) session(name string) (*session.Session, error) {
	const shown = 10
	sn, err := s.sessions.Get(name)
	if !errors.Is(err, session.ErrNotFound) && !errors.Is(err, session.ErrBadName) {
		return sn, s.explain(err, name)
	}
	e := control.Errorf(control.NotFound, "there is no session %q", name)
	switch names := s.sessionNames(); {
	case len(names) == 0:
		return nil, e.WithHint("There are none yet. Start one with `wsfsd new NAME`.")
	case len(names) <= shown:
		return nil, e.WithHint("The sessions are: %s. `wsfsd new NAME` starts another.", strings.Join(names, ", "))
	}
	return nil, e.WithHint("`wsfsd ls` lists the sessions.")
}

// workspace finds a workspace. The name can be left out where there is one.
func (s *server) workspace(name string) (*workspace.Workspace, error) {
	var names []string
	for _, w := range s.workspaces {
		if w.Name() == name || name == "" && len(s.workspaces) == 1 {
			return w, nil
		}
		names = append(names, w.Name())
	}
	e := control.Errorf(control.NotFound, "there is no workspace %q", name)
	if name == "" {
		e = control.Errorf(control.Invalid, "the server has %d workspaces", len(names))
	}
	return nil, e.WithHint("Pass --workspace with one of: %s.", strings.Join(names, ", "))
}
