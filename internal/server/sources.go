package server

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/publish"
	"github.com/wsfsd/wsfsd/workspace/rules"
	"github.com/wsfsd/wsfsd/workspace/source"
	"github.com/wsfsd/wsfsd/workspace/source/live"
	"github.com/wsfsd/wsfsd/workspace/source/syncer"
)

// Outside is a workspace's sources and publishers.
type Outside struct {
	Sources    []source.Spec
	Publishers []publish.Spec
}

// outside is an Outside that is open.
type outside struct {
	*workspace.Workspace
	mounts     []source.Mount
	syncer     *syncer.Syncer
	live       *live.Set
	publishers []*publish.Publisher
}

// openOutside makes no request, so a source that is down does not keep the server from starting.
func (s *server) openOutside(w *workspace.Workspace, cache *workspace.Cache) (err error) {
	o, config, dir := &outside{Workspace: w}, s.Outside[w.Name()], s.State.Workspace(w.Name())
	fail := func(err error) error {
		return control.Errorf(control.Failed, "the workspace %s: %v", w.Name(), err).WithHint("Put the config file right, and start again.")
	}
	exclude := s.ownFiles()
	if gitDir := w.Describe().GitDir; gitDir != "" { // it holds what rules hide
		exclude = append(exclude, gitDir)
	}
	for _, spec := range config.Sources {
		m, err := spec.Open(source.Host{Dir: filepath.Join(dir, "sources", spec.Name), Cache: cache, Exclude: exclude})
		if err != nil {
			return fail(&syncer.SourceError{Name: spec.Name, Err: err})
		}
		o.mounts, s.closers = append(o.mounts, m), append(s.closers, m.Close)
	}
	if o.mounts, err = source.Prepare(o.mounts); err != nil {
		return fail(err)
	}
	if o.publishers, err = publish.New(w, config.Publishers, publish.Host{Dir: filepath.Join(dir, "publish"), Cache: cache, Exclude: exclude}); err != nil {
		return fail(err)
	}
	o.syncer, o.live = syncer.New(w, o.mounts, filepath.Join(dir, "spool")), live.New(o.mounts, live.Options{Scratch: dir, Log: s.Logger})
	s.outsides[w], s.closers = o, append(s.closers, o.live.Close)
	return nil
}

// showLive is session.Options.Wrap.
func (s *server) showLive(w *workspace.Workspace, fsys vfs.FS, set *rules.Set, owner vfs.Owner) vfs.FS {
	return s.outsides[w].live.Wrap(fsys, set, owner)
}

// livePaths is session.Options.Live.
func (s *server) livePaths(w *workspace.Workspace) (paths []string) {
	for _, m := range s.outsides[w].mounts {
		if m.Mode == source.Live {
			paths = append(paths, m.At)
		}
	}
	return paths
}

func (s *server) outside(name string) (*outside, error) {
	w, err := s.workspace(name)
	return s.outsides[w], err
}

func (s *server) Sources(_ context.Context, req control.WorkspaceRequest) ([]control.Source, error) {
	o, err := s.outside(req.Workspace)
	if err != nil {
		return nil, err
	}
	sources := make([]control.Source, len(o.mounts))
	for i, m := range o.mounts {
		sources[i] = control.Source{
			Name: m.Name, At: m.At, Mode: string(m.Mode), Kind: string(m.Kind), From: m.From,
			Writable: m.Writable && !s.ReadOnly, Instructions: m.Instructions,
		}
		if m.Mode == source.Live {
			sources[i].CacheTime = m.CacheTime.String()
		}
	}
	return sources, nil
}

func (s *server) Sync(ctx context.Context, req control.SyncRequest) (control.Synced, error) {
	o, err := s.outside(req.Workspace)
	if err != nil {
		return control.Synced{}, err
	}
	result, err := o.syncer.Run(ctx, syncer.Options{Sources: req.Sources, DryRun: req.DryRun, Force: req.Force})
	if err != nil {
		return control.Synced{}, s.explainSync(err)
	}
	synced := control.Synced{Commit: hashText(result.Commit), Branch: o.Describe().Branch, Sources: []control.SyncedSource{}}
	for _, r := range result.Sources {
		synced.Sources = append(synced.Sources, control.SyncedSource{
			Name: r.Name, Tally: tally(r.Added, r.Updated, r.Removed, r.Unchanged, req.Paths), Kept: control.Paths(r.Kept),
		})
	}
	if synced.Commit != "" {
		s.Logger.Info("synced", "workspace", o.Name(), "commit", synced.Commit)
	}
	return synced, nil
}

func tally(added, updated, removed, unchanged []string, withPaths bool) control.Tally {
	t := control.Tally{Added: len(added), Updated: len(updated), Removed: len(removed), Unchanged: len(unchanged)}
	if withPaths {
		t.Paths = &control.TallyPaths{
			Added: control.Paths(added), Updated: control.Paths(updated), Removed: control.Paths(removed), Unchanged: control.Paths(unchanged),
		}
	}
	return t
}

func (s *server) explainSync(err error) error {
	_, sourceFailed := errors.AsType[*syncer.SourceError](err)
	_, refused := errors.AsType[*workspace.RefusedError](err)
	conflict, _ := errors.AsType[*workspace.ConflictError](err)
	const retry = "Nothing was changed. Put that right and sync again, or name the other sources."
	switch {
	case errors.Is(err, syncer.ErrNoSource):
		return control.Errorf(control.NotFound, "%v", err).WithHint("`wsfsd sources` lists them. A live one needs no sync.")
	case refused || errors.Is(err, source.ErrBadPath) || errors.Is(err, source.ErrTooLarge):
		return control.Errorf(control.Refused, "%v", err).WithHint(retry)
	case sourceFailed:
		return control.Errorf(control.Failed, "%v", err).WithHint(retry)
	case conflict != nil && len(conflict.Paths) > 0:
		e := control.Errorf(control.Conflict, "%s:", conflict.Reason)
		e.Paths = control.Paths(conflict.Paths)
		return e.WithHint("Nothing was changed. Move the edits elsewhere, or add --force to overwrite them.")
	}
	return s.explain(err, "")
}
