// Package workspace is a named, versioned file tree: one branch of a git store.
// It reads trees and blobs for sessions, and lands their changes as commits.
//
// Lock order: the landing queue, then headMu, then pinMu.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/internal/disk"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/rules"
	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/local"
)

// Hash names a git object.
type Hash = plumbing.Hash

// Revision is a commit and the tree that is served from it. An unborn branch has
// a zero Commit and EmptyTree.
type Revision struct{ Commit, Tree Hash }

// Options says what to open.
type Options struct {
	Name string
	// Store is the path of a repository or a plain directory, a git URL, s3://bucket/prefix
	// or Memory. If it is empty, so is the workspace, and its commits are kept in StateDir.
	Store string
	// Access says how to reach a git URL or a bucket.
	Access remote.Access
	// Root, of the form "a/b", is the one folder that is served. Commits leave the rest alone.
	Root string
	// Branch receives the commits. By default that is the HEAD branch of a bare
	// repository or a bucket, and wsfsd/<HEAD branch> of a work tree or a git URL.
	Branch string
	// Orphan starts a Branch that does not exist with no history, and not from HEAD.
	Orphan bool
	// StateDir is this workspace's own folder. One process at a time may use it.
	StateDir string
	// Exclude lists folders and files that a plain directory is read without, besides StateDir.
	Exclude []string
	// Cache may be shared between workspaces. If it is nil, the workspace has its own.
	Cache    *Cache
	ReadOnly bool
	Rules    *rules.Set
	// Validate is run by Land. Its error becomes a RefusedError.
	Validate func(context.Context, []Change) error
	Log      *slog.Logger

	disk disk.Disk
	now  func() time.Time
}

// Kind says what a workspace was opened on.
type Kind string

// The kinds of workspace.
const (
	KindBare      Kind = "bare repository"
	KindWorkTree  Kind = "work tree"
	KindDirectory Kind = "directory"
	KindEmpty     Kind = "empty"
	KindMemory    Kind = "memory"
	KindRemote    Kind = "git remote"
	KindBucket    Kind = "S3 bucket"
)

// Description is what a user needs to know about a workspace.
type Description struct {
	Kind     Kind
	Location string // what was opened. It is "" for KindEmpty.
	Root     string
	GitDir   string // where the commits are on this machine, if they are
	Follows  string // the branch that Branch keeps up with, if any
	Branch   string // where commits go
	ReadOnly bool
	// Anonymous means that git has no identity, so a commit that names no author is wsfsd's.
	Anonymous bool
	// Stalled lists the conflicting paths that kept Branch from keeping up when it last tried.
	Stalled []string
	// Outage is why a store on another host could not be used when that was last tried.
	Outage error
}

// Workspace is safe for concurrent use.
type Workspace struct {
	opts        Options
	cache       *Cache
	log         *slog.Logger
	description Description
	store       store.Store
	local       *local.Store // where the objects are, if that is a repository on this machine
	shared      *sharedStore // nil unless store is on another host
	author      identity     // for a proposal that names none

	target   plumbing.ReferenceName // where commits go
	upstream plumbing.ReferenceName // what target keeps up with, or ""
	start    Hash                   // the head while neither of them exists

	lobby   chan struct{} // holds a token for each proposal whose pack is in memory
	queue   chan struct{} // holds a token while a proposal lands
	stalled atomic.Pointer[[]string]

	headMu  sync.Mutex
	settled settlement

	pinMu sync.Mutex
	state state
	pins  map[Hash]bool
}

// Open opens a workspace. It refuses a StateDir whose sessions began on another repository.
func Open(ctx context.Context, opts Options) (*Workspace, error) {
	w, err := newWorkspace(opts)
	if err != nil {
		return nil, err
	}
	if err := w.open(ctx); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func newWorkspace(opts Options) (_ *Workspace, err error) {
	if opts.Root != "" {
		if err := CheckPath(opts.Root, filemode.Dir); err != nil {
			return nil, fmt.Errorf("bad root: %s", err.Error())
		}
	}
	if opts.StateDir == "" {
		return nil, errors.New("a workspace needs a state directory")
	}
	if opts.now == nil {
		opts.now = time.Now
	}
	if err := os.MkdirAll(opts.StateDir, 0o700); err != nil {
		return nil, err
	}
	if opts.StateDir, err = realPath(opts.StateDir); err != nil {
		return nil, err
	}
	w := &Workspace{opts: opts, cache: opts.Cache, lobby: make(chan struct{}, maxPrepared), queue: make(chan struct{}, 1)}
	w.log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler)).With("workspace", opts.Name)
	if w.cache == nil {
		if w.cache, err = NewCache(opts.StateDir, 0, 0); err != nil {
			return nil, err
		}
	}
	return w, nil
}

