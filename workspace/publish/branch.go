package publish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/internal/hostdir"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/remote/gitremote"
	"github.com/wsfsd/wsfsd/workspace/store/local"
)

// branch is a branch of a git repository, which gains one commit a run. Its stamps are tree entries.
type branch struct {
	ws, repo *workspace.Workspace
	head     workspace.Revision
	present  []file
}

// repositoryID is the same for the spellings of one repository that can be told without asking it.
func repositoryID(location string) string {
	if remote.IsURL(location) {
		u, err := gitremote.Parse(location)
		if err != nil {
			return location
		}
		return u.Host + "/" + strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git")
	}
	location = hostdir.Real(location)
	if repo, err := local.Find(location); err == nil {
		return hostdir.Real(repo.CommonDir)
	}
	return location
}

func (p *Publisher) toBranch(location string, host Host) error {
	s, own := p.spec, p.ws.Describe()
	name := strings.TrimPrefix(s.Branch, "refs/heads/")
	p.name = strings.TrimSuffix(location+" "+name+":"+s.Root, ":")
	p.place = strings.TrimSuffix(location+" "+name+":/"+s.Root, "/")
	id := repositoryID(location)
	isOwn := func(location string) bool { return location != "" && repositoryID(location) == id }
	if (name == own.Branch || name == own.Follows) && (isOwn(own.Location) || isOwn(own.GitDir)) {
		return ErrOwnStore
	}
	p.open = func(ctx context.Context) (target, error) {
		repo, err := workspace.OpenRepository(ctx, workspace.Options{
			Store: s.To, Access: s.Access, Branch: name, Root: s.Root, Orphan: true, StateDir: filepath.Join(p.dir, "git"), Cache: host.Cache,
		})
		return &branch{ws: p.ws, repo: repo}, err
	}
	return nil
}

func (b *branch) Close() error    { return errors.Join(b.repo.KeepPins(nil), b.repo.Close()) }
func (b *branch) takes(file) bool { return true }

func stampOf(e workspace.Entry) string { return e.Mode.String() + string(e.Hash[:]) }

func (b *branch) list(ctx context.Context) (stamps map[string]string, err error) {
	if b.head, err = b.repo.Head(ctx); err != nil {
		return nil, err
	}
	b.present, err = b.repo.Files(b.head.Tree, "")
	stamps = make(map[string]string, len(b.present))
	for _, f := range b.present {
		stamps[f.Path] = stampOf(f.Entry)
	}
	return stamps, err
}

func (b *branch) holds(_ context.Context, f file, stamp string) (bool, error) {
	return stampOf(f.Entry) == stamp, nil
}

func (b *branch) apply(ctx context.Context, p *plan) (stamps []string, err error) {
	var changes []workspace.Change
	for _, path := range p.Removed {
		changes = append(changes, workspace.Change{Path: path, Old: workspace.FindFile(b.present, path)})
	}
	for _, f := range p.puts {
		c := workspace.Change{Path: f.Path, Old: workspace.FindFile(b.present, f.Path), New: f.Entry}
		if f.Mode != filemode.Submodule {
			c.Open = func() (io.ReadCloser, error) { return b.ws.OpenBlob(f.Hash) }
			if c.Size, err = b.ws.BlobSize(f.Hash); err != nil {
				return nil, err
			}
		}
		changes, stamps = append(changes, c), append(stamps, stampOf(f.Entry))
	}
	landing, err := b.repo.Land(ctx, workspace.Proposal{
		Base: b.head, Changes: changes, Message: fmt.Sprintf("Publish %s at %s", b.ws.Name(), p.commit),
		// A merge with what another has committed since the plan would be no mirror.
		IfHead: b.head.Commit,
	})
	_, conflict := errors.AsType[*workspace.ConflictError](err)
	if conflict || err == nil && b.head.Commit.IsZero() {
		now, headErr := b.repo.Head(ctx)
		if headErr == nil && (conflict && now != b.head || !conflict && now.Tree != landing.Tree) {
			return nil, errMoved
		}
	}
	p.Commit = landing.Commit
	return stamps, err
}
