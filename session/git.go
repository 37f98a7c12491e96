package session

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/internal/gitdir"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/rules"
)

// A session with Settings.Git has a .git of ordinary files, which its users may
// change at will. So nothing in them is trusted: what the server knows is in
// gitState and sharedPack.

// gitState is what a session's .git was last given. A checkpoint keeps it with the files. It never changes.
type gitState struct {
	workspace.Replica
	Branch string `json:"branch"` // the ref that it began on
	Bytes  int64  `json:"bytes"`  // that the server wrote, and the quota leaves out
	// Live is the paths that it was told to leave alone.
	Live gitdir.Excluded `json:"live,omitempty"`
}

func (g *gitState) bytes() int64 {
	if g == nil {
		return 0
	}
	return g.Bytes
}

// gitManager is a Manager's part in every .git.
type gitManager struct {
	// making lets one session pack the history, and those that start beside it share that.
	making  sync.Mutex
	behind  atomic.Bool // some .git may lag its base
	answers answers
}

func errGitShows(what string) error {
	return &workspace.RefusedError{Reason: "a session cannot have a .git where " + what + ", since the history would show the rest"}
}

// checkGit says why a session must not see a .git, if it must not.
func checkGit(ws *workspace.Workspace, settings Settings) error {
	if settings.Git && (len(settings.Only) > 0 || ws.Rules().Hides()) {
		return errGitShows("paths are hidden by a rule or by --only")
	}
	if settings.Git && ws.Describe().Root != "" {
		return errGitShows("the workspace has a root")
	}
	return nil
}

// rulesFor returns the rules that hold in a session. No commit holds its .git, so
// rules for a wider path do not keep git from writing there. But where they have come
// to hide paths since the session was made, they hide the .git too.
func rulesFor(ws *workspace.Workspace, settings Settings) (set *rules.Set, err error) {
	set, hide := ws.Rules(), checkGit(ws, settings) != nil
	if hide || settings.Git && set != nil {
		if set, err = set.With(rules.Rule{Path: gitdir.Name, Writable: true, MaxSize: rules.Unlimited, Hide: hide}); err != nil {
			return nil, err
		}
	}
	return set.Only(settings.Only)
}

// createWithGit is create for a new session with a .git. The slow work comes first, so that a failure leaves no session.
func (m *Manager) createWithGit(ctx context.Context, ws *workspace.Workspace, name string, template meta) ([]*Session, error) {
	if err := checkGit(ws, template.Settings); err != nil {
		return nil, err
	}
	files := m.newGitFiles()
	defer files.release()
	m.git.making.Lock()
	defer m.git.making.Unlock()
	if err := files.prepare(ctx, ws, &template); err != nil {
		return nil, err
	}
	made, err := m.create(nil, []string{name}, template)
	if err != nil {
		return nil, err
	}
	defer m.git.behind.Store(true) // it may be forked before it has its .git
	if err := made[0].installGit(files); err != nil {
		return nil, errors.Join(err, m.remove(made[0], nil))
	}
	return made, nil
}

// prepare gathers a whole .git for a session's origin.
func (g *gitFiles) prepare(ctx context.Context, ws *workspace.Workspace, of *meta) error {
	described := ws.Describe()
	g.state = gitState{Branch: plumbing.NewBranchReferenceName(cmp.Or(described.Follows, described.Branch)).String(), Live: g.m.livePaths(ws)}
	index, err := gitdir.NewIndex(ws, of.Origin.Tree, gitToken{origin: of.OriginTime, since: of.OriginTime}.String())
	if err != nil {
		return err
	}
	if err := g.borrowHistory(ctx, ws, of.Origin.Commit); err != nil {
		return err
	}
	if err := g.addHistory(ctx, ws, of.Origin); err != nil {
		return err
	}
	if err := g.addShallow(0); err != nil {
		return err
	}
	texts := gitdir.Fixed()
	texts[gitdir.HeadFile] = gitdir.Ref{Target: g.state.Branch}.String()
	if len(g.state.Live) > 0 {
		texts[gitdir.ExcludeFile] = g.state.Live.String()
		index.Exclude(nil, g.state.Live)
	}
	for _, p := range g.packs {
		texts[p.path(".keep")] = "" // or git gc would make a private copy
	}
	if head := (gitdir.Ref{Hash: g.state.Head}); !head.Hash.IsZero() {
		texts[g.state.Branch], texts[gitdir.BaseRef] = head.String(), head.String()
	}
	for p, text := range texts {
		if err := g.addBytes(p, []byte(text)); err != nil {
			return err
		}
	}
	return g.addBytes(gitdir.IndexFile, index.Encode())
}

func (s *Session) installGit(files *gitFiles) error {
	return s.redraft(func(d *draft) error {
		for _, dir := range gitdir.EmptyDirs() {
			if _, err := d.makeDirs(gitPath(dir)); err != nil {
				return err
			}
		}
		stamps, err := d.putGitFiles(files)
		if err != nil {
			return err
		}
		next, state := s.meta, files.state
		next.Base.Git, next.History = &state, slices.Clone(files.packs)
		for i := range next.History {
			p := &next.History[i]
			p.Stamps = [2]vfs.Time{stamps[p.path(".pack")], stamps[p.path(".idx")]}
		}
		for _, f := range files.byPath {
			state.Bytes += int64(f.size)
		}
		return d.commitLocked(next)
	})
}

func gitPath(p string) string { return gitdir.Name + "/" + p }

// putGitFiles makes or replaces each file, and returns their stamps.
func (d *draft) putGitFiles(files *gitFiles) (map[string]vfs.Time, error) {
	stamps := map[string]vfs.Time{}
	for _, p := range slices.Sorted(maps.Keys(files.byPath)) {
		above, name := splitPath(gitPath(p))
		dir, err := d.makeDirs(above)
		if err != nil {
			return nil, err
		}
		_, err = d.put(dir, name, func() (*inode, error) {
			var entry inode
			f, off := files.byPath[p], uint64(0)
			d.checkedOut(&entry, 0, workspace.Entry{Mode: filemode.Regular}, int64(f.size), d.now)
			n := d.create(&entry)
			if d.rewrote(n); path.Dir(p) == gitdir.PackDir {
				n.Mode &^= 0o222
			}
			for _, x := range f.extents {
				d.edits.extent(n.Ino, off, x)
				off += x.len
			}
			stamps[p] = n.stamp
			return n, nil
		})
		if err != nil {
			return nil, err
		}
	}
	return stamps, nil
}
