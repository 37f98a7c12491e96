package session

import (
	"context"
	"io/fs"
	"testing"
)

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
	d.prints("1\t1\ta/lines", "diff", "--numstat", "HEAD^", "HEAD")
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
