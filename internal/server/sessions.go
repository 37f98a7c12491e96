package server

import (
	"context"
	"errors"
	"os"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

func ownUser() vfs.Owner { return vfs.Owner{UID: uint32(os.Getuid()), GID: uint32(os.Getgid())} }

func (s *server) New(ctx context.Context, req control.NewRequest) (control.Started, error) {
	w, err := s.workspace(req.Workspace)
	if err != nil {
		return control.Started{}, err
	}
	if _, err := w.Rules().Only(req.Only); err != nil {
		return control.Started{}, control.Errorf(control.Invalid, "%v", err)
	}
	settings := session.Settings{
		Workspace: w.Name(), At: req.At, ReadOnly: req.ReadOnly, Scratch: req.Scratch, Git: req.Git,
		Owner: ownUser(), Quota: req.Quota, Only: req.Only,
	}
	if req.Owner != nil {
		settings.Owner = *req.Owner
	}
	sn, err := s.sessions.New(ctx, req.Name, settings)
	if err != nil {
		return control.Started{}, s.explain(err, req.Name)
	}
	s.Logger.Info("started a session", "session", req.Name)
	return control.Started{Session: describeSession(sn), Warning: stallWarning(w.Describe())}, nil
}

func describeSession(sn *session.Session) control.Session {
	info := sn.Info()
	return control.Session{
		Name: info.Name, Workspace: info.Workspace, Created: info.Created, Base: hashText(info.Base.Commit),
		ReadOnly: vfs.IsReadOnly(sn.Export(false).FS), Scratch: info.Scratch, Git: info.Git, Owner: info.Owner,
		Quota: info.Quota, Only: info.Only, Bytes: info.Bytes, Clients: info.Clients, Conflicts: control.Paths(info.Conflicts),
	}
}

// hashText gives "" for the zero hash.
func hashText(h workspace.Hash) string {
	if h.IsZero() {
		return ""
	}
	return h.String()
}

func (s *server) Names(context.Context, control.None) ([]string, error) { return s.sessionNames(), nil }

func (s *server) sessionNames() []string {
	names := []string{}
	for _, sn := range s.sessions.List() {
		names = append(names, sn.Name())
	}
	return names
}

func (s *server) Fork(_ context.Context, req control.ForkRequest) ([]control.Session, error) {
	sn, err := s.session(req.Name)
	if err != nil {
		return nil, err
	}
	forks, err := sn.Fork(req.New...)
	if err != nil {
		return nil, s.explain(err, req.Name)
	}
	s.Logger.Info("forked a session", "session", req.Name, "forks", len(forks))
	described := make([]control.Session, len(forks))
	for i, fork := range forks {
		described[i] = describeSession(fork)
	}
	return described, nil
}

func (s *server) Close(ctx context.Context, req control.CloseRequest) (control.Closed, error) {
	sn, err := s.session(req.Name)
	if err != nil {
		return control.Closed{}, err
	}
	if err := sn.Close(ctx, req.Discard); err != nil {
		return control.Closed{}, s.explain(err, req.Name)
	}
	s.closed(sn)
	s.Logger.Info("closed a session", "session", req.Name, "discard", req.Discard)
	return control.Closed{Name: req.Name}, nil
}

func (s *server) Checkpoint(_ context.Context, req control.CheckpointRequest) (control.Checkpoint, error) {
	sn, err := s.session(req.Name)
	if err != nil {
		return control.Checkpoint{}, err
	}
	c, err := sn.Checkpoint(req.Label)
	return describeCheckpoint(c), s.explain(err, req.Name)
}

func describeCheckpoint(c session.Checkpoint) control.Checkpoint {
	return control.Checkpoint{Label: c.Label, Time: c.Time, Auto: c.Auto}
}

func (s *server) History(_ context.Context, req control.SessionRequest) ([]control.Checkpoint, error) {
	sn, err := s.session(req.Name)
	if err != nil {
		return nil, err
	}
	history := []control.Checkpoint{}
	for _, c := range sn.History() {
		history = append(history, describeCheckpoint(c))
	}
	return history, nil
}

func (s *server) Rollback(ctx context.Context, req control.RollbackRequest) (control.RolledBack, error) {
	sn, err := s.session(req.Name)
	if err != nil {
		return control.RolledBack{}, err
	}
	undo, err := sn.Rollback(ctx, req.To)
	if err != nil {
		return control.RolledBack{}, s.explain(err, req.Name)
	}
	s.Logger.Info("rolled a session back", "session", req.Name, "to", req.To, "undo", undo.Label)
	return control.RolledBack{Undo: undo.Label}, nil
}

func (s *server) Watch(ctx context.Context, req control.WatchRequest, send func(control.Event) error) error {
	sn, err := s.sessionFor(ctx, req.Name)
	if err != nil {
		return err
	}
	for e, err := range sn.Watch(ctx, session.Cursor(req.After)) {
		if errors.Is(err, session.ErrNotFound) {
			return nil // it was closed
		}
		if err != nil {
			return s.explain(err, req.Name)
		}
		if control.KeyFrom(ctx) != nil { // it may have been withdrawn meanwhile
			if _, err := s.sessionFor(ctx, req.Name); err != nil {
				return err
			}
		}
		if err := send(control.Event{Cursor: string(e.Cursor), Op: string(e.Op), Path: control.Path(e.Path), From: control.Path(e.From)}); err != nil {
			return err
		}
	}
	return nil
}
