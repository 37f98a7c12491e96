package gitdir

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/workspace"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// repo is a work tree whose hook says that nothing has changed.
type repo struct {
	testing.TB
	dir string
}

func newRepo(t testing.TB) repo {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	r := repo{t, dir}
	r.git("init", "--template=")
	r.write(".gitignore", "a/b/c", "a.b/c", "a-b", "z/"+strings.Repeat("long", 60))
	for i := range 200 {
		r.write(fmt.Sprint("many/", i%70, "/", i))
	}
	r.git("add", "--all", "--force")
	r.git("commit", "-m", "Start")
	r.git("config", "core.untrackedCache", "true")
	r.git("config", "core.fsmonitor", `printf 'token\0' #`)
	return r
}

func (r repo) git(args ...string) string { r.Helper(); return testenv.Git(r, r.dir, args...) }

func (r repo) write(paths ...string) {
	for _, p := range paths {
		check(r, os.MkdirAll(filepath.Dir(filepath.Join(r.dir, p)), 0o755))
		check(r, os.WriteFile(filepath.Join(r.dir, p), []byte("# "+p), 0o644))
	}
}

func (r repo) index() []byte {
	data, err := os.ReadFile(filepath.Join(r.dir, Name, IndexFile))
	check(r, err)
	return data
}

func (r repo) setIndex(x *Index) {
	check(r, os.WriteFile(filepath.Join(r.dir, Name, IndexFile), x.Encode(), 0o644))
}

func (r repo) open() (ws *workspace.Workspace, tree workspace.Hash) {
	ws, err := workspace.Open(r.Context(), workspace.Options{Store: r.dir, StateDir: r.TempDir(), ReadOnly: true})
	check(r, err)
	r.Cleanup(func() { ws.Close() })
	head, err := ws.Head(r.Context())
	check(r, err)
	return ws, head.Tree
}

func TestNewIndexSparesGitAWalk(t *testing.T) {
	r := newRepo(t)
	ws, tree := r.open()
	x, err := NewIndex(ws, tree, "token")
	check(t, err)
	x.Relocate(r.dir)
	r.setIndex(x)

	// git can find these only by looking where it need not.
	r.write("many/7/untracked", "untracked")
	check(t, os.Remove(filepath.Join(r.dir, "a/b/c")))
	if got := r.git("-c", "core.excludesFile=absent", "status", "--porcelain"); got != "" {
		t.Errorf("git walked the tree, and found\n%s", got)
	}
	if got := r.git("write-tree"); got != tree.String() {
		t.Errorf("the index holds %s, want %s", got, tree)
	}
}

func TestIndexSurvivesRewriting(t *testing.T) {
	r := newRepo(t)
	r.write("intended", "new/untracked", "a/untracked")
	r.git("add", "-N", "intended")
	r.git("update-index", "--skip-worktree", "a-b")
	describe := func() string {
		return r.git("ls-files", "--debug", "--stage", "-f") + r.git("--no-optional-locks", "status", "--porcelain")
	}
	for _, version := range []string{"3", "4"} {
		r.git("update-index", "--index-version", version)
		r.git("status")
		want := describe()
		x, err := DecodeIndex(r.index())
		check(t, err)
		if r.setIndex(x); x.token != "token" || x.untracked == nil || x.untracked.root == nil {
			t.Errorf("version %s lost its extensions", version)
		}
		if got := describe(); got != want {
			t.Errorf("version %s became\n%.500s\nwant\n%.500s", version, got, want)
		}
	}
	r.git("update-index", "--split-index")
	if _, err := DecodeIndex(r.index()); !errors.Is(err, ErrIndex) {
		t.Errorf("a split index: got %v", err)
	}
}

func TestMoveKeepsAStagedFileThatIsInTheWay(t *testing.T) {
	r := newRepo(t)
	ws, from := r.open()
	r.write("clash/file", "arrives")
	r.git("add", "clash", "arrives")
	r.git("commit", "-m", "Theirs")
	_, to := r.open()
	r.git("reset", "--hard", "HEAD^")
	r.write("clash")
	r.git("add", "clash")
	x, err := DecodeIndex(r.index())
	check(t, err)
	check(t, x.Move(ws, from, to))
	r.setIndex(x)
	if got := r.git("diff", "--name-status", "--no-renames", from.String(), r.git("write-tree")); got != "A\tarrives\nA\tclash" {
		t.Errorf("the index has gained\n%s", got)
	}
}

func TestStagedSeesEveryKindOfStaging(t *testing.T) {
	r := newRepo(t)
	ws, tree := r.open()
	r.write("new")
	for _, change := range []string{"status", "add new", "add -N new", "rm --cached a/b/c", "update-index --chmod=+x a/b/c"} {
		r.git("read-tree", "HEAD")
		r.git(strings.Fields(change)...)
		for range 2 {
			x, err := DecodeIndex(r.index())
			check(t, err)
			if staged, err := x.Staged(ws, tree); err != nil || staged != (change != "status") {
				t.Errorf("after git %s: got %v, %v", change, staged, err)
			}
			r.git("write-tree") // which fills in the cache tree
		}
	}
}

func TestAnswerKeepsNamesAsText(t *testing.T) {
	names := []string{"it's", "$(touch ran)", "`touch ran`", "line\nbreak", `back\slash %s`, "\x01\x81\x88\xff", "-n", "*"}
	var a Answer
	for _, name := range names {
		a.Reopen(name)
		a.Changed(name)
	}
	script, dir := a.Script("token"), t.TempDir()
	run := func(script []byte) ([]byte, error) {
		cmd := exec.Command("sh")
		cmd.Dir, cmd.Stdin = dir, bytes.NewReader(script)
		return cmd.Output()
	}
	if got, err := run(script); err != nil || string(got) != "token\x00"+strings.Join(names, "\x00")+"\x00" {
		t.Errorf("the script printed %q: %v", got, err)
	}
	if got, err := run(script[:len(script)-20]); err == nil || len(got) > 0 {
		t.Errorf("a script that was cut short printed %q: %v", got, err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("the script made %v", left)
	}
}

func FuzzIndex(f *testing.F) {
	r := newRepo(f)
	r.git("rm", "-r", "many")
	r.write("new/untracked")
	for _, version := range []string{"2", "4"} {
		r.git("update-index", "--index-version", version)
		r.git("status")
		f.Add(r.index())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		x, err := DecodeIndex(data)
		if err != nil {
			return
		}
		encoded := x.Encode()
		again, err := DecodeIndex(encoded)
		if err != nil || !reflect.DeepEqual(again.Encode(), encoded) {
			t.Fatalf("an index does not survive encoding: %v", err)
		}
	})
}

func FuzzRefs(f *testing.F) {
	f.Add("ref: refs/heads/main\r\n")
	f.Add("ref: refs/../../config")
	f.Add("# pack-refs\n" + workspace.EmptyTree.String() + " refs/heads/main\n^" + workspace.EmptyTree.String())
	f.Fuzz(func(t *testing.T, content string) {
		ParsePackedRefs(content)
		if ref := ParseRef(content); ParseRef(ref.String()) != ref || strings.Contains(ref.Target, "..") {
			t.Fatalf("%q gives %+v", content, ref)
		}
	})
}
