package local

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/internal/disk"
	"github.com/wsfsd/wsfsd/workspace/store"
)

// ErrNotRepository means that a directory is not the top of a repository.
var ErrNotRepository = errors.New("not a git repository")

// Repository is the layout and configuration of a repository (gitrepository-layout(5)).
type Repository struct {
	GitDir    string // holds HEAD and the index
	CommonDir string // holds objects and refs. In a linked work tree it is not GitDir.
	WorkTree  string // empty if there is none, or if the repository was named by its git directory
	Bare      bool
	Partial   bool // a partial clone, which may lack objects

	config   config
	mainBare bool // the main git directory has no work tree, whatever the linked ones have
}

// Enclosing returns the top of the repository that holds dir.
func Enclosing(dir string) (string, bool) {
	dir, err := filepath.Abs(dir)
	for err == nil {
		if dotGit := filepath.Join(dir, ".git"); isGitDir(dotGit) || isFile(dotGit) || isGitDir(dir) {
			return dir, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			break
		}
		dir = parent
	}
	return "", false
}

// Find reads the repository at dir, and refuses one that cannot be served.
func Find(dir string) (*Repository, error) {
	r, err := locate(dir)
	if err != nil {
		return nil, err
	}
	r.CommonDir = r.GitDir
	if common, err := readLine(filepath.Join(r.GitDir, "commondir")); err == nil {
		r.CommonDir = relativeTo(r.GitDir, common)
	}
	if err := r.configure(); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return r, nil
}

func locate(dir string) (*Repository, error) {
	dotGit := filepath.Join(dir, ".git")
	switch {
	case isGitDir(dotGit):
		return &Repository{GitDir: dotGit, WorkTree: dir}, nil
	case isFile(dotGit):
		line, err := readLine(dotGit)
		if err != nil {
			return nil, err
		}
		target, ok := strings.CutPrefix(line, "gitdir: ")
		if target = relativeTo(dir, target); !ok || !isGitDir(target) {
			return nil, fmt.Errorf("%s does not lead to a git directory: try git worktree repair", dotGit)
		}
		return &Repository{GitDir: target, WorkTree: dir}, nil
	case isGitDir(dir):
		return &Repository{GitDir: dir}, nil
	}
	if _, err := os.Stat(filepath.Join(dotGit, "HEAD")); !absent(err) {
		return nil, errors.Join(fmt.Errorf("%s is damaged or unreadable", dotGit), err)
	}
	return nil, ErrNotRepository
}

func (r *Repository) configure() error {
	r.config = config{}
	if err := r.config.read(r.path("config"), r, 0); err != nil {
		return err
	}
	r.mainBare = r.config.isTrue("core.bare")
	if r.config.isTrue("extensions.worktreeconfig") {
		main := config{"core.bare": r.config["core.bare"]}
		err := errors.Join(main.read(r.path("config.worktree"), r, 0),
			r.config.read(filepath.Join(r.GitDir, "config.worktree"), r, 0))
		if err != nil {
			return err
		}
		r.mainBare = main.isTrue("core.bare")
	}
	if r.Bare = r.mainBare && r.GitDir == r.CommonDir; r.Bare {
		r.WorkTree = ""
	}
	version := r.config["core.repositoryformatversion"]
	if version != "" && version != "0" && version != "1" {
		return fmt.Errorf("repository format version %s is not supported", version)
	}
	for key, value := range r.config {
		switch name, isExtension := strings.CutPrefix(key, "extensions."); {
		case key == "extensions.partialclone", strings.HasSuffix(key, ".promisor") && r.config.isTrue(key):
			r.Partial = true
		case !isExtension:
		case name == "objectformat" && value != "sha1":
			return fmt.Errorf("SHA-256 repositories are not supported (objectFormat is %s): serve a SHA-1 repository", value)
		case name == "refstorage" && value != "files":
			return fmt.Errorf("%s repositories are not supported: run git refs migrate --ref-format=files", value)
		case version == "1" && !knownExtension(name):
			return fmt.Errorf("the repository extension %s is not supported", name)
		}
	}
	return nil
}

