package session

import (
	"log/slog"
	"sync/atomic"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/internal/gitdir"
	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/rules"
)

// origin is all that lies under a session's state, and never changes.
type origin struct {
	ws      *workspace.Workspace
	journal *journal.Journal
	shapes  *shapes
	rules   *rules.Set
	log     *slog.Logger
	live    gitdir.Excluded

	hash  workspace.Hash
	user  vfs.Owner
	time  vfs.Time // of every file in it
	shape atomic.Pointer[shape]
}

// cold is the error of a tree that may not wait. Calling it loads what was missing.
type cold func() error

func (cold) Error() string { return "not in memory" }

func (o *origin) loadShape() error {
	s, err := o.shapes.get(o.ws, o.hash)
	if err == nil {
		o.shape.Store(s)
	}
	return err
}

// await loads something now if t may wait, and otherwise leaves that to its caller.
func (t tree) await(load cold) error {
	if t.wait {
		return load()
	}
	return load
}

func (t tree) rootShape() (*shape, error) {
	if t.shape.Load() == nil {
		if err := t.await(t.loadShape); err != nil {
			return nil, err
		}
	}
	return t.shape.Load(), nil
}

func (t tree) locate(ino vfs.Ino) (place, error) {
	root, err := t.rootShape()
	switch {
	case err != nil:
		return place{}, err
	case ino < firstOriginIno || uint64(ino-firstOriginIno) >= root.size:
		return place{}, syscall.ESTALE
	}
	return root.locate(ino), nil
}

func (t tree) gitTree(s *shape) (*workspace.Tree, error) {
	ws := t.ws
	if tree, ok := ws.CachedTree(s.hash); ok {
		return tree, nil
	}
	if t.wait {
		return ws.Tree(s.hash)
	}
	return nil, cold(func() error {
		_, err := ws.Tree(s.hash)
		return err
	})
}

func (t tree) entrySize(listing *workspace.Tree, i int) (int64, error) {
	if size, ok := listing.CachedSize(i); ok {
		return size, nil
	}
	ws := t.ws
	if t.wait {
		return ws.EntrySize(listing, i)
	}
	return 0, cold(func() error {
		// Whoever asks for one size may ask for its neighbours' next, and surely will if they came by way of the last.
		ahead := 16
		if _, scanning := listing.CachedSize(max(i-1, 0)); scanning {
			ahead = 512
		}
		for j := i + 1; j < min(i+ahead, len(listing.Entries)); j++ {
			if !typeOf(listing.Entries[j].Mode).IsDir() {
				_, _ = ws.EntrySize(listing, j) // it fails again for whoever wants that entry
			}
		}
		_, err := ws.EntrySize(listing, i)
		return err
	})
}

// modeOf returns the mode in which a git entry is served.
func modeOf(mode filemode.FileMode) vfs.Mode {
	switch mode {
	case filemode.Dir:
		return vfs.TypeDir | 0o755
	case filemode.Submodule:
		return vfs.TypeDir | 0o555
	case filemode.Symlink:
		return vfs.TypeSymlink | 0o777
	case filemode.Executable:
		return vfs.TypeRegular | 0o755
	}
	return vfs.TypeRegular | 0o644
}

func typeOf(mode filemode.FileMode) vfs.Mode { return modeOf(mode).Type() }

// checkedOut makes n what a git entry looks like when it is checked out at a time.
func (o *origin) checkedOut(n *inode, ino vfs.Ino, e workspace.Entry, size int64, at vfs.Time) {
	*n = inode{hash: e.Hash}
	n.Ino, n.Mode, n.Owner, n.Nlink = ino, modeOf(e.Mode), o.user, 1
	n.Atime, n.Mtime, n.Ctime = at, at, at
	n.Size = uint64(size)
	switch {
	case n.Mode.IsRegular():
		n.Digest = vfs.Digest{Sum: [16]byte(e.Hash[:]), Parts: 1}
	case n.Mode.IsDir():
		n.Nlink, n.Size, n.next = 2, vfs.DirSize, vfs.FirstCookie
	}
	if e.Mode == filemode.Submodule {
		n.flags = flagSubmodule
	}
	n.Used = n.Size
}

// pristineDir makes n a directory that the state has no node for.
func (o *origin) pristineDir(n *inode, ino vfs.Ino, b block) {
	o.checkedOut(n, ino, workspace.Entry{Mode: filemode.Dir}, 0, o.time)
	n.pristine, n.block = true, b
	if b.shape != nil {
		n.hash = b.hash
		n.Nlink += b.subdirs
		n.next += vfs.Cookie(b.entries)
	}
}

// pristineEntry makes n entry i of the origin's directory b, whose tree is listing.
func (t tree) pristineEntry(n *inode, b block, listing *workspace.Tree, i int) (err error) {
	e, ino := listing.Entries[i].Entry, b.first+vfs.Ino(i)
	var size int64
	switch e.Mode {
	case filemode.Dir:
		t.pristineDir(n, ino, b.below(i))
		return nil
	case filemode.Submodule:
	default:
		size, err = t.entrySize(listing, i)
	}
	t.checkedOut(n, ino, e, size, t.time)
	n.pristine = true
	return err
}
