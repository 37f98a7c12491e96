package syncer

import (
	"context"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/internal/parallel"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/progress"
	"github.com/wsfsd/wsfsd/workspace/source"
)

const parallelFetches = 8

// files are sorted by their paths in the workspace.
type files = []workspace.File

// cursor finds entries among files, for paths that never go back.
type cursor struct {
	files files
	next  int
}

func (c *cursor) find(path string) (e workspace.Entry, i int) {
	for ; c.next < len(c.files); c.next++ {
		if f := &c.files[c.next]; f.Path == path {
			return f.Entry, c.next
		} else if f.Path > path {
			break
		}
	}
	return e, -1
}

// listing is what a source holds.
type listing struct {
	files    files
	versions []string // in the same order
}

// plan is what a run would do for one source.
type plan struct {
	Report
	changes   []workspace.Change
	conflicts []string
	record    record
}

func (s *Syncer) plan(ctx context.Context, head workspace.Revision, m *source.Mount, spool *spool, force bool) (*plan, error) {
	present, err := s.ws.Files(head.Tree, m.At)
	if err != nil {
		return nil, err
	}
	wanted, fetched, err := s.fetch(ctx, m, present, spool)
	if err != nil {
		return nil, err
	}
	written := cursor{files: present}
	if !force && len(present) > 0 && !slices.Equal(present, wanted) {
		if written.files, err = s.lastWritten(ctx, head, m.At); err != nil {
			return nil, err
		}
	}
	p := &plan{Report: Report{Name: m.Name}, record: record{at: m.At, digest: digestOf(wanted)}}
	for have, want := present, wanted; len(have)+len(want) > 0; {
		var c workspace.Change
		switch {
		case len(want) == 0 || len(have) > 0 && have[0].Path < want[0].Path:
			c.Path = have[0].Path
		case len(fetched) > 0 && fetched[0].Path == want[0].Path:
			c, fetched, want = fetched[0], fetched[1:], want[1:]
		default:
			c.Path, c.New, want = want[0].Path, want[0].Entry, want[1:]
		}
		if len(have) > 0 && have[0].Path == c.Path {
			c.Old, have = have[0].Entry, have[1:]
		}
		last, _ := written.find(c.Path)
		p.decide(c, last)
	}
	for _, path := range p.Kept {
		if workspace.FindFile(present, path) != (workspace.Entry{}) && workspace.InTheWay(path, p.Added) {
			p.conflicts = append(p.conflicts, path)
		}
	}
	return p, nil
}

// decide takes the change that would turn the branch's file into the source's.
func (p *plan) decide(c workspace.Change, written workspace.Entry) {
	var absent workspace.Entry
	list := &p.Updated
	switch {
	case c.Old == c.New:
		p.Unchanged = append(p.Unchanged, c.Path)
		return
	case c.New == written:
		p.Kept, p.record.kept = append(p.Kept, c.Path), append(p.record.kept, workspace.File{Path: c.Path, Entry: written})
		return
	case c.Old != written:
		p.conflicts = append(p.conflicts, c.Path)
		return
	case c.Old == absent:
		list = &p.Added
	case c.New == absent:
		list = &p.Removed
	}
	*list, p.changes = append(*list, c.Path), append(p.changes, c)
}

// fetch returns all the source's files, and a change for each one that it had to read. Those whose
// content the branch lacks at that path have it in spool.
func (s *Syncer) fetch(ctx context.Context, m *source.Mount, present files, spool *spool) (wanted files, fetched []workspace.Change, err error) {
	items, err := m.Items(ctx)
	if err != nil {
		return nil, nil, err
	}
	wanted = make(files, len(items))
	versions := make([]string, len(items))
	var unknown []int
	known := s.known[m.Name]
	before, onBranch := cursor{files: known.files}, cursor{files: present}
	for i := range items {
		item, f := &items[i], &wanted[i]
		if f.Path, f.Mode = m.PathOf(item.Path), filemode.Regular; item.Executable {
			f.Mode = filemode.Executable
		}
		have, _ := onBranch.find(f.Path)
		f.Hash, versions[i] = have.Hash, item.Version
		if was, n := before.find(f.Path); n < 0 || item.Version == "" || item.Version != known.versions[n] || was.Hash != have.Hash {
			unknown = append(unknown, i)
		}
	}
	meter := progress.Start(ctx, "reading "+m.Name, progress.Files, int64(len(items)))
	defer meter.Finish()
	meter.Add(int64(len(items) - len(unknown)))
	fetched = make([]workspace.Change, len(unknown))
	err = parallel.Limit(ctx, parallelFetches, len(unknown), func(ctx context.Context, n int) error {
		defer meter.Add(1)
		f, c := &wanted[unknown[n]], &fetched[n]
		c.Path, c.New.Mode = f.Path, f.Mode
		err := spool.fetch(ctx, m, items[unknown[n]], c, f.Hash)
		f.Hash = c.New.Hash
		return err
	})
	if err == nil {
		s.known[m.Name] = listing{wanted, versions}
	}
	return wanted, fetched, err
}
