package server

import (
	"context"
	"errors"

	"github.com/wsfsd/wsfsd/internal/attach"
	"github.com/wsfsd/wsfsd/internal/control"
)

func (s *server) Attach(ctx context.Context, req control.AttachRequest) (control.Attached, error) {
	sn, err := s.session(req.Name)
	if err != nil {
		return control.Attached{}, err
	}
	dir, err := s.userDir(req.Dir)
	if err != nil {
		return control.Attached{}, err
	}
	a, err := s.attachments.Attach(ctx, sn, dir)
	return control.Attached{Dir: control.Path(dir), Adopted: a.Adopted, Files: a.Files, Differ: a.Differ}, s.explainAttach(err, req.Name)
}

func (s *server) Collect(ctx context.Context, req control.CollectRequest) (control.Collected, error) {
	sn, err := s.session(req.Name)
	if err != nil {
		return control.Collected{}, err
	}
	r, err := s.attachments.Collect(ctx, sn, req.Force)
	return control.Collected{Dir: control.Path(r.Dir), Paths: control.Paths(r.Paths), Undo: r.Checkpoint}, s.explainAttach(err, req.Name)
}

func (s *server) Detach(ctx context.Context, req control.CollectRequest) (control.Detached, error) {
	sn, err := s.session(req.Name)
	if err != nil {
		return control.Detached{}, err
	}
	r, err := s.attachments.Detach(ctx, sn, req.Force)
	return control.Detached{Dir: control.Path(r.Dir), Undone: control.Paths(r.Paths), Undo: r.Checkpoint}, s.explainAttach(err, req.Name)
}

func (s *server) explainAttach(err error, name string) error {
	if conflict, ok := errors.AsType[*attach.ConflictError](err); ok {
		e := control.Errorf(control.Conflict, "%v:", conflict)
		e.Paths = control.Paths(conflict.Paths)
		return e.WithHint("Nothing was changed. With --force the directory wins, and a checkpoint keeps the session's side.")
	}
	switch {
	case errors.Is(err, attach.ErrNotAttached):
		return control.Errorf(control.NotFound, "%v", err).WithHint("Attach one with `wsfsd attach %s DIR`.", name)
	case errors.Is(err, attach.ErrAttached):
		return control.Errorf(control.Exists, "%v", err).WithHint("`wsfsd detach` ends that.")
	case errors.Is(err, attach.ErrFile):
		return control.Errorf(control.Failed, "%v", err).WithHint("Put that right, and repeat the command.")
	}
	return s.explain(err, name)
}
