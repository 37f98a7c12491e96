package session

import (
	"errors"
	"fmt"
	"syscall"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/rules"
)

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

	s = serve(t, gitProject, func(hiding *server) { hiding.rules = []rules.Rule{{Path: "run", Hide: true}} })
	refused("under a rule", errOf(s.New(s.ctx, "work", Settings{Git: true})))
	if len(s.List()) > 0 {
		t.Error("a refusal left a session")
	}
}

func TestANewHidingRuleHidesTheGitUntilItIsLifted(t *testing.T) {
	t.Parallel()
	s := serve(t, gitProject)
	d := s.beginGit("work")
	d.write(files{"a.b/x": "stashed\n"})
	d.git("stash")
	s.land("theirs", files{"theirs": ""})
	d.write(files{"first": ""})
	d.commit() // so the .git has a tree that is in no commit
	head, had := d.stat(".git/HEAD").Ino, d.session().meta.Base.Git

	s.rules = []rules.Rule{{Path: "secret", Hide: true}, {Path: "**/HEAD", Show: true}}
	s.restart()
	d.write(files{"second": ""})
	d.commit()
	must(d.session().Rebase(s.ctx))
	for _, u := range []user{d.user, d.fork("fork")} {
		s.catchUpGit(s.ctx)
		u.expect(with(gitProject, files{"theirs": "", "first": "", "second": ""}))
		expectError(t, "by number", errOf(u.session().FS().GetAttr(&vfs.Caller{}, head)), syscall.ESTALE)
		if now := u.session().meta.Base.Git; now.Head != had.Head || now.Bytes != had.Bytes {
			t.Error("a hidden .git was given more history")
		}
	}
	if _, unsaved := errors.AsType[*UnsavedError](d.session().Close(s.ctx, false)); !unsaved {
		t.Fatal("a stash was thrown away")
	}
	s.pass(2 * oldFor)
	s.keepUp()
	s.sweepPins()
	s.git("gc", "--prune=now")

	s.rules = nil
	s.restart()
	s.catchUpGit(s.ctx)
	d.status()
	d.prints(s.git("rev-parse", "main"), "rev-parse", "HEAD")
	d.prints("stashed", "show", "stash:a.b/x")
}

func TestGitWorksUnderRulesForTheWholeTree(t *testing.T) {
	t.Parallel()
	d := serve(t, gitProject, func(s *server) {
		s.rules = []rules.Rule{{Path: "**", Deny: rules.AllOps, MaxSize: 50}, {Path: "a", Writable: true}, {Path: ".git/hooks", Deny: rules.AllOps}}
	}).beginGit("work")
	d.write(files{"a/new": "new\n"})
	d.git("add", "a")
	d.git("commit", "-qm", "Mine")
	d.log("Mine", "Start")
	expectError(t, "a rule of its own", d.tryWrite(".git/hooks/pre-commit", ""), syscall.EACCES)
	expectError(t, "a way round", d.tree().Rename("run", ".git/run"), syscall.EACCES)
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
