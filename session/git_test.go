package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/wsfsd/wsfsd/internal/gitdir"
	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/rules"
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

func TestGitShowsOnlyTheBranch(t *testing.T) {
	t.Parallel()
	text := noisy(1, 500)
	s := serve(t, with(gitProject, files{"text": text}))
	s.land("second", files{"text": text + "second\n", "large": noisy(2, 100_000)})
	head := s.git("rev-parse", "main")
	// The longest version becomes the base of the others' deltas.
	s.land("secret", files{"text": text + "second\nsecret, and longer\n"})
	s.git("branch", "secret")
	s.git("update-ref", "refs/stash", "main")
	s.git("update-ref", "refs/heads/main", head)
	s.git("config", "user.name", "Secret")
	s.git("repack", "-adf")
	s.begin("elsewhere", Settings{Git: true, At: "secret"})

	d := s.beginGit("work")
	d.status()
	d.log("second", "Start")
	d.sound()
	d.prints(head+" refs/heads/main\n"+head+" refs/wsfsd/base", "show-ref")
	d.prints(s.git("rev-list", "--count", "--objects", "main"), "rev-list", "--count", "--objects", "--all")
	if config := d.files()[".git/config"]; strings.Contains(config, "Secret") || strings.Contains(config, s.repo) {
		t.Errorf("the config shows the repository's:\n%s", config)
	}
}

func TestGitKeepsStoredDeltas(t *testing.T) {
	t.Parallel()
	text := noisy(1, 5000)
	s := serve(t, files{"text": text})
	for i := range 5 {
		s.land(fmt.Sprint("edit-", i), files{"text": text + fmt.Sprint(i)})
	}
	s.git("repack", "-adf")
	d := s.beginGit("work")
	d.sound()
	stored := must(os.Stat(must(filepath.Glob(s.repo + "/objects/pack/*.pack"))[0])).Size()
	if size := s.Stats().LiveBytes; size > stored+stored/10 {
		t.Errorf("a pack of %d bytes takes %d in a session", stored, size)
	}
}

func TestGitSharesHistory(t *testing.T) {
	t.Parallel()
	s := serve(t, files{"large": noisy(1, 100_000)})
	first := s.beginGit("first")
	history := s.Stats().LiveBytes
	cheaply := func(name string) *desk {
		t.Helper()
		before := s.journal.End()
		d := s.begin(name, Settings{Git: true, Quota: 50_000}).desk()
		if cost := int64(s.journal.End() - before); cost > history/50 {
			t.Errorf("session %s cost %d bytes, where the history is %d", name, cost, history)
		}
		d.sound()
		return d
	}
	second := cheaply("second")
	second.write(files{"fits": "in the quota"})
	expectError(t, "a write past the quota", second.tryWrite("big", noisy(2, 4000)), syscall.EDQUOT)
	s.check(first.session().Close(s.ctx, false))
	s.check(s.Compact())
	s.restart()
	for i := range maxSharedPacks + 2 {
		s.land(fmt.Sprint("newer-", i), files{"small": fmt.Sprint(i)})
		d := cheaply(fmt.Sprint("later-", i))
		d.prints(s.git("rev-parse", "main"), "rev-parse", "HEAD")
		if n := len(d.session().meta.History); n > maxSharedPacks {
			t.Errorf("a new .git has %d packs", n)
		}
	}

	for _, sn := range s.List() {
		user{s, sn.name}.write(files{gitPath(sn.meta.History[0].path(".pack")): "scribbled"})
	}
	s.beginGit("last").sound()
}

