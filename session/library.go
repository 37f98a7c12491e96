package session

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/wsfsd/wsfsd/internal/statedir"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// OpenStore opens one workspace and its sessions. The store is what
// workspace.Options.Store can be, such as the path of a git repository.
//
// The state directory is made if need be, and is locked until Shutdown, which
// also closes the workspace. It is the one that `wsfsd serve --state` takes.
// For rules, a branch or several workspaces, use workspace.Open and Open.
func OpenStore(ctx context.Context, store, stateDir string) (*Manager, error) {
	const name = "default"
	dir, err := statedir.At(stateDir)
	if err != nil {
		return nil, err
	}
	lock, err := dir.Claim(ctx)
	if err != nil {
		return nil, err
	}
	ws, err := workspace.Open(ctx, workspace.Options{Name: name, Store: store, StateDir: dir.Workspace(name), Exclude: []string{string(dir)}})
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	m, err := Open(Options{Dir: dir.Sessions(), Workspaces: []*workspace.Workspace{ws}})
	if err != nil {
		return nil, errors.Join(err, ws.Close(), lock.Close())
	}
	m.owned = []io.Closer{lock, ws}
	return m, nil
}

func (m *Manager) closeOwned() (err error) {
	for _, c := range slices.Backward(m.owned) {
		err = errors.Join(err, c.Close())
	}
	return err
}

// Tree returns the session's files by path, as its owner sees them. Rules apply, and modes do not.
func (s *Session) Tree() vfs.Tree {
	tree := s.Export(false).Tree()
	tree.FS = s.FS()
	return tree
}
