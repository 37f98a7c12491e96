package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/workspace/store"
)

func TestKindsOfRepository(t *testing.T) {
	t.Parallel()
	content := files{"a": "2", "d/e/f": "3", "tab\tand\nline": "", "\xff\xfe": "4", "d.x": "5"}
	origin := newRepo(t, files{"a": "1"})
	origin.commit(content)
	after := func(r repo, commands ...string) repo {
		for _, command := range commands {
			r.git(strings.Fields(command)...)
		}
		return r
	}
	for name, c := range map[string]struct {
		branch string
		make   func(r repo) repo
	}{
		"bare":            {"main", func(r repo) repo { return r.clone("--bare") }},
		"work tree":       {"wsfsd/main", func(r repo) repo { return r.clone() }},
		"git directory":   {"wsfsd/main", func(r repo) repo { return repo{r.t, r.clone().dir + "/.git"} }},
		"shallow":         {"wsfsd/main", func(r repo) repo { return r.clone("--depth=1") }},
		"packed refs":     {"wsfsd/main", func(r repo) repo { return after(r.clone(), "gc") }},
		"sparse":          {"wsfsd/main", func(r repo) repo { return after(r.clone(), "sparse-checkout set --sparse-index none") }},
		"worktree config": {"wsfsd/main", func(r repo) repo { return after(r.clone(), "config extensions.worktreeConfig true") }},
		"detached":        {"wsfsd/detached-" + origin.git("rev-parse", "--short=12", "HEAD"), func(r repo) repo { return after(r.clone(), "checkout --detach") }},
		"loose-named pack": {"wsfsd/main", func(r repo) repo {
			r = r.clone()
			paths, _ := filepath.Glob(r.dir + "/.git/objects/pack/pack-*")
			for _, path := range paths {
				must(r.t, os.Rename(path, strings.Replace(path, "/pack-", "/loose-", 1)))
			}
			return r
		}},
		"alternates of alternates": {"wsfsd/main", func(r repo) repo {
			dir := after(repo{r.t, r.t.TempDir()}, "clone --shared "+r.dir+" one", "clone --shared one two").dir
			return repo{r.t, dir + "/two"}
		}},
		"linked work tree of a bare one": {"wsfsd/side/x", func(r repo) repo {
			dir := r.t.TempDir()
			r.clone("--bare").git("worktree", "add", "-b", "side/x", dir)
			return repo{r.t, dir}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := c.make(repo{t, origin.dir})
			w := r.open()
			wantHead(t, w, content)
			if edited, err := w.HasUncommittedEdits(t.Context()); edited || err != nil {
				t.Errorf("HasUncommittedEdits = %t, %v", edited, err)
			}
			landed := land(t, w, head(t, w), files{"d/new": "6"})
			if w.Describe().Branch != c.branch || r.hash(c.branch) != landed.Commit || r.hash(c.branch+"^") != origin.hash("HEAD") {
				t.Errorf("the commit is not on %s: %+v", c.branch, w.Describe())
			}
			log, err := w.Log(t.Context(), 0)
			if err != nil || fmt.Sprint(len(log)) != r.git("rev-list", "--count", c.branch) || log[0].Message != "land\n" {
				t.Errorf("Log = %v, %v", log, err)
			}
			r.fsck()
		})
	}
}

func TestUnbornBranchAndEmptyWorkspace(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{newRepo(t, nil).dir, ""} {
		opts := Options{Store: dir, StateDir: t.TempDir()}
		w := open(t, opts)
		base := head(t, w)
		if base != (Revision{Tree: EmptyTree}) {
			t.Fatalf("the head is %v", base)
		}
		land(t, w, land(t, w, base, files{"a": "1"}), files{"a": gone})
		land(t, w, base, files{"b": "2"})
		must(t, w.Close())
		wantHead(t, open(t, opts), files{"b": "2"})
		repo{t, w.Describe().GitDir}.fsck()
	}
}

