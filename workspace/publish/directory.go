package publish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/internal/hostdir"
	"github.com/wsfsd/wsfsd/workspace/store/local"
)

// directory replaces each file in one step, and never enters a .git.
type directory struct {
	ws      *workspace.Workspace
	dir     string
	mirror  bool
	temps   []string // what an interrupted run left
	folders []string // the deepest last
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

func (d *directory) stamp(name string) string {
	var st unix.Stat_t
	if unix.Lstat(filepath.Join(d.dir, name), &st) != nil {
		return ""
	}
	return hostdir.Stamp(&st)
}

func (d *directory) list(ctx context.Context) (map[string]string, error) {
	stamps := map[string]string{}
	return stamps, filepath.WalkDir(d.dir, func(file string, e fs.DirEntry, err error) error {
		name := strings.TrimPrefix(file[len(d.dir):], "/")
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case name == "" && !e.IsDir():
			return fmt.Errorf("%s is not a directory", d.dir)
		case e.Name() == ".git" && e.IsDir():
			return fs.SkipDir
		case e.Name() == ".git" || name == "":
		case e.IsDir():
			d.folders = append(d.folders, name)
		case strings.HasPrefix(e.Name(), hostdir.TempPrefix):
			d.temps = append(d.temps, name)
		default:
			stamps[name] = d.stamp(name)
		}
		return ctx.Err()
	})
}

func (d *directory) holds(_ context.Context, f file, _ string) (bool, error) {
	name := filepath.Join(d.dir, f.path)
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
	for _, name := range slices.Backward(d.folders) {
		if d.mirror || workspace.InTheWay(name, p.Added) {
			_ = unix.Rmdir(filepath.Join(d.dir, name)) // Only an empty one goes.
		}
	}
	err = forEach(ctx, "publishing", len(p.puts), func(_ context.Context, i int) error {
		return hostdir.Replace(root, p.puts[i].path, func(temp string) error { return d.write(root, temp, p.puts[i]) })
	})
	if err != nil {
		return nil, err
	}
	stamps := make([]string, len(p.puts))
	for i, f := range p.puts {
		stamps[i] = d.stamp(f.path)
	}
	return stamps, nil
}

func (d *directory) write(root *os.Root, name string, f file) error {
	content, err := d.ws.OpenBlob(f.Hash)
	if err != nil {
		return err
	}
	defer content.Close()
	perm := fs.FileMode(0o666)
	switch f.Mode {
	case filemode.Executable:
		perm = 0o777
	case filemode.Symlink:
		link, err := io.ReadAll(io.LimitReader(content, unix.PathMax))
		if err != nil {
			return err
		}
		return root.Symlink(string(link), name)
	}
	out, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Close())
}