func TestGitFollowsTheBase(t *testing.T) {
	t.Parallel()
	s := serve(t, gitProject)
	d := s.beginGit("work")
	d.write(files{"new/file": "new\n"})
	d.remove("a/b")
	d.status(" D a/b/deep", "?? new/")
	d.checkpoint("before")
	if result := d.commit(); result.LeftOut.Paths != 0 {
		t.Errorf("left out: %+v", result.LeftOut)
	}
	d.status()
	d.prints(s.git("rev-parse", "main"), "rev-parse", "HEAD")

	s.land("theirs", files{"a/lines": "one\n2\n3\n4\n5\n6\n7\n", "theirs": "theirs\n"})
	d.write(files{"a/lines": "1\n2\n3\n4\n5\n6\nseven\n"})
	d.commit()
	d.status()
	d.log("Change things", "Change things", "Start")
	d.prints("1\t1\ta/lines", "diff", "--numstat", "HEAD^")
	d.sound()

	d.write(files{"run": "#!/bin/bash\n"})
	must(d.session().Rebase(s.ctx))
	d.status(" M run")
	d.log("Change things", "theirs", "Change things", "Start")
	s.check(s.Compact())
	s.restart()
	fork := d.fork("fork").desk()
	fork.remove("theirs")
	fork.status(" M run", " D theirs")

	d.rollback("")
	d.status()
	undo := d.rollback("before")
	d.status(" D a/b/deep", "?? new/")
	d.log("Start")
	d.rollback(undo.Label)
	d.status()

	d.checkpoint("clean")
	d.write(files{"later": "later\n"})
	d.commit()
	d.rollback("clean") // the base stays
	d.expectDiff("D later")
	d.status(" D later")
	d.prints("", "fsck", "--no-dangling", "--no-progress")
}

func TestGitKeepsItsUsersWork(t *testing.T) {
	t.Parallel()
	s := serve(t, gitProject)
	d := s.beginGit("work")
	d.write(files{"a.b/x": "stashed\n"})
	d.git("stash")
	d.git("checkout", "-qb", "feature")
	d.git("pack-refs", "--all")
	d.write(files{"run": "#!staged\n", "added": "added\n", "intended": "intended\n"})
	d.git("add", "run", "added")
	d.git("add", "-N", "intended")
	d.write(files{"run": "#!landed\n"})
	d.commit()
	d.status("MM run")
	d.prints("#!staged", "show", ":run")
	d.prints("stashed", "show", "stash:a.b/x")
	landed := s.git("rev-parse", "main")
	d.prints(landed+"\n"+landed, "rev-parse", "feature", "main")

	d.git("commit", "-qm", "Mine")
	s.land("theirs", files{"theirs": "theirs\n"})
	must(d.session().Rebase(s.ctx))
	d.log("Mine", "Change things", "Start")
	d.status(" M run", "?? theirs")
	d.prints(s.git("rev-parse", "main"), "rev-parse", "wsfsd/base")

	d.remove(".git")
	d.write(files{"more": "more\n"})
	d.commit()
	expectError(t, "a .git that was removed", errOf(d.tree().Lstat(".git")), fs.ErrNotExist)
}

func TestGitListsNoDirectoryAtTheExpectedMount(t *testing.T) {
	t.Parallel()
	d := serve(t, gitProject).beginGit("work")
	d.write(files{"a/new": ""})
	d.check(d.session().ExpectMount(must(filepath.EvalSymlinks(d.dir))))
	d.copyOut()
	d.check(os.WriteFile(filepath.Join(d.dir, "a.b/unreported"), nil, 0o644))
	d.prints("?? a/new", "-c", "core.excludesFile=absent", "status", "--porcelain")
}

func TestGitDescribesTheMergeInACheck(t *testing.T) {
	t.Parallel()
	s := serve(t, gitProject)
	d := s.beginGit("work")
	s.land("theirs", files{"theirs": ""})
	d.write(files{"mine": ""})
	must(d.session().Commit(s.ctx, CommitOptions{Message: "mine", Check: func(_ context.Context, merged *Session) error {
		trial := user{s, merged.Name()}.desk()
		trial.status()
		trial.log("mine", "theirs", "Start")
		return nil
	}}))
}

func TestGitCatchesUp(t *testing.T) {
	t.Parallel()
	s := serve(t, gitProject)
	d := s.beginGit("work")
	d.write(files{"new": "new\n", ".git/index.lock": ""})
	d.commit()
	d.log("Start")
	d.remove(".git/index.lock")
	s.restart()
	s.catchUpGit(s.ctx)
	d.log("Change things", "Start")
	d.status()
}

