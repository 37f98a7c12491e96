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

// workers is how many files are sent at once. Each may wait for a store or a target on another host.
const workers = 16

// plan is what a run would do.
type plan struct {
	Report
	commit  workspace.Hash // what is being published
	puts    []file
	foreign []string // others' files that are at stake, which takes adoption
	// The ledger gets claims before the target is touched, which makes it true however far the plan gets.
	// Afterwards it gets outcome, and the marks of puts.
	claims, outcome []edit
}

// forEach calls do for each i below n, several at a time, until one fails.
func forEach(ctx context.Context, task string, n int, do func(ctx context.Context, i int) error) error {
	meter := progress.Start(ctx, task, progress.Files, int64(n))
	defer meter.Finish()
	return parallel.Limit(ctx, workers, n, func(ctx context.Context, i int) error {
		defer meter.Add(1)
		return do(ctx, i)
	})
}

// standing is a file to publish, beside what the target and the ledger have at its path.
type standing struct {
	stamp                string
	exists, owned, taken bool
	same                 bool // the target has it already
	vouched              bool // and the ledger says so
}

// compare takes the paths of files out of present. It reads only the files that the ledger cannot vouch for.
func (p *Publisher) compare(ctx context.Context, t target, files []file, present map[string]string) ([]standing, error) {
	all := make([]standing, len(files))
	var doubtful []int
	for i, f := range files {
		s := &all[i]
		if s.taken = t.takes(f); !s.taken {
			continue
		}
		var m mark
		m, s.owned = p.written.marks[f.Path]
		s.stamp, s.exists = present[f.Path]
		delete(present, f.Path)
		if s.stamp != "" && s.stamp == m.Stamp {
			s.same, s.vouched = m.Entry == f.Entry, m.Entry == f.Entry
		} else if s.exists {
			doubtful = append(doubtful, i)
		}
	}
	return all, forEach(ctx, "comparing", len(doubtful), func(ctx context.Context, n int) (err error) {
		i := doubtful[n]
		all[i].same, err = t.holds(ctx, files[i], all[i].stamp)
		return err
	})
}

// plan uses up present.
func (p *Publisher) plan(ctx context.Context, t target, files []file, present map[string]string) (*plan, error) {
	pl := &plan{}
	if !p.spec.KeepUntracked && !p.written.describes(present) {
		pl.foreign = slices.Sorted(maps.Keys(present))
	}
	standings, err := p.compare(ctx, t, files, present)
	if err != nil {
		return nil, err
	}
	owned := 0
	for i, s := range standings {
		if pl.add(files[i], s); s.owned {
			owned++
		} else if s.exists && !s.same && p.spec.KeepUntracked {
			pl.foreign = append(pl.foreign, files[i].Path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(present)) {
		switch {
		case p.written.has(path):
			pl.Removed = append(pl.Removed, path)
		case !p.spec.KeepUntracked:
			pl.Removed, pl.claims = append(pl.Removed, path), append(pl.claims, edit{path: path})
			pl.outcome = append(pl.outcome, edit{path: path, forget: true})
		case workspace.InTheWay(path, pl.Added):
			return nil, &workspace.ConflictError{Paths: []string{path}, Reason: fmt.Sprintf("a file of another's in %s is in the way", p.name)}
		}
	}
	if owned < len(p.written.marks) {
		for path := range p.written.marks {
			if e := workspace.FindFile(files, path); e == (workspace.Entry{}) || !t.takes(file{Path: path, Entry: e}) {
				pl.outcome = append(pl.outcome, edit{path: path, forget: true})
			}
		}
	}
	return pl, nil
}

func (p *plan) add(f file, s standing) {
	switch {
	case !s.taken:
		p.Skipped = append(p.Skipped, f.Path)
		return
	case s.same:
		p.Unchanged = append(p.Unchanged, f.Path)
	case s.exists:
		p.Updated, p.puts = append(p.Updated, f.Path), append(p.puts, f)
	default:
		p.Added, p.puts = append(p.Added, f.Path), append(p.puts, f)
	}
	if !s.owned {
		p.claims = append(p.claims, edit{path: f.Path})
	}
	if s.same && !s.vouched {
		p.outcome = append(p.outcome, edit{path: f.Path, mark: mark{f.Entry, s.stamp}})
	}
}
