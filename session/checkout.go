package session

import (
	"io"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// checkout makes each path hold its change's New side. As git does, it replaces
// a file with a new one that carries the present time, and removes the
// directories that it empties.
func (d *draft) checkout(changes []workspace.Change) error {
	var emptied []string
	for i := range changes {
		if c := &changes[i]; c.New.Mode == filemode.Empty {
			if err := d.removePath(c.Path); err != nil {
				return err
			}
			emptied = append(emptied, path.Dir(c.Path))
		}
	}
	for i := range changes {
		if c := &changes[i]; c.New.Mode != filemode.Empty {
			if err := d.writePath(c); err != nil {
				return err
			}
		}
	}
	return d.prune(emptied)
}

func splitPath(p string) (dir, name string) {
	dir, name = path.Split(p)
	return strings.TrimSuffix(dir, "/"), name
}

func (d *draft) removePath(p string) error {
	above, name := splitPath(p)
	var dir inode
	err := d.resolve(&dir, above)
	if err == nil {
		err = d.remove(dir.Ino, name)
	}
	if absent(err) {
		return nil
	}
	return err
}

// prune removes each of the directories if it is empty, and so on upwards.
func (d *draft) prune(dirs []string) error {
	// Each only once, since a look at a directory passes over all that was removed from it.
	slices.Sort(dirs)
	for _, p := range slices.Compact(dirs) {
		for ; p != "."; p = path.Dir(p) {
			var dir inode
			empty, err := false, d.resolve(&dir, p)
			if err == nil && !dir.is(flagSubmodule) {
				empty, err = d.empty(dir.Ino)
			}
			if err == nil && empty {
				err = d.removePath(p)
			}
			if err != nil && !absent(err) {
				return err
			}
			if !empty {
				break
			}
		}
	}
	return nil
}

// makeDirs returns the directory at a path, replacing whatever is in the way.
func (d *draft) makeDirs(p string) (vfs.Ino, error) {
	if p == "" {
		return vfs.Root, nil
	}
	above, name := splitPath(p)
	parent, err := d.makeDirs(above)
	if err != nil {
		return 0, err
	}
	var dir folder
	var n inode
	if e, err := d.lookup(&dir, &n, parent, name); err != nil || e.typ.IsDir() && !n.is(flagSubmodule) {
		return e.ino, err
	}
	return d.put(parent, name, func() (*inode, error) {
		d.checkedOut(&n, 0, workspace.Entry{Mode: filemode.Dir}, 0, d.now)
		return d.create(&n), nil
	})
}

func (d *draft) writePath(c *workspace.Change) error {
	above, name := splitPath(c.Path)
	dir, err := d.makeDirs(above)
	if err != nil {
		return err
	}
	size := c.Size
	if c.Open == nil && c.New.Mode != filemode.Submodule {
		if size, err = d.ws.BlobSize(c.New.Hash); err != nil {
			return err
		}
	}
	_, err = d.put(dir, name, func() (*inode, error) {
		var entry inode
		d.checkedOut(&entry, 0, c.New, size, d.now)
		n := d.create(&entry)
		if c.Open == nil {
			d.shareBlob(n, &entry)
			return n, nil
		}
		d.rewrote(n)
		return n, d.fill(n, c.Open)
	})
	return err
}

// fill logs a new file's bytes in records of their own. The session's lock
// keeps a snapshot from coming between those and the draft that refers to them.
func (d *draft) fill(n *inode, open func() (io.ReadCloser, error)) error {
	content, err := open()
	if err != nil {
		return err
	}
	defer content.Close()
	buf := make([]byte, min(n.Size, journal.MaxData))
	for off := uint64(0); off < n.Size; off += uint64(len(buf)) {
		buf = buf[:min(uint64(len(buf)), n.Size-off)]
		if _, err := io.ReadFull(content, buf); err != nil {
			return err
		}
		at, err := d.journal.Append(nil, buf, journal.Normal)
		if err != nil {
			return err
		}
		d.edits.extent(n.Ino, off, extent{len: uint64(len(buf)), at: uint64(at.Data)})
	}
	return nil
}
