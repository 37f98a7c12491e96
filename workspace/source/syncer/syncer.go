// Package syncer copies sources into a workspace, as one commit.
//
// It compares three versions of each file: what it last wrote, what the branch
// has, and what the source has. The first is recorded in its own commit's
// message, so every server on a store agrees on it.
package syncer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/source"
	"github.com/wsfsd/wsfsd/workspace/store"
)

// maxPlans bounds the tries against sessions that keep committing inside a source's path.
const maxPlans = 5

// ErrNoSource means that a name is not that of a source in sync mode.
var ErrNoSource = errors.New("no such source to sync")

// SourceError is the failure of one source. Nothing was applied.
type SourceError struct {
	Name string
	Err  error
}

func (e *SourceError) Error() string { return fmt.Sprintf("the source %s: %v", e.Name, e.Err) }
func (e *SourceError) Unwrap() error { return e.Err }

// Syncer is safe for concurrent use. Its runs take turns.
type Syncer struct {
	ws      *workspace.Workspace
	mounts  []source.Mount
	scratch string

	turn store.Turn // is taken for a run, and guards known
	// known has each source's files at its last listing. An unchanged version saves reading one again.
	known map[string]listing
}

// New takes mounts from source.Prepare, and leaves the live ones alone. Content waits in
// the folder scratch, which each run makes and removes.
func New(ws *workspace.Workspace, mounts []source.Mount, scratch string) *Syncer {
	mounts = slices.DeleteFunc(slices.Clone(mounts), func(m source.Mount) bool { return m.Mode != source.Sync })
	return &Syncer{ws: ws, mounts: mounts, scratch: scratch, turn: store.NewTurn(), known: map[string]listing{}}
}

// Options says what to sync.
type Options struct {
	Sources []string // by default, all
	DryRun  bool     // plan only
	Force   bool     // make each path exactly its source, whatever was edited
}

// Result is the outcome of a run.
type Result struct {
	Commit  workspace.Hash // zero if none was needed, or in a dry run
	Sources []Report
}

// Report lists one source's files, by their sorted paths in the workspace.
type Report struct {
	Name                               string
	Added, Updated, Removed, Unchanged []string
	// Kept were edited, added or deleted in the workspace, and have not changed in the source.
	Kept []string
}

// Run plans, and then makes one commit or none. A file that has changed both in the
// workspace and in its source gives a *workspace.ConflictError.
func (s *Syncer) Run(ctx context.Context, opts Options) (Result, error) {
	mounts, err := s.choose(opts.Sources)
	if err != nil {
		return Result{}, err
	}
	if s.ws.Describe().ReadOnly && !opts.DryRun {
		return Result{}, workspace.ErrReadOnly
	}
	var result Result
	err = s.turn.Do(ctx, func() (err error) {
		for plans, overtaken := 0, true; overtaken && plans < maxPlans; plans++ {
			result, overtaken, err = s.try(ctx, mounts, opts)
		}
		return err
	})
	return result, err
}

func (s *Syncer) choose(names []string) (chosen []*source.Mount, err error) {
	for _, name := range names {
		if !slices.ContainsFunc(s.mounts, func(m source.Mount) bool { return m.Name == name }) {
			return nil, fmt.Errorf("%w: %q", ErrNoSource, name)
		}
	}
	for i, m := range s.mounts {
		if len(names) == 0 || slices.Contains(names, m.Name) {
			chosen = append(chosen, &s.mounts[i])
		}
	}
	return chosen, nil
}

// try reports overtaken if another commit changed the same paths between its plan and its own.
func (s *Syncer) try(ctx context.Context, mounts []*source.Mount, opts Options) (result Result, overtaken bool, err error) {
	head, err := s.ws.Head(ctx)
	if err != nil {
		return result, false, err
	}
	spool, err := newSpool(s.scratch)
	if err != nil {
		return result, false, err
	}
	defer spool.close()
	var (
		changes   []workspace.Change
		conflicts []string
		records   []record
	)
	for _, m := range mounts {
		p, err := s.plan(ctx, head, m, spool, opts.Force)
		if err != nil {
			return Result{}, false, &SourceError{m.Name, err}
		}
		changes, conflicts = append(changes, p.changes...), append(conflicts, p.conflicts...)
		result.Sources, records = append(result.Sources, p.Report), append(records, p.record)
	}
	if slices.Sort(conflicts); len(conflicts) > 0 {
		return Result{}, false, &workspace.ConflictError{Paths: conflicts, Reason: "these files were edited in the workspace, and their sources have other content"}
	}
	if opts.DryRun || len(changes) == 0 {
		return result, false, nil
	}
	landing, err := s.ws.Land(ctx, workspace.Proposal{
		Base: head, Changes: changes, Message: message(result.Sources, records),
		Check: func(_ context.Context, merged workspace.Revision) error { return s.checkRecords(merged, records) },
	})
	if conflict, ok := errors.AsType[*workspace.ConflictError](err); ok && len(conflict.Paths) > 0 || errors.Is(err, errOvertaken) {
		return Result{}, true, &workspace.ConflictError{Reason: errOvertaken.Error()}
	}
	result.Commit = landing.Commit
	return result, false, err
}

var errOvertaken = errors.New("other commits keep changing the sources' paths: sync again")

func (s *Syncer) checkRecords(merged workspace.Revision, records []record) error {
	for _, r := range records {
		if _, valid, err := r.files(s.ws, merged.Tree); err != nil {
			return err
		} else if !valid {
			return errOvertaken
		}
	}
	return nil
}

func message(reports []Report, records []record) string {
	var names []string
	var body, trailers strings.Builder
	for i, r := range reports {
		if len(r.Added)+len(r.Updated)+len(r.Removed) > 0 {
			names = append(names, r.Name)
			fmt.Fprintf(&body, "%s: %d added, %d updated, %d removed\n", r.Name, len(r.Added), len(r.Updated), len(r.Removed))
		}
		trailers.WriteString(records[i].String())
	}
	return "Sync " + strings.Join(names, ", ") + "\n\n" + body.String() + "\n" + trailers.String()
}