func TestGitIsMadeAfterACrashInNew(t *testing.T) {
	t.Parallel()
	s := serve(t, gitProject)
	half := s.begin("plain").session().meta
	half.Settings.Git = true
	must(s.create(nil, []string{"work"}, half))
	s.restart()
	s.catchUpGit(s.ctx)
	d := user{s, "work"}.desk()
	d.status()
	d.sound()
}

func TestGitFilesOutliveCompactionOnTheirWay(t *testing.T) {
	t.Parallel()
	s := serve(t, files{"large": noisy(1, 200_000)})
	lender, d := s.beginGit("lender"), s.begin("work").desk()
	s.land("newer", files{"more": noisy(2, 20_000)})
	of, pending := d.session().meta, s.newGitFiles()
	of.Origin = must(s.ws.Head(s.ctx))
	s.check(pending.prepare(s.ctx, s.ws, &of))
	s.check(lender.session().Close(s.ctx, false))
	s.check(s.Compact())
	s.check(d.session().installGit(pending))
	pending.release()
	s.restart()
	d.copyOut()
	testenv.Git(t, d.dir, "fsck", "--strict")
}

func TestGitStopsCloseOnlyForWork(t *testing.T) {
	t.Parallel()
	s := serve(t, gitProject)
	s.land("second", files{"second": ""})
	edit := func(d *desk) { d.write(files{"a.b/x": "edit\n"}) }
	for name, c := range map[string]struct {
		do   func(*desk)
		work bool
	}{
		"untouched": {func(*desk) {}, false},
		"looked":    {func(d *desk) { d.git("status"); d.git("branch", "old", "HEAD^"); d.git("gc", "-q") }, false},
		"landed":    {func(d *desk) { edit(d); d.git("add", "."); d.commit() }, false},
		"stashed":   {func(d *desk) { edit(d); d.git("stash") }, true},
		"staged":    {func(d *desk) { edit(d); d.git("add", "."); d.rollback("") }, true},
		"committed": {func(d *desk) { edit(d); d.git("commit", "-qam", "Mine"); d.git("gc", "-q"); d.commit() }, true},
		"hooked":    {func(d *desk) { d.write(files{".git/hooks/pre-commit": "#!/bin/sh\n"}) }, true},
	} {
		d := s.beginGit(name)
		c.do(d)
		err := d.session().Close(s.ctx, false)
		if unsaved, ok := errors.AsType[*UnsavedError](err); ok != c.work || ok && fmt.Sprint(unsaved.Changed, unsaved.LeftOut) != "[] {1 [.git]}" {
			t.Errorf("closing %s: %v", name, err)
		}
		s.land("after-"+name, files{"a.b/x": name})
	}
}

func TestGitIsRefusedWherePathsAreHidden(t *testing.T) {
	t.Parallel()
	s := serve(t, gitProject)
	refused := func(what string, err error) {
		t.Helper()
		if _, ok := errors.AsType[*workspace.RefusedError](err); !ok {
			t.Errorf("%s: got %v", what, err)
		}
	}
	refused("with only some paths", errOf(s.New(s.ctx, "work", Settings{Git: true, Only: []string{"a/**"}})))
	s.beginGit("work")
	s.check(s.stop())
	s.rules = []rules.Rule{{Path: "run", Hide: true}}
	refused("a start under a new rule", s.start())

	s = serve(t, gitProject, func(hiding *server) { hiding.rules = s.rules })
	refused("under a rule", errOf(s.New(s.ctx, "work", Settings{Git: true})))
	if len(s.List()) > 0 {
		t.Error("a refusal left a session")
	}
}

func TestGitOnUnbornBranch(t *testing.T) {
	t.Parallel()
	d := serve(t, nil).beginGit("work")
	d.status()
	d.write(files{"dir/first": "first\n"})
	d.status("?? dir/")
	d.commit()
	d.status()
	d.log("Change things")
	d.sound()
	d.check(d.session().Close(d.ctx, false))
}

