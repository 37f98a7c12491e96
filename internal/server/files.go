package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"syscall"

	"github.com/wsfsd/wsfsd/internal/api"
	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/vfs"
)

// withTree lends use the named session's files, as the request's key opens them.
func (s *server) withTree(ctx context.Context, name string, use func(vfs.Tree) error) error {
	sn, err := s.sessionFor(ctx, name)
	if err != nil {
		return err
	}
	tree := sn.Tree()
	if key := control.KeyFrom(ctx); key != nil {
		tree = key.Tree()
	}
	return s.explain(control.FileError(use(tree)), name)
}

// changeTree makes a change durable, and describes the path that it made.
func (s *server) changeTree(ctx context.Context, name string, made control.Path, change func(vfs.Tree) error) (file control.File, err error) {
	err = s.withTree(ctx, name, func(tree vfs.Tree) (err error) {
		if err = change(tree); err == nil {
			file, err = statFile(tree, string(made))
		}
		return cmp.Or(err, tree.Sync())
	})
	return file, err
}

func statFile(tree vfs.Tree, path string) (control.File, error) {
	node, err := tree.Lstat(path)
	if err != nil {
		return control.File{}, err
	}
	return describeFile(tree, path, &node)
}

func describeFile(tree vfs.Tree, path string, node *vfs.Attr) (control.File, error) {
	file := control.File{Path: control.Path(path), Type: "special", Size: node.Size, Mode: fmt.Sprintf("%04o", node.Mode.Perm()), Modified: node.Mtime.Time().UTC()}
	switch node.Mode.Type() {
	case vfs.TypeRegular:
		file.Type, file.ETag = "file", api.ETag(node)
	case vfs.TypeDir:
		file.Type = "directory"
	case vfs.TypeSymlink:
		target := make([]byte, node.Size)
		if _, err := tree.ReaderAt(node.Ino).ReadAt(target, 0); err != nil {
			return file, err
		}
		file.Type, file.Target = "symlink", control.Path(target)
	}
	return file, nil
}

func (s *server) Stat(ctx context.Context, req control.PathRequest) (file control.File, err error) {
	err = s.withTree(ctx, req.Name, func(tree vfs.Tree) (err error) {
		file, err = statFile(tree, string(req.Path))
		return err
	})
	return file, err
}

func (s *server) ReadDir(ctx context.Context, req control.PathRequest) ([]control.File, error) {
	files := []control.File{}
	err := s.withTree(ctx, req.Name, func(tree vfs.Tree) error {
		dir, err := tree.Stat(string(req.Path) + "/")
		if err != nil {
			return err
		}
		for e, err := range tree.Sorted(dir.Ino, vfs.WithAttrs) {
			if err != nil {
				return err
			}
			file, err := describeFile(tree, path.Join(string(req.Path), e.Name), &e.Attr)
			if err != nil {
				return err
			}
			files = append(files, file)
		}
		return nil
	})
	return files, err
}

func (s *server) Glob(ctx context.Context, req control.GlobRequest) ([]control.Path, error) {
	var paths []string
	err := s.withTree(ctx, req.Name, func(tree vfs.Tree) (err error) {
		paths, err = tree.Glob(ctx, req.Pattern)
		return err
	})
	return control.Paths(paths), err
}

func (s *server) Search(ctx context.Context, req control.SearchRequest) (control.Found, error) {
	found := control.Found{Matches: []control.Match{}}
	if req.Limit < 0 || req.Limit > control.MaxMatches || req.Context < 0 || req.Context > control.MaxContext {
		return found, control.Errorf(control.Invalid, "the limit can be at most %d, the context at most %d, and neither negative", control.MaxMatches, control.MaxContext)
	}
	left := cmp.Or(req.Limit, control.DefaultMatches)
	q := vfs.Query{
		Pattern: req.Pattern, Regexp: req.Regexp, IgnoreCase: req.IgnoreCase, Word: req.Word, WholeLine: req.WholeLine, Invert: req.Invert,
		Paths: texts(req.Paths), Globs: req.Globs, Before: req.Context, After: req.Context,
		Limit: left + 1, // one more tells whether that was all
	}
	err := s.withTree(ctx, req.Name, func(tree vfs.Tree) error {
		for file, err := range tree.Search(ctx, q) {
			if errors.Is(err, syscall.EFBIG) {
				found.Skipped = append(found.Skipped, control.Path(file.Path))
			} else if err != nil {
				return err
			}
			last := -1 // the number of the last line that context may follow
			for _, line := range file.Lines {
				if left == 0 && (!line.Context || line.Number > last) {
					found.Truncated = true
					return nil
				}
				if !line.Context {
					left, last = left-1, line.Number+req.Context
				}
				found.Matches = append(found.Matches, describeMatch(file.Path, line))
			}
		}
		return nil
	})
	return found, err
}

func describeMatch(path string, line vfs.Line) control.Match {
	m := control.Match{Path: control.Path(path), Line: line.Number, Text: line.Text, Context: line.Context}
	if m.Cut = len(m.Text) > control.MaxMatchText; m.Cut {
		m.Text = strings.Clone(m.Text[:control.MaxMatchText])
	}
	return m
}

func (s *server) Mkdir(ctx context.Context, req control.PathRequest) (control.File, error) {
	return s.changeTree(ctx, req.Name, req.Path, func(tree vfs.Tree) error {
		_, err := tree.MkdirAll(string(req.Path), 0o755)
		return err
	})
}

func (s *server) Copy(ctx context.Context, req control.MoveRequest) (control.File, error) {
	if req.From == "" || req.To == "" {
		return control.File{}, control.Errorf(control.Invalid, "a copy needs both from and to")
	}
	return s.changeTree(ctx, req.Name, req.To, func(tree vfs.Tree) error { return tree.Copy(string(req.From), string(req.To)) })
}

func (s *server) Move(ctx context.Context, req control.MoveRequest) (control.File, error) {
	return s.changeTree(ctx, req.Name, req.To, func(tree vfs.Tree) error { return tree.Rename(string(req.From), string(req.To)) })
}

func (s *server) Remove(ctx context.Context, req control.RemoveRequest) (control.None, error) {
	return control.None{}, s.withTree(ctx, req.Name, func(tree vfs.Tree) error {
		remove := tree.Remove
		if req.Recursive {
			remove = tree.RemoveAll
		}
		return cmp.Or(remove(string(req.Path)), tree.Sync())
	})
}
