package vfs

import (
	"errors"
	"strings"
	"syscall"
)

// MkdirAll makes a directory and any that are missing above it, and returns it.
// It gives ENOTDIR if anything else is in the way.
func (t Tree) MkdirAll(path string, perm Mode) (Attr, error) {
	dir, err := t.mkdirAll(strings.TrimRight(path, "/"), perm)
	return dir, pathError("mkdir", path, err)
}

func (t Tree) mkdirAll(path string, perm Mode) (Attr, error) {
	p, err := t.find(path, FollowAll)
	if errors.Is(err, syscall.ENOENT) && path != "" {
		slash := strings.LastIndexByte(path, '/')
		parent, parentErr := t.mkdirAll(strings.TrimRight(path[:slash+1], "/"), perm)
		if parentErr != nil {
			return Attr{}, parentErr
		}
		made, createErr := t.FS.Create(&t.Caller, parent.Ino, path[slash+1:], NewNode{Mode: TypeDir | perm.Perm()})
		if !errors.Is(createErr, syscall.EEXIST) {
			return made.Node, createErr
		}
		if p, err = t.find(path, FollowAll); errors.Is(err, syscall.ENOENT) {
			err = syscall.ENOTDIR // a dangling symlink
		}
	}
	if err == nil && !p.node.Mode.IsDir() {
		return Attr{}, syscall.ENOTDIR
	}
	return p.node, err
}

// Symlink makes path a symlink to target.
func (t Tree) Symlink(target, path string) error {
	p, err := t.locate(path, FollowDirs)
	if err == nil {
		_, err = t.FS.Create(&t.Caller, p.dir, p.name, NewNode{Mode: TypeSymlink, Data: []byte(target)})
	}
	return pathError("symlink", path, err)
}

// Rename moves a name, as rename(2) does.
func (t Tree) Rename(from, to string) error {
	src, err := t.findName(from)
	if err != nil {
		return pathError("rename", from, err)
	}
	dst, err := t.locate(strings.TrimRight(to, "/"), FollowDirs)
	if err == nil && strings.HasSuffix(to, "/") && !src.node.Mode.IsDir() {
		err = syscall.ENOTDIR
	}
	if err == nil {
		_, _, err = t.FS.Rename(&t.Caller, src.dir, src.name, dst.dir, dst.name)
	}
	return pathError("rename "+from+" to", to, err)
}

// Remove removes a file, a symlink or an empty directory.
func (t Tree) Remove(path string) error {
	p, err := t.findName(path)
	if err == nil {
		_, err = t.FS.Remove(&t.Caller, p.dir, p.name, Removal(p.node.Mode.IsDir()), Version{})
	}
	return pathError("remove", path, err)
}

// RemoveAll removes path and all below it, and stops at the first error. It
// removes a symlink and not its target. A path that is not there is no error.
// Root, and a path that ends in "." or "..", give EINVAL.
func (t Tree) RemoveAll(path string) error {
	p, err := t.findName(path)
	if err == nil {
		err = t.removeAll(p.dir, p.name, &p.node)
	}
	if isGone(err) {
		return nil
	}
	return pathError("remove", path, err)
}

func (t Tree) removeAll(dir Ino, name string, node *Attr) error {
	kind := Removal(node.Mode.IsDir())
	_, err := t.FS.Remove(&t.Caller, dir, name, kind, Version{})
	if !errors.Is(err, syscall.ENOTEMPTY) {
		return err
	}
	for e, err := range t.Entries(node.Ino, NamesOnly) {
		if err == nil {
			err = t.removeAll(node.Ino, e.Name, &e.Attr)
		}
		if err != nil && !isGone(err) {
			return err
		}
	}
	_, err = t.FS.Remove(&t.Caller, dir, name, kind, Version{})
	return err
}

func isGone(err error) bool { return errors.Is(err, syscall.ENOENT) }

// findName finds a name to move or remove. Unlike find, it does not let a
// trailing slash turn a symlink into the directory behind it.
func (t Tree) findName(path string) (place, error) {
	p, err := t.find(strings.TrimRight(path, "/"), FollowDirs)
	if err == nil && strings.HasSuffix(path, "/") && !p.node.Mode.IsDir() {
		return place{}, syscall.ENOTDIR
	}
	return p, err
}
