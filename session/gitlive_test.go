package session

import (
	"maps"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/rules"
	"github.com/wsfsd/wsfsd/workspace/source"
	"github.com/wsfsd/wsfsd/workspace/source/live"
	"github.com/wsfsd/wsfsd/workspace/source/sourcetest"
)

// showLive restarts the server with a writable source at each path.
func (s *server) showLive(src source.Source, paths ...string) {
	var mounts []source.Mount
	for _, at := range paths {
		mounts = append(mounts, source.Mount{Source: src, Settings: source.Settings{At: at, Mode: source.Live, Writable: true}})
	}
	set := live.New(must(source.Prepare(mounts)), live.Options{Scratch: s.t.TempDir()})
	s.t.Cleanup(func() { s.check(set.Close()) })
	s.opts.Live = func(*workspace.Workspace) []string { return paths }
	s.opts.Wrap = func(_ *workspace.Workspace, fsys vfs.FS, rules *rules.Set, owner vfs.Owner) vfs.FS {
		return set.Wrap(fsys, rules, owner)
	}
	s.restart()
	s.catchUpGit(s.ctx)
}

func TestGitLeavesLiveSourcesAlone(t *testing.T) {
	t.Parallel()
	theirs := sourcetest.Files{"deep": "the source's\n", "d/page": "page\n"}
	s, src := serve(t, with(gitProject, files{"a/b/covered": "covered\n"})), sourcetest.NewMemory(theirs, false)
	before := s.beginGit("before")
	before.write(files{".git/info/exclude": "mine"})
	other := s.begin("other")
	other.write(files{"a/b/later": "later\n"})
	s.showLive(src, "a/b", "in/[odd] *name ")
	after := s.beginGit("after")
	other.commit()

	for _, d := range []*desk{before, after} {
		must(d.session().Rebase(s.ctx))
		d.status()
		d.prints("", "-c", "core.fsmonitor=false", "status", "--porcelain")
		d.write(files{"in/new": "new\n", "a/lines": "edited\n"})
		d.git("add", "-A")
		d.status("M  a/lines", "A  in/new")
		d.git("reset", "-q", "--hard")
		d.git("clean", "-fdq")
		if got := src.Files(); !maps.Equal(got, theirs) {
			t.Fatalf("git left %q in the source", got)
		}
	}
	s.check(after.session().Close(s.ctx, false))

	s.showLive(nil)
	before.write(files{"mine": "", "a/b/deep": "edited\n", "a/b/new": ""})
	before.status(" M a/b/deep", "?? a/b/new")
}

func TestALiveSourceLeavesAnUnbornBranchUnborn(t *testing.T) {
	t.Parallel()
	d := serve(t, nil).beginGit("work")
	d.showLive(sourcetest.NewMemory(sourcetest.Files{"page": ""}, false), "src")
	d.prints("", "-c", "core.fsmonitor=false", "status", "--porcelain")
	d.sound()
}
