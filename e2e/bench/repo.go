//go:build linux

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

const (
	kib = 1 << 10
	mib = 1 << 20

	bulkName = "bulk.bin"
	bulkSize = 64 * mib
)

// repository is made from bench.tree, and packed as a clone would be. Its branch bulk adds bulkName to main.
type repository struct {
	path  string
	files []treeFile // the regular ones of main, in git's order
}

type treeFile struct {
	path string
	size int
}

func git(dir string, args ...string) string { return must(rig.Git(dir, args...)) }

func gitWithInput(dir string, input []byte, args ...string) string {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin = dir, testenv.GitEnv(), bytes.NewReader(input)
	return must(rig.Output(cmd))
}

// noise returns bytes that do not compress, the same each time.
func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func (b *bench) repository() *repository {
	if b.repo != nil {
		return b.repo
	}
	r := &repository{path: filepath.Join(b.keep, "repo.git")}
	if _, err := os.Stat(r.path); err != nil {
		check(rig.ImportRepo(r.path, b.tree))
		git(r.path, "repack", "-adfq")
		gitWithInput(r.path, fmt.Appendf(nil, "commit refs/heads/bulk\ncommitter bench <bench@example.com> 0 +0000\ndata 0\nfrom main\nM 644 inline %s\ndata %d\n%s\n",
			bulkName, bulkSize, noise(bulkSize)), "fast-import", "--quiet")
	}
	for line := range strings.SplitSeq(git(r.path, "ls-tree", "-rz", "--format=%(objectmode) %(objectsize) %(path)", "main"), "\x00") {
		if fields := strings.SplitN(line, " ", 3); strings.HasPrefix(line, "100") && !strings.HasPrefix(fields[2], `"`) {
			r.files = append(r.files, treeFile{fields[2], must(strconv.Atoi(fields[1]))})
		}
	}
	b.repo = r
	return r
}

// clone returns a bare copy of a repository, for a suite to commit to.
func (b *bench) clone(repo string) string {
	dir := b.tempDir("")
	git(dir, "clone", "--quiet", "--bare", repo, ".")
	return dir
}

func (b *bench) cloneRepo() string { return b.clone(b.repository().path) }

// checkout puts the files of a branch into dir.
func (b *bench) checkout(branch, dir string) string {
	check(os.MkdirAll(dir, 0o755))
	git(b.repository().path, "--work-tree", dir, "checkout", "--quiet", "--force", branch, "--", ".")
	check(os.Remove(filepath.Join(b.repo.path, "index")))
	return dir
}

// sample returns n files of at least a size, spread over the tree.
func (r *repository) sample(n, size int) []treeFile {
	var large []treeFile
	for _, f := range r.files {
		if f.size >= size {
			large = append(large, f)
		}
	}
	n = min(n, len(large))
	spread := make([]treeFile, n)
	for i := range spread {
		spread[i] = large[i*len(large)/n]
	}
	return spread
}

// firstSmall returns the first n of files that are under 256 KiB.
func firstSmall(files []treeFile, n int) (small []treeFile) {
	for _, f := range files {
		if f.size < 256*kib && len(small) < n {
			small = append(small, f)
		}
	}
	return small
}

// smallSample returns up to n small files of at least a size, spread over the tree.
func (r *repository) smallSample(n, size int) []treeFile { return firstSmall(r.sample(2*n, size), n) }

func (b *bench) content(f treeFile) []byte { return must(os.ReadFile(filepath.Join(b.tree, f.path))) }

// syntheticPath is the path of file i of a synthetic repository: twenty to a folder, three folders deep.
func syntheticPath(i int) string {
	return fmt.Sprintf("a%d/b%d/c%d/f%d", i/20_000, i/800%25, i/20%40, i)
}

func syntheticContent(i int) []byte { return fmt.Appendf(nil, "file %d\n", i) }

// synthetic returns a copy of a repository of n small files, all different.
func (b *bench) synthetic(n int) string {
	dir := filepath.Join(b.keep, fmt.Sprint(n, ".git"))
	if _, err := os.Stat(dir); err == nil {
		return b.clone(dir)
	}
	git("", "init", "--bare", dir)
	input := []byte("commit refs/heads/main\ncommitter bench <bench@example.com> 0 +0000\ndata 0\n")
	for i := range n {
		content := syntheticContent(i)
		input = fmt.Appendf(input, "M 644 inline %s\ndata %d\n%s", syntheticPath(i), len(content), content)
	}
	gitWithInput(dir, input, "-c", "core.compression=1", "fast-import", "--quiet", "--depth=0")
	return b.clone(dir)
}
