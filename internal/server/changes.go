package server

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/patch"
	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// chunkSize is the most bytes of a diff in one item of its stream.
const chunkSize = 64 << 10

// withDiff lends use what a commit of the named session would hold.
func (s *server) withDiff(ctx context.Context, name string, use func(*workspace.Workspace, *session.Diff) error) error {
	sn, err := s.sessionFor(ctx, name)
	if err != nil {
		return err
	}
	diff, err := sn.Diff(ctx)
	if err != nil {
		return s.explain(err, name)
	}
	defer diff.Close()
	if err = use(sn.Workspace(), diff); ctx.Err() != nil {
		return ctx.Err() // the client has gone, as in "wsfsd diff x | head"
	}
	return s.explain(err, name)
}

func (s *server) Changes(ctx context.Context, req control.SessionRequest) (changes control.Changes, err error) {
	err = s.withDiff(ctx, req.Name, func(_ *workspace.Workspace, diff *session.Diff) error {
		changes = control.Changes{Files: make([]control.Change, len(diff.Changes)), LeftOut: describeLeftOut(diff.LeftOut)}
		for i, c := range diff.Changes {
			changes.Files[i] = control.Change{
				Path: control.Path(c.Path), Status: changeStatus(c), Size: c.Size,
				OldMode: modeText(c.Old.Mode), NewMode: modeText(c.New.Mode), OldHash: hashText(c.Old.Hash), NewHash: hashText(c.New.Hash),
			}
		}
		return nil
	})
	return changes, err
}

func changeStatus(c workspace.Change) string {
	switch {
	case c.Old.Mode == filemode.Empty:
		return "A"
	case c.New.Mode == filemode.Empty:
		return "D"
	case vfs.Mode(c.Old.Mode).Type() != vfs.Mode(c.New.Mode).Type():
		return "T"
	}
	return "M"
}

func modeText(m filemode.FileMode) string {
	if m == filemode.Empty {
		return ""
	}
	return fmt.Sprintf("%06o", uint32(m))
}

func describeLeftOut(l session.LeftOut) control.LeftOut {
	return control.LeftOut{Paths: l.Paths, Examples: control.Paths(l.Examples)}
}

func (s *server) Diff(ctx context.Context, req control.DiffRequest, send func(control.Chunk) error) error {
	write, ok := map[control.DiffFormat]func(io.Writer, []patch.File) error{
		control.Patch: patch.Write, control.Stat: patch.WriteStat, control.NameStatus: patch.WriteNameStatus,
	}[req.Format]
	if !ok {
		return control.Errorf(control.Invalid, "there is no diff format %q", req.Format)
	}
	return s.withDiff(ctx, req.Name, func(w *workspace.Workspace, diff *session.Diff) error {
		files, err := w.PatchFiles(diff.Changes)
		if err != nil {
			return err
		}
		out := bufio.NewWriterSize(chunkWriter(send), chunkSize)
		if err := write(out, files); err != nil {
			return err
		}
		return out.Flush()
	})
}

type chunkWriter func(control.Chunk) error

func (send chunkWriter) Write(p []byte) (n int, err error) {
	for n < len(p) {
		end := min(len(p), n+chunkSize)
		if err := send(control.Chunk{Data: p[n:end]}); err != nil {
			return n, err
		}
		n = end
	}
	return n, nil
}

func (s *server) Commit(ctx context.Context, req control.CommitRequest) (control.Committed, error) {
	sn, err := s.session(req.Name)
	if err != nil {
		return control.Committed{}, err
	}
	ifHead, err := expectedHead(ctx, sn.Workspace(), req.IfHead)
	if err != nil {
		return control.Committed{}, s.explain(err, req.Name)
	}
	c, err := sn.Commit(ctx, session.CommitOptions{Message: req.Message, Author: req.Author, IfHead: ifHead, Check: s.check(sn, req.Check)})
	if err != nil {
		return control.Committed{}, s.explain(err, req.Name)
	}
	result := control.Committed{Commit: hashText(c.Commit), Branch: sn.Workspace().Describe().Branch, Files: c.Files, LeftOut: describeLeftOut(c.LeftOut)}
	if dir := s.attachments.Dir(sn); dir != "" {
		result.Warnings = append(result.Warnings, fmt.Sprintf("edits in %s count only once `wsfsd collect %s` has read them.", control.Path(dir), req.Name))
	}
	if result.Commit != "" {
		s.Logger.Info("committed", "session", req.Name, "commit", result.Commit, "files", c.Files)
		if req.Author == "" && sn.Workspace().Describe().Anonymous {
			result.Warnings = append(result.Warnings, "git has no identity here, so the author is wsfsd. "+
				"Pass --author, or set user.name and user.email with `git config --global` and restart the server.")
		}
	}
	return result, nil
}

// expectedHead takes a full hash as it is, so that a commit which has since been
// pruned is a branch that has moved. The zero hash, which would mean any, does not resolve.
func expectedHead(ctx context.Context, w *workspace.Workspace, id string) (workspace.Hash, error) {
	if hash := plumbing.NewHash(id); id == "" || plumbing.IsHash(id) && !hash.IsZero() {
		return hash, nil
	}
	head, err := w.Resolve(ctx, id)
	return head.Commit, err
}

func (s *server) Rebase(ctx context.Context, req control.SessionRequest) (control.Rebased, error) {
	sn, err := s.session(req.Name)
	if err != nil {
		return control.Rebased{}, err
	}
	r, err := sn.Rebase(ctx)
	if err != nil {
		return control.Rebased{}, s.explain(err, req.Name)
	}
	s.Logger.Info("rebased", "session", req.Name, "head", hashText(r.Head.Commit), "conflicts", len(r.Conflicts))
	return control.Rebased{Head: hashText(r.Head.Commit), Updated: r.Updated, Conflicts: control.Paths(r.Conflicts)}, nil
}
