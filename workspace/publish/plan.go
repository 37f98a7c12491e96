package publish

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/wsfsd/wsfsd/internal/parallel"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/progress"
)

// plan is what a run would do.
type plan struct {
	Report
	commit  workspace.Hash // what is being published
	puts    []file
	foreign []string // others' files that are at stake, which takes adoption
	next    ledger   // of the files that need no change
}

// forEach calls do for each i below n, several at a time, until one fails.
func forEach(ctx context.Context, task string, n int, do func(ctx context.Context, i int) error) error {
	const workers = 16
	meter := progress.Start(ctx, task, progress.Files, int64(n))
	defer meter.Finish()
	return parallel.Limit(ctx, workers, n, func(ctx context.Context, i int) error {
		defer meter.Add(1)
		return do(ctx, i)
	})
}

// compare reports which files the target has already. It reads only those that the ledger cannot vouch for.
func compare(ctx context.Context, t target, files []file, present map[string]string, written ledger) (same []bool, err error) {
	same = make([]bool, len(files))
	var doubtful []int
	for i, f := range files {
		if stamp, ok := present[f.path]; stamp != "" && written[f.path].Stamp == stamp {
			same[i] = written[f.path].Entry == f.Entry
		} else if ok && t.takes(f) {
			doubtful = append(doubtful, i)
		}
	}
	return same, forEach(ctx, "comparing", len(doubtful), func(ctx context.Context, n int) (err error) {
		i := doubtful[n]
		same[i], err = t.holds(ctx, files[i], present[files[i].path])
		return err
	})
}

func (p *Publisher) plan(ctx context.Context, t target, files []file, present map[string]string, written ledger) (*plan, error) {
	same, err := compare(ctx, t, files, present, written)
	if err != nil {
		return nil, err
	}
	pl, others := &plan{next: ledger{}}, maps.Clone(present)
	for i, f := range files {
		stamp, exists := present[f.path]
		switch {
		case !t.takes(f):
			pl.Skipped = append(pl.Skipped, f.path)
			continue
		case same[i]:
			pl.Unchanged, pl.next[f.path] = append(pl.Unchanged, f.path), mark{f.Entry, stamp}
		case exists:
			pl.Updated, pl.puts = append(pl.Updated, f.path), append(pl.puts, f)
		default:
			pl.Added, pl.puts = append(pl.Added, f.path), append(pl.puts, f)
		}
		delete(others, f.path)
	}
	for _, path := range slices.Sorted(maps.Keys(others)) {
		if written.has(path) || !p.spec.KeepUntracked {
			pl.Removed = append(pl.Removed, path)
		} else if workspace.InTheWay(path, pl.Added) {
			return nil, &workspace.ConflictError{Paths: []string{path}, Reason: fmt.Sprintf("a file of another's in %s is in the way", p.name)}
		}
	}
	if p.spec.KeepUntracked {
		pl.foreign = slices.DeleteFunc(slices.Clone(pl.Updated), written.has)
	} else if !written.describes(present) {
		pl.foreign = slices.Sorted(maps.Keys(present))
	}
	return pl, nil
}

// intent is the ledger that is true however far the plan gets.
func (p *plan) intent(written ledger) ledger {
	l := maps.Clone(p.next)
	for _, path := range slices.Concat(p.Added, p.Updated, p.Removed) {
		l[path] = written[path]
	}
	return l
}
