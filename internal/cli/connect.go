package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/statedir"
	"github.com/wsfsd/wsfsd/workspace"
)

const (
	stateVariable = "WSFSD_STATE"

	// startWait is how long a command waits for a server's socket to appear. A
	// server opens it first of all, and then holds requests until it is ready.
	startWait = 2 * time.Second
)

// namedState returns the state directory that the user named, or "".
func (a *app) namedState() (statedir.Dir, error) {
	if path := cmp.Or(a.state, os.Getenv(stateVariable)); path != "" {
		return statedir.At(path)
	}
	return "", nil
}

func stateHome() (statedir.Home, error) {
	home, err := statedir.UserHome()
	if err != nil {
		return "", control.Errorf(control.Failed, "there is no default state directory: %v", err).
			WithHint("Pass --state DIR, or set %s or XDG_STATE_HOME.", stateVariable)
	}
	return home, nil
}

// realPath gives each repository one name, however it was reached.
func realPath(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(abs)
}

// here returns where the command was typed.
func here() (statedir.Place, error) {
	dir, err := realPath(".")
	if err != nil {
		return statedir.Place{}, control.Errorf(control.Failed, "cannot find the working directory: %v", err).
			WithHint("Change to one that exists.")
	}
	place := statedir.Place{Dir: dir}
	if repo, ok := workspace.Enclosing(dir); ok {
		place.Repo = repositoryTop(repo)
	}
	return place, nil
}

// repositoryTop makes a work tree and its .git one repository.
func repositoryTop(path string) string {
	if filepath.Base(path) == ".git" {
		return filepath.Dir(path)
	}
	return path
}

// findState returns the directory that the user named, or else what search finds among the default ones.
func (a *app) findState(search func(statedir.Home, statedir.Place) (statedir.Dir, error)) (dir statedir.Dir, named bool, err error) {
	if dir, err := a.namedState(); dir != "" || err != nil {
		return dir, true, err
	}
	home, err := stateHome()
	if err != nil {
		return "", false, err
	}
	place, err := here()
	if err != nil {
		return "", false, err
	}
	dir, err = search(home, place)
	if several, ok := errors.AsType[*statedir.AmbiguousError](err); ok {
		e := control.Errorf(control.Failed, "%v, and this directory does not tell which you mean. Their state directories are:", several)
		for _, d := range several.Dirs {
			e.Paths = append(e.Paths, control.Path(d))
		}
		return "", false, e.WithHint("Run this inside the repository that you mean, or pass --state DIR, or set %s.", stateVariable)
	}
	return dir, false, err
}

// connect finds the server, and waits up to patience for one that is about to start.
func (a *app) connect(ctx context.Context, patience time.Duration) (*control.Client, error) {
	dir, borrowed, err := a.findServer(ctx, patience)
	if err != nil {
		return nil, err
	}
	if borrowed {
		a.note("this repository has no server, so this goes to the only one running, in %s", dir)
	}
	return control.NewClient(dir.Socket()), nil
}

// findServer reports a server as borrowed if it serves another repository than the enclosing one.
func (a *app) findServer(ctx context.Context, patience time.Duration) (dir statedir.Dir, borrowed bool, err error) {
	dir, named, err := a.findState(func(h statedir.Home, p statedir.Place) (dir statedir.Dir, err error) {
		dir, borrowed, err = h.FindRunning(ctx, p, patience, func(d statedir.Dir) bool { return serves(ctx, d, p.Repo) })
		return dir, err
	})
	if err == nil && named {
		err = dir.Await(ctx, patience)
	}
	switch {
	case errors.Is(err, statedir.ErrNoServer) && named:
		err = control.Errorf(control.Unavailable, "%v", err).
			WithHint("Start one with `wsfsd serve --state %s`.", quote(string(dir)))
	case errors.Is(err, statedir.ErrNoServer):
		err = control.Errorf(control.Unavailable, "%v", err).
			WithHint("Start one with `wsfsd serve` in your repository. If it was started with --state, pass the same --state here.")
	case errors.Is(err, fs.ErrPermission):
		err = control.Errorf(control.Failed, "the state directory %s is private to another user", dir).
			WithHint("Run this as the user who runs the server.")
	}
	return dir, borrowed, err
}

// serves reports whether the server in dir has repo among its workspaces.
func serves(ctx context.Context, dir statedir.Dir, repo string) bool {
	ctx, cancel := context.WithTimeout(ctx, startWait)
	defer cancel()
	status, err := control.OpStatus.Call(ctx, control.NewClient(dir.Socket()), control.None{})
	return err == nil && slices.ContainsFunc(status.Workspaces, func(w control.Workspace) bool { return repositoryTop(string(w.Location)) == repo })
}

// call performs one operation on the server.
func call[Req, Resp any](ctx context.Context, a *app, op control.Unary[Req, Resp], req Req) (resp Resp, err error) {
	client, err := a.connect(ctx, startWait)
	if err != nil {
		return resp, err
	}
	return op.Call(ctx, client, req)
}

// ask performs one operation and prints its result.
func ask[Req, Resp any](ctx context.Context, a *app, op control.Unary[Req, Resp], req Req, text func(*page, Resp)) error {
	resp, err := call(ctx, a, op, req)
	if err != nil {
		return err
	}
	return show(a, resp, text)
}

// follow performs a streamed operation.
func follow[Req, Item any](ctx context.Context, a *app, op control.Stream[Req, Item], req Req, receive func(Item) error) error {
	client, err := a.connect(ctx, startWait)
	if err != nil {
		return err
	}
	return op.Call(ctx, client, req, receive)
}
