package publish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/internal/hostdir"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/store/local"
)

// directory replaces each file in one step, and never enters a .git.
type directory struct {
	ws     *workspace.Workspace
	dir    string
	mirror bool
	temps  []string // what an interrupted run left
	empty  []string // folders
}

func (p *Publisher) toDirectory(host Host) error {
	p.name = filepath.Join(p.spec.To, p.spec.Root)
	p.place = hostdir.Real(p.name)
	// The check is repeated for each run, since a symlink on the way may have changed.
	check := func() error {
		d, dir := p.ws.Describe(), hostdir.Real(p.name)
		overlaps := func(other string) bool {
			return filepath.IsAbs(other) && (hostdir.Within(dir, hostdir.Real(other)) || hostdir.Within(hostdir.Real(other), dir))
		}
		if overlaps(d.Location) || overlaps(d.GitDir) {
			return ErrOwnStore
		}
		if i := slices.IndexFunc(host.Exclude, overlaps); i >= 0 {
			return fmt.Errorf("it overlaps %s, which the server needs", host.Exclude[i])
		}
		if repo, err := local.Find(hostdir.Real(p.spec.To)); err == nil && repo.Bare {
			return errors.New("a git repository needs a branch")
		}
		return nil
	}
	p.open = func(context.Context) (target, error) {
		return &directory{ws: p.ws, dir: hostdir.Real(p.name), mirror: !p.spec.KeepUntracked}, check()
	}
	return check()
}

func (d *directory) Close() error      { return nil }
func (d *directory) takes(f file) bool { return f.Mode != filemode.Submodule }

func (d *directory) list(ctx context.Context) (map[string]string, error) {
	entries, err := hostdir.Walk(ctx, d.dir, func(name string, _ bool) bool { return path.Base(name) != ".git" })
	if errors.Is(err, unix.ENOTDIR) {
		return nil, fmt.Errorf("%s is not a directory", d.dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	stamps := make(map[string]string, len(entries))
	for _, e := range entries {
		switch {
		case strings.HasPrefix(e.Path, hostdir.TempPrefix), strings.Contains(e.Path, "/"+hostdir.TempPrefix):
			d.temps = append(d.temps, path.Clean(e.Path))
		case e.IsFolder():
			d.empty = append(d.empty, path.Clean(e.Path))
		default:
			stamps[e.Path] = e.Stamp
		}
	}
	return stamps, nil
}

func (d *directory) holds(_ context.Context, f file, _ string) (bool, error) {
	name := filepath.Join(d.dir, f.Path)
	info, err := os.Lstat(name)
	if err != nil {
		return false, err
	}
	if mode, _ := filemode.NewFromOSFileMode(info.Mode()); mode != f.Mode {
		return false, nil
	}
	if f.Mode == filemode.Symlink {
		link, err := os.Readlink(name)
		return plumbing.ComputeHash(plumbing.BlobObject, []byte(link)) == f.Hash, err
	}
	content, err := os.Open(name)
	if err != nil {
		return false, err
	}
	defer content.Close()
	hasher := plumbing.NewHasher(plumbing.BlobObject, info.Size())
	_, err = io.Copy(hasher, io.LimitReader(content, info.Size()))
	return hasher.Sum() == f.Hash, err
}

// apply does not sync. A file that a power cut damages has another stamp, and the next run mends it.
func (d *directory) apply(ctx context.Context, p *plan) ([]string, error) {
	if err := os.MkdirAll(d.dir, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(d.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// Removals go first, to clear the way where a file becomes a folder or the reverse.
	for _, name := range slices.Concat(d.temps, p.Removed) {
		if err := hostdir.Remove(root, name); err != nil {
			return nil, err
		}
	}
	for _, name := range d.empty {
		if d.mirror || workspace.InTheWay(name, p.Added) {
			hostdir.Prune(root, name)
		}
	}
	return d.put(ctx, root, p.puts)
}
