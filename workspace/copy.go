package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/internal/disk"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/bucket"
	"github.com/wsfsd/wsfsd/workspace/store/local"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
	"github.com/wsfsd/wsfsd/workspace/store/transfer"
)

// Copied is the outcome of Import or Export.
type Copied struct {
	Head    string `json:"head"` // the branch that HEAD names
	Refs    int    `json:"refs"` // the branches and tags that were set
	Objects int    `json:"objects"`
	Bytes   int64  `json:"bytes"`
}

// copying is a store that is being read whole.
type copying struct {
	*Workspace
	refs   store.Refs
	head   plumbing.ReferenceName
	result Copied
}

// withStore opens a store for a while, with no branch and no lasting state.
func withStore(ctx context.Context, opts Options, use func(*Workspace) error) (err error) {
	if opts.StateDir, err = os.MkdirTemp("", "wsfsd-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(opts.StateDir)) }()
	w, err := newWorkspace(opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	if err := w.openStore(ctx); err != nil {
		return err
	}
	return use(w)
}

// copyFrom calls write with the branches and tags of a store.
func copyFrom(ctx context.Context, from string, access remote.Access, write func(*copying) error) (Copied, error) {
	c := copying{refs: store.Refs{}}
	err := withStore(ctx, Options{Store: from, Access: access, ReadOnly: true}, func(w *Workspace) error {
		if c.Workspace = w; w.ownsStore() || w.description.Kind == KindMemory {
			return fmt.Errorf("%s is not the top of a git repository", from)
		}
		if err := c.readRefs(ctx); err != nil {
			return err
		}
		return write(&c)
	})
	return c.result, err
}

func (c *copying) readRefs(ctx context.Context) error {
	names, err := c.store.RefNames()
	if err != nil {
		return err
	}
	if c.head, err = c.store.HeadBranch(); err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range append([]plumbing.ReferenceName{cmp.Or(c.head, store.DefaultBranch)}, names...) {
		h, err := c.store.Ref(ctx, name)
		if err != nil {
			return err
		}
		if h.IsZero() {
			continue
		}
		if len(c.refs) == 0 {
			c.head = name
		}
		c.refs[name] = h
	}
	if len(c.refs) == 0 || !c.head.IsBranch() {
		return fmt.Errorf("%s has no branch to copy", c.description.Location)
	}
	return nil
}

type packer func(context.Context, *pack.Builder, store.Store, transfer.Objects) error

func (c *copying) send(ctx context.Context, to store.Store, objects transfer.Objects, fill packer) error {
	b := pack.NewBuilder(c.cache.scratch)
	defer b.Close()
	if err := fill(ctx, b, c.store, objects); err != nil || b.Len() == 0 {
		return err
	}
	release, err := to.AddPack(ctx, b)
	if err != nil {
		return err
	}
	release() // Nothing collects garbage there.
	c.result.Objects, c.result.Bytes = c.result.Objects+b.Len(), c.result.Bytes+b.Size()
	return nil
}

// tips returns the refs' values, with the head's first.
func (c *copying) tips() []Hash {
	return slices.AppendSeq([]Hash{c.refs[c.head]}, maps.Values(c.refs))
}

// shallowAmong returns those of the objects that are commits without their parents.
func (c *copying) shallowAmong(objects transfer.Objects) ([]Hash, error) {
	shallow, err := c.store.Shallow()
	return slices.DeleteFunc(slices.Clone(objects.Structure), func(h Hash) bool { return !shallow[h] }), err
}

// Import copies the branches and tags of a git repository, local or remote, into an S3 store.
// It may be repeated, and run beside servers. It moves all refs or none, and fails with a
// *ConflictError if one would lose commits.
func Import(ctx context.Context, from, to string, access remote.Access) (Copied, error) {
	if !s3remote.Is(to) {
		return Copied{}, errors.New("an import goes to s3://bucket/prefix")
	}
	return copyFrom(ctx, from, access, func(c *copying) error {
		return withStore(ctx, Options{Store: to, Access: access, Cache: c.cache}, func(w *Workspace) error { return c.fillBucket(ctx, w) })
	})
}

func (c *copying) fillBucket(ctx context.Context, w *Workspace) error {
	update, err := c.planUpdate(ctx, w)
	if err != nil {
		return err
	}
	walk := transfer.NewWalk(c.store, func(h Hash) (bool, error) {
		if _, err := w.store.Stat(h); !errors.Is(err, store.ErrMissing) {
			return true, err
		}
		return false, nil
	})
	// The head's files get a pack of their own, so that a server needs nothing of the history.
	tip := c.refs[c.head]
	snapshot, err := walk.Snapshot(ctx, tip)
	if err != nil {
		return err
	}
	history, err := walk.History(ctx, c.tips()...)
	if err != nil {
		return err
	}
	if update.Shallow, err = c.shallowAmong(history); err != nil {
		return err
	}
	if len(history.Structure) > 0 && history.Structure[0] == tip {
		snapshot.Structure, history.Structure = slices.Insert(snapshot.Structure, 0, tip), history.Structure[1:]
	}
	if err := c.send(ctx, w.store, history, transfer.AsStored); err != nil {
		return err
	}
	if err := c.send(ctx, w.store, snapshot, transfer.InOrder); err != nil {
		return err
	}
	if c.result.Refs = len(update.To); len(update.To) > 0 {
		err = w.store.(*bucket.Store).Apply(ctx, update)
	}
	if errors.Is(err, store.ErrMoved) {
		return &ConflictError{Reason: "a server has committed to " + w.description.Location + " meanwhile"}
	}
	head, _ := w.store.HeadBranch() // A bucket knows it without asking.
	c.result.Head = branchName(head)
	return err
}

// planUpdate leaves out the refs that the bucket has, or is ahead on.
func (c *copying) planUpdate(ctx context.Context, w *Workspace) (bucket.Update, error) {
	u := bucket.Update{From: store.Refs{}, To: store.Refs{}, Head: c.head}
	var diverged []string
	for name, to := range c.refs {
		was, err := w.store.Ref(ctx, name)
		forward, behind := was.IsZero(), was == to
		if err == nil && !forward && !behind && name.IsBranch() {
			if forward, err = c.Contains(ctx, to, was); err == nil && !forward {
				behind, err = w.Contains(ctx, was, to)
			}
		}
		switch {
		case err != nil:
			return u, err
		case forward:
			u.From[name], u.To[name] = was, to
		case !behind:
			diverged = append(diverged, name.String())
		}
	}
	if slices.Sort(diverged); len(diverged) > 0 {
		return u, &ConflictError{Paths: diverged, Reason: "these refs have commits in " + w.description.Location + " that the repository lacks"}
	}
	return u, nil
}

// Export copies the branches and tags of a store into a new bare git repository, which is whole or absent.
func Export(ctx context.Context, from, dir string, access remote.Access) (Copied, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Copied{}, err
	}
	if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Copied{}, fmt.Errorf("%s is in the way: name a new or empty directory", dir)
	}
	return copyFrom(ctx, from, access, func(c *copying) (err error) {
		if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
			return err
		}
		temp, err := os.MkdirTemp(filepath.Dir(dir), ".wsfsd-export-")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(temp)) }()
		made := filepath.Join(temp, "repo.git")
		if err := c.fillRepository(ctx, made); err != nil {
			return err
		}
		if err := syscall.Rename(made, dir); err != nil { // os.Rename would not replace an empty directory.
			return fmt.Errorf("make %s: %w", dir, err)
		}
		return disk.Host{}.SyncDir(filepath.Dir(dir))
	})
}

func (c *copying) fillRepository(ctx context.Context, dir string) (err error) {
	objects, err := transfer.NewWalk(c.store, func(Hash) (bool, error) { return false, nil }).History(ctx, c.tips()...)
	if err != nil {
		return err
	}
	shallow, err := c.shallowAmong(objects)
	if err != nil {
		return err
	}
	if err := local.InitWith(dir, c.head, c.refs, shallow); err != nil {
		return err
	}
	c.result.Head, c.result.Refs = branchName(c.head), len(c.refs)
	return withStore(ctx, Options{Store: dir, Cache: c.cache}, func(w *Workspace) error { return c.send(ctx, w.store, objects, transfer.AsStored) })
}
