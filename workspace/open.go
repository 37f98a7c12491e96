package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/wsfsd/wsfsd/internal/disk"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/remote/gitremote"
	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
	"github.com/wsfsd/wsfsd/workspace/store/bucket"
	"github.com/wsfsd/wsfsd/workspace/store/local"
	"github.com/wsfsd/wsfsd/workspace/store/memory"
	"github.com/wsfsd/wsfsd/workspace/store/mirror"
)

// Memory is the Options.Store of a workspace that ends with the process.
const Memory = "memory:"

// Canonical checks an Options.Store, and spells a URL in one way, which holds no secret.
// It returns a path as it is, and makes no request.
func Canonical(location string) (string, error) {
	switch {
	case location == Memory || !remote.IsURL(location):
		return location, nil
	case s3remote.Is(location):
		at, err := s3remote.Parse(location)
		return at.String(), err
	}
	u, err := gitremote.Parse(location)
	return u.String(), err
}

// OpenRepository is Open, but refuses a plain directory.
func OpenRepository(ctx context.Context, opts Options) (*Workspace, error) {
	if !remote.IsURL(opts.Store) {
		path, err := realPath(opts.Store)
		if err == nil {
			_, err = local.Find(path)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", opts.Store, err)
		}
	}
	return Open(ctx, opts)
}

// openStore sets store, and says in description what it is.
func (w *Workspace) openStore(ctx context.Context) (err error) {
	d := &w.description
	d.ReadOnly, d.Root = w.opts.ReadOnly, w.opts.Root
	if !remote.IsURL(w.opts.Store) {
		return w.openLocal()
	}
	if d.Location, err = Canonical(w.opts.Store); err != nil {
		return err
	}
	if err := w.loadState(); err != nil {
		return err
	}
	w.author = defaultAuthor(new(local.Repository).Identity())
	switch {
	case d.Location == Memory:
		d.Kind, w.store = KindMemory, memory.New(w.cache.scratch)
		return nil
	case w.state.Witness != "" && w.state.Location != d.Location:
		return w.errAnotherRepository()
	}
	w.log.Info("connecting", "store", d.Location)
	if s3remote.Is(d.Location) {
		err = w.openBucket(ctx)
	} else {
		err = w.openMirror(ctx)
	}
	if err == nil {
		w.store = w.shared.Shared
	}
	return err
}

// remoteDir holds what is kept of the remote store. It first removes what is left of any other.
func (w *Workspace) remoteDir() (string, error) {
	parent := filepath.Join(w.opts.StateDir, "remote")
	name := fmt.Sprintf("%.8x", sha256.Sum256([]byte(w.description.Location)))
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	entries, err := os.ReadDir(parent)
	for _, e := range entries {
		if e.Name() != name {
			err = errors.Join(err, os.RemoveAll(filepath.Join(parent, e.Name())))
		}
	}
	return filepath.Join(parent, name), errors.Join(err, disk.Host{}.SyncDir(w.opts.StateDir))
}

func (w *Workspace) openBucket(ctx context.Context) error {
	s3, err := s3remote.Open(w.opts.Store, w.opts.Access)
	if err != nil {
		return err
	}
	dir, err := w.remoteDir()
	if err != nil {
		return err
	}
	s, err := bucket.Open(ctx, s3, bucket.Options{Dir: dir, ReadOnly: w.opts.ReadOnly, Scratch: w.cache.scratch, CacheSize: w.cache.ranges, Log: w.log})
	if err != nil {
		return err
	}
	w.description.Kind, w.shared = KindBucket, watch(s, w.log)
	return nil
}

func (w *Workspace) openMirror(ctx context.Context) error {
	server, err := gitremote.Open(w.opts.Store, w.opts.Access)
	if err != nil {
		return err
	}
	dir, err := w.remoteDir()
	if err != nil {
		return err
	}
	s, err := mirror.Open(ctx, server, dir, local.Options{Owner: w.state.Owner, Scratch: w.cache.scratch, Disk: w.opts.disk, Log: w.log})
	if err != nil {
		return err
	}
	w.description.Kind, w.description.GitDir = KindRemote, dir
	w.local, w.shared = s.Store, watch(s, w.log)
	return nil
}

func (w *Workspace) openLocal() error {
	repo, err := w.findRepository()
	if err != nil {
		return err
	}
	if err := w.loadState(); err != nil {
		return err
	}
	w.local, err = local.Open(repo, local.Options{
		Owner:    w.state.Owner,
		Ledger:   filepath.Join(w.opts.StateDir, "packs"),
		ReadOnly: w.opts.ReadOnly && !w.ownsStore(),
		Scratch:  w.cache.scratch,
		Disk:     w.opts.disk,
		Log:      w.log,
	})
	if err != nil {
		return err
	}
	w.store, w.author = w.local, defaultAuthor(repo.Identity())
	if repo.Partial {
		w.log.Warn("this is a partial clone: files that git has not fetched cannot be read")
	}
	return nil
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// findRepository returns the repository that holds the commits, making it if it is ours.
func (w *Workspace) findRepository() (repo *local.Repository, err error) {
	d := &w.description
	d.Kind = KindEmpty
	if w.opts.Store != "" {
		if d.Location, err = realPath(w.opts.Store); err != nil {
			return nil, err
		}
		if info, err := os.Stat(d.Location); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("%s is not a directory", w.opts.Store)
		}
		switch repo, err = local.Find(d.Location); {
		case errors.Is(err, local.ErrNotRepository):
			d.Kind = KindDirectory
		case err != nil:
			return nil, err
		case repo.Bare:
			d.Kind = KindBare
		default:
			d.Kind = KindWorkTree
		}
	}
	if w.ownsStore() {
		dir := filepath.Join(w.opts.StateDir, "store.git")
		if err := local.Init(dir); err != nil {
			return nil, err
		}
		if repo, err = local.Find(dir); err != nil {
			return nil, err
		}
	}
	d.GitDir = repo.CommonDir
	return repo, nil
}