func TestNewBranchBeginsAtOriginsOrHead(t *testing.T) {
	t.Parallel()
	origin := newRepo(t, files{"a": "1"})
	origin.git("branch", "topic")
	origin.commit(files{"a": "2"})
	r := origin.clone()
	wantHead(t, open(t, Options{Store: r.dir, Branch: "topic"}), files{"a": "1"})
	wantHead(t, open(t, Options{Store: r.dir, Branch: "new"}), files{"a": "2"})
	if _, err := Open(t.Context(), Options{Store: r.dir, Branch: "../x", StateDir: t.TempDir()}); err == nil {
		t.Error("a bad branch name was accepted")
	}
}

func TestSubmoduleEntryIsKept(t *testing.T) {
	t.Parallel()
	r := newRepo(t, files{"a": "1"})
	r.git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("a", 40)+",sub")
	r.git("commit", "-m", "submodule")
	w := r.open()
	tree, err := w.Tree(head(t, w).Tree)
	must(t, err)
	if size, err := w.EntrySize(tree, 1); size != 0 || err != nil {
		t.Fatalf("EntrySize = %d, %v", size, err)
	}
	land(t, w, head(t, w), files{"a": "2"})
	if got := r.git("diff", "--name-only", "main", "wsfsd/main"); got != "a" {
		t.Fatalf("the commit changes %q", got)
	}
}

