package session

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/wsfsd/wsfsd/internal/gitdir"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

var gitProject = files{
	".gitignore": "/build/\n*.o\n", "a/b/deep": "deep\n", "a/lines": "1\n2\n3\n4\n5\n6\n7\n", "a.b/x": "x\n",
	"build/tracked": "tracked\n", "it's é": "quoted\n", "link": "-> a/lines", "run": "#!/bin/sh\n",
}

// desk runs real git on a copy of a session. The hook's answers come from the session.
type desk struct {
	user
	dir    string
	copied files
	asked  int
}

func (u user) desk() *desk { return &desk{user: u, dir: u.t.TempDir()} }

func (s *server) beginGit(name string) *desk { return s.begin(name, Settings{Git: true}).desk() }

func (d *desk) answer(token string) []byte {
	d.asked++
	return must(d.tree().ReadFile(fmt.Sprintf(".git/%s%s-%p%d", gitdir.QueryPrefix, token, d, d.asked)))
}

func (d *desk) token() string {
	index := string(must(d.tree().ReadFile(".git/index")))
	token, _, _ := strings.Cut(index[strings.LastIndex(index, "FSMN")+12:], "\x00")
	return token
}

// git copies out what has changed, runs git, and copies back what that changed.
func (d *desk) git(args ...string) string {
	d.t.Helper()
	d.copyOut()
	answer := filepath.Join(d.t.TempDir(), "answer")
	d.check(os.WriteFile(answer, d.answer(d.token()), 0o644))
	out := testenv.Git(d.t, d.dir, append([]string{"-c", "core.fsmonitor=. " + answer}, args...)...)
	d.copyBack()
	return out
}

func (d *desk) copyOut() {
	now := d.files()
	for path, text := range d.copied {
		if next, ok := now[path]; !ok || next != text {
			d.check(os.Remove(filepath.Join(d.dir, path)))
			for dir := filepath.Dir(path); dir != "." && !strings.HasPrefix(dir, ".git") && os.Remove(filepath.Join(d.dir, dir)) == nil; {
				dir = filepath.Dir(dir)
			}
		}
	}
	d.check(os.MkdirAll(filepath.Join(d.dir, ".git/refs"), 0o755))
	for path, text := range now {
		if old, ok := d.copied[path]; ok && old == text {
			continue
		}
		to := filepath.Join(d.dir, path)
		d.check(os.MkdirAll(filepath.Dir(to), 0o755))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			d.check(os.Symlink(target, to))
		} else {
			d.check(os.WriteFile(to, []byte(text), fs.FileMode(d.stat(path).Mode.Perm())))
		}
	}
	d.check(os.MkdirAll(filepath.Join(d.dir, ".git/objects"), 0o755))
	d.copied = now
}

func (d *desk) copyBack() {
	now := files{}
	d.check(filepath.WalkDir(d.dir, func(path string, e fs.DirEntry, err error) error {
		switch name := strings.TrimPrefix(path, d.dir+"/"); {
		case err != nil, e.IsDir():
		case e.Type().IsRegular():
			now[name] = string(must(os.ReadFile(path)))
		default:
			now[name] = "-> " + must(os.Readlink(path))
		}
		return err
	}))
	for path := range d.copied {
		if _, ok := now[path]; !ok {
			d.remove(path)
		}
	}
	for path, text := range now {
		if old, ok := d.copied[path]; !ok || old != text {
			d.write(files{path: text})
		}
	}
	d.copied = now
}

func (d *desk) prints(want string, args ...string) {
	d.t.Helper()
	if got := d.git(args...); got != want {
		d.t.Fatalf("git %s printed\n%s\nwant\n%s", strings.Join(args, " "), got, want)
	}
}

func (d *desk) status(want ...string) {
	d.t.Helper()
	d.prints(strings.Join(want, "\n"), "status", "--porcelain")
}

// sound checks the repository, and that it holds no object that its refs do not reach.
func (d *desk) sound() {
	d.t.Helper()
	d.prints("", "fsck", "--strict", "--unreachable", "--no-progress")
}

func (d *desk) log(want ...string) {
	d.t.Helper()
	d.prints(strings.Join(want, "\n"), "log", "--format=%s")
}

func (s *server) land(name string, content files) {
	other := s.begin(name)
	other.write(content)
	must(other.session().Commit(s.ctx, CommitOptions{Message: name}))
	s.check(other.session().Close(s.ctx, false))
}

func noisy(seed uint64, lines int) string {
	var text strings.Builder
	for r := rand.New(rand.NewPCG(seed, 0)); lines > 0; lines-- {
		fmt.Fprintf(&text, "%x\n", r.Uint64())
	}
	return text.String()
}
