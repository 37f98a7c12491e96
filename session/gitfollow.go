package session

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/wsfsd/wsfsd/internal/gitdir"
	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/workspace"
)

const (
	// gitPatience is how long an operation waits for a git command to finish, before it leaves the .git to upkeep.
	gitPatience = 2 * time.Second
	gitPause    = 20 * time.Millisecond
)

var errGitBusy = errors.New("git is at work in the session")

// followGit brings the .git to the session's base and live sources. The caller holds Session.op
// and Manager.pins. The base has moved already, so a failure cannot fail the operation.
func (s *Session) followGit(ctx context.Context, patience time.Duration) {
	switch err := s.moveGit(context.WithoutCancel(ctx), patience); {
	case errors.Is(err, errGitBusy):
		s.m.git.behind.Store(true)
	case err != nil && !errors.Is(err, ErrNotFound):
		s.origin.log.Error("cannot bring .git to the session's base; the next commit, rebase, rollback or start tries again", "error", err)
	}
}

// catchUpGit finishes what a crash or a busy git left undone.
func (m *Manager) catchUpGit(ctx context.Context) {
	if !m.git.behind.Swap(false) {
		return
	}
	for _, s := range m.List() {
		if _, behind := s.gitBehind(); !behind {
			continue
		}
		if !s.op.TryLock() {
			m.git.behind.Store(true)
			continue
		}
		m.pins.RLock()
		s.followGit(ctx, 0)
		m.pins.RUnlock()
		s.op.Unlock()
	}
}

func (s *Session) gitBehind() (now meta, behind bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	git, settings := s.meta.Base.Git, s.meta.Settings
	if !settings.Git || checkGit(s.origin.ws, settings) != nil {
		return s.meta, false
	}
	return s.meta, git == nil || git.Base != s.meta.Base.Revision || !slices.Equal(git.Live, s.origin.live)
}

func (s *Session) moveGit(ctx context.Context, patience time.Duration) error {
	now, behind := s.gitBehind()
	if !behind {
		return nil
	}
	files := s.m.newGitFiles()
	defer files.release()
	if now.Base.Git == nil { // the server stopped in the middle of New
		return s.reinstallGit(ctx, files)
	}
	files.state = *now.Base.Git
	for waited := time.Duration(0); ; waited += gitPause {
		if err := s.tryMoveGit(ctx, files); !errors.Is(err, errGitBusy) || waited >= patience {
			return err
		}
		time.Sleep(gitPause)
	}
}

func (s *Session) reinstallGit(ctx context.Context, files *gitFiles) error {
	s.m.git.making.Lock()
	defer s.m.git.making.Unlock()
	now, _ := s.gitBehind()
	if now.Base.Git != nil {
		return nil // New was only slow
	}
	if err := files.prepare(ctx, s.origin.ws, &now); err != nil {
		return err
	}
	if err := s.installGit(files); err != nil {
		return err
	}
	return s.moveGit(ctx, 0)
}

func (s *Session) tryMoveGit(ctx context.Context, files *gitFiles) error {
	f, err := s.freeze()
	if err != nil {
		return err
	}
	defer f.release()
	r, was := &gitReader{tree: f.tree}, f.base.Git
	top, _ := r.stat("")
	if !top.Mode.IsDir() || r.ref(gitdir.BaseRef).Hash != was.Head {
		// Its users have removed it, or put another in its place.
		if r.err != nil {
			return r.err
		}
		left := *was
		left.Base, left.Live = f.base.Revision, f.live
		return s.locked(func() error {
			next := s.meta
			next.Base.Git = &left
			return s.setMetaLocked(next, journal.Freeing)
		})
	}
	if err := files.planMove(ctx, r, was, f.base.Revision); err != nil {
		return err
	}
	return s.putGit(files, &top)
}

