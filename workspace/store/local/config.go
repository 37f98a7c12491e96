package local

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/wsfsd/wsfsd/workspace/internal/gitconfig"
)

const maxIncludeDepth = 10

// config maps "section.subsection.key" to its last value.
type config map[string]string

// read adds a file's settings. A file that is absent has none.
func (c config) read(path string, r *Repository, depth int) error {
	data, err := os.ReadFile(path)
	if absent(err) {
		return nil
	} else if err != nil {
		return err
	}
	settings, err := gitconfig.Parse(data)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, s := range settings {
		c[s.Key] = s.Value
		stem, isPath := strings.CutSuffix(s.Key, ".path")
		condition, isConditional := strings.CutPrefix(stem, "includeif.")
		if includes := stem == "include" || isConditional && r.meets(condition, path); !isPath || !includes {
			continue
		}
		if depth == maxIncludeDepth {
			return fmt.Errorf("%s: includes form a loop", path)
		}
		if err := c.read(relativeTo(filepath.Dir(path), expandHome(s.Value)), r, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// meets judges the condition of an includeIf in the file at path. It knows gitdir only.
func (r *Repository) meets(condition, path string) bool {
	kind, pattern, _ := strings.Cut(condition, ":")
	if kind != "gitdir" && kind != "gitdir/i" {
		return false
	}
	if rest, ok := strings.CutPrefix(pattern, "./"); ok {
		pattern = filepath.Dir(path) + "/" + rest
	}
	if pattern = expandHome(pattern); !filepath.IsAbs(pattern) {
		pattern = "**/" + pattern
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	dir := r.GitDir
	if kind == "gitdir/i" {
		pattern, dir = strings.ToLower(pattern), strings.ToLower(dir)
	}
	ok, _ := doublestar.Match(pattern, dir)
	return ok
}

func expandHome(path string) string {
	if strings.HasPrefix(path, "~/") {
		return os.Getenv("HOME") + path[1:]
	}
	return path
}

func (c config) isTrue(key string) bool {
	switch strings.ToLower(c[key]) {
	case "true", "yes", "on", "1":
		return true
	}
	return false
}

// sharedMode returns the permission bits that core.sharedRepository adds to a file.
func (c config) sharedMode() os.FileMode {
	const key = "core.sharedrepository"
	switch value := strings.ToLower(c[key]); {
	case value == "group" || c.isTrue(key):
		return 0o660
	case value == "all" || value == "world" || value == "everybody" || value == "2":
		return 0o664
	default:
		mode, _ := strconv.ParseUint(value, 8, 9)
		return os.FileMode(mode) & 0o666
	}
}

// Identity returns the author that git would use here. Either part may be empty.
func (r *Repository) Identity() (name, email string) {
	global := []string{expandHome(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config") + "/git/config"), expandHome("~/.gitconfig")}
	if path, ok := os.LookupEnv("GIT_CONFIG_GLOBAL"); ok {
		global = []string{path}
	}
	if os.Getenv("GIT_CONFIG_NOSYSTEM") == "" {
		global = append([]string{"/etc/gitconfig"}, global...)
	}
	c := config{}
	for _, path := range global {
		_ = c.read(path, r, 0) // An unreadable file gives no identity.
	}
	setting := func(key string) string { return cmp.Or(r.config[key], c[key]) }
	return cmp.Or(os.Getenv("GIT_AUTHOR_NAME"), setting("author.name"), setting("user.name")),
		cmp.Or(os.Getenv("GIT_AUTHOR_EMAIL"), setting("author.email"), setting("user.email"), os.Getenv("EMAIL"))
}
