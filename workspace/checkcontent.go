package workspace

import (
	"bytes"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/wsfsd/wsfsd/workspace/internal/gitconfig"
)

// The limits that git fsck sets on .gitattributes. The first also serves for .gitmodules.
const (
	maxCheckedFile   = 100 << 20
	maxAttributeLine = 2047
)

// check refuses a change that is too large, or that git fsck --strict would reject.
func (d *draft) check(c Change) error {
	if !c.New.exists() {
		return nil
	}
	if err := CheckPath(c.Path, c.New.Mode); err != nil {
		return err
	}
	if c.Open != nil && c.Size > MaxFileSize {
		return tooLarge(c.Path)
	}
	name := path.Base(c.Path)
	if !c.New.isRegular() || !isGitmodules(name) && !isGitattributes(name) {
		return nil
	}
	content, ok, err := d.content(c.New.Hash, maxCheckedFile)
	if err != nil {
		return err
	}
	problem := "git rejects such a file when it is this large"
	if ok {
		if problem = contentProblem(name, content); problem == "" {
			return nil
		}
	}
	return &RefusedError{Path: c.Path, Reason: problem}
}

func tooLarge(path string) error {
	return &RefusedError{Path: path, Reason: fmt.Sprintf("it is larger than %d GiB: list it in .gitignore", MaxFileSize>>30)}
}

// contentProblem says why git fsck would reject a file of this name and content, or returns "".
func contentProblem(name string, content []byte) string {
	if isGitattributes(name) {
		text, _, _ := bytes.Cut(content, []byte{0})
		for line := range bytes.SplitSeq(text, []byte("\n")) {
			if len(line) > maxAttributeLine {
				return fmt.Sprintf("git rejects a line of more than %d bytes here", maxAttributeLine)
			}
		}
	}
	if isGitmodules(name) {
		// git only warns of bad syntax, and judges the settings before it.
		settings, _ := gitconfig.Parse(content)
		for _, s := range settings {
			if what := submoduleProblem(s); what != "" {
				return fmt.Sprintf("git rejects the %s in %.200q as unsafe", what, s.Key)
			}
		}
	}
	return ""
}

func submoduleProblem(s gitconfig.Setting) string {
	rest, ok := strings.CutPrefix(s.Key, "submodule.")
	dot := strings.LastIndexByte(rest, '.')
	if !ok || dot < 0 {
		return ""
	}
	switch name, key := rest[:dot], rest[dot+1:]; {
	case name == "" || slices.Contains(strings.Split(forwardSlashes(name), "/"), ".."):
		return "submodule name"
	case key == "url" && !isSafeURL(s.Value),
		key == "path" && strings.HasPrefix(s.Value, "-"),
		key == "update" && strings.HasPrefix(s.Value, "!"):
		return "value"
	}
	return ""
}

func forwardSlashes(s string) string { return strings.ReplaceAll(s, `\`, "/") }

// isSafeURL follows git's check_submodule_url.
func isSafeURL(address string) bool {
	hasNewline := strings.Contains(address, "\n") || strings.Contains(strings.ToLower(address), "%0a")
	rest, relative, climbs := forwardSlashes(address), false, false
	for strings.HasPrefix(rest, "./") || strings.HasPrefix(rest, "../") {
		relative, climbs = true, climbs || rest[1] == '.'
		_, rest, _ = strings.Cut(rest, "/")
	}
	scheme, after, _ := strings.Cut(address, ":")
	switch {
	case strings.HasPrefix(address, "-"):
		return false
	case relative || strings.HasPrefix(address, "git://"):
		reachesHost := climbs && (strings.HasPrefix(rest, ":") || strings.HasPrefix(rest, "/"))
		return !hasNewline && !reachesHost
	case !slices.Contains([]string{"http", "https", "ftp", "ftps"}, scheme):
		return true
	case strings.HasPrefix(after, ":"):
		address = after[1:]
	case !strings.HasPrefix(after, "//"):
		return true
	}
	u, err := url.Parse(address)
	return err == nil && !hasNewline && u.Scheme != "" && u.Hostname() != ""
}
