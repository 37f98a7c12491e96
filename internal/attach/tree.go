package attach

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

// tree is the session's side.
type tree struct{ vfs.Tree }

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (t tree) walk(visit func(path string, node vfs.Attr) error) error {
	return t.Walk("", vfs.WithAttrs, func(p string, node vfs.Attr) error {
		if isGit(path.Base(p)) {
			return fs.SkipDir
		}
		return visit(p, node)
	})
}

func (t tree) source(node vfs.Attr) source {
	if !node.Mode.IsRegular() && !node.Mode.IsSymlink() {
		return source{}
	}
	return source{node.Mode, func() (io.ReadCloser, error) {
		// To its end, since a live source may be listed before its size is known.
		return io.NopCloser(io.NewSectionReader(t.ReaderAt(node.Ino), 0, vfs.MaxFileSize)), nil
	}}
}

func (t tree) at(p string) (source, error) {
	node, err := t.Resolve(p, vfs.FollowNone)
	if isAbsent(err) {
		return source{}, nil
	}
	return t.source(node), err
}

func (t tree) put(p string, src source) (v version, err error) {
	old, err := t.Resolve(p, vfs.FollowNone)
	switch {
	case err != nil && !isAbsent(err):
		return v, err
	case src.mode == 0 && (err != nil || old.Mode.IsDir()):
		return v, nil
	case src.mode == 0:
		return v, t.Remove(p)
	}
	dir, err := t.makeParents(p)
	if err == nil && old.Ino != 0 && (old.Mode.IsDir() || src.mode.IsSymlink()) {
		old, err = vfs.Attr{}, t.Remove(p)
	}
	if err != nil {
		return v, err
	}
	if src.mode.IsSymlink() {
		target, v, err := src.target()
		if err != nil {
			return v, err
		}
		return v, t.Symlink(target, p)
	}
	made, err := t.FS.Create(&t.Caller, dir, "", vfs.NewNode{How: vfs.Nameless, Mode: src.mode})
	if err != nil {
		return v, err
	}
	defer t.FS.Release(made.Node.Ino)
	if v, err = src.copyTo(t.Appender(made.Node.Ino)); err == nil {
		_, _, err = t.FS.Link(&t.Caller, made.Node.Ino, dir, path.Base(p), vfs.Version{Ino: old.Ino})
	}
	return v, err
}

// makeParents follows no symlink, as MkdirAll would.
func (t tree) makeParents(p string) (vfs.Ino, error) {
	dir, names := vfs.Root, strings.Split(p, "/")
	for _, name := range names[:len(names)-1] {
		node, _, err := t.FS.Lookup(&t.Caller, dir, name)
		if errors.Is(err, fs.ErrNotExist) {
			var made vfs.Created
			made, err = t.FS.Create(&t.Caller, dir, name, vfs.NewNode{Mode: vfs.TypeDir | 0o755})
			node = made.Node
		}
		if err != nil {
			return 0, err
		}
		dir = node.Ino
	}
	return dir, nil
}

// removeEmpty removes a directory if it is one, and is empty.
func (t tree) removeEmpty(p string) bool {
	node, err := t.Resolve(p, vfs.FollowNone)
	return err == nil && node.Mode.IsDir() && t.Remove(p) == nil
}
