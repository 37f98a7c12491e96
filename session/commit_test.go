package session

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

func TestACommitHoldsExactlyTheEdits(t *testing.T) {
	u := serve(t, sampleFiles()).begin("work")
	u.write(files{"a": "two\n", "c/a": "nested\n", "new/run": "#!/bin/sh\n", "new/link": "-> run", "new/empty": ""})
	u.remove("c/d/f", "a-c", "d/link")
	u.write(files{"a-c": "was a directory", "d/link/x": "was a symlink"})
	u.check(u.tree().Rename("e", "moved"))
	changes := []string{
		"M a", "A a-c", "D a-c/y", "D c/d/f/g", "D d/link", "A d/link/x", "D e/same/x", "A moved/same/x", "A new/empty", "A new/link", "A new/run",
	}
	u.expectDiff(changes...)
	before, attr := u.files(), u.stat("a")

	if result := u.commit(); result.Commit.String() != u.git("rev-parse", "main") || result.Files != len(changes) {
		t.Errorf("%+v", result)
	}
	u.git("fsck", "--strict")
	if got, want := u.git("rev-parse", "main^{tree}"), (&server{t: t, repo: newRepo(t, before)}).git("rev-parse", "main^{tree}"); got != want {
		t.Errorf("the commit has tree %s, and git makes %s of the same files", got, want)
	}
	u.restart()
	u.expect(before)
	u.expectDiff()
	if u.stat("a") != attr {
		t.Errorf("the commit changed the file's attributes")
	}
	if result := u.commit(); !result.Commit.IsZero() {
		t.Errorf("a second commit made %s", result.Commit)
	}
}

func TestWhatStaysOutOfACommit(t *testing.T) {
	u := serve(t, files{".gitignore": "out/\n*.o\n", "forced.o": "1", "out/forced": "1", "._tracked": "1"}).begin("work")
	u.write(files{
		"forced.o": "2", "out/forced": "2", "._tracked": "2", "nested/file": "in a nested repository", "sub/.gitignore": "!keep.o\n", "sub/keep.o": "k",
		"main.o": "x", "out/deep/x": "x", "nested/.git/HEAD": "x", ".DS_Store": "x", "._fork": "x", ".nfs0123456789abcdef01234567": "x",
	})
	tree := u.tree()
	u.check(errOf(tree.FS.Create(&tree.Caller, vfs.Root, "fifo", vfs.NewNode{Mode: vfs.TypeFIFO})))
	u.expectDiff("M ._tracked", "M forced.o", "A nested/file", "M out/forced", "A sub/.gitignore", "A sub/keep.o")
	before := u.files()
	if left := u.commit().LeftOut; left.Paths != 6 {
		t.Errorf("left out %+v", left)
	}
	u.expect(before)

	// A directory that was found clean is looked at again when the rules above it change.
	u.write(files{"sub/other.o": "o"})
	u.expectDiff()
	u.expectDiff()
	u.write(files{".gitignore": "out/\n"})
	u.expectDiff("M .gitignore", "A main.o", "A sub/other.o")
}

func TestAChangeThroughOneHardLinkShowsAtAll(t *testing.T) {
	u := serve(t, files{"a/f": "1", "b/other": "x"}).begin("work")
	tree := u.tree()
	_, _, err := tree.FS.Link(&tree.Caller, u.stat("a/f").Ino, u.stat("b").Ino, "g", vfs.Version{})
	u.check(err)
	u.commit()
	u.expectDiff()
	u.write(files{"b/g": "2"})
	u.expectDiff("M a/f", "M b/g")
}

func TestACommitRefusesWhatGitCannotHold(t *testing.T) {
	for _, path := range []string{".GIT/config", "git~1", "huge"} {
		u := serve(t, sampleFiles()).begin("work")
		u.write(files{path: "x"})
		if tree := u.tree(); path == "huge" {
			u.check(errOf(tree.FS.SetAttr(&tree.Caller, u.stat(path).Ino, vfs.SetAttr{Fields: vfs.FieldSize, Size: 1 << 60})))
		}
		var refused *workspace.RefusedError
		if _, err := u.tryCommit(); !errors.As(err, &refused) || refused.Path != path {
			t.Errorf("%s: %v", path, err)
		}
		u.rollback("")
		u.expect(sampleFiles())
	}
}

func lines(edits map[int]string) string {
	var text strings.Builder
	for i := range 30 {
		fmt.Fprintln(&text, "line", i, edits[i])
	}
	return text.String()
}

