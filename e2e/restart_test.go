package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

func TestEditsSurviveKillAndBecomeCommit(t *testing.T) {
	const edits = `echo '// edited' >>src/sort/sort.go
		sed -i s/Copyright/Copyleft/ LICENSE
		printf X | dd of=src/fmt/print.go bs=1 seek=5000 conv=notrunc status=none
		truncate -s 100 README.md
		rm PATENTS; rm -r src/container
		mv src/hash src/digest
		chmod +x VERSION; chmod -x src/make.bash
		mkdir -p new/deep
		printf '#!/bin/sh\necho run' >new/deep/run.sh; chmod +x new/deep/run.sh
		ln -s ../VERSION new/link; ln -s nowhere dangling
		ln go.env new/hard
		rm SECURITY.md; mkdir SECURITY.md; : >SECURITY.md/empty
		head -c 300000 /bin/bash >new/binary
		printf 'a\r\nb' >'new/odd "name" é'`
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		repo := newGoRepo(t)
		s := serve(t, repo)
		s.run("new", "work")
		m := g.mount(s, kind, "work")
		m.run(edits)
		s.crash()

		// Git itself says what the same edits come to.
		reference := checkout(t, repo)
		_, err := rig.Output(exec.Command("bash", "-ec", "umask 022; cd "+rig.Quote(reference)+"\n"+edits))
		check(t, err)
		testenv.Git(t, reference, "add", "--all")
		want := testenv.Git(t, reference, "write-tree")

		m.remount()
		for _, path := range []string{"LICENSE", "README.md", "SECURITY.md", "dangling", "new", "src/digest", "src/fmt", "src/sort"} {
			m.prints("diff -r --no-dereference "+path+" "+filepath.Join(reference, path), "")
		}
		equal(t, "the changed paths", s.run("diff", "work", "--name-status"),
			testenv.Git(t, reference, "diff", "--cached", "--name-status", "--no-renames"))

		patch := filepath.Join(tempDir(t), "patch")
		check(t, os.WriteFile(patch, []byte(s.run("diff", "work")+"\n"), 0o644))
		testenv.Git(t, reference, "reset", "--quiet", "--hard")
		testenv.Git(t, reference, "apply", "--index", patch)
		equal(t, "the tree after git apply", testenv.Git(t, reference, "write-tree"), want)

		parent := testenv.Git(t, repo, "rev-parse", "main")
		commit := s.commit("work")
		equal(t, "the branch, its parent and its tree", testenv.Git(t, repo, "rev-parse", "main", "main^", "main^{tree}"),
			strings.Join([]string{commit, parent, want}, "\n"))
		testenv.Git(t, repo, "fsck", "--strict")
	})
}

type committed struct {
	Commit string `json:"commit"`
}

// commit runs `wsfsd commit`, and returns the commit's id.
func (s *server) commit(session string) string {
	s.t.Helper()
	result, err := rig.JSON[committed](s.Server, "commit", session, "-m", "Edit")
	check(s.t, err)
	return result.Commit
}

func TestOpenFileAcrossKill(t *testing.T) {
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		s, _ := serveSession(t, files{})
		m := g.mount(s, kind, "work")
		m.run("exec 3>log; echo synced >&3; sync log")
		s.crash()
		want := "synced\n"
		if kind.survivesRestart {
			m.run("echo after >&3; sync log; echo cached >&3")
			s.crash()
			m.run("echo last >&3")
			want += "after\ncached\nlast\n"
		}
		m.run("exec 3>&-")
		equal(t, "the file", content(t, s.s3(s.access("work")), "log"), want)
	})
}

func TestInodeNumberIsStable(t *testing.T) {
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		s, _ := serveSession(t, files{"dir/file": "base\n", "dir/untouched": ""})
		m := g.mount(s, kind, "work")
		identity := func(dir, file string) string {
			m.remount() // so that the server answers
			return m.run("stat -c %i " + dir + " " + file + "; stat -c '%i %.9Y' " + dir + "/untouched")
		}
		want := identity("dir", "dir/file")

		m.run("echo edit >>dir/file")
		equal(t, "after the first write", identity("dir", "dir/file"), want)
		m.run("ln dir/file link")
		equal(t, "through a link", identity("dir", "link"), want)
		m.run("mv dir/file dir/renamed; mv dir moved")
		equal(t, "after a rename", identity("moved", "moved/renamed"), want)
		s.commit("work")
		equal(t, "after a commit", identity("moved", "moved/renamed"), want)
		s.crash()
		equal(t, "after a kill", identity("moved", "moved/renamed"), want)
		check(t, s.Stop())
		check(t, s.Start())
		equal(t, "after a clean restart", identity("moved", "link"), want)
	})
}

func TestDeadGuestLeavesNoTraceOfUnlinkedFiles(t *testing.T) {
	eachMount(t, func(t *testing.T, g *guest, kind mountKind) {
		s, repo := serveSession(t, files{"dir/base": "base\n", "dir/kept": ""})
		m := g.mount(s, kind, "work")
		m.run("exec 3<dir/base 4>dir/new; echo data >&4; sync dir/new; rm dir/base dir/new")
		if kind.protocol == rig.NFS3 {
			m.prints("ls -d dir/.nfs* | wc -l", "2")
		}
		g.powerOff()
		equal(t, "the diff", s.run("diff", "work", "--name-status"), "D\tdir/base")
		equal(t, "the commit", testenv.Git(t, repo, "ls-tree", "-r", "--name-only", s.commit("work")), "dir/kept")
	})
}
