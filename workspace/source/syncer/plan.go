package syncer

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"golang.org/x/sync/errgroup"

	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/progress"
	"github.com/wsfsd/wsfsd/workspace/source"
)

const parallelFetches = 8

// files are entries by their paths in the workspace.
type files = map[string]workspace.Entry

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
	incoming, err := s.fetch(ctx, m, present, spool)
	if err != nil {
		return nil, err
	}
	wanted := make(files, len(incoming))
	for path, c := range incoming {
		wanted[path] = c.New
	}
	written := present
	if !force && len(present) > 0 && !maps.Equal(present, wanted) {
		if written, err = s.lastWritten(ctx, head, m.At); err != nil {
			return nil, err
		}
	}
	p := &plan{Report: Report{Name: m.Name}, record: record{at: m.At, digest: digestOf(wanted), kept: files{}}}
	all := maps.Clone(wanted)
	maps.Copy(all, present)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		c := incoming[path]
		c.Path, c.Old = path, present[path]
		p.decide(c, written[path])
	}
	for _, path := range p.Kept {
		if _, exists := present[path]; exists && workspace.InTheWay(path, p.Added) {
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
		p.Kept, p.record.kept[c.Path] = append(p.Kept, c.Path), written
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

// fetch returns all the source's files. Those whose content the branch lacks at that path have it in spool.
func (s *Syncer) fetch(ctx context.Context, m *source.Mount, present files, spool *spool) (map[string]workspace.Change, error) {
	items, err := m.Items(ctx)
	if err != nil {
		return nil, err
	}
	meter := progress.Start(ctx, "reading "+m.Name, progress.Files, int64(len(items)))
	defer meter.Finish()
	changes, known := make([]workspace.Change, len(items)), s.known[m.Name]
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelFetches)
	for i := 0; i < len(items) && groupCtx.Err() == nil; i++ {
		item, c := items[i], &changes[i]
		c.Path, c.Size, c.New.Mode = m.PathOf(item.Path), item.Size, filemode.Regular
		if item.Executable {
			c.New.Mode = filemode.Executable
		}
		if k := known[c.Path]; item.Version != "" && k.version == item.Version && k.hash == present[c.Path].Hash {
			c.New.Hash = k.hash
			meter.Add(1)
			continue
		}
		group.Go(func() error {
			defer meter.Add(1)
			return spool.fetch(groupCtx, m, item, c, present[c.Path].Hash)
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	incoming := make(map[string]workspace.Change, len(items))
	known = make(map[string]knownBlob, len(items))
	for i, c := range changes {
		incoming[c.Path], known[c.Path] = c, knownBlob{items[i].Version, c.New.Hash}
	}
	s.known[m.Name] = known
	return incoming, nil
}
