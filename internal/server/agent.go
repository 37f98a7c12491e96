package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/shell"
	"github.com/wsfsd/wsfsd/vfs"
)

func (s *server) Shell(ctx context.Context, req control.ShellRequest) (control.ShellResult, error) {
	var r shell.Result
	err := s.withTree(ctx, req.Name, func(tree vfs.Tree) (err error) {
		r, err = shell.Run(ctx, tree, req.Script, shell.Options{
			Write: req.Write, Commands: req.Commands, Budget: s.shellBudget,
			Output: req.MaxOutput, Timeout: time.Duration(req.Timeout * float64(time.Second)), Memory: int(req.MaxMemory),
		})
		if errors.Is(err, shell.ErrOptions) {
			return control.Errorf(control.Invalid, "%v", err)
		}
		return err
	})
	return control.ShellResult{
		Stdout: append([]byte{}, r.Stdout...), Stderr: append([]byte{}, r.Stderr...),
		Status: r.Status, Truncated: r.Truncated, Limit: string(r.Limit),
	}, err
}

func (s *server) SessionSources(ctx context.Context, req control.SessionRequest) ([]control.Source, error) {
	sn, err := s.sessionFor(ctx, req.Name)
	if err != nil {
		return nil, err
	}
	return s.Sources(ctx, control.WorkspaceRequest{Workspace: sn.Workspace().Name()})
}

// readText returns a text file, and the version that it had no later than that.
func readText(tree vfs.Tree, name control.Path) ([]byte, vfs.Version, error) {
	node, err := tree.Stat(string(name))
	if err != nil {
		return nil, vfs.Version{}, err
	}
	if node.Size > control.MaxTextFile {
		return nil, vfs.Version{}, control.Errorf(control.Invalid, "%v is larger than %d MiB", name, control.MaxTextFile>>20).
			WithHint("Use head, tail or grep in the shell.")
	}
	content, err := tree.ReadFile(string(name))
	if bytes.IndexByte(content, 0) >= 0 {
		err = control.Errorf(control.Invalid, "%v holds a NUL byte: it is binary, or UTF-16", name)
	}
	return content, node.Version(), err
}

func (s *server) ReadText(ctx context.Context, req control.ReadTextRequest) (control.Text, error) {
	text := control.Text{Line: max(req.Line, 1), Lines: []string{}}
	if req.Line < 0 || req.Lines < 0 {
		return text, control.Errorf(control.Invalid, "neither line nor lines can be negative")
	}
	err := s.withTree(ctx, req.Name, func(tree vfs.Tree) error {
		content, _, err := readText(tree, req.Path)
		room := control.MaxText
		for line := range bytes.Lines(bytes.TrimPrefix(content, []byte("\ufeff"))) {
			if text.Total++; text.Total < text.Line || room < 0 || req.Lines > 0 && len(text.Lines) == req.Lines {
				continue
			}
			if room -= len(line); room >= 0 {
				text.Lines = append(text.Lines, strings.TrimSuffix(strings.TrimSuffix(string(line), "\n"), "\r"))
			} else if len(text.Lines) == 0 {
				text.Lines, text.Cut = []string{string(line[:control.MaxText])}, true
			}
		}
		return err
	})
	return text, err
}

func (s *server) WriteText(ctx context.Context, req control.WriteTextRequest) (control.File, error) {
	return s.changeTree(ctx, req.Name, req.Path, func(tree vfs.Tree) error {
		dir, _ := path.Split(string(req.Path))
		if _, err := tree.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		return tree.WriteFile(string(req.Path), []byte(req.Content), 0o644)
	})
}

func (s *server) EditText(ctx context.Context, req control.EditTextRequest) (edited control.Edited, err error) {
	_, err = s.changeTree(ctx, req.Name, req.Path, func(tree vfs.Tree) error {
		content, version, err := readText(tree, req.Path)
		if err != nil {
			return err
		}
		var text string
		if text, edited.Replaced, err = replaceText(string(content), req); err != nil {
			return err
		}
		_, err = tree.WriteFrom(string(req.Path), strings.NewReader(text), 0o644,
			func(old *vfs.Attr) bool { return old != nil && old.Version() == version })
		return err
	})
	return edited, err
}

// replaceText keeps a file's CRLF endings, which ReadText does not show.
func replaceText(content string, req control.EditTextRequest) (string, int, error) {
	crlf := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
	old, replacement := req.Old, req.New
	if n := strings.Count(content, "\r\n"); n > 0 && (n == strings.Count(content, "\n") || !strings.Contains(content, old)) {
		old, replacement = crlf.Replace(old), crlf.Replace(replacement)
	}
	var problem string
	n := strings.Count(content, old)
	switch {
	case old == "":
		problem = "the old text is empty"
	case n == 0:
		problem = "the old text is not in the file: it must match exactly, white space included"
	case n > 1 && !req.All:
		problem = fmt.Sprintf("the old text is in the file %d times: give more of what is around it, or ask for all", n)
	case len(content)+n*(len(replacement)-len(old)) > control.MaxTextFile:
		problem = fmt.Sprintf("the result would be larger than %d MiB", control.MaxTextFile>>20)
	default:
		return strings.ReplaceAll(content, old, replacement), n, nil
	}
	return "", 0, control.Errorf(control.Invalid, "%v: %s", req.Path, problem)
}
