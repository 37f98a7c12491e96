package source

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/workspace"
)

type gitSource struct {
	opts workspace.Options
	ref  string

	mu   sync.Mutex
	repo *workspace.Workspace // nil until it is first needed
}

// Git returns the regular files of a repository at ref, by default HEAD. It never writes to the repository.
func Git(opts workspace.Options, ref string) Source {
	opts.ReadOnly = true
	return &gitSource{opts: opts, ref: cmp.Or(ref, "HEAD")}
}

func (g *gitSource) open(ctx context.Context) (repo *workspace.Workspace, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.repo == nil {
		g.repo, err = workspace.OpenRepository(ctx, g.opts)
	}
	return g.repo, err
}

// prefetch brings in the commit. A first clone takes longer than a page may, and has a stall timeout of its own.
func (g *gitSource) prefetch(ctx context.Context) error {
	repo, err := g.open(ctx)
	if err == nil {
		_, err = repo.Resolve(ctx, g.ref)
	}
	return err
}

func (g *gitSource) List(ctx context.Context, _ string) (page Page, err error) {
	repo, err := g.open(ctx)
	if err != nil {
		return page, err
	}
	at, err := repo.Resolve(ctx, g.ref)
	if err != nil {
		return page, err
	}
	if at.Tree == workspace.EmptyTree && g.opts.Root != "" {
		return page, fmt.Errorf("%s has no folder %q", g.ref, g.opts.Root)
	}
	// A few trees that name each other can spell more paths than memory holds.
	count := 0
	err = repo.EachFile(at.Tree, "", func(f workspace.File) error {
		if count++; count > MaxFiles {
			return errTooMany
		}
		if f.Mode != filemode.Regular && f.Mode != filemode.Executable {
			return nil
		}
		blob := f.Hash.String()
		page.Items = append(page.Items, Item{Path: f.Path, Version: blob, ID: blob, Executable: f.Mode == filemode.Executable})
		return ctx.Err()
	})
	for i := 0; i < len(page.Items) && err == nil; i++ {
		page.Items[i].Size, err = repo.BlobSize(plumbing.NewHash(page.Items[i].ID))
		err = cmp.Or(err, ctx.Err())
	}
	return page, err
}

func (g *gitSource) Open(ctx context.Context, item Item) (io.ReadCloser, error) {
	repo, err := g.open(ctx)
	if err != nil {
		return nil, err
	}
	return repo.OpenBlob(plumbing.NewHash(item.ID))
}

func (g *gitSource) Close() error {
	if g.repo == nil {
		return nil
	}
	return g.repo.Close()
}