func knownExtension(name string) bool {
	switch name {
	case "noop", "noop-v1", "objectformat", "refstorage", "worktreeconfig", "preciousobjects", "relativeworktrees":
		return true
	}
	return false
}

// Init makes a bare repository at dir unless there is one. Its HEAD names main.
func Init(dir string) error {
	if isGitDir(dir) {
		return nil
	}
	var host disk.Host
	for _, sub := range []string{"objects/pack", "refs/heads"} {
		if err := os.MkdirAll(filepath.Join(dir, sub), 0o777); err != nil {
			return err
		}
	}
	err := errors.Join(host.SyncDir(filepath.Join(dir, "objects")), host.SyncDir(filepath.Join(dir, "refs")),
		disk.ReplaceFile(host, filepath.Join(dir, "config"), []byte("[core]\n\trepositoryformatversion = 0\n\tbare = true\n")))
	if err != nil {
		return err
	}
	// HEAD makes it a repository, so it comes last.
	return errors.Join(disk.ReplaceFile(host, filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/main\n")), host.SyncDir(filepath.Dir(dir)))
}

// InitWith makes a bare repository with refs, whose objects the caller must add before anything reads it.
func InitWith(dir string, head plumbing.ReferenceName, refs store.Refs, shallow []plumbing.Hash) error {
	if err := Init(dir); err != nil {
		return err
	}
	var host disk.Host
	packed := []byte("# pack-refs with: sorted \n")
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		packed = fmt.Appendln(packed, refs[name], name)
	}
	err := errors.Join(disk.ReplaceFile(host, filepath.Join(dir, "packed-refs"), packed), disk.ReplaceFile(host, filepath.Join(dir, "HEAD"), fmt.Appendln(nil, "ref:", head)))
	if err != nil || len(shallow) == 0 {
		return err
	}
	var lines []byte
	for _, h := range shallow {
		lines = fmt.Appendln(lines, h)
	}
	return disk.ReplaceFile(host, filepath.Join(dir, "shallow"), lines)
}

// HeadBranch returns the branch that HEAD names, or "" if HEAD is detached.
func (r *Repository) HeadBranch() (plumbing.ReferenceName, error) {
	line, err := readRefFile(filepath.Join(r.GitDir, "HEAD"))
	if target, ok := symbolic(line); ok || err != nil {
		return target, err
	}
	// A rebase or a bisection detaches HEAD only for a while.
	return interrupted(r.GitDir), nil
}

// interrupted returns the branch that a work tree is rebasing or bisecting.
func interrupted(gitDir string) plumbing.ReferenceName {
	for _, file := range []string{"rebase-merge/head-name", "rebase-apply/head-name"} {
		if line, _ := readLine(filepath.Join(gitDir, file)); strings.HasPrefix(line, "refs/heads/") {
			return plumbing.ReferenceName(line)
		}
	}
	if line, _ := readLine(filepath.Join(gitDir, "BISECT_START")); line != "" && !plumbing.IsHash(line) {
		return plumbing.NewBranchReferenceName(line)
	}
	return ""
}

func (r *Repository) path(elem ...string) string {
	return filepath.Join(r.CommonDir, filepath.Join(elem...))
}

func isGitDir(dir string) bool {
	if _, err := os.Lstat(filepath.Join(dir, "HEAD")); err != nil {
		return false
	}
	return isFile(filepath.Join(dir, "commondir")) || isDir(filepath.Join(dir, "objects")) && isDir(filepath.Join(dir, "refs"))
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// absent reports whether err says that there is no file at a path.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR)
}

func readLine(path string) (string, error) {
	data, err := os.ReadFile(path)
	line, _, _ := strings.Cut(string(data), "\n")
	return strings.TrimSuffix(line, "\r"), err
}

func relativeTo(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = dir + string(filepath.Separator) + path
	}
	// ".." after a symlink is the target's parent, which Clean would get wrong.
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}
