package e2e

import (
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/internal/testenv"
)

var gitProject = files{
	".gitignore": "/build/\n", "build/tracked": "base\n",
	"dir/one": "one\n", "dir/two": "two\n", "dir/sub/it's é": "base\n", "lines": "1\n2\n3\n4\n5\n6\n7\n",
}

// status fails the test unless git status, at its first try, prints these lines.
func (m *mount) status(lines ...string) {
	m.t.Helper()
	m.prints("git -c core.quotePath=false status --porcelain", strings.Join(lines, "\n"))
}

func TestGitWorksForTheOwner(t *testing.T) {
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		s, repo := serveSession(t, gitProject, "--git", "--owner", "1000:1000")
		refs := testenv.Git(t, repo, "for-each-ref")
		m := g.mount(s, kind, "work")
		m.run(`git() { as_user git "$@"; }`)
		m.status()
		m.prints("git log --format=%H", testenv.Git(t, repo, "rev-parse", "main"))

		m.prints("echo edit >dir/one; git diff --numstat", "1\t1\tdir/one")
		m.prints("git stash --quiet; cat dir/one", "one")
		m.run("git checkout --quiet -b feature; git stash pop --quiet; as_user touch added; git add --all; git commit --quiet -m Mine")
		m.prints("git fsck --strict --no-dangling --no-progress; git show --format=%s --name-only", "Mine\n\nadded\ndir/one")
		// git indexes a file that it makes after the hook has answered. Then it is gone again.
		m.run("git checkout --quiet main; git checkout --quiet feature; rm added")
		m.status(" D added")

		equal(t, "the repository's refs", testenv.Git(t, repo, "for-each-ref"), refs)
		s.run("rollback", "work")
		contains(t, s.fails(1, "close", "work"), `".git"`)
	})
}

// git 2.32 to 2.42 get this wrong about once in 16 runs, by where the stack lies.
func TestGitDiffWithACommitShowsNoFalseDeletions(t *testing.T) {
	t.Parallel()
	g := thisMachine(t)
	s, _ := serveSession(t, gitProject, "--git")
	m := g.mountFUSE(s, "work")
	m.run("echo edit >lines; git config alias.d diff")
	m.prints(`for i in $(seq 40); do for args in 'diff HEAD' 'd main -- .' '-C dir diff HEAD ..'; do
		git status >/dev/null; git -c diff.relative=false $args | grep ^diff; done; done | sort | uniq -c | xargs`, "120 diff --git a/lines b/lines")
}

func TestGitStatusSeesEveryChangeAtOnce(t *testing.T) {
	eachMount(t, func(t *testing.T, g *guest, kind mountKind) {
		testenv.Need(t, "busybox", "busybox")
		s, _ := serveSession(t, gitProject, "--git", "--owner", "0:0")
		// With this, only the hook can make the client see an outside change within the test.
		dir := mountPoint()
		line := s.run("mount-cmd", "work", dir, "--proto", string(kind.protocol), "--host", g.Host)
		m := g.mountWith(kind, dir, strings.Replace(line, "actimeo=3", "actimeo=600", 1))
		outside := s.p9(s.access("work"))

		for _, hook := range []string{"sh", "busybox"} {
			if hook == "busybox" {
				m.run(`tools=$(mktemp -d); busybox --install -s $tools; git config core.fsmonitor "PATH=$tools $tools/sh .git/wsfsd-fsmonitor"`)
			}
			m.run("touch -c build/tracked dir/* dir/sub/*; ls -lR >/dev/null; refused 'No such' stat dir/new")
			m.status()
			for _, path := range []string{"build/tracked", "dir/sub/it's é", "dir/new"} {
				check(t, outside.WriteFile(path, []byte("edit\n")))
			}
			check(t, outside.Rename("dir/two", "dir/one"))
			m.run("exec 3>>lines; echo unflushed >&3")
			m.status(" M build/tracked", " M dir/one", ` M "dir/sub/it's é"`, " D dir/two", " M lines", "?? dir/new")
			m.run("exec 3>&-")
			s.run("rollback", "work")
			m.status()
		}
		// The hook answers with paths, and not with the "/" that has git look at everything.
		m.prints(`ask() { sh -c "$(git config core.fsmonitor) 2 $1" | tr '\0' '\n'; }
			token=$(ask "$(ask '' | sed -n 1p)" | sed -n 1p); echo edit >lines; ask $token | sed 1d`, "lines")
	})
}

func TestGitFollowsTheSession(t *testing.T) {
	eachMount(t, func(t *testing.T, g *guest, kind mountKind) {
		s, repo := serveSession(t, gitProject, "--git", "--owner", "0:0")
		m := g.mount(s, kind, "work")
		m.run("sed -i s/1/a/ lines; mv dir/sub moved")
		edited := []string{` D "dir/sub/it's é"`, " M lines", "?? moved/"}
		m.status(edited...)
		s.run("checkpoint", "work", "edited")

		s.run("new", "other")
		check(t, s.p9(s.access("other")).WriteFile("lines", []byte("1\n2\n3\n4\n5\n6\nb\n")))
		s.commit("other")
		s.commit("work")
		m.status()
		m.prints("git diff --numstat HEAD^ -- lines", "1\t1\tlines")

		s.run("rebase", "work")
		m.status()
		m.prints("git rev-parse HEAD", testenv.Git(t, repo, "rev-parse", "main"))

		s.run("fork", "work", "forked")
		s.crash()
		m.restarted()
		fork := g.mount(s, kind, "forked")
		fork.run("rm dir/one")
		fork.status(" D dir/one")
		m.status()

		s.run("rollback", "work", "--to", "edited")
		m.status(edited...)
		s.run("rollback", "forked")
		fork.status()
		fork.unmount()
		s.run("close", "forked")
		fork.run("mount -t tmpfs none " + fork.dir) // for the cleanup to unmount
	})
}

func TestGitIsRefusedWithOnly(t *testing.T) {
	t.Parallel()
	s := serve(t, newRepo(t, gitProject))
	contains(t, s.fails(4, "new", "work", "--git", "--only", "dir/**"), "the history would show")
}
