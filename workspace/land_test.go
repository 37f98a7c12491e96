package workspace

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/internal/testenv"
)

func TestCommitIsWhatGitWouldMake(t *testing.T) {
	t.Parallel()
	r := newRepo(t, files{"a": "1", "a.b": "2", "d/only": "3", "e/f/g": "4", "kept/x": "5", "run": "6"})
	w := r.open()
	edits := files{"a": gone, "a/x": "7", "a-": "8", "d/only": gone, "e/f/g": gone, "e/f": "9", "n/e/w": "7"}
	p := proposal(head(t, w), edits)
	p.Changes = append(p.Changes, Change{Path: "run", New: Entry{filemode.Executable, r.hash("HEAD:run")}})
	p.Message, p.Author = "\ufeff\r\nSubject \r\n\r\nBody\r\n", " A B <ab@example.com>"
	l, err := w.Land(t.Context(), p)
	must(t, err)
	r.git("rm", "-rq", "a", "d", "e")
	r.write(files{"a/x": "7", "a-": "8", "e/f": "9", "n/e/w": "7"})
	r.git("add", "-A")
	r.git("update-index", "--chmod=+x", "run")
	want := r.git("write-tree") + " A B <ab@example.com> Subject\n\nBody\n"
	if got := r.git("log", "-1", "--format=%T %an <%ae> %B", "wsfsd/main"); got != want || l.Tree != r.hash("wsfsd/main^{tree}") {
		t.Fatalf("got %q, want %q", got, want)
	}
	r.fsck()
	again, err := w.Land(t.Context(), p)
	if err != nil || again != (Landing{Tree: l.Tree}) {
		t.Fatalf("landing it again gave %v, %v", again, err)
	}
}

func TestNextCommitKeepsOthersLines(t *testing.T) {
	t.Parallel()
	w := newRepo(t, files{"f": numbered()}).open()
	base := head(t, w)
	land(t, w, base, files{"f": numbered("1", "A")})
	b := land(t, w, base, files{"f": numbered("8", "B")})
	wantFiles(t, w, b.Tree, files{"f": numbered("8", "B")})
	land(t, w, b, files{"f": numbered("8", "BB")})
	wantHead(t, w, files{"f": numbered("1", "A", "8", "BB")})
}

func TestOldOrUnrelatedBaseLandsOnlyItsChanges(t *testing.T) {
	t.Parallel()
	r := newRepo(t, files{"a": "1"})
	r.git("checkout", "--orphan", "other")
	r.commit(files{"a": gone, "foreign": "1"})
	r.git("checkout", "main")
	r.commit(files{"a": "2"})
	w := r.open()
	for i, rev := range []string{"main~", "other"} {
		base, err := w.Resolve(t.Context(), rev)
		must(t, err)
		land(t, w, base, files{fmt.Sprint(i): "new"})
	}
	wantHead(t, w, files{"a": "2", "0": "new", "1": "new"})
}

func TestHundredLandBesideGit(t *testing.T) {
	t.Parallel()
	r := newRepo(t, files{"base": "1"})
	workspaces := []*Workspace{r.open(), r.open()} // as two servers would
	base := head(t, workspaces[0])
	want := files{"base": "1"}
	var landers, gc sync.WaitGroup
	for i := range 100 {
		edit := files{fmt.Sprintf("d%d/f%d", i%7, i): fmt.Sprint(i)}
		want = applied(t, nil, want, changesOf(edit))
		landers.Go(func() {
			if _, err := workspaces[min(i%10, 1)].Land(t.Context(), proposal(base, edit)); err != nil {
				t.Error(err)
			}
		})
	}
	ctx, stop := context.WithCancel(t.Context())
	gc.Go(func() {
		for ctx.Err() == nil {
			cmd := exec.Command("git", "gc", "--prune=now")
			cmd.Dir, cmd.Env = r.dir, testenv.GitEnv()
			if out, err := cmd.CombinedOutput(); err != nil { // It may lose a race for a lock, as it does against git.
				t.Logf("git gc: %s", out)
			}
		}
	})
	landers.Wait()
	stop()
	gc.Wait()
	must(t, errors.Join(workspaces[0].Close(), workspaces[1].Close()))
	r.fsck()
	wantHead(t, r.open(), want)
	if n := r.git("rev-list", "--count", "wsfsd/main"); n != "101" {
		t.Fatalf("there are %s commits", n)
	}
}

func TestCheckedOutBranchNeverMoves(t *testing.T) {
	t.Parallel()
	r := newRepo(t, files{"a": "1"})
	r.commit(files{"a": "2"})
	linked := repo{t, t.TempDir()}
	r.git("worktree", "add", "-b", "side", linked.dir)
	refused := func(branch string, p Proposal) {
		t.Helper()
		before := r.hash(branch)
		_, err := open(t, Options{Store: r.dir, Branch: branch}).Land(t.Context(), p)
		if e := wantError[*ConflictError](t, err); !strings.Contains(e.Reason, branch+" is checked out in /") || r.hash(branch) != before {
			t.Fatalf("got %v", e)
		}
	}
	p := proposal(head(t, r.open()), files{"b": "1"})
	refused("main", p)
	refused("side", p)
	linked.git("-c", "sequence.editor=echo break >", "rebase", "-i", "HEAD~")
	refused("side", p)
	r.git("branch", "late")
	p.Intent = func(Landing) error {
		r.git("checkout", "late")
		return nil
	}
	refused("late", p)
}

