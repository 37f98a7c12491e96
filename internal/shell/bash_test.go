package shell

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// fixture is a small project. Content that starts with "->" is a symlink's target.
func fixture() map[string]string {
	var numbers strings.Builder
	for i := range 30 {
		fmt.Fprintln(&numbers, i+1)
	}
	return map[string]string{
		"README.md": "# Demo\n\n\nAn apple a day.\nTODO: write\n", "link.md": "->README.md", "docs-link": "->docs",
		"fruit.txt": "banana\napple\nCherry\napple\nApple\napp store\ndate\n", "numbers.txt": numbers.String(),
		"no-newline.txt": "one\ntwo\nthree", "crlf.txt": "one\r\ntwo\r\n", "with space.txt": "spaced\n", "empty": "",
		"table.tsv": "bob\t7\tx\nann\t12\ty\ncat\t7\tz\n", "people.csv": "bob,,30\nann,london,4\n",
		"blob.bin": "TODO\x00\x01\n", "run.sh": "#!/bin/sh\n", ".hidden": "TODO hidden\n",
		".git/HEAD": "ref: refs/heads/main\n", ".gitignore": "build/\n*.log\n", "build/out.go": "// TODO built\n",
		"docs/guide.md": "Guide\n", "src/.gitignore": "gen.py\n!keep.log\n", "src/gen.py": "# TODO generated\n",
		"src/keep.log": "TODO kept\n", "src/drop.log": "TODO dropped\n",
		"src/main.go":      "package main\n\n// TODO: flags\nfunc main() {\n\trun()\n}\n\nfunc run() {}\n",
		"src/util/util.go": "package util\n\nfunc Add() {} // TODO\n", "src/util/util_test.go": "package util\n",
	}
}

func modeOf(name string) vfs.Mode {
	if strings.HasSuffix(name, ".sh") {
		return 0o755
	}
	return 0o644
}

func newTree(t testing.TB) vfs.Tree {
	tree := vfs.Tree{FS: vfstest.NewModel(), Caller: vfs.Caller{Trusted: true}}
	for name, content := range fixture() {
		_, err := tree.MkdirAll(path.Dir(name), 0o755)
		if target, link := strings.CutPrefix(content, "->"); link && err == nil {
			err = tree.Symlink(target, name)
		} else if err == nil {
			err = tree.WriteFile(name, []byte(content), modeOf(name))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return tree
}

func newDir(t *testing.T) string {
	dir := t.TempDir()
	for name, content := range fixture() {
		file := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(file), 0o755)
		if target, link := strings.CutPrefix(content, "->"); link && err == nil {
			err = os.Symlink(target, file)
		} else if err == nil {
			err = os.WriteFile(file, []byte(content), modeOf(name).FileMode())
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// snapshot gives each path's type, executable bit and content.
func snapshot(t testing.TB, fsys fs.FS) map[string]string {
	all := map[string]string{}
	err := fs.WalkDir(fsys, ".", func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case e.IsDir():
			all[name] = "directory"
		case e.Type() == fs.ModeSymlink:
			all[name] = "->" + must(fs.ReadLink(fsys, name))
		default:
			all[name] = fmt.Sprintf("%o %s", must(e.Info()).Mode()&0o100, must(fs.ReadFile(fsys, name)))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// scripts returns the lines of a file in testdata, each of which is a script.
func scripts(name string) []string {
	return strings.Split(strings.TrimSpace(string(must(os.ReadFile(filepath.Join("testdata", name))))), "\n")
}

func compareWithBash(t *testing.T, script, dir string, tree vfs.Tree, opts Options) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	bash := exec.Command("bash", "-c", script)
	bash.Dir, bash.Stdout, bash.Stderr = dir, &stdout, &stderr
	bash.Env = []string{"LC_ALL=C", "PATH=" + os.Getenv("PATH"), "HOME=" + dir}
	if err := bash.Run(); bash.ProcessState == nil {
		t.Fatal(err)
	}
	got, status := must(Run(t.Context(), tree, script, opts)), bash.ProcessState.ExitCode()
	if string(got.Stdout) != stdout.String() || got.Status != status || (len(got.Stderr) == 0) != (stderr.Len() == 0) {
		t.Errorf("%s\nours: %d %q %q\nbash: %d %q %q", script, got.Status, got.Stdout, got.Stderr, status, &stdout, &stderr)
	}
}

func TestScriptsReadAsInBash(t *testing.T) {
	testenv.Need(t, "bash", "bash")
	testenv.Need(t, "rg", "ripgrep")
	dir, tree := newDir(t), newTree(t)
	for _, script := range append(scripts("read.sh"),
		"x=5\ncat <<END\n$x \\$x\nEND\ncat <<'END'\n$x\nEND\n",
		"for i in 1 2\ndo\n\tcat <<-END | wc -c # a comment\n\t\t$i\n\tEND\ndone\n",
	) {
		compareWithBash(t, script, dir, tree, Options{})
	}
}

func TestScriptsWriteAsInBash(t *testing.T) {
	testenv.Need(t, "bash", "bash")
	for _, script := range scripts("write.sh") {
		dir, tree := newDir(t), newTree(t)
		compareWithBash(t, script, dir, tree, Options{Write: true})
		if ours, theirs := snapshot(t, tree.IOFS()), snapshot(t, os.DirFS(dir)); !maps.Equal(ours, theirs) {
			t.Errorf("%s leaves\n%q\nand in bash\n%q", script, ours, theirs)
		}
	}
}