func TestGitOnShallowRepository(t *testing.T) {
	t.Parallel()
	full := serve(t, gitProject)
	full.land("second", files{"second": ""})
	s := serve(t, nil, func(s *server) {
		s.repo = t.TempDir()
		s.git("clone", "-q", "--bare", "--depth=1", "file://"+full.repo, ".")
	})
	d := s.beginGit("work")
	d.write(files{"new": ""})
	d.commit()
	for _, d := range []*desk{d, s.beginGit("other")} {
		d.log("Change things", "second")
		d.sound()
	}
}

// The truth is what git says with neither the hook nor its untracked cache.
func TestGitStatusIsNeverStale(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			d, r := serve(t, gitProject).beginGit("work"), rand.New(rand.NewPCG(seed, 0))
			pick := func(from ...string) string { return from[r.IntN(len(from))] }
			dir := func() string { return pick("a", "a/b", "a.b", "build", "c", "c/d") }
			file := func() string {
				return pick(dir()+"/", dir()+"/", "") + pick("x", "y.o", "lines", "tracked", "it's\né")
			}
			d.checkpoint("mark")
			for step := range 80 {
				switch r.IntN(16) { // what the tree refuses changes nothing
				case 0, 1, 2, 3:
					_ = d.tryWrite(file(), fmt.Sprint(step))
				case 4, 5:
					_ = d.tree().RemoveAll(pick(file(), file(), dir()))
				case 6:
					_ = d.tree().Rename(file(), file())
				case 7, 8:
					_ = d.tree().Rename(dir(), dir())
				case 9:
					d.write(files{".gitignore": pick("", "/build/\n*.o\n", "c\n", "a/\n")})
				case 10:
					d.git("add", pick("-A", "-Af", "-u"))
				case 11:
					d.commit()
				case 12:
					d.rollback(pick("", "mark"))
				case 13:
					d.checkpoint("mark")
				case 14:
					d.restart()
				}
				if r.IntN(2) == 0 {
					got := d.git("status", "--porcelain")
					want := testenv.Git(t, d.dir, "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.untrackedCache=false", "status", "--porcelain")
					if got != want {
						t.Fatalf("at step %d git status printed\n%s\nwant\n%s", step, got, want)
					}
				}
			}
		})
	}
}

func TestGitAnswers(t *testing.T) {
	t.Parallel()
	s := serve(t, gitProject)
	d := s.beginGit("work")
	paths := func(token string) (next, rest string) {
		out := testenv.Git(t, "", "-c", "alias.run=!"+string(d.answer(token))+":", "run")
		next, rest, _ = strings.Cut(out, "\x00")
		return next, strings.ReplaceAll(rest, "\x00", " ")
	}
	expect := func(token, want string) string {
		t.Helper()
		next, got := paths(token)
		if got != want {
			t.Errorf("since %s: got %q, want %q", token, got, want)
		}
		return next
	}
	token := expect(d.token(), ".wsfsd ")
	expect(token, "")
	d.write(files{"a/b/brief": ""})
	d.remove("a/b/brief")
	token = expect(token, "a/b/brief a/b/.wsfsd ")
	d.write(files{"x.o/1": "", "x.o/2": ""})
	token = expect(token, ".wsfsd x.o/ ")

	for i := range 3 * maxMoves {
		d.write(files{fmt.Sprint("a/b/", i): ""})
		d.remove(fmt.Sprint("a/b/", i))
	}
	if _, got := paths(token); !strings.HasPrefix(got, "a/b/ ") || d.session().state.moves.Len() > 3*maxMoves/2 {
		t.Errorf("after many names: %.50q, with %d remembered", got, d.session().state.moves.Len())
	}
	for _, unknown := range []string{"unknown", "1.2.3", s.beginGit("other").token()} {
		expect(expect(unknown, "/ "), ".wsfsd a.b/.wsfsd a/.wsfsd a/b/.wsfsd build/.wsfsd x.o/ ")
	}

	first := d.stat(".git/" + gitdir.QueryPrefix + "first")
	for range maxAnswers {
		d.answer(d.token()[:5])
	}
	expectError(t, "an old answer", errOf(d.session().FS().GetAttr(&vfs.Caller{}, first.Ino)), syscall.ESTALE)
	expectError(t, "a query elsewhere", errOf(d.tree().Lstat("a/"+gitdir.QueryPrefix+token)), fs.ErrNotExist)
}
