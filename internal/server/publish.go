package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/publish"
)

func (s *server) Publish(ctx context.Context, req control.PublishRequest) (control.Published, error) {
	o, err := s.outside(req.Workspace)
	if err != nil {
		return control.Published{}, err
	}
	if len(o.publishers) == 0 {
		return control.Published{}, control.Errorf(control.Failed, "the workspace %s has nowhere to publish to", o.Name()).
			WithHint("Add [[workspace.%s.publish]] to a config file, and serve that.", o.Name())
	}
	at, err := o.Head(ctx)
	if req.At != "" && err == nil {
		at, err = o.Resolve(ctx, req.At)
	}
	if err == nil && s.ReadOnly && !req.DryRun {
		err = workspace.ErrReadOnly
	}
	if err != nil {
		return control.Published{}, s.explain(err, "")
	}
	return s.publish(ctx, o, at, req, publishCommand(req.At))
}

func (s *server) Snapshot(ctx context.Context, req control.SnapshotRequest) (control.Published, error) {
	o, err := s.outside(req.Workspace)
	if err != nil {
		return control.Published{}, err
	}
	at, err := o.Head(ctx)
	if err == nil && req.DryRun {
		err = o.CheckTagName(req.Name)
	} else if err == nil {
		err = o.Tag(ctx, req.Name, at.Commit)
	}
	if errors.Is(err, workspace.ErrBadRevision) {
		return control.Published{}, control.Errorf(control.Invalid, "%v", err).WithHint("Choose a name such as v1.2.")
	} else if err != nil {
		return control.Published{}, s.explain(err, "")
	}
	again := publishCommand(req.Name)
	if req.DryRun {
		again = "wsfsd snapshot " + req.Name
	}
	published, err := s.publish(ctx, o, at, control.PublishRequest{DryRun: req.DryRun, Adopt: req.Adopt, Paths: req.Paths}, again)
	if e, ok := errors.AsType[*control.Error](err); ok && !req.DryRun {
		err = e.WithHint("The snapshot %s was recorded. %s", req.Name, e.Hint)
	}
	published.Snapshot = req.Name
	return published, err
}

func publishCommand(at string) string {
	if at == "" {
		return "wsfsd publish"
	}
	return "wsfsd publish --at " + at
}

// publish goes on past a target that fails, and reports the first failure. again is the command to repeat it.
func (s *server) publish(ctx context.Context, o *outside, at workspace.Revision, req control.PublishRequest, again string) (control.Published, error) {
	published := control.Published{Commit: hashText(at.Commit), Targets: []control.PublishedTarget{}}
	if len(s.workspaces) > 1 {
		again += " --workspace " + o.Name()
	}
	var failure *control.Error
	for _, p := range o.publishers {
		r, err := p.Run(ctx, at, publish.Options{DryRun: req.DryRun, Adopt: req.Adopt})
		switch {
		case ctx.Err() != nil:
			return published, ctx.Err()
		case err != nil && failure == nil:
			failure = explainPublish(p, err, again)
		case err != nil:
			failure = failure.WithHint("%s\nPublishing to %s failed too: %v", failure.Hint, p, err)
		default:
			published.Targets = append(published.Targets, control.PublishedTarget{
				To: p.String(), Commit: hashText(r.Commit), Skipped: control.Paths(r.Skipped),
				Tally: tally(r.Added, r.Updated, r.Removed, r.Unchanged, req.Paths),
			})
			if !req.DryRun {
				s.Logger.Info("published", "workspace", o.Name(), "commit", published.Commit, "to", p.String())
			}
		}
	}
	if failure == nil {
		return published, nil
	}
	for _, t := range published.Targets {
		if !req.DryRun {
			failure = failure.WithHint("%s\n%s is up to date.", failure.Hint, t.To)
		}
	}
	return published, failure
}

func explainPublish(p *publish.Publisher, err error, again string) *control.Error {
	const shown = 20
	e := control.Errorf(control.Failed, "publish to %s: %v", p, err)
	hint := fmt.Sprintf("Put that right, and run `%s`.", again)
	if notEmpty, ok := errors.AsType[*publish.NotEmptyError](err); ok {
		e = control.Errorf(control.Refused, "%v, such as:", err)
		e.Paths = control.Paths(notEmpty.Paths[:min(len(notEmpty.Paths), shown)])
		hint = fmt.Sprintf("It was not changed. `%[1]s --adopt --dry-run` shows what would be replaced and deleted, and `%[1]s --adopt` does it.", again)
	} else if _, ok := errors.AsType[*workspace.ConflictError](err); ok {
		e.Kind = control.Conflict
	} else if _, ok := errors.AsType[*workspace.RefusedError](err); ok || errors.Is(err, publish.ErrOwnStore) {
		e.Kind = control.Refused
	}
	return e.WithHint("%s", hint)
}
