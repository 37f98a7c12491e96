package session

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/wsfsd/wsfsd/internal/testenv"
)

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
