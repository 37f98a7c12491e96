package attach

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/internal/gitignore"
	"github.com/wsfsd/wsfsd/internal/hostdir"
	"github.com/wsfsd/wsfsd/internal/parallel"
)

// stamp changes whenever a file does. The empty one matches nothing.
type stamp string

func stampOf(path string) stamp {
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil {
		return ""
	}
	return stamp(hostdir.SafeStamp(&st, time.Now()))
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

// scanner reads the directory. It holds each folder open, since an os.Root pays for every name on a path.
type scanner struct {
	*attachment
	ctx      context.Context
	followed map[string]bool // the manifest's paths, and the folders that lead to them
	found    listing
}

// scan lists the files that are not ignored, and those that the manifest has. It reads only those whose stamp has changed.
func (a *attachment) scan(ctx context.Context) (listing, error) {
	s := scanner{a, ctx, map[string]bool{}, listing{map[string]stamped{}, map[string]bool{}, map[string]bool{}}}
	for p := range a.Files {
		for ; p != "." && !s.followed[p]; p = path.Dir(p) {
			s.followed[p] = true
		}
	}
	return s.found, s.walk(a.folder, ".", nil, false)
}

func (s *scanner) walk(above folder, dir string, rules *gitignore.Rules, inIgnored bool) error {
	in, err := above.enter(path.Base(dir))
	if err != nil {
		return fileError(dir, err)
	}
	defer in.Close()
	entries, err := in.list()
	if err != nil {
		return fileError(dir, err)
	}
	if rules, err = withIgnoreFile(rules, in, dir); err != nil {
		return err
	}
	var files []string
	for _, e := range entries {
		p := path.Join(dir, e.Name())
		switch ignored := inIgnored || s.Ignored[p] || rules.Ignored(p, e.IsDir()); {
		case isGit(e.Name()):
		case ignored && !s.followed[p]:
			s.found.ignored[p] = true
		case e.IsDir():
			s.found.folders[p] = true
			if err := s.walk(in, p, rules, ignored); err != nil {
				return err
			}
		case e.Type().IsRegular() || e.Type() == fs.ModeSymlink:
			files = append(files, p)
		}
	}
	versions := make([]stamped, len(files))
	err = parallel.For(s.ctx, len(files), func(i int) (err error) {
		versions[i], err = s.examine(in, files[i])
		return fileError(files[i], err)
	})
	for i, p := range files {
		s.found.files[p] = versions[i]
	}
	return cmp.Or(err, s.ctx.Err())
}

func withIgnoreFile(rules *gitignore.Rules, in folder, dir string) (*gitignore.Rules, error) {
	const name = ".gitignore"
	src, err := in.at(name)
	if err != nil || !src.mode.IsRegular() {
		return rules, fileError(path.Join(dir, name), err)
	}
	var content bytes.Buffer
	if _, err := src.copyTo(&content); err != nil {
		return nil, fileError(path.Join(dir, name), err)
	}
	if dir == "." {
		dir = ""
	}
	return rules.With(dir, content.Bytes()), nil
}

// examine takes the folder that holds p.
func (s *scanner) examine(in folder, p string) (stamped, error) {
	now := stampOf(filepath.Join(s.Dir, p))
	if f := s.Files[p]; f != nil && f.Stamp == now && now != "" {
		return stamped{f.InDir, now}, nil
	}
	v, err := versionAt(in, path.Base(p))
	return stamped{v, now}, err
}