func TestASecondCommitKeepsAnothersLines(t *testing.T) {
	s := serve(t, files{"f": lines(nil)})
	a, b := s.begin("aaa"), s.begin("bbb")
	a.write(files{"f": lines(map[int]string{2: "a"})})
	b.write(files{"f": lines(map[int]string{20: "b"})})
	a.commit()
	b.expectDiff("M f")
	b.commit()
	b.expect(files{"f": lines(map[int]string{20: "b"})})
	s.restart()
	s.git("gc", "--prune=now")
	b.write(files{"f": lines(map[int]string{20: "b", 25: "again"})})
	b.commit()
	if got, want := s.git("show", "main:f")+"\n", lines(map[int]string{2: "a", 20: "b", 25: "again"}); got != want {
		t.Errorf("the branch has\n%s", got)
	}
}

func TestAHundredSessionsCommitAtOnce(t *testing.T) {
	s := serve(t, sampleFiles())
	var wg sync.WaitGroup
	for i := range 100 {
		u := s.begin(fmt.Sprint("agent-", i))
		u.write(files{"c/" + u.name: u.name})
		wg.Go(func() {
			if _, err := u.tryCommit(); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if got := strings.Count(s.git("ls-tree", "main:c"), "agent-"); got != 100 {
		t.Errorf("%d landed", got)
	}
	s.git("fsck", "--strict")
}

func TestSessionsOutliveARewrittenBranch(t *testing.T) {
	s := serve(t, sampleFiles())
	a, b := s.begin("aaa"), s.begin("bbb")
	a.write(files{"a": "from a"})
	a.commit()
	must(b.session().Rebase(s.ctx))
	b.write(files{"c/a": "from b"})
	s.check(a.session().Close(s.ctx, false))
	s.git("update-ref", "refs/heads/main", s.git("commit-tree", "-m", "Rewritten", workspace.EmptyTree.String()))
	s.git("reflog", "expire", "--expire=now", "--all")
	s.git("gc", "--prune=now")
	s.restart()
	b.expect(with(sampleFiles(), files{"a": "from a", "c/a": "from b"}))
	b.expectDiff("M c/a")

	s.check(b.session().Close(s.ctx, true))
	if refs := s.git("for-each-ref", "refs/wsfsd"); refs != "" {
		t.Errorf("pins remain:\n%s", refs)
	}
}

func TestCloseSaysWhatWouldBeLost(t *testing.T) {
	u := serve(t, sampleFiles()).begin("work")
	u.write(files{"a": "edited", "out/x": "built"})
	for _, want := range []string{`1 uncommitted change ("a") and 1 ignored path ("out")`, `holds 1 ignored path`} {
		var unsaved *UnsavedError
		if err := u.session().Close(u.ctx, false); !errors.As(err, &unsaved) || !strings.Contains(err.Error(), want) {
			t.Fatal(err)
		}
		u.commit()
	}
	closed := u.session()
	u.check(closed.Close(u.ctx, true))
	expectError(t, "checkpoint", errOf(closed.Checkpoint("")), ErrNotFound)
	u.restart()
	expectError(t, "after a restart", errOf(u.Get("work")), ErrNotFound)
}

func TestDeletionsAreWorkUnlessNoFileIsLeft(t *testing.T) {
	u := serve(t, files{"a/b": "1", "a/c": "2", "link": "-> a"}).begin("work")
	u.remove("a/b")
	if err := u.session().Close(u.ctx, false); err == nil {
		t.Fatal("a deletion was thrown away")
	}
	u.remove("a/c")
	u.check(u.session().Close(u.ctx, false))
}

func TestNames(t *testing.T) {
	s := serve(t, nil)
	u := s.begin("work")
	for _, name := range []string{"", "ab", "Upper", "-dash", "dot.ted", strings.Repeat("x", 64)} {
		expectError(t, name, errOf(s.New(s.ctx, name, Settings{})), ErrBadName)
	}
	expectError(t, "taken", errOf(s.New(s.ctx, "work", Settings{})), ErrExists)
	expectError(t, "twice", errOf(u.session().Fork("one", "one")), ErrExists)
	expectError(t, "workspace", errOf(s.New(s.ctx, "other", Settings{Workspace: "nope"})), ErrNoWorkspace)
	for _, label := range []string{"5m", "auto-3", "-x", "a\nb"} {
		expectError(t, label, errOf(u.session().Checkpoint(label)), ErrBadName)
	}
	if len(s.List()) != 1 {
		t.Errorf("a refusal made a session")
	}
}
