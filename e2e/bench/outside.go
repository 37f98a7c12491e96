//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/e2e/rig"
)

const outsideFiles = 10_000

// outsideConfig syncs the folder in, and publishes to the directory out.
const outsideConfig = `[workspace.w]
store = "store.git"
[workspace.w.source.in]
from = %q
at = "in"
[[workspace.w.publish]]
to = "out"
`

// outsideRows compares sync with committing the same folder with git, and publish with checking it out.
func outsideRows(b *bench) {
	in, tree, edits := b.tempDir(""), map[string]string{}, 0
	for i := range outsideFiles {
		tree[syntheticPath(i)] = string(syntheticContent(i))
	}
	check(rig.WriteTree(in, tree))
	edit := func() {
		edits++
		check(os.WriteFile(filepath.Join(in, syntheticPath(0)), fmt.Appendf(nil, "edit %d\n", edits), 0o666))
	}
	start := func() server {
		dir := b.tempDir("")
		git(dir, "init", "-q", "--bare", "store.git")
		check(os.WriteFile(filepath.Join(dir, "wsfsd.toml"), fmt.Appendf(nil, outsideConfig, in), 0o600))
		return b.serve("", "--config", filepath.Join(dir, "wsfsd.toml"))
	}
	time := func(work func()) sample {
		unix.Sync()
		return once(0, work)
	}
	timeCommand := func(s server, command, want string) sample {
		return time(func() { out := s.run(command); expect(strings.Contains(out, want), "%s printed %q", command, out) })
	}
	newRepo := func() string {
		repo := b.tempDir("")
		git(repo, "init", "-q", "--bare")
		return repo
	}
	commit := func(repo string) {
		git(in, "--git-dir", repo, "--work-tree", ".", "add", "-A")
		git(in, "--git-dir", repo, "--work-tree", ".", "-c", "gc.auto=0", "commit", "-qm", "Sync", "--allow-empty")
	}
	checkOut := func(repo, dir string) {
		git(dir, "--git-dir", repo, "--work-tree", ".", "reset", "-q", "--hard", "FETCH_HEAD")
	}
	fetch := func(repo, from string) { git(repo, "fetch", "-q", from) }
	scoped := func(name string, round func() sample) contender {
		return contender{name: name, round: func() (s sample) {
			check(b.scope(func() { s = round() }))
			return s
		}}
	}
	all, one, ahead := fmt.Sprint(outsideFiles, " added"), "1 updated", goal{metric: wallTime, times: 1}

	b.compare("sync of 10,000 files, first", ahead,
		scoped("wsfsd", func() sample { return timeCommand(start(), "sync", all) }),
		scoped("git add and commit", func() sample { repo := newRepo(); return time(func() { commit(repo) }) }))

	s, repo, clone, out := start(), newRepo(), newRepo(), b.tempDir("")
	s.run("sync")
	commit(repo)
	b.compare("sync of 10,000 files, one changed", ahead,
		contender{name: "wsfsd", round: func() sample { edit(); return timeCommand(s, "sync", one) }},
		contender{name: "git add and commit", round: func() sample { edit(); return time(func() { commit(repo) }) }})

	b.compare("publish of 10,000 files, first", ahead,
		scoped("wsfsd", func() sample { s := start(); s.run("sync"); return timeCommand(s, "publish", all) }),
		scoped("git reset --hard", func() sample {
			clone, out := newRepo(), b.tempDir("")
			fetch(clone, repo)
			return time(func() { checkOut(clone, out) })
		}))

	s.run("publish")
	fetch(clone, repo)
	checkOut(clone, out)
	b.compare("publish of 10,000 files, one changed", ahead,
		contender{name: "wsfsd", round: func() sample { edit(); s.run("sync"); return timeCommand(s, "publish", one) }},
		contender{name: "git reset --hard", round: func() sample {
			edit()
			commit(repo)
			fetch(clone, repo)
			return time(func() { checkOut(clone, out) })
		}})
}
