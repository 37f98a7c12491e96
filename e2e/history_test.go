package e2e

import (
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/internal/testenv"
)

// project builds app from source, by way of an object file. Neither is tracked.
var project = files{
	".gitignore": "/app\n/build/\n",
	"Makefile":   "app: build/object\n\tcp $< $@\nbuild/object: source\n\tmkdir -p build; tr a-z A-Z <$< >$@\n",
	"source":     "first\n",
}

const (
	upToDate  = "make --question"
	outOfDate = "make --question; (($? == 1))"
	rebuild   = "make >/dev/null 2>&1; cat app"
)

func TestMakeAcrossCommitRestartAndRollback(t *testing.T) {
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		testenv.Need(t, "make", "make")
		s, _ := serveSession(t, project)
		m := g.mount(s, kind, "work")
		m.prints("echo second >source; "+rebuild, "SECOND")
		s.commit("work")
		s.crash()
		m.remount()
		m.run(upToDate)

		m.run("echo third >source")
		s.run("checkpoint", "work", "edited")
		m.prints(rebuild, "THIRD")
		s.run("rollback", "work", "--to", "edited")
		m.sees("[[ $(<app) == SECOND ]] && { " + outOfDate + "; }")
		m.prints(rebuild, "THIRD")

		// The outputs are ignored, so they stay, and must not pass for the base's.
		s.run("rollback", "work")
		m.sees(outOfDate)
		m.prints(rebuild, "SECOND")
	})
}

func TestMakeHasNothingToDoInFork(t *testing.T) {
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		testenv.Need(t, "make", "make")
		s, _ := serveSession(t, project)
		m := g.mount(s, kind, "work")
		m.prints(rebuild, "FIRST")
		s.run("fork", "work", "forked")
		fork := g.mount(s, kind, "forked")
		const times = "find . -type f -printf '%T@ %P\n' | sort"
		fork.prints(upToDate+"; "+times, m.run(times))

		fork.prints("echo forked >source; "+rebuild, "FORKED")
		m.prints(upToDate+"; cat app", "FIRST")
	})
}

func TestLiveMountSeesRollback(t *testing.T) {
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		s, _ := serveSession(t, files{"dir/edited": "base\n", "dir/removed": "base\n"})
		m := g.mount(s, kind, "work")
		m.run("cd dir; echo edit >edited; rm removed; echo new >added")
		m.shows("added:new edited:edit")
		m.run("refused 'No such' stat removed")
		s.run("checkpoint", "work", "edited")

		s.run("rollback", "work")
		m.shows("edited:base removed:base")
		s.run("rollback", "work", "--to", "edited")
		m.shows("added:new edited:edit")
		m.run("echo more >>edited")
		equal(t, "a write after the rollback", content(t, s.s3(s.access("work")), "dir/edited"), "edit\nmore\n")
	})
}

// shows waits until the shell's directory holds just these lines, each as "file:line".
func (m *mount) shows(lines string) {
	m.t.Helper()
	m.sees(`got=$(grep -H . * | paste -sd ' '); echo "$got"; [[ $got == '` + lines + `' ]]`)
}

func TestLiveMountSeesRebase(t *testing.T) {
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		s, _ := serveSession(t, files{"dir/both": "1\n2\n3\n4\n5\n", "dir/edited": "base\n", "dir/removed": "base\n"})
		m := g.mount(s, kind, "work")
		m.run("cd dir; sed -i s/1/a/ both; refused 'No such' stat added")
		m.shows("both:a both:2 both:3 both:4 both:5 edited:base removed:base")

		s.run("new", "other")
		other := s.p9(s.access("other"))
		check(t, other.WriteFile("dir/both", []byte("1\n2\n3\n4\nb\n")))
		check(t, other.WriteFile("dir/edited", []byte("edit\n")))
		check(t, other.WriteFile("dir/added", []byte("new\n")))
		check(t, other.Remove("dir/removed"))
		s.commit("other")

		s.run("rebase", "work")
		m.shows("added:new both:a both:2 both:3 both:4 both:b edited:edit")
		equal(t, "the diff", s.run("diff", "work", "--name-status"), "M\tdir/both")
	})
}

func TestSessionsOutliveRewrittenAndCollectedBranch(t *testing.T) {
	eachMount(t, func(t *testing.T, g *guest, kind mountKind) {
		large := noise(1, 3<<20)
		s, repo := serveSession(t, files{"dir/edited": "base\n", "dir/unread": "unread\n", "large": string(large)})
		s.run("new", "landed")
		landed := s.p9(s.access("landed"))
		check(t, landed.WriteFile("dir/edited", []byte("landed\n")))
		s.commit("landed")
		check(t, landed.WriteFile("dir/edited", []byte("later\n")))
		m := g.mount(s, kind, "work")
		m.run("echo edit >>dir/edited")

		testenv.Git(t, repo, "fetch", "--quiet", newRepo(t, files{"unrelated": ""}), "+main:main")
		testenv.Git(t, repo, "reflog", "expire", "--expire=now", "--all")
		testenv.Git(t, repo, "gc", "--quiet", "--prune=now")

		for range 2 {
			m.prints("cat dir/*; sha256sum <large", "base\nedit\nunread\n"+digest(large)+"  -")
			contains(t, s.run("diff", "work"), "\n base\n+edit")
			contains(t, s.run("diff", "landed"), "\n-landed\n+later")
			s.crash()
			m.remount()
		}
		s.run("rollback", "landed")
		equal(t, "the base of the session that committed", content(t, s.p9(s.access("landed")), "dir/edited"), "landed\n")
	})
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q lacks %q", text, part)
	}
}
