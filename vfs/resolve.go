package vfs

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"
)

// Tree reaches an FS by path, as one caller.
//
// A path is separated by slashes and starts at Root, with or without a leading
// slash, so "", "." and "/" all name Root. It never leaves the tree: a ".."
// above Root or a symlink with an absolute target gives ErrOutside. A method
// that takes a path returns its errors as *fs.PathError.
type Tree struct {
	FS     FS
	Caller Caller
}

// ErrOutside means that a path, or a symlink on it, leads out of the tree.
var ErrOutside = errors.New("the path leads out of the tree")

// maxSymlinks is how many symlinks one path may pass through, as in Linux.
const maxSymlinks = 40

// Follow says which symlinks on a path are followed.
type Follow uint8

const (
	// FollowNone takes a symlink for a node like any other, so one that is not
	// last on the path gives ENOTDIR.
	FollowNone Follow = iota
	// FollowDirs follows all but the last name, as lstat(2) does.
	FollowDirs
	// FollowAll follows every one, as stat(2) does.
	FollowAll
)

// Resolve returns the node that path leads to. Errors: ENOENT, ENOTDIR, ELOOP, ErrOutside.
func (t Tree) Resolve(path string, follow Follow) (Attr, error) {
	p, err := t.find(path, follow)
	return p.node, pathError("stat", path, err)
}

// Stat is Resolve with FollowAll.
func (t Tree) Stat(path string) (Attr, error) { return t.Resolve(path, FollowAll) }

// Lstat is Resolve with FollowDirs.
func (t Tree) Lstat(path string) (Attr, error) { return t.Resolve(path, FollowDirs) }

// place is where a path ends. For Root, and for a path that ends in "." or
// "..", name is ".".
type place struct {
	dir     Ino
	name    string
	node    Attr // zero if the name is free
	wantDir bool // the path ended in a slash
}

func (p *place) exists() bool { return p.node.Ino != 0 }

// find is locate for a node that must exist.
func (t Tree) find(path string, follow Follow) (place, error) {
	p, err := t.locate(path, follow)
	if err == nil && !p.exists() {
		return place{}, syscall.ENOENT
	}
	return p, err
}

// locate follows path to its last name, which may be free.
func (t Tree) locate(path string, follow Follow) (place, error) {
	// ".." goes back along dirs, so no concurrent rename can take it past Root.
	dirs := []Ino{Root}
	for rest, links := strings.TrimLeft(path, "/"), 0; ; {
		name, after, slash := strings.Cut(rest, "/")
		after = strings.TrimLeft(after, "/")
		switch {
		case name == ".." && len(dirs) == 1:
			return place{}, ErrOutside
		case name == "..":
			dirs, name = dirs[:len(dirs)-1], "."
		case name == "":
			name = "."
		}
		p := place{dir: dirs[len(dirs)-1], name: name, wantDir: slash}
		var err error
		p.node, _, err = t.FS.Lookup(&t.Caller, p.dir, name)
		switch {
		case errors.Is(err, syscall.ENOENT) && after == "":
			p.node = Attr{}
			return p, nil
		case err != nil:
			return place{}, err
		case p.node.Mode.IsSymlink() && (follow == FollowAll || follow == FollowDirs && slash):
			if links++; links > maxSymlinks {
				return place{}, syscall.ELOOP
			}
			if rest, err = t.expand(p.node.Ino, rest[len(name):]); err != nil {
				return place{}, err
			}
			continue
		case slash && !p.node.Mode.IsDir():
			return place{}, syscall.ENOTDIR
		case after == "":
			return p, nil
		case name != ".":
			dirs = append(dirs, p.node.Ino)
		}
		rest = after
	}
}

// expand returns a symlink's target and then the rest of the path. An absolute
// target names a place on the client's machine, which is not in the tree.
func (t Tree) expand(link Ino, rest string) (string, error) {
	target, err := t.readAll(link)
	if err == nil && (len(target) == 0 || target[0] == '/') {
		err = ErrOutside
	}
	return string(target) + rest, err
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
