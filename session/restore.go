package session

import (
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// restorer makes a draft look like an earlier tree of the same session. It
// cannot simply take that state, because inode numbers must not come back to
// life and no Ctime may go back.
type restorer struct {
	*draft
	old tree
	// linked maps the old files with several names to the nodes that stand for them now.
	linked map[vfs.Ino]vfs.Ino
}

// restore gives a file that is tracked in base the present time, so that a
// build sees the change. Any other gets its old mtime back, so that what was
// built then is not taken for new.
func (d *draft) restore(old tree, base workspace.Hash) error {
	return (&restorer{d, old, map[vfs.Ino]vfs.Ino{}}).dir(vfs.Root, vfs.Root, base)
}

func (r *restorer) dir(ino, oldIno vfs.Ino, base workspace.Hash) error {
	var now, then folder
	if err := r.open(&now, ino); err != nil {
		return err
	}
	if err := r.old.open(&then, oldIno); err != nil || ino == oldIno && now.stamp == then.stamp {
		return err
	}
	for _, e := range r.all(&now) {
		if r.old.find(&then, e.name).ino == 0 {
			if err := r.remove(ino, e.name); err != nil {
				return err
			}
		}
	}
	tracked := &workspace.Tree{}
	if !base.IsZero() {
		var err error
		if tracked, err = r.ws.Tree(base); err != nil {
			return err
		}
	}
	for _, e := range r.old.all(&then) {
		var inBase workspace.Entry
		if i, ok := tracked.Find(e.name); ok {
			inBase = tracked.Entries[i].Entry
		}
		if err := r.entry(ino, &then, e, inBase); err != nil {
			return err
		}
	}
	return r.attributes(ino, &then.inode, true)
}

func (r *restorer) entry(dirIno vfs.Ino, oldDir *folder, oldEntry dirent, inBase workspace.Entry) error {
	if r.old.untouched(oldDir, oldEntry) && dirIno == oldDir.Ino && r.nodes.Get(inoKey(oldEntry.ino)) == nil {
		return nil
	}
	var dir folder
	var now, then inode
	if err := r.old.child(&then, oldDir, oldEntry); err != nil {
		return err
	}
	e, err := r.lookup(&dir, &now, dirIno, oldEntry.name)
	if err != nil {
		return err
	}
	tracked, ino := inBase.Mode != filemode.Empty, e.ino
	if gitMode(&then) != filemode.Dir {
		return r.file(dirIno, oldEntry.name, &now, &then, tracked)
	}
	if ino == 0 || gitMode(&now) != filemode.Dir {
		if ino, err = r.put(dirIno, oldEntry.name, r.copyOf(&then, true)); err != nil {
			return err
		}
	}
	if inBase.Mode != filemode.Dir {
		inBase = workspace.Entry{}
	}
	return r.dir(ino, then.Ino, inBase.Hash)
}

func (r *restorer) file(dir vfs.Ino, name string, now, then *inode, tracked bool) (err error) {
	switch stand := r.standIn(now, then); {
	case stand == 0:
		r.linked[then.Ino], err = r.put(dir, name, r.copyOf(then, tracked))
		return err
	case stand != now.Ino:
		_, err = r.put(dir, name, func() (*inode, error) {
			var n inode
			if err := r.get(&n, stand); err != nil {
				return nil, err
			}
			e, err := r.edit(&n)
			if err == nil {
				if e.Nlink++; tracked {
					e.Mtime = r.now
				}
			}
			return e, err
		})
		if err != nil {
			return err
		}
		return r.attributes(stand, then, tracked)
	}
	return r.attributes(now.Ino, then, tracked)
}

// standIn returns a node that can serve as the old file, or zero. now is what has its name.
func (r *restorer) standIn(now, then *inode) vfs.Ino {
	if then.Nlink == 1 || then.Mode.IsDir() {
		was := r.old.nodes.Get(inoKey(now.Ino))
		alone := now.Mode.IsDir() || now.Nlink == 1 && (was == nil || was.Nlink <= 1)
		if r.sameContent(now, then) && (now.Ino == then.Ino || alone) {
			return now.Ino
		}
		return 0
	}
	if ino, ok := r.linked[then.Ino]; ok {
		return ino
	}
	var same inode
	if r.get(&same, then.Ino) == nil && same.Nlink > 0 && r.sameContent(&same, then) {
		r.linked[then.Ino] = then.Ino
		return then.Ino
	}
	return 0
}

func (r *restorer) sameContent(now, then *inode) bool {
	if now.Mode.Type() != then.Mode.Type() || now.is(flagSubmodule) != then.is(flagSubmodule) {
		return false
	}
	a, aIsBlob := r.blobOf(now)
	b, bIsBlob := r.old.blobOf(then)
	if aIsBlob || bIsBlob {
		return a == b
	}
	return now.stamp == then.stamp
}

// copyOf returns the function that makes a new node with the old one's content and attributes.
func (r *restorer) copyOf(then *inode, stamp bool) func() (*inode, error) {
	return func() (*inode, error) {
		n := r.create(then)
		if n.flags &^= flagVerified; !n.Mode.IsDir() {
			n.Nlink = 1
		}
		if stamp {
			n.Mtime = r.now
		}
		if gitMode(then) != filemode.Dir {
			r.share(n.Ino, 0, r.old, then, 0, then.Size)
		}
		for _, x := range r.old.xattrsOf(then.Ino, nil) {
			r.edits.xattr(n.Ino, x)
		}
		return n, nil
	}
}

// attributes gives a node that stays the old one's.
func (r *restorer) attributes(ino vfs.Ino, then *inode, keepMtime bool) error {
	var n inode
	if err := r.get(&n, ino); err != nil {
		return err
	}
	mtime, had, has := then.Mtime, r.old.xattrsOf(then.Ino, nil), r.xattrsOf(ino, nil)
	if keepMtime {
		mtime = n.Mtime
	}
	if n.Mode == then.Mode && n.Owner == then.Owner && n.Mtime == mtime && slices.Equal(had, has) {
		return nil
	}
	e, err := r.edit(&n)
	if err != nil {
		return err
	}
	e.Mode, e.Owner, e.Mtime = then.Mode, then.Owner, mtime
	for _, x := range has {
		r.edits.deleteXattr(ino, x.Name)
	}
	for _, x := range had {
		r.edits.xattr(ino, x)
	}
	return r.step()
}
