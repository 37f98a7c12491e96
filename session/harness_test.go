package session

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/rules"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/maypok86/otter/v2.(*cache[...]).periodicCleanUp"))
}

// files maps paths to contents. A content that starts with "-> " is a symlink, and one with "#!" is executable.
type files map[string]string

// server is a Manager over a real repository, with a clock that the test moves and no background work.
type server struct {
	*Manager
	t     testing.TB
	ctx   context.Context
	repo  string // bare, or "" for an empty workspace
	dir   string
	rules []rules.Rule
	opts  Options
	ws    *workspace.Workspace
	ahead atomic.Int64
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (s *server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func newRepo(t testing.TB, content files) string {
	work, repo := t.TempDir(), t.TempDir()
	for path, text := range content {
		path = filepath.Join(work, path)
		err, mode := os.MkdirAll(filepath.Dir(path), 0o755), fs.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(text), mode))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	testenv.Git(t, repo, "init", "--bare")
	testenv.Git(t, repo, "--work-tree", work, "add", "--all", "--force")
	testenv.Git(t, repo, "--work-tree", work, "commit", "--allow-empty", "-m", "Start")
	return repo
}

// serve starts a server on a repository with content, or on an empty workspace if that is nil.
func serve(t testing.TB, content files, configure ...func(*server)) *server {
	s := &server{t: t, ctx: context.Background(), dir: t.TempDir()}
	if content != nil {
		s.repo = newRepo(t, content)
	}
	s.opts = Options{
		Dir: filepath.Join(s.dir, "journal"), segmentSize: 64 << 10, noUpkeep: true,
		now: func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) },
	}
	for _, c := range configure {
		c(s)
	}
	s.check(s.start())
	t.Cleanup(func() { _ = s.stop() })
	return s
}

func (s *server) start() (err error) {
	s.ws, err = workspace.Open(s.ctx, workspace.Options{
		Name: "default", Store: s.repo, StateDir: filepath.Join(s.dir, "workspace"), Rules: must(rules.New(s.rules)), ReadOnly: s.opts.ReadOnly,
	})
	if err == nil {
		s.opts.Workspaces = []*workspace.Workspace{s.ws}
		s.Manager, err = Open(s.opts)
	}
	return err
}

func (s *server) stop() (err error) {
	if s.Manager != nil {
		err = s.Shutdown()
	}
	if s.ws != nil {
		err = errors.Join(err, s.ws.Close())
	}
	s.Manager, s.ws = nil, nil
	return err
}

func (s *server) restart() {
	s.t.Helper()
	s.check(s.stop())
	s.check(s.start())
}

func (s *server) pass(d time.Duration) { s.ahead.Add(int64(d)) }

func (s *server) git(args ...string) string {
	s.t.Helper()
	return testenv.Git(s.t, s.repo, args...)
}

// user is someone at work in a session, across restarts.
type user struct {
	*server
	name string
}

func (s *server) begin(name string, settings ...Settings) user {
	s.t.Helper()
	_, err := s.New(s.ctx, name, append(settings, Settings{})[0])
	s.check(err)
	return user{s, name}
}

func (u user) session() *Session { return must(u.Get(u.name)) }

func (u user) tree() vfs.Tree {
	return vfs.Tree{FS: u.session().FS(), Caller: vfs.Caller{Trusted: true}}
}

// write changes files in place, or makes them.
func (u user) write(content files) {
	u.t.Helper()
	for _, path := range slices.Sorted(maps.Keys(content)) {
		u.check(u.tryWrite(path, content[path]))
	}
}

func (u user) tryWrite(path, text string) error {
	tree := u.tree()
	dir, err := tree.MkdirAll(filepath.Dir(path), 0o755)
	if err != nil {
		return err
	}
	if target, ok := strings.CutPrefix(text, "-> "); ok {
		return tree.Symlink(target, path)
	}
	mode := vfs.TypeRegular | 0o644
	if strings.HasPrefix(text, "#!") {
		mode |= 0o111
	}
	made, err := tree.FS.Create(&tree.Caller, dir.Ino, filepath.Base(path), vfs.NewNode{How: vfs.Reuse, Mode: mode})
	if err == nil && made.Existed {
		_, err = tree.FS.SetAttr(&tree.Caller, made.Node.Ino, vfs.SetAttr{Fields: vfs.FieldSize | vfs.FieldMode, Mode: mode})
	}
	for off := 0; off < len(text) && err == nil; off += 16 << 10 {
		_, err = tree.FS.Write(&tree.Caller, made.Node.Ino, uint64(off), []byte(text[off:min(off+16<<10, len(text))]))
	}
	return err
}

func (u user) remove(paths ...string) {
	u.t.Helper()
	for _, path := range paths {
		u.check(u.tree().RemoveAll(path))
	}
}

func (u user) stat(path string) vfs.Attr { return must(u.tree().Lstat(path)) }

func (u user) files() files {
	u.t.Helper()
	tree, found := u.tree(), files{}
	u.check(tree.Walk("", vfs.NamesOnly, func(path string, node vfs.Attr) error {
		switch {
		case node.Mode.IsSymlink():
			found[path] = "-> " + must(tree.Readlink(path))
		case node.Mode.IsRegular():
			content, err := tree.ReadFile(path)
			found[path] = string(content)
			return err
		}
		return nil
	}))
	return found
}

func (u user) expect(want files) {
	u.t.Helper()
	if got := u.files(); !maps.Equal(got, want) {
		u.t.Fatalf("session %s holds\n%.300q\nwant\n%.300q", u.name, got, want)
	}
}

// expectDiff takes the changes as git's --name-status prints them, with a space for the tab.
func (u user) expectDiff(want ...string) {
	u.t.Helper()
	paths := must(u.session().ChangedPaths(u.ctx))
	diff := must(u.session().Diff(u.ctx))
	defer diff.Close()
	var got []string
	for i, c := range diff.Changes {
		status := "M "
		switch (workspace.Entry{}) {
		case c.Old:
			status = "A "
		case c.New:
			status = "D "
		}
		if got = append(got, status+c.Path); len(paths) != len(diff.Changes) || paths[i] != c.Path {
			u.t.Fatalf("ChangedPaths gives %q, and Diff has %s", paths, c.Path)
		}
	}
	if !slices.Equal(got, want) {
		u.t.Fatalf("session %s has the changes %q, want %q", u.name, got, want)
	}
}

func (u user) tryCommit() (Committed, error) {
	return u.session().Commit(u.ctx, CommitOptions{Message: "Change things", Author: "test <test@example.com>"})
}

func (u user) commit() Committed {
	u.t.Helper()
	result, err := u.tryCommit()
	u.check(err)
	return result
}

func (u user) checkpoint(label string) { must(u.session().Checkpoint(label)) }

func (u user) rollback(to string) Checkpoint {
	u.t.Helper()
	undo, err := u.session().Rollback(u.ctx, to)
	u.check(err)
	return undo
}

func (u user) fork(name string) user {
	must(u.session().Fork(name))
	return user{u.server, name}
}

func expectError(t testing.TB, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

func with(base, more files) files {
	all := maps.Clone(base)
	maps.Copy(all, more)
	return all
}