func TestUnservableRepositoriesAreRefusedByName(t *testing.T) {
	t.Parallel()
	sha256 := repo{t, t.TempDir()}
	sha256.git("init", "--object-format=sha256")
	headless := newRepo(t, files{"a": "1"}).clone("--bare")
	headless.git("symbolic-ref", "HEAD", "refs/heads/master")
	dirs := map[string]string{"SHA-256": sha256.dir, "HEAD names master": headless.dir}
	for name, setting := range map[string]string{"reftable": "refStorage = reftable", "novelty": "novelty = true"} {
		r := newRepo(t, nil)
		r.write(files{".git/config": "[core]\nrepositoryformatversion = 1\n[extensions]\n" + setting})
		dirs[name] = r.dir
	}
	for name, dir := range dirs {
		if _, err := Open(t.Context(), Options{Store: dir, StateDir: t.TempDir()}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestPartialCloneGivesErrorsNotAbsence(t *testing.T) {
	t.Parallel()
	origin := newRepo(t, files{"a": "1"})
	origin.git("config", "uploadpack.allowFilter", "true")
	w := origin.clone("--bare", "--filter=blob:none").open()
	_, err := w.Blob(origin.hash("HEAD:a"))
	if !errors.Is(err, store.ErrMissing) || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "partial clone") {
		t.Fatalf("got %v", err)
	}
}

func TestResolveAgreesWithGit(t *testing.T) {
	t.Parallel()
	r := newRepo(t, files{"a": "1"})
	r.git("tag", "-am", "tag", "v1")
	r.git("checkout", "-b", "side")
	r.commit(files{"b": "1"})
	r.git("gc")
	r.git("checkout", "main")
	r.commit(files{"a": "2"})
	r.git("merge", "side")
	r.git("update-ref", "refs/remotes/origin/main", "HEAD^")
	r.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
	w := r.open()
	for _, rev := range []string{"HEAD", "@", "main~2", "HEAD^2", "HEAD^^", "HEAD^0", "HEAD^2~1", "v1", "v1^{}", "refs/tags/v1", "origin", "origin/main",
		r.git("rev-parse", "v1"), r.git("rev-parse", "--short", "side"), strings.ToUpper(r.git("rev-parse", "--short", "HEAD")) + "~"} {
		if got, err := w.Resolve(t.Context(), rev); err != nil || got != (Revision{r.hash(rev + "^{commit}"), r.hash(rev + "^{tree}")}) {
			t.Errorf("Resolve(%q) = %v, %v", rev, got, err)
		}
	}
	for _, rev := range []string{"", "nope", "config", "../config", "HEAD~9", "HEAD^3", "HEAD~x", "~", "heads", strings.Repeat("1", 40), r.git("rev-parse", "HEAD^{tree}")} {
		if _, err := w.Resolve(t.Context(), rev); !errors.Is(err, ErrBadRevision) {
			t.Errorf("Resolve(%q) gave %v", rev, err)
		}
	}
}

func TestUncommittedEdits(t *testing.T) {
	t.Parallel()
	r := newRepo(t, files{"d/a": "1"})
	w := r.open()
	want := func(want bool) {
		t.Helper()
		if got, err := w.HasUncommittedEdits(t.Context()); got != want || err != nil {
			t.Errorf("HasUncommittedEdits = %t, %v", got, err)
		}
	}
	r.write(files{"untracked": "1", "d/a": "1"})
	want(false)
	r.write(files{"d/a": "2"})
	want(true)
	r.git("add", "d")
	want(true)
	if top, ok := Enclosing(r.dir + "/d"); !ok || top != r.dir {
		t.Errorf("Enclosing = %q, %t", top, ok)
	}
}

func TestPinsOutliveRewritingAndPruning(t *testing.T) {
	t.Parallel()
	r := newRepo(t, files{"a": "1"})
	opts := Options{Store: r.dir, StateDir: t.TempDir()}
	w := open(t, opts)
	old := head(t, w)
	must(t, errors.Join(w.Pin(old.Commit), w.Close()))
	r.commit(files{"a": "2"}, "--amend")
	r.git("reflog", "expire", "--expire=now", "--all")
	r.git("gc", "--prune=now")
	w = open(t, opts)
	wantFiles(t, w, old.Tree, files{"a": "1"})
	must(t, w.KeepPins(nil))
	if refs := r.git("for-each-ref", "refs/wsfsd"); refs != "" {
		t.Fatalf("pins are left: %s", refs)
	}
}

func TestStateStaysWithItsRepository(t *testing.T) {
	t.Parallel()
	r := newRepo(t, files{"a": "1"})
	opts := Options{Store: r.dir, StateDir: t.TempDir()}
	w := open(t, opts)
	must(t, errors.Join(w.Pin(head(t, w).Commit), w.Close()))
	for _, opts.Store = range []string{r.clone().dir, t.TempDir(), ""} {
		if _, err := Open(t.Context(), opts); err == nil || !strings.Contains(err.Error(), "another repository") {
			t.Errorf("%q gave %v", opts.Store, err)
		}
	}
	opts.Store = t.TempDir() + "/moved"
	must(t, os.Rename(r.dir, opts.Store))
	w = open(t, opts)
	must(t, errors.Join(w.KeepPins(nil), w.Close()))
	opts.Store = ""
	wantHead(t, open(t, opts), files{})
}

// listing describes everything below dir, so that any write shows.
func listing(t *testing.T, dir string) (all string) {
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			all += fmt.Sprintln(path, info.Size(), info.ModTime())
		}
		return err
	}))
	return all
}

func TestReadOnlyWritesNothing(t *testing.T) {
	t.Parallel()
	r := newRepo(t, files{"a": "1"})
	r.git("branch", "wsfsd/main")
	r.commit(files{"a": "2"})
	before := listing(t, r.dir)
	w := open(t, Options{Store: r.dir, ReadOnly: true})
	wantHead(t, w, files{"a": "2"})
	if _, err := w.Land(t.Context(), proposal(head(t, w), files{"b": "1"})); !errors.Is(err, ErrReadOnly) {
		t.Errorf("Land gave %v", err)
	}
	must(t, errors.Join(w.Pin(head(t, w).Commit), w.KeepPins(nil), w.Close()))
	if listing(t, r.dir) != before {
		t.Fatal("the repository was written")
	}
}
