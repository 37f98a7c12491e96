//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/wsfsd/wsfsd/e2e/rig"
)

const (
	readThrice = `for pass in 1 2 3; do find tree -type f -print0 | xargs -0 cat; done | wc -c`
	build      = `for source in c/*.c; do gcc -c $source -o ${source%.c}.o; done`
)

// delegationFiles returns whole folders of the repository, and a small C program.
func (b *bench) delegationFiles() map[string]string {
	files := map[string]string{}
	// From the end, since a sample would leave each file a folder of its own.
	all := b.repository().files
	for i := len(all) - 1; i >= 0 && len(files) < workloadFiles; i-- {
		if f := all[i]; f.size < 256*kib {
			files["tree/"+f.path] = string(must(os.ReadFile(filepath.Join(b.tree, f.path))))
		}
	}
	var includes strings.Builder
	for i := range 12 {
		files[fmt.Sprintf("c/%d.h", i)] = fmt.Sprintf("#define N%d %[1]d\n", i)
		fmt.Fprintf(&includes, "#include \"%d.h\"\n", i)
	}
	for i := range 4 {
		files[fmt.Sprintf("c/%d.c", i)] = fmt.Sprintf("%sint f%d(void) { return N%[2]d; }\n", &includes, i)
	}
	return files
}

// delegationRows counts the requests that NFSv4's read delegations save.
func delegationRows(b *bench) {
	if b.alone {
		return
	}
	dir, repo := b.tempDir(""), filepath.Join(b.tempDir(""), "repo.git")
	check(rig.WriteTree(dir, b.delegationFiles()))
	check(rig.ImportRepo(repo, dir))
	s, ganesha, g := b.serve("", repo), b.startPeer("ganesha", dir), b.bootGuest()
	key, mount := s.begin("work"), s.run("mount-cmd", "work", "/mnt", "--proto", "nfs4")
	pin(s.PID())
	pin(ganesha.pid)

	for _, row := range []struct {
		name, before, counted string
		percent               float64
	}{
		{"read a tree three times", ":", readThrice, 50},
		{"repeat a build", build, build, 20},
	} {
		if !b.wants(row.name) {
			continue
		}
		count := func(mount string) (requests int, output string) {
			g.run(mount + "; cd /mnt; " + row.before)
			defer g.run("cd /; umount /mnt")
			before := g.rpcs()
			output = g.run(row.counted)
			return g.rpcs() - before, output
		}
		ours, got := count(mount)
		theirs, want := count(mountLike(mount, key, ganesha))
		expect(got == want, "%s: got %q from wsfsd, and %q from ganesha", row.name, got, want)
		b.limit(row.name, fmt.Sprintf("requests, %% of ganesha's (%d : %d)", ours, theirs), 100*float64(ours)/float64(theirs), row.percent)
	}
}