func (w *Workspace) open(ctx context.Context) error {
	if err := w.openStore(ctx); err != nil {
		return err
	}
	if err := w.loadPins(); err != nil {
		return err
	}
	if err := w.chooseBranches(ctx); err != nil {
		return err
	}
	if w.description.Kind == KindDirectory {
		if err := w.importDirectory(ctx); err != nil {
			return err
		}
	}
	return w.checkRoot(ctx)
}

// ownsStore reports whether the commits are kept in the state directory.
func (w *Workspace) ownsStore() bool {
	return w.description.Kind == KindDirectory || w.description.Kind == KindEmpty
}

func (w *Workspace) chooseBranches(ctx context.Context) error {
	head, err := w.store.HeadBranch()
	if err != nil {
		return err
	}
	const ours = "refs/heads/wsfsd/"
	switch followed, onOurs := strings.CutPrefix(head.String(), ours); {
	case w.opts.Branch != "" || head == "":
		if w.start, err = w.firstCommit(ctx); err != nil {
			return err
		}
		name := cmp.Or(w.opts.Branch, "wsfsd/detached-"+w.start.String()[:12])
		w.target = plumbing.NewBranchReferenceName(branchName(plumbing.ReferenceName(name)))
	case w.description.Kind != KindWorkTree && w.description.Kind != KindRemote:
		w.target = head
	case onOurs:
		w.target, w.upstream = head, plumbing.NewBranchReferenceName(followed)
	default:
		w.target, w.upstream = plumbing.ReferenceName(ours+branchName(head)), head
	}
	if w.target.Validate() != nil || branchName(w.target) == "HEAD" {
		return fmt.Errorf("%q is not a valid branch name", branchName(w.target))
	}
	w.description.Branch, w.description.Follows = branchName(w.target), branchName(w.upstream)
	at, err := w.tips(ctx) // A first fetch happens here, and not in the first session.
	switch {
	case err != nil || !at.tip.IsZero() || !at.upstream.IsZero():
	case !w.start.IsZero():
		w.log.Info("the first commit will create the branch", "branch", w.description.Branch, "from", w.start.String())
	case (w.description.Kind == KindBare || w.shared != nil) && w.opts.Branch == "":
		var names []plumbing.ReferenceName
		if names, err = w.store.RefNames(); slices.ContainsFunc(names, plumbing.ReferenceName.IsBranch) {
			return fmt.Errorf("HEAD names %s, which does not exist, though other branches do: choose one with --branch", branchName(head))
		}
	}
	return err
}

// firstCommit returns where a new branch begins. As for git switch, that is
// origin's branch of the same name if there is one.
func (w *Workspace) firstCommit(ctx context.Context) (Hash, error) {
	if w.opts.Orphan {
		return Hash{}, nil
	}
	if remote := plumbing.NewRemoteReferenceName("origin", w.opts.Branch); remote.Validate() == nil {
		if h, err := w.store.Ref(ctx, remote); err != nil || !h.IsZero() {
			return h, err
		}
	}
	return w.store.Ref(ctx, plumbing.HEAD)
}

func branchName(ref plumbing.ReferenceName) string {
	return strings.TrimPrefix(ref.String(), "refs/heads/")
}

// Enclosing returns the repository that holds dir.
func Enclosing(dir string) (repo string, ok bool) { return local.Enclosing(dir) }

// Close stops background work. No other call may be running.
func (w *Workspace) Close() (err error) {
	w.shared.close()
	if w.store != nil {
		err = w.store.Close()
	}
	if w.opts.Cache == nil {
		err = errors.Join(err, w.cache.Close())
	}
	return err
}

// Name returns the name that the workspace was opened with.
func (w *Workspace) Name() string { return w.opts.Name }

// Rules returns the rules that the workspace was opened with. Sessions apply them.
func (w *Workspace) Rules() *rules.Set { return w.opts.Rules }

// Describe says what is served and where commits go.
func (w *Workspace) Describe() Description {
	d := w.description
	if paths := w.stalled.Load(); paths != nil {
		d.Stalled = *paths
	}
	d.Anonymous, d.Outage = w.author == server(), w.shared.failure()
	return d
}
