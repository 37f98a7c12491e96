package statedir

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wsfsd/wsfsd/internal/unixsock"
)

// ownServerWait is how long a command inside a repository waits for that
// repository's server before it settles for another. Without it, the second half
// of "wsfsd serve & wsfsd new x" could act on another repository.
const ownServerWait = 300 * time.Millisecond

// UsualConfig is the usual name of a config file.
const UsualConfig = "wsfsd.toml"

// ErrNoServer means that no server listens where a command looked.
var ErrNoServer = errors.New("no server is running")

// AmbiguousError means that several directories fit, and nothing tells which is meant.
type AmbiguousError struct{ Dirs []Dir }

func (e *AmbiguousError) Error() string { return fmt.Sprintf("there are %d servers", len(e.Dirs)) }

// Home is the folder of a user's default state directories.
type Home string

// UserHome returns $XDG_STATE_HOME/wsfsd.
func UserHome() (Home, error) {
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return Home(filepath.Join(base, "wsfsd")), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	dir, err := filepath.Abs(filepath.Join(home, ".local", "state", "wsfsd"))
	return Home(dir), err
}

// For returns the default directory of a repository, a folder or a config file,
// given its real path. "" stands for the empty workspace.
func (h Home) For(source string) Dir {
	name := "empty"
	if source != "" {
		sum := sha256.Sum256([]byte(source))
		name = fmt.Sprintf("%.24s-%x", strings.Map(plain, filepath.Base(source)), sum[:6])
	}
	return Dir(filepath.Join(string(h), name))
}

func plain(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
		return r
	}
	return '_'
}

// Place is where a command was typed.
type Place struct {
	Dir  string // the real path of the working directory
	Repo string // the real path of the repository that holds it, if any
}

// own lists the default directories of p.Dir and of the folders above it, up to
// its repository, and of the usual config file in each.
func (h Home) own(p Place) []Dir {
	var dirs []Dir
	for dir := p.Dir; ; dir = filepath.Dir(dir) {
		dirs = append(dirs, h.For(dir), h.For(filepath.Join(dir, UsualConfig)))
		if dir == p.Repo || dir == filepath.Dir(dir) {
			return dirs
		}
	}
}

func (h Home) all(keep func(Dir) bool) []Dir {
	entries, _ := os.ReadDir(string(h)) // a home that cannot be read holds nothing of ours
	var dirs []Dir
	for _, e := range entries {
		if d := Dir(filepath.Join(string(h), e.Name())); keep(d) {
			dirs = append(dirs, d)
		}
	}
	return dirs
}

// FindRunning returns the directory of the server for p: one that was started on
// p, or the one for which serves is true. Failing that it returns the only one
// running, as borrowed if p is in a repository. It waits up to patience for a
// server that is about to start.
func (h Home) FindRunning(ctx context.Context, p Place, patience time.Duration, serves func(Dir) bool) (dir Dir, borrowed bool, err error) {
	listens := func(d Dir) bool { return d.Await(ctx, 0) == nil }
	own := h.own(p)
	for start := time.Now(); ; {
		if i := slices.IndexFunc(own, listens); i >= 0 {
			return own[i], false, nil
		}
		running, waited := h.all(listens), time.Since(start)
		fitting := slices.DeleteFunc(slices.Clone(running), func(d Dir) bool { return p.Repo != "" && !serves(d) })
		switch {
		case len(fitting) == 1:
			return fitting[0], false, nil
		case len(running) == 1 && waited >= ownServerWait:
			return running[0], true, nil
		case len(running) > 1 && waited >= patience:
			return "", false, &AmbiguousError{running}
		case len(running) == 0 && waited >= patience:
			return "", false, ErrNoServer
		}
		if err := pause(ctx); err != nil {
			return "", false, err
		}
	}
}

// FindStored is FindRunning for state whose server need not be running. It
// returns "" if there is none.
func (h Home) FindStored(p Place) (Dir, error) {
	own := h.own(p)
	if i := slices.IndexFunc(own, Dir.Exists); i >= 0 {
		return own[i], nil
	}
	switch dirs := h.all(Dir.Exists); len(dirs) {
	case 0:
		return "", nil
	case 1:
		return dirs[0], nil
	default:
		return "", &AmbiguousError{dirs}
	}
}

// Await waits up to patience for a server to listen in d. It gives ErrNoServer if none does.
func (d Dir) Await(ctx context.Context, patience time.Duration) error {
	for start := time.Now(); ; {
		conn, err := unixsock.Dial(ctx, d.Socket())
		switch {
		case err == nil:
			return conn.Close()
		case !unixsock.Absent(err):
			return err
		case time.Since(start) >= patience:
			return fmt.Errorf("%w in %s", ErrNoServer, d)
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}