// putGit adds files to the .git, unless that has changed since it was top.
func (s *Session) putGit(files *gitFiles, top *inode) error {
	return s.redraft(func(d *draft) error {
		var now inode
		if d.resolve(&now, gitdir.Name) != nil || now.Ino != top.Ino || now.stamp != top.stamp {
			return errGitBusy
		}
		if _, err := d.putGitFiles(files); err != nil {
			return err
		}
		next, state := s.meta, files.state
		next.Base.Git = &state
		return d.commitLocked(next)
	})
}

// planMove gathers the files that move a .git. A ref moves only from the commit
// where the server left it, so no commit of the users' own is ever left behind.
func (g *gitFiles) planMove(ctx context.Context, r *gitReader, was *gitState, to workspace.Revision) error {
	head := cmp.Or(r.ref(gitdir.HeadFile).Target, gitdir.HeadFile)
	for _, locked := range []string{gitdir.IndexFile, gitdir.HeadFile, gitdir.PackedRefs, gitdir.BaseRef, was.Branch, head} {
		if r.exists(locked + ".lock") {
			return errGitBusy
		}
	}
	maps.DeleteFunc(g.byPath, func(p string, _ gitFile) bool { return path.Dir(p) != gitdir.PackDir }) // of an earlier try
	if g.state.Base != to {
		if err := g.addHistory(ctx, r.ws, to); err != nil {
			return err
		}
		for _, f := range g.byPath {
			g.state.Bytes += int64(f.size)
		}
	}
	if err := g.addShallow(len(was.Shallow)); err != nil {
		return err
	}
	unmoved := func(name string) bool { return r.ref(name) == gitdir.Ref{Hash: was.Head} }
	idle := !slices.ContainsFunc(gitdir.UnfinishedWork(), r.exists)
	refs := []string{gitdir.BaseRef}
	if head != was.Branch && idle && unmoved(was.Branch) {
		refs = append(refs, was.Branch)
	}
	index := r.indexToRewrite()
	follows := index != nil && idle && unmoved(head)
	if follows {
		if err := index.Move(r.ws, was.Base.Tree, to.Tree); err != nil {
			return err
		}
		refs = append(refs, head)
	}
	texts := map[string][]byte{}
	if g.state.Live = r.live; !slices.Equal(was.Live, r.live) {
		texts[gitdir.ExcludeFile] = []byte(r.live.Replace(was.Live, string(r.file(gitdir.ExcludeFile))))
	}
	if follows || index != nil && !slices.Equal(was.Live, r.live) {
		index.Exclude(was.Live, r.live)
		texts[gitdir.IndexFile] = index.Encode()
	}
	for i := 0; i < len(refs) && !g.state.Head.IsZero(); i++ {
		texts[refs[i]] = []byte(gitdir.Ref{Hash: g.state.Head}.String())
	}
	for name, text := range texts {
		if err := g.addBytes(name, text); err != nil {
			return err
		}
	}
	return r.err
}

// ExpectMount says at which absolute path the session is about to be mounted.
// If it has a .git, that spares the first git status there a listing of every
// directory. It is only a hint, so it does nothing while anything else is at work.
func (s *Session) ExpectMount(dir string) error {
	if !path.IsAbs(dir) || !s.Info().Git || !s.op.TryLock() {
		return nil
	}
	defer s.op.Unlock()
	f, err := s.freeze()
	if err != nil {
		return err
	}
	defer f.release()
	r := &gitReader{tree: f.tree}
	top, _ := r.stat("")
	index := r.indexToRewrite()
	if f.base.Git == nil || index == nil || r.exists(gitdir.IndexFile+".lock") || !index.Relocate(path.Clean(dir)) {
		return r.err
	}
	files := s.m.newGitFiles()
	defer files.release()
	files.state = *f.base.Git
	if err = files.addBytes(gitdir.IndexFile, index.Encode()); err == nil {
		err = s.putGit(files, &top)
	}
	if errors.Is(err, errGitBusy) {
		return nil
	}
	return err
}
