package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/wsfsd/wsfsd/internal/config"
	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/server"
	"github.com/wsfsd/wsfsd/internal/statedir"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/rules"
)

// defaultWorkspace names the workspace of a server without a config file. It
// does not come from the repository's path, so that the repository can move.
const defaultWorkspace = "default"

// served is what serve was told to serve.
type served struct {
	repo, configFile, branch string
	access                   remote.Access
}

// configure adds the workspaces to c. It returns the real path or the URL that they come
// from, which picks the default state directory.
func (s served) configure(c *server.Config) (origin string, err error) {
	switch {
	case s.configFile != "" && (s.repo != "" || s.branch != ""):
		return "", control.Errorf(control.Invalid, "--config cannot be combined with a REPO or --branch").
			WithHint("Set store and branch in the config file.")
	case s.branch != "" && !config.IsBranchName(s.branch):
		return "", control.Errorf(control.Invalid, "--branch %q: git does not allow this as the name of a branch", s.branch)
	case s.access != remote.Access{} && !isRemote(s.repo):
		return "", control.Errorf(control.Invalid, "--token-env, --endpoint and --region apply only to a REPO that is a URL").
			WithHint("With --config, set token_env, endpoint and region in the file.")
	case s.configFile != "":
		return s.configureFromFile(c)
	case isRemote(s.repo):
		c.Workspaces = []workspace.Options{{Name: defaultWorkspace, Store: s.repo, Access: s.access, Branch: s.branch}}
		return canonical(s.repo)
	case s.repo != "":
		origin, err = findRepo(s.repo)
	default:
		origin, err = findEnclosing()
	}
	c.Workspaces = []workspace.Options{{Name: defaultWorkspace, Store: origin, Branch: s.branch}}
	return repositoryTop(origin), err
}

// isRemote reports whether an argument is a URL, and not the name of a directory with a colon in it.
func isRemote(arg string) bool { return remote.IsURL(arg) && !isDir(arg) }

func canonical(url string) (string, error) {
	url, err := workspace.Canonical(url)
	if err != nil {
		return "", control.Errorf(control.Invalid, "%v", err)
	}
	return url, nil
}

func findRepo(repo string) (string, error) {
	path, err := realPath(repo)
	switch {
	case err == nil && strings.HasSuffix(path, ".toml") && !isDir(path):
		return "", control.Errorf(control.Invalid, "%s is not a repository", repo).WithHint("For a config file, pass --config %s.", quote(repo))
	case err == nil && !isDir(path):
		err = syscall.ENOTDIR
	case err == nil:
		return path, nil
	}
	return "", control.Errorf(control.Failed, "cannot serve %s: %v", repo, err).WithHint("Name a git repository or a directory.")
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func findEnclosing() (string, error) {
	place, err := here()
	if err != nil {
		return "", err
	}
	// A config file is never read unasked, since an agent may have written it. Nor
	// is it passed over, since its rules may be what hides a secret.
	if _, err := os.Lstat(statedir.UsualConfig); err == nil {
		return "", control.Errorf(control.Invalid, "there is a %s here, and a config file is read only when it is named", statedir.UsualConfig).
			WithHint("If you trust it, run `wsfsd serve --config %s`. To serve without it, name the repository: `wsfsd serve %s`",
				statedir.UsualConfig, quote(cmp.Or(place.Repo, ".")))
	}
	return place.Repo, nil
}

func (s served) configureFromFile(c *server.Config) (origin string, err error) {
	file, err := config.Load(s.configFile)
	if err != nil {
		return "", control.Errorf(control.Failed, "%v", err).WithHint("Put the config file right, and start again.")
	}
	c.ConfigFile, c.Runtimes = s.configFile, map[string]config.Runtime{}
	c.Outside = map[string]server.Outside{}
	for _, w := range file.Workspaces {
		c.Outside[w.Name] = server.Outside{Sources: w.Sources, Publishers: w.Publishers}
		c.Runtimes[w.Name] = w.Runtime
		set, err := rules.New(w.Rules)
		if err != nil {
			return "", fmt.Errorf("the rules of the workspace %s: %w", w.Name, err)
		}
		c.Workspaces = append(c.Workspaces, workspace.Options{Name: w.Name, Store: w.Store, Access: w.Access, Root: w.Root, Branch: w.Branch, Rules: set})
	}
	if len(c.Workspaces) == 0 {
		return "", control.Errorf(control.Failed, "%s names no workspace", s.configFile).
			WithHint("Add a table such as [workspace.app], with store = \"PATH\".")
	}
	c.TLSCert, c.TLSKey = cmp.Or(c.TLSCert, file.TLS.Cert), cmp.Or(c.TLSKey, file.TLS.Key)
	c.Routes, c.HTTPHosts = file.Routes, append(c.HTTPHosts, file.HTTPHosts...)
	c.CacheMemory, c.CacheDisk = file.Cache.Memory, file.Cache.Disk
	return realPath(s.configFile)
}
