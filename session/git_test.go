package session

import (
	"errors"
	"fmt"
	"testing"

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
