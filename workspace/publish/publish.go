// Package publish sends a workspace's tree to a git branch, an S3 prefix or a directory.
//
// A ledger on this machine says which of a target's files a publisher wrote. It gains
// their names before the target is touched, so an interrupted run can be repeated.
package publish

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wsfsd/wsfsd/internal/disk"
	"github.com/wsfsd/wsfsd/internal/hostdir"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
	"github.com/wsfsd/wsfsd/workspace/store"
)

// maxPlans bounds the tries against a target that others keep changing.
const maxPlans = 5

// ErrOwnStore means that a target is, or overlaps, what the workspace itself is kept in.
var ErrOwnStore = errors.New("a workspace cannot be published onto its own store")

// errMoved means that the target changed between a plan and its application.
var errMoved = errors.New("the target keeps changing: publish again")

// NotEmptyError means that a run would destroy files that the publisher did not write.
type NotEmptyError struct {
	Target string
	Paths  []string // sorted
}

func (e *NotEmptyError) Error() string {
	return e.Target + " holds files that were not published from here"
}

// Spec describes a publisher, as a config file does.
type Spec struct {
	To     string // an absolute path, a git URL or s3://bucket/prefix
	Access remote.Access
	Branch string // makes To a git repository
	Root   string // the target's folder, of the form "a/b"
	From   string // the workspace's folder, of the form "a/b"
	// KeepUntracked leaves alone the target's files that this publisher never wrote.
	KeepUntracked bool
}

// Host is what a publisher needs of the program around it.
type Host struct {
	Dir     string           // where publishers keep their ledgers and mirrors
	Cache   *workspace.Cache // may be nil
	Exclude []string         // what no directory target may overlap
}

// file is a file to publish, by its path in the target.
type file = workspace.File

// target is a place to publish to. A stamp changes whenever its file does, or is "" if that cannot be told.
type target interface {
	// list returns each file's stamp.
	list(ctx context.Context) (map[string]string, error)
	// takes reports whether the target can hold such a file.
	takes(f file) bool
	// holds reports whether the file with this stamp is f.
	holds(ctx context.Context, f file, stamp string) (bool, error)
	// apply carries out a plan that was made from the last list, and returns the stamps of p.puts.
	apply(ctx context.Context, p *plan) (stamps []string, err error)
	io.Closer
}

// Publisher is safe for concurrent use. Its runs take turns.
type Publisher struct {
	ws    *workspace.Workspace
	spec  Spec
	name  string
	place string // spelled so that a publisher inside another has its place inside the other's
	dir   string
	open  func(context.Context) (target, error)

	turn    store.Turn // is taken for a run, and guards written
	written *ledger    // nil until it has been read
}

// New checks the publishers of a workspace, and makes no request.
func New(ws *workspace.Workspace, specs []Spec, host Host) (publishers []*Publisher, err error) {
	for _, spec := range specs {
		p := &Publisher{ws: ws, spec: spec, turn: store.NewTurn()}
		location, err := workspace.Canonical(spec.To)
		switch {
		case err != nil:
			return nil, err
		case s3remote.Is(location):
			err = p.toBucket(location)
		case spec.Branch != "":
			err = p.toBranch(location, host)
		case remote.IsURL(location):
			err = errors.New("a git repository needs a branch")
		default:
			err = p.toDirectory(host)
		}
		if err != nil {
			return nil, fmt.Errorf("publish to %s: %w", cmp.Or(p.name, location), err)
		}
		for _, other := range publishers {
			if p.place == other.place || !other.spec.KeepUntracked && hostdir.Within(p.place, other.place) || !spec.KeepUntracked && hostdir.Within(other.place, p.place) {
				return nil, fmt.Errorf("the targets %s and %s overlap, so one would undo the other", other.name, p.name)
			}
		}
		p.dir = filepath.Join(host.Dir, fmt.Sprintf("%.8x", sha256.Sum256([]byte(p.place))))
		publishers = append(publishers, p)
	}
	return publishers, nil
}

// String names the target, and holds no secret.
func (p *Publisher) String() string { return p.name }

// Options says how to publish.
type Options struct {
	DryRun bool // plan only
	Adopt  bool // take over a target that has other files
}

// Report says what a run did, by sorted paths in the target.
type Report struct {
	Added, Updated, Removed, Unchanged []string
	Skipped                            []string       // symlinks and submodules that the target cannot hold
	Commit                             workspace.Hash // on a branch that was moved
}

// Run makes the target hold a revision, less what the rules hide.
func (p *Publisher) Run(ctx context.Context, at workspace.Revision, opts Options) (report Report, err error) {
	err = p.turn.Do(ctx, func() (err error) {
		report, err = p.runInTurn(ctx, at, opts)
		return err
	})
	return report, err
}

func (p *Publisher) runInTurn(ctx context.Context, at workspace.Revision, opts Options) (Report, error) {
	if p.written == nil {
		written, err := loadLedger(disk.Host{}, p.dir)
		if err != nil {
			return Report{}, err
		}
		p.written = written
	}
	files, err := p.files(at)
	if err != nil {
		return Report{}, err
	}
	t, err := p.open(ctx)
	if err != nil {
		return Report{}, err
	}
	defer t.Close()
	for plans := 1; ; plans++ {
		report, err := p.try(ctx, t, at, files, opts)
		if !errors.Is(err, errMoved) || plans == maxPlans {
			return report, err
		}
	}
}

func (p *Publisher) files(at workspace.Revision) (files []file, err error) {
	entries, err := p.ws.Files(at.Tree, p.spec.From)
	if err != nil {
		return nil, err
	}
	// A mistyped folder, or a store that was never written to, must not empty the target.
	if len(entries) > 0 && entries[0].Path == p.spec.From || len(entries) == 0 && (p.spec.From != "" || at.Commit.IsZero()) {
		return nil, fmt.Errorf("the workspace has no folder %q to publish", path.Clean(p.spec.From))
	}
	files = slices.DeleteFunc(entries, func(f file) bool { return p.ws.Rules().At(f.Path).Verdict(false).Hidden })
	for i := range files {
		files[i].Path = strings.TrimPrefix(files[i].Path[len(p.spec.From):], "/")
	}
	return files, nil
}

func (p *Publisher) try(ctx context.Context, t target, at workspace.Revision, files []file, opts Options) (Report, error) {
	present, err := t.list(ctx)
	if err != nil {
		return Report{}, err
	}
	plan, err := p.plan(ctx, t, files, present)
	if err != nil {
		return Report{}, err
	}
	// A branch keeps in its history all that a run replaces.
	if plan.commit = at.Commit; len(plan.foreign) > 0 && p.spec.Branch == "" && !opts.Adopt {
		return plan.Report, &NotEmptyError{p.name, plan.foreign}
	}
	if opts.DryRun {
		return plan.Report, nil
	}
	if len(plan.puts)+len(plan.Removed) > 0 {
		if err := p.written.record(plan.claims); err != nil {
			return Report{}, err
		}
		stamps, err := t.apply(ctx, plan)
		if err != nil {
			return Report{}, err
		}
		for i, f := range plan.puts {
			plan.outcome = append(plan.outcome, edit{path: f.Path, mark: mark{f.Entry, stamps[i]}})
		}
	} else if len(plan.outcome) == 0 {
		return plan.Report, nil
	}
	return plan.Report, p.written.record(plan.outcome)
}
