//go:build linux

package main

import (
	"os"
	"os/exec"

	"github.com/wsfsd/wsfsd/e2e/rig"
)

// shellRows times `wsfsd sh`, from its start to its exit, beside bash on a checkout.
func shellRows(b *bench) {
	s, dir := b.serve("", b.cloneRepo()), b.checkout("main", b.tempDir(""))
	s.run("new", "work")
	for _, row := range []struct{ name, script string }{
		{"rg", "rg -n ErrDeadlineExceeded . | wc -l"},
		{"find", "find . -name '*_test.go' | wc -l"},
		{"cat", "find . -type f -exec cat {} + | wc -c"},
	} {
		bash := func() string {
			cmd := exec.Command("bash", "-c", row.script)
			cmd.Dir, cmd.Env = dir, append(os.Environ(), "LC_ALL=C")
			return must(rig.Output(cmd))
		}
		want := bash()
		b.compare(row.name+" over the tree", goal{metric: wallTime},
			contender{name: "wsfsd", round: func() sample {
				return once(0, func() {
					got := s.run("sh", "work", row.script)
					expect(got == want, "%s printed %s, and in bash %s", row.script, got, want)
				})
			}},
			contender{name: row.name + " on a checkout", round: func() sample { return once(0, func() { bash() }) }})
	}
}