func TestHooks(t *testing.T) {
	t.Parallel()
	r := newRepo(t, files{"a": "1"})
	errNo := errors.New("no")
	w := open(t, Options{Store: r.dir, Branch: "agents", Validate: func(_ context.Context, changes []Change) error {
		if changes[0].Path == "forbidden" {
			return errNo
		}
		return nil
	}})
	base := head(t, w)
	first := land(t, w, base, files{"b": "2"})
	_, err := w.Land(t.Context(), proposal(base, files{"forbidden": ""}))
	if !errors.Is(wantError[*RefusedError](t, err), errNo) {
		t.Fatal(err)
	}
	p := proposal(base, files{"c": "3"})
	p.IfHead = base.Commit
	_, err = w.Land(t.Context(), p)
	_ = wantError[*ConflictError](t, err)

	p.IfHead = first.Commit
	p.Check = func(_ context.Context, merged Revision) error {
		wantFiles(t, w, merged.Tree, files{"a": "1", "b": "2", "c": "3"})
		wantHead(t, w, files{"a": "1", "b": "2"})
		return errNo
	}
	_, err = w.Land(t.Context(), p)
	_ = wantError[*RefusedError](t, err)

	var intents []Landing
	p.IfHead, p.Check, p.Intent = Hash{}, nil, func(l Landing) error {
		if intents = append(intents, l); len(intents) == 1 {
			r.git("branch", "-f", "agents", "main")
		}
		return nil
	}
	l, err := w.Land(t.Context(), p)
	if err != nil || len(intents) != 2 || intents[1] != l {
		t.Fatalf("got %v, %v after the intents %v", l, err, intents)
	}
	wantHead(t, w, files{"a": "1", "c": "3"})
	wantLanded(t, w, intents[0].Commit, false)
	wantLanded(t, w, l.Commit, true)
	wantLanded(t, w, Hash{1}, false)
}

func TestBadProposalsChangeNothing(t *testing.T) {
	t.Parallel()
	r := newRepo(t, files{"d/a": "1"})
	w := r.open()
	before := listing(t, r.dir)
	for i, spoil := range []func(*Proposal){
		func(p *Proposal) { p.Message = " \r\n" },
		func(p *Proposal) { p.Message = "a\x00b" },
		func(p *Proposal) { p.Author = "nobody" },
		func(p *Proposal) { p.Author = "<a@example.com>" },
		func(p *Proposal) { p.Author = "a\nparent <a@example.com>" },
		func(p *Proposal) { p.Changes = append(p.Changes, p.Changes...) },
	} {
		p := proposal(head(t, w), files{"b": "1"})
		spoil(&p)
		if _, err := w.Land(t.Context(), p); !errors.Is(err, ErrBadProposal) {
			t.Errorf("proposal %d gave %v", i, err)
		}
	}
	for path, size := range map[string]int64{"huge": MaxFileSize + 1, "d": 1, "x/../y": 1, "x//y": 1, "x/.git/config": 1} {
		p := proposal(head(t, w), files{path: "1"})
		p.Changes[0].Size = size
		if _, err := w.Land(t.Context(), p); wantError[*RefusedError](t, err).Path != path {
			t.Errorf("%s gave %v", path, err)
		}
	}
	if listing(t, r.dir) != before {
		t.Fatal("the repository was written")
	}
}

func TestRefusalsAgreeWithFsck(t *testing.T) {
	t.Parallel()
	var cases []Change
	add := func(path, content string, mode filemode.FileMode) {
		c := changesOf(files{path: fmt.Sprintf("#%d\n%s", len(cases), content)})[0]
		c.New.Mode = mode
		cases = append(cases, c)
	}
	for _, name := range []string{".git", ".GIT", "git~1", "git~2", ".git. ", ".git:x", `a\.git`, ".g\u200cit", ".git\xff", ".gitx", "a\nb", "-", ".gitmodules/x", ".gitignore/x", ".gitattributes/x"} {
		add(name, "", filemode.Regular)
	}
	for _, name := range []string{".gitmodules", ".GITMODULES .", "gitmod~1", "gitmod~5", "gi7eba~9", "gi7~1234", ".gitignore", ".gitattributes"} {
		add(name, "", filemode.Symlink)
	}
	for _, setting := range []string{"url = https://example.com/x", "url = -x", "url = ../x", "url = ../../:x", "url = ./%0a", "url = https:///x", "url = http::example.com",
		"url = git@example.com:x", "path = -x", "path = x", "update = !x", "update = merge", "[submodule \"../x\"]\npath = x", "[broken"} {
		add(".gitmodules", "[submodule \"s\"]\n"+setting+"\n", filemode.Regular)
	}
	add(".gitattributes", strings.Repeat("x", maxAttributeLine)+"\n", filemode.Regular)
	add(".gitattributes", strings.Repeat("x", maxAttributeLine+1)+"\n", filemode.Regular)

	w := open(t, Options{})
	for _, c := range cases {
		d := w.newDraft()
		tree, err := d.apply(EmptyTree, []Change{c})
		must(t, err)
		refusal := d.check(c)
		r := newRepo(t, nil)
		r.write(files{"object": readAll(t, c.Open)})
		r.git("hash-object", "-w", "object")
		for _, tree := range d.trees {
			r.write(files{"object": string(encodeTree(tree.all))})
			r.git("hash-object", "-w", "--literally", "-t", "tree", "object")
		}
		r.git("tag", "tree", tree.String())
		fsck := exec.Command("git", "fsck", "--strict")
		fsck.Dir, fsck.Env = r.dir, testenv.GitEnv()
		if out, err := fsck.CombinedOutput(); (err != nil) != (refusal != nil) {
			t.Errorf("%q, %.60q: we say %v, and git says %s", c.Path, readAll(t, c.Open), refusal, out)
		}
	}
}
