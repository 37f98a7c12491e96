package workspace

import (
	"strings"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

const (
	// MaxFileSize is the largest file that a commit may add or change.
	MaxFileSize = 2 << 30
	// maxDepth is git's default core.maxTreeDepth.
	maxDepth = 2048
)

// CheckPath returns a *RefusedError if git fsck --strict would reject an entry
// with this path and mode, or git would refuse to check it out.
func CheckPath(path string, mode filemode.FileMode) error {
	refuse := func(reason string) error { return &RefusedError{Path: path, Reason: reason} }
	if e := (Entry{Mode: mode}); !e.isBlob() && !e.isDir() && mode != filemode.Submodule {
		return refuse("git cannot store this kind of file")
	}
	if strings.Count(path, "/") >= maxDepth {
		return refuse("the path is deeper than git allows")
	}
	for rest, more := path, true; more; {
		var name string
		name, rest, more = strings.Cut(rest, "/")
		if isOrdinary(name) {
			continue
		}
		if problem := nameProblem(name); problem != "" {
			return refuse(problem)
		}
		regular := !more && Entry{Mode: mode}.isRegular()
		if !regular && isGitmodules(name) {
			return refuse("git requires .gitmodules to be a regular file")
		}
		if !regular && (more || mode != filemode.Symlink) && isGitattributes(name) {
			return refuse("git requires .gitattributes to be a file")
		}
	}
	return nil
}

// isOrdinary is true of most names, and of none that a system could take for .git or its like.
func isOrdinary(name string) bool {
	if name == "" || name[0] == '.' || name[0] >= utf8.RuneSelf {
		return false
	}
	for i := range len(name) {
		if c := name[i]; c == 0 || c == '/' || c == '\\' || c == '~' {
			return false
		}
	}
	return true
}

// nameProblem says why no tree may hold name, or returns "".
func nameProblem(name string) string {
	switch {
	case isOrdinary(name):
	case name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\x00"):
		return "not a valid path"
	case hfsEqual(name, ".git") || anyWindowsName(name, func(part string) bool {
		return strings.EqualFold(part, ".git") || strings.EqualFold(part, "git~1")
	}):
		return "git reserves this name, which some systems read as .git"
	}
	return ""
}

func isGitmodules(name string) bool    { return isDotfile(name, ".gitmodules", "gi7eba") }
func isGitattributes(name string) bool { return isDotfile(name, ".gitattributes", "gi7d29") }

// isDotfile reports whether macOS or Windows may take name for dotfile. hashed
// is the stem of the short name that Windows falls back on.
func isDotfile(name, dotfile, hashed string) bool {
	return hfsEqual(name, dotfile) || anyWindowsName(name, func(part string) bool {
		if len(part) != 8 {
			return len(part) == len(dotfile) && strings.EqualFold(part, dotfile)
		}
		stem, number, _ := strings.Cut(strings.ToLower(part), "~")
		if number == "" || number[0] == '0' || strings.Trim(number, "0123456789") != "" {
			return false
		}
		return stem == dotfile[1:7] && number[0] <= '4' || strings.HasPrefix(hashed, stem)
	})
}

// anyWindowsName tries each part of name as Windows reads it: a backslash is a
// separator, a colon begins a stream's name, and final dots and spaces do not count.
func anyWindowsName(name string, match func(string) bool) bool {
	for part := range strings.SplitSeq(name, `\`) {
		part, _, _ = strings.Cut(part, ":")
		if match(strings.TrimRight(part, ". ")) {
			return true
		}
	}
	return false
}

// hfsEqual compares as HFS+ does, which folds case and skips some code points.
func hfsEqual(name, want string) bool {
	for i, r := range name {
		switch {
		case r >= 0x200c && r <= 0x200f, r >= 0x202a && r <= 0x202e, r >= 0x206a && r <= 0x206f, r == 0xfeff:
			continue
		case r >= 'A' && r <= 'Z':
			r += 'a' - 'A'
		}
		if want == "" {
			// git takes malformed UTF-8 for the end of the name.
			return r == utf8.RuneError && !strings.HasPrefix(name[i:], "\ufffd") || r == 0xfffe || r == 0xffff
		}
		if r != rune(want[0]) {
			return false
		}
		want = want[1:]
	}
	return want == ""
}
