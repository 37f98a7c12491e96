//go:build linux

package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wsfsd/wsfsd/e2e/rig"
)

const (
	readThrice = `for pass in 1 2 3; do find %s -type f -print0 | xargs -0 cat; done | wc -c`
	build      = `for source in c/*.c; do gcc -c $source -o ${source%.c}.o; done`
)

// delegationFiles returns the repository's files in two shapes, and a small C program.
// "dense" has whole folders. "sparse" is the kernel workload's sample, with few files to a folder.
func (b *bench) delegationFiles() map[string]string {
	files := map[string]string{}
	last := slices.Clone(b.repository().files)
	slices.Reverse(last)
	for shape, chosen := range map[string][]treeFile{"dense": firstSmall(last, workloadFiles), "sparse": b.repository().smallSample(workloadFiles, 0)} {
		for _, f := range chosen {
			files[shape+"/"+f.path] = string(must(os.ReadFile(filepath.Join(b.tree, f.path))))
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

// calls returns how many requests of each kind the guest has made on /mnt.
func (g guest) calls() map[string]int {
	counts := map[string]int{}
	for line := range strings.Lines(g.run(`awk '$1 == "device" {on = $5 == "/mnt"} on && $1 ~ /^[A-Z_]+:$/ {print $1, $2}' /proc/self/mountstats`)) {
		kind, n, _ := strings.Cut(strings.TrimSpace(line), ": ")
		counts[strings.TrimSuffix(kind, "_NOATTR")] += must(strconv.Atoi(n))
	}
	return counts
}

// countCalls runs a script, and returns its output and the requests that it took, in all and by kind.
func (g guest) countCalls(script string) (output string, total int, kinds string) {
	before := g.calls()
	output = g.run(script)
	after := g.calls()
	var list []string
	for _, kind := range slices.Sorted(maps.Keys(after)) {
		if n := after[kind] - before[kind]; n > 0 {
			total, list = total+n, append(list, fmt.Sprint(n, " ", kind))
		}
	}
	return output, total, strings.Join(list, ", ")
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

	shape := func(top string) string {
		return g.run(fmt.Sprintf(`cd %s; echo $(find %s -type f | wc -l) files in $(find %[2]s -type d | wc -l) folders; cd /`, rig.Quote(dir), top))
	}

	for _, row := range []struct {
		name, before, counted string
		percent               float64
	}{
		{"read a tree three times, " + shape("dense"), ":", fmt.Sprintf(readThrice, "dense"), 50},
		{"read a tree three times, " + shape("sparse"), ":", fmt.Sprintf(readThrice, "sparse"), 50},
		{"repeat a build", build, build, 20},
	} {
		if !b.wants(row.name) {
			continue
		}
		count := func(mount string) (output string, total int, kinds string) {
			g.run(mount + "; cd /mnt; " + row.before)
			defer g.run("cd /; umount /mnt")
			return g.countCalls(row.counted)
		}
		got, ours, kinds := count(mount)
		want, theirs, _ := count(mountLike(mount, key, ganesha))
		expect(got == want, "%s: got %q from wsfsd, and %q from ganesha", row.name, got, want)
		b.limit(row.name, fmt.Sprintf("requests, %% of ganesha's (%d : %d; %s)", ours, theirs, kinds), 100*float64(ours)/float64(theirs), row.percent)
	}
}
