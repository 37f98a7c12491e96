package attach

import (
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/internal/gitignore"
)

// racyTime covers the coarsest clock of a filesystem. A file that is younger can change again and keep its times.
const racyTime = 2 * time.Second

// stamp changes whenever a file does. The zero value matches nothing.
type stamp struct {
	Ino                uint64
	Size, Mtime, Ctime int64
}

func stampOf(path string) stamp {
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil || time.Since(time.Unix(st.Ctim.Unix())) < racyTime {
		return stamp{}
	}
	return stamp{st.Ino, st.Size, st.Mtim.Nano(), st.Ctim.Nano()}
}

// listing is what the directory holds now.
type listing struct {
	files            map[string]stamped
	folders, ignored map[string]bool
}

type stamped struct {
	version
	stamp stamp
}

// scan lists the files that are not ignored, and those that the manifest has. It reads only those whose stamp has changed.
func (a *attachment) scan(ctx context.Context) (listing, error) {
	found := listing{map[string]stamped{}, map[string]bool{}, map[string]bool{}}
	followed := map[string]bool{} // the manifest's paths, and the folders that lead to them
	for p := range a.Files {
		for ; p != "." && !followed[p]; p = path.Dir(p) {
			followed[p] = true
		}
	}
	var walk func(dir string, rules *gitignore.Rules, inIgnored bool) error
	walk = func(dir string, rules *gitignore.Rules, inIgnored bool) error {
		entries, err := a.folder.list(dir)
		if err != nil {
			return err
		}
		if rules, err = a.withIgnoreFile(rules, dir); err != nil {
			return err
		}
		for _, e := range entries {
			p := path.Join(dir, e.Name())
			ignored := inIgnored || a.Ignored[p] || rules.Ignored(p, e.IsDir())
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case isGit(e.Name()):
			case ignored && !followed[p]:
				found.ignored[p] = true
			case e.IsDir():
				found.folders[p] = true
				err = walk(p, rules, ignored)
			case e.Type().IsRegular() || e.Type() == fs.ModeSymlink:
				found.files[p], err = a.examine(p)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return found, walk(".", nil, false)
}

func (a *attachment) withIgnoreFile(rules *gitignore.Rules, dir string) (*gitignore.Rules, error) {
	p := path.Join(dir, ".gitignore")
	src, err := a.folder.at(p)
	if err != nil || !src.mode.IsRegular() {
		return rules, fileError(p, err)
	}
	var content strings.Builder
	if _, err := src.copyTo(&content); err != nil {
		return nil, fileError(p, err)
	}
	if dir == "." {
		dir = ""
	}
	return rules.With(dir, []byte(content.String())), nil
}

func (a *attachment) examine(p string) (stamped, error) {
	now := stampOf(filepath.Join(a.Dir, p))
	if f := a.Files[p]; f != nil && f.Stamp == now && now != (stamp{}) {
		return stamped{f.InDir, now}, nil
	}
	v, err := versionAt(a.folder, p)
	return stamped{v, now}, err
}
