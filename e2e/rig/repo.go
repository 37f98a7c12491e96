package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/wsfsd/wsfsd/internal/testenv"
)

// Git runs git in dir, without the machine's configuration.
func Git(dir string, args ...string) (string, error) {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = dir, testenv.GitEnv()
	return Output(cmd)
}

// GoRoot returns the folder of the Go toolchain: some 15,000 real files.
func GoRoot() (string, error) { return Output(exec.Command("go", "env", "GOROOT")) }

// ImportRepo makes a bare repository at repo whose branch main has one commit,
// holding every file under tree, ignored or not. It does not write to tree.
// The files are packed without deltas; `git repack -adf` adds those.
func ImportRepo(repo, tree string) error {
	if _, err := Git("", "init", "--bare", repo); err != nil {
		return err
	}
	// Git streams "big" files into one pack, which is several times faster than loose objects.
	fast := []string{"--git-dir", repo, "--work-tree", ".", "-c", "core.bigFileThreshold=1", "-c", "core.compression=1"}
	if _, err := Git(tree, append(fast, "add", "--all", "--force")...); err != nil {
		return err
	}
	if _, err := Git(tree, append(fast, "commit", "--quiet", "--allow-empty", "--message", "Import")...); err != nil {
		return err
	}
	return os.Remove(filepath.Join(repo, "index"))
}

// WriteTree writes files, by slash-separated path, under dir. A file that
// begins with "#!" is executable.
func WriteTree(dir string, files map[string]string) error {
	for name, content := range files {
		path, mode := filepath.Join(dir, name), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), mode); err != nil {
			return err
		}
	}
	return nil
}
