package vfs

import (
	"errors"
	"strings"
	"syscall"
)

// Copy makes to a copy of from, as cp -RT does. A file shares its bytes with its
// copy, and replaces another as WriteFile does. A directory is merged into one
// that is there, and a symlink is copied as a symlink. It stops at the first
// error. Errors: EINVAL for a copy onto or into itself, EISDIR, ENOTDIR.
func (t Tree) Copy(from, to string) error {
	src, err := t.find(from, FollowDirs)
	if err != nil {
		return pathError("copy", from, err)
	}
	dst, err := t.locate(to, FollowDirs)
	if err == nil && (dst.node.Ino == src.node.Ino || t.within(dst.dir, src.node.Ino)) {
		err = syscall.EINVAL
	}
	if err != nil {
		return pathError("copy "+from+" to", to, err)
	}
	return t.copyNode(&src.node, from, to)
}

// within reports whether dir is top, or is below it.
func (t Tree) within(dir, top Ino) bool {
	for dir != top && dir != Root {
		parent, _, err := t.FS.Lookup(&t.Caller, dir, "..")
		if err != nil {
			return false
		}
		dir = parent.Ino
	}
	return dir == top
}

func (t Tree) copyNode(node *Attr, from, to string) (err error) {
	switch {
	case node.Mode.IsDir():
		return t.copyDir(node, from, to)
	case node.Mode.IsRegular():
		_, err = t.write(to, draft{perm: node.Mode & 0o777, fill: func(ino Ino) error { return t.cloneAll(ino, node.Ino) }})
	default:
		err = t.copySpecial(node, to)
	}
	return pathError("copy "+from+" to", to, err)
}

func (t Tree) cloneAll(dst, src Ino) error {
	_, err := t.FS.Clone(&t.Caller, dst, src, 0, MaxFileSize)
	return err
}

func (t Tree) copySpecial(node *Attr, to string) error {
	spec := NewNode{Mode: node.Mode, Device: node.Device}
	dst, err := t.locate(to, FollowDirs)
	if err == nil && node.Mode.IsSymlink() {
		spec.Data, err = t.readAll(node.Ino)
	}
	if err == nil && dst.exists() {
		_, err = t.FS.Remove(&t.Caller, dst.dir, dst.name, Unlink, dst.node.Version())
	}
	if err == nil {
		_, err = t.FS.Create(&t.Caller, dst.dir, dst.name, spec)
	}
	return err
}

func (t Tree) copyDir(dir *Attr, from, to string) error {
	dst, err := t.locate(strings.TrimRight(to, "/"), FollowDirs)
	switch {
	case err == nil && !dst.exists():
		_, err = t.FS.Create(&t.Caller, dst.dir, dst.name, NewNode{Mode: TypeDir | dir.Mode&0o777 | 0o700})
	case err == nil && !dst.node.Mode.IsDir():
		err = syscall.ENOTDIR
	}
	if err != nil && !errors.Is(err, syscall.EEXIST) {
		return pathError("copy "+from+" to", to, err)
	}
	for e, err := range t.Sorted(dir.Ino, WithAttrs) {
		if err != nil {
			return pathError("copy", from, err)
		}
		if err := t.copyNode(&e.Attr, asPrefix(from)+e.Name, asPrefix(to)+e.Name); err != nil {
			return err
		}
	}
	return nil
}
