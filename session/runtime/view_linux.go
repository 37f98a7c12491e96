package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wsfsd/wsfsd/internal/hostdir"
	"github.com/wsfsd/wsfsd/session"
)

const (
	// systemPaths are what programs need. Of /etc it names only what holds no secret.
	systemPaths = `/usr /bin /sbin /lib /lib32 /lib64 /libx32 /opt /nix/store /gnu/store
		/etc/alternatives /etc/ld.so.cache /etc/ld-musl-*.path /etc/localtime /etc/os-release /etc/debian_version
		/etc/protocols /etc/services /etc/mime.types /etc/terminfo /etc/fonts
		/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/crypto-policies
		/etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/cert.pem
		/etc/java /etc/java-*-openjdk /etc/maven/m2.conf /etc/maven/logging`
	networkPaths = `/etc/resolv.conf /etc/hosts /etc/gai.conf`
	// localConfig is an /etc that lies inside systemPaths.
	localConfig = "/usr/local/etc"

	defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	sandboxUser = "wsfsd"
)

// view is what a command sees of the host. A later layer covers the earlier ones.
type view []layer

// layer shows the host's path source at path, or without a source hides path.
type layer struct {
	path, source string
	link         bool // source is shown already, so a symlink will do. Each mount makes the next one slower.
}

// resolved returns the real paths of those that exist.
func resolved(paths ...string) (found []string) {
	for _, path := range paths {
		if target, err := filepath.EvalSymlinks(path); err == nil && path != "" {
			if target, err = filepath.Abs(target); err == nil {
				found = append(found, target)
			}
		}
	}
	return found
}

func (b *Sandbox) viewOf(s *session.Session, cmd *Command) (view, error) {
	var secrets []string
	if b.opts.Secrets != nil {
		secrets = resolved(b.opts.Secrets()...)
	}
	repo := s.Workspace().Describe()
	private := []string{os.Getenv("HOME"), repo.Location, repo.GitDir, localConfig}
	if u, err := user.Current(); err == nil {
		private = append(private, u.HomeDir)
	}
	if filepath.Base(repo.GitDir) == ".git" { // the main work tree, if a linked one is served
		private = append(private, filepath.Dir(repo.GitDir))
	}
	hidden := slices.Concat(secrets, resolved(private...))

	patterns := systemPaths
	if b.opts.Net || cmd.Net {
		patterns += " " + networkPaths
	}
	var v view
	for pattern := range strings.FieldsSeq(patterns) {
		paths, _ := filepath.Glob(pattern) // the patterns are valid
		for _, path := range paths {
			for _, source := range resolved(path) {
				if l := (layer{path: path, source: source, link: source != path && v.shows(source)}); l.link {
					v = append(v, l)
				} else {
					v = v.show(l, hidden)
				}
			}
		}
	}
	for _, path := range slices.Concat(b.opts.Show, cmd.Show) {
		l, err := askedLayer(path, secrets)
		if err != nil {
			return nil, fmt.Errorf("%w: cannot show %s: %w", ErrBadCommand, path, err)
		}
		if v.shows(filepath.Dir(l.path)) { // bubblewrap cannot mount over a symlink that is shown already
			l.path = l.source
		}
		v = slices.DeleteFunc(v, func(old layer) bool { return old.link && hostdir.Within(old.path, l.path) })
		v = v.show(l, slices.DeleteFunc(slices.Clone(hidden), func(h string) bool { return h == l.source }))
	}
	slices.SortStableFunc(v, func(a, b layer) int { return cmp.Compare(len(a.path), len(b.path)) })
	return v, nil
}

func askedLayer(path string, secrets []string) (layer, error) {
	if !filepath.IsAbs(path) {
		return layer{}, errors.New("it is not an absolute path")
	}
	source, err := filepath.EvalSymlinks(path)
	if err != nil {
		return layer{}, err
	}
	l := layer{path: filepath.Clean(path), source: source}
	for _, own := range []string{SandboxDir, SandboxHome, "/proc", "/dev", stage} {
		if hostdir.Within(l.path, own) || hostdir.Within(own, l.path) || hostdir.Within(source, own) || hostdir.Within(own, source) {
			return layer{}, fmt.Errorf("the sandbox has its own %s", own)
		}
	}
	if slices.ContainsFunc(secrets, func(secret string) bool { return hostdir.Within(source, secret) }) {
		return layer{}, errors.New("it is private to the server")
	}
	return l, nil
}

// show adds l, and covers whatever of hidden it would bring with it.
func (v view) show(l layer, hidden []string) view {
	v = append(v, l)
	for _, h := range hidden {
		outermost := !slices.ContainsFunc(hidden, func(o string) bool { return o != h && hostdir.Within(h, o) && hostdir.Within(o, l.source) })
		if cover := (layer{path: l.path + strings.TrimPrefix(h, l.source)}); hostdir.Within(h, l.source) && outermost {
			v = append(v, cover)
		}
	}
	return v
}

// shows reports whether a host's path is there for the command.
func (v view) shows(path string) bool {
	var top layer
	for _, l := range v {
		if hostdir.Within(path, l.path) && len(l.path) >= len(top.path) {
			top = l
		}
	}
	return top.source != ""
}

func (b *Sandbox) bwrapArgs(v view, cmd *Command) []string {
	uid, gid := sandboxOwner()
	args := []string{
		"--uid", strconv.Itoa(uid), "--gid", strconv.Itoa(gid),
		"--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--as-pid-1", "--die-with-parent", "--new-session",
		"--hostname", sandboxUser, "--info-fd", infoFD, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp",
		"--bind", stageWork, SandboxDir, "--bind", stageHome, SandboxHome, "--chdir", filepath.Join(SandboxDir, cmd.Dir),
	}
	for _, l := range v {
		if l.link {
			args = append(args, "--symlink", l.source, l.path)
		} else if l.source != "" {
			args = append(args, "--ro-bind", l.source, l.path)
		} else if info, err := os.Stat(l.path); err == nil && !info.IsDir() {
			args = append(args, "--ro-bind", os.DevNull, l.path)
		} else {
			args = append(args, "--tmpfs", l.path)
		}
	}
	for name := range etcFiles() {
		if path := "/etc/" + name; !v.shows(path) {
			args = append(args, "--ro-bind", filepath.Join(stage, name), path)
		}
	}
	if b.opts.Net || cmd.Net {
		args = append(args, "--share-net")
	}

	var path []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH") + ":" + defaultPath) {
		if filepath.IsAbs(dir) && v.shows(filepath.Clean(dir)) && !slices.Contains(path, dir) {
			path = append(path, dir)
		}
	}
	env := []string{"PATH=" + strings.Join(path, ":"), "HOME=" + SandboxHome, "USER=" + sandboxUser, "LANG=C.UTF-8"}
	for _, variable := range slices.Concat(env, b.opts.Env, cmd.Env) {
		name, value, _ := strings.Cut(variable, "=")
		args = append(args, "--setenv", name, value)
	}
	return args
}
