package session

import (
	"context"
	"io"

	"github.com/wsfsd/wsfsd/internal/patch"
	"github.com/wsfsd/wsfsd/workspace"
)

// Diff is what a commit would hold at one moment. The session can go on changing.
type Diff struct {
	Changes []workspace.Change
	LeftOut LeftOut
	frozen  *frozen
}

// Close ends the use of the changes' contents.
func (d *Diff) Close() { d.frozen.release() }

// WritePatch writes the changes in the form that git apply takes.
func (d *Diff) WritePatch(out io.Writer) error {
	files, err := d.frozen.ws.PatchFiles(d.Changes)
	if err != nil {
		return err
	}
	return patch.Write(out, files)
}

// Diff compares the session with its base. A file that is too large to commit
// gives a *workspace.RefusedError.
func (s *Session) Diff(ctx context.Context) (*Diff, error) {
	f, err := s.freeze()
	if err != nil {
		return nil, err
	}
	found, err := f.scan(ctx, withHashes)
	if err == nil {
		err = f.addGit(ctx, &found.leftOut)
	}
	if err != nil {
		f.release()
		return nil, err
	}
	return &Diff{found.changes, found.leftOut, f}, nil
}

// ChangedPaths returns the paths that Diff would, without reading the files that are plainly different.
func (s *Session) ChangedPaths(ctx context.Context) ([]string, error) {
	f, err := s.freeze()
	if err != nil {
		return nil, err
	}
	defer f.release()
	found, err := f.scan(ctx, pathsOnly)
	if err != nil {
		return nil, err
	}
	return found.paths(), nil
}
