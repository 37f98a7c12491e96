//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/wsfsd/wsfsd/e2e/rig"
)

// runRows builds this project's own binary, in a session and in a checkout.
func runRows(b *bench) {
	repo, tree, home := filepath.Join(b.tempDir(""), "repo.git"), b.tempDir(""), b.tempDir("")
	git("", "clone", "--quiet", must(rig.Root()), tree)
	check(os.RemoveAll(filepath.Join(tree, ".git")))
	check(rig.ImportRepo(repo, tree))
	s := b.serve("", repo)

	var first, later []sample
	for range b.rounds {
		s.run("new", "fresh")
		first = append(first, once(0, func() { s.run("run", "fresh", "--", "true") }))
		later = append(later, once(0, func() { s.run("run", "fresh", "--", "true") }))
		s.run("close", "fresh")
	}
	b.limit("true", "ms", median(later).wall.Seconds()*1000, 50)
	b.limit("true, first in a session", "ms", median(first).wall.Seconds()*1000, 50)

	goRoot, modules := must(rig.GoRoot()), must(rig.Output(exec.Command("go", "env", "GOMODCACHE")))
	env := []string{"PATH=" + goRoot + "/bin:/usr/bin:/bin", "GOMODCACHE=" + modules, "GOFLAGS=-buildvcs=false", "GOPROXY=off", "CGO_ENABLED=0"}
	run := []string{"run", "main", "--show", goRoot, "--show", modules}
	for _, variable := range env {
		run = append(run, "--env", variable)
	}
	const build = "go build -o bin/wsfsd ./cmd/wsfsd"
	for _, row := range []struct{ name, script string }{
		{"warm build, nothing changed", build},
		{"warm build, one file changed", `echo "var _ = $(date +%s%N)" >>cmd/wsfsd/main.go; ` + build},
		{"warm build, a package that others import changed", `echo "var Edit$(date +%s%N) int" >>internal/shell/parse.go; ` + build},
	} {
		b.compare(row.name, goal{metric: wallTime, times: 0.84},
			contender{name: "wsfsd", round: func() sample {
				return once(0, func() { s.run(append(run, "--", "sh", "-ec", row.script)...) })
			}},
			contender{name: "local disk", round: func() sample {
				cmd := exec.Command("sh", "-ec", row.script)
				cmd.Dir, cmd.Env = tree, slices.Concat(env, []string{"HOME=" + home})
				return once(0, func() { must(rig.Output(cmd)) })
			}})
	}
}
