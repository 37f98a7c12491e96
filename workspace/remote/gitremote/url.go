package gitremote

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strings"
	"unicode"
)

// URL is where a repository is. It holds no password.
type URL struct {
	Scheme     string // "https", "http" or "ssh"
	Host, Port string
	Path       string // for ssh, what the server is asked for
	user       string
}

// Parse reads https://host/path, http://host/path, ssh://[user@]host[:port]/path,
// [user@]host:path or github:owner/repo. Its errors never repeat the text, which may hold a secret.
func Parse(location string) (URL, error) {
	if strings.ContainsFunc(location, unicode.IsControl) {
		return URL{}, errors.New("the git URL holds a control character")
	}
	if name, ok := strings.CutPrefix(location, "github:"); ok {
		if !regexp.MustCompile(`^[\w-]+/\.?[\w-][\w.-]*$`).MatchString(name) {
			return URL{}, errors.New("a GitHub repository has the form github:owner/repo")
		}
		return URL{Scheme: "https", Host: "github.com", Path: "/" + strings.TrimSuffix(name, ".git") + ".git"}, nil
	}
	const forms = "a git URL has the form https://host/path, ssh://user@host/path, user@host:path or github:owner/repo"
	if !strings.Contains(location, "://") {
		m := regexp.MustCompile(`^(?:([^@/:]+)@)?(\w[\w.-]*):([^-:][^@]*)$`).FindStringSubmatch(location)
		if m == nil || m[1] == "" && isScheme(m[2]) {
			return URL{}, errors.New(forms)
		}
		return URL{Scheme: "ssh", user: m[1], Host: strings.ToLower(m[2]), Path: m[3]}, nil
	}
	u, err := url.Parse(location)
	if err != nil || u.Hostname() == "" || u.RawQuery+u.Fragment != "" || u.Scheme != "https" && u.Scheme != "http" && u.Scheme != "ssh" {
		return URL{}, errors.New(forms)
	}
	if _, has := u.User.Password(); has {
		return URL{}, errors.New("the git URL holds a password: put that in a variable, and name it with token_env or --token-env")
	}
	path := strings.TrimRight(u.Path, "/")
	if u.Scheme == "ssh" && strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	return URL{Scheme: u.Scheme, user: u.User.Username(), Host: strings.ToLower(u.Hostname()), Port: u.Port(), Path: path}, nil
}

// isScheme tells a mistyped URL from an ssh host.
func isScheme(word string) bool {
	switch strings.ToLower(word) {
	case "http", "https", "ssh", "git", "file", "memory", "github":
		return true
	}
	return false
}

// String leaves out the user of an HTTP URL, since people put tokens there.
func (u URL) String() string {
	full := url.URL{Scheme: u.Scheme, Host: strings.TrimSuffix(net.JoinHostPort(u.Host, u.Port), ":"), Path: u.Path}
	if u.Scheme != "ssh" {
		return full.String()
	}
	if u.user != "" {
		full.User = url.User(u.user)
	}
	if !strings.HasPrefix(u.Path, "/") && !strings.HasPrefix(u.Path, "~") {
		return strings.TrimPrefix(u.user+"@", "@") + u.Host + ":" + u.Path
	}
	return full.String()
}

// defaultTokenEnv names the variable whose token this host gets unasked.
func (u URL) defaultTokenEnv() string {
	if u.Scheme == "https" && u.Host == "github.com" && cmp.Or(u.Port, "443") == "443" {
		return "GITHUB_TOKEN"
	}
	return ""
}

func (u URL) isLoopback() bool { return u.Host == "localhost" || net.ParseIP(u.Host).IsLoopback() }
