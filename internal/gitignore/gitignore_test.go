package gitignore

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/internal/testenv"
)

// tree is some .gitignore files by directory, and the paths to ask about.
type tree struct {
	files map[string]string
	paths []string
}

// ignored walks down to name as a session does.
func (tr tree) ignored(top, name string, isDir bool) bool {
	var rules *Rules
	dir := ""
	for part := range strings.SplitSeq(name, "/") {
		rules = rules.With(path.Join(top, dir), []byte(tr.files[dir]))
		dir = path.Join(dir, part)
		if rules.Ignored(path.Join(top, dir), isDir || dir != name) {
			return true
		}
	}
	return false
}

// checkAgainstGit puts each tree in a folder of one repository, and asks git about them all at once.
// A path that ends in a slash is made as a directory. Git takes one that does not exist for a file.
func checkAgainstGit(t *testing.T, trees []tree) {
	t.Helper()
	repo := t.TempDir()
	testenv.Git(t, repo, "init", "-q")
	testenv.Git(t, repo, "config", "core.ignoreCase", "false")
	var query strings.Builder
	for i, tr := range trees {
		top := fmt.Sprint("t", i)
		for dir, content := range tr.files {
			dir = filepath.Join(repo, top, dir)
			if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(dir+"/.gitignore", []byte(content), 0o644)); err != nil {
				t.Fatal(err)
			}
		}
		for _, name := range tr.paths {
			if strings.HasSuffix(name, "/") {
				if err := os.MkdirAll(filepath.Join(repo, top, name), 0o755); err != nil {
					t.Fatal(err)
				}
			}
			query.WriteString(path.Join(top, name) + "\x00")
		}
	}
	cmd := exec.Command("git", "check-ignore", "--no-index", "--stdin", "-z")
	cmd.Dir, cmd.Env, cmd.Stdin = repo, append(testenv.GitEnv(), "GIT_FLUSH=0"), strings.NewReader(query.String())
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	byGit := map[string]bool{}
	for name := range strings.SplitSeq(string(out), "\x00") {
		byGit[name] = true
	}

	asked, wrong := 0, 0
	for i, tr := range trees {
		top := fmt.Sprint("t", i)
		for _, name := range tr.paths {
			name = path.Clean(name)
			info, err := os.Stat(filepath.Join(repo, top, name))
			asked++
			if want := byGit[top+"/"+name]; tr.ignored(top, name, err == nil && info.IsDir()) != want {
				t.Errorf("%q: git ignores %q: %v", tr.files, name, want)
				if wrong++; wrong == 10 {
					t.FailNow()
				}
			}
		}
	}
	t.Logf("git ignores %d of %d paths", len(byGit)-1, asked)
}

var awkward = []string{
	"a", "/a", "a/", "/a/", "a/b", "a//b", "//a", "a//", "/", "!", "./a", "*", "**", "/*", "/**", "*/", "**/", "***/b",
	"**/a/b", "a/**", "a/**/", "a/**/b", "a/**/**/b", "a/***/b", "a/**b", "**b", "a**", `a/**\/b`, `a\/b`, "a/*/b", "a?b", "a[/]b", "[a/]",
	"*.o", "*.tar.gz", "*o", "x.*", ".*", "*.", "*.[oa]", "*.O", "*.o\n!x.o", "!x.o\n*.o", "x.o\n!*.o", "*.o\n!x*\nx.o",
	"a\n!a/b", "a/*\n!a/b", "a/**\n!a/x/b", "*\n!*/\n!*.o", "/*\n!/a\n/a/*\n!/a/x",
	"[!a]", "[^a]", "[]]", "[!]]", "[]", "[a", "[a-c]", "[c-a]", "[a-]", "[-a]", "[a-c-e]", `[\]]`, `[a\-c]`, `[A-\]]`, "[--0]", `[a\`,
	"[[:alpha:]]", "[![:digit:]]", "[[:nope:]a]", "[[:alpha]", "[[:]", "[[::]]", "[[:digit:]-z]", "[a-[:digit:]]", "[[:alpha:]",
	"#a", `\#a`, " #a", "!a", `\!a`, `\*`, `\a`, `a\`, "a ", "a  ", `a\ `, `a\  `, `a \ `, `a\\ `, "a\t", " a", "a/ ",
	"\ufeffa", "b\n\ufeffa", "a\r\nb\r\n", "a\r", "a \r\n", "a\r\r\n", "a\x00b", "{a,b}",
	"é", "?", "??", "[é]", "\xff*", "[\x80-\xff]", "*\xa9",
}

func TestAwkwardPatternsMatchAsInGit(t *testing.T) {
	paths := []string{
		"a", "b", "c", "d", "e", "ab", "a/b", "a/c", "a/xb", "a/x/b", "a/x/y/b", "x/a", "x/a/b", "a/b/c", "axb", "x.o", "y.o", "x.a", "x/y.o",
		"x.tar.gz", "x.gz", ".o", "x.", "]", "[", "[a", "[]", "-", ":", ":]", "1", "A", `\`, "#a", " #a", "!a", "*", `a\`, "a ", "a  ", "a\t", " a",
		"a\r", "\ufeffa", "{a,b}", "é", "\xff", "\xffa", "a\nb",
	}
	var trees []tree
	for _, content := range awkward {
		files := map[string]string{"": content}
		trees = append(trees, tree{files, paths}, tree{files, []string{"a/", "a/b/", "a/x/", "x/a/", "x.o/"}})
	}
	trees = append(trees,
		tree{map[string]string{"": "*.o\n/b", "x": "!y.o\n/a", "x/a": "!*"}, paths},
		tree{map[string]string{"": "!b", "a": "b", "a/x": "y/b\n!/b"}, paths})
	checkAgainstGit(t, trees)
}

func TestClassesMatchAsInGit(t *testing.T) {
	var paths []string
	for b := 1; b < 256; b++ {
		if b != '/' {
			paths = append(paths, "x"+string([]byte{byte(b)}))
		}
	}
	var trees []tree
	for class := range strings.FieldsSeq("alnum alpha blank cntrl digit graph lower print punct space upper xdigit") {
		trees = append(trees, tree{map[string]string{"": "x[[:" + class + ":]]"}, paths})
	}
	checkAgainstGit(t, trees)
}

func TestRandomPatternsMatchAsInGit(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	join := func(most int, separator string, from ...string) string {
		parts := make([]string, 1+rng.IntN(most))
		for i := range parts {
			parts[i] = from[rng.IntN(len(from))]
		}
		return strings.Join(parts, separator)
	}
	file := func() (content string) {
		for range 1 + rng.IntN(4) {
			line := join(5, "", "a", "a", "b", "b", ".o", "/", "/", "*", "*", "**", "**/", "/**", "?", "[ab]", "[!a]", "[", "]", "-", "!", `\`, " ", "[:alpha:]", "\r")
			// Versions of git differ on a ** that follows a literal prefix in mid-name.
			if i := strings.IndexAny(line, `*?[\`); i > 0 && line[i-1] != '/' && strings.HasPrefix(line[i:], "**") {
				continue
			}
			content += join(1, "", "", "", "!") + line + "\n"
		}
		return content
	}
	trees := make([]tree, 1500)
	for i := range trees {
		trees[i].files = map[string]string{"": file()}
		if i%3 == 0 {
			trees[i].files["a"] = file()
			trees[i].paths = []string{"b/", "a/b/"}
		}
		for range 40 {
			trees[i].paths = append(trees[i].paths, join(4, "/", "a", "a", "b", "b", "ab", "ba", "aab", "a.o", "]", "-", "a ", "!a", "*"))
		}
	}
	checkAgainstGit(t, trees)
}

// Naive backtracking would take years over either pattern.
func TestManyWildcardsFinish(t *testing.T) {
	var rules *Rules
	rules = rules.With("", []byte(strings.Repeat("*a", 60)+"*b*\n"+strings.Repeat("**/a/", 60)+"b/*\n"))
	name, deep := strings.Repeat("a", 250), strings.Repeat("a/", 500)
	for path, want := range map[string]bool{name: false, name + "b": true, deep + "c": false, deep + "b/c": true} {
		if rules.Ignored(path, false) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}

func TestAFileSpeaksOnlyOfItsOwnDirectory(t *testing.T) {
	top := (*Rules)(nil).With("", []byte("*.o"))
	inner := top.With("a", []byte("*\n!*.o"))
	for path, want := range map[string]bool{"a": false, "ab/x": false, "ab/x.o": true, "a/x": true, "a/x.o": false} {
		if inner.Ignored(path, false) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
	if top.Ignored("a/x", false) || !top.Ignored("a/x.o", false) {
		t.Error("With changed the rules that it extends")
	}
	if n := testing.AllocsPerRun(10, func() { inner.Ignored("a/b/c.o", false) }); n > 0 {
		t.Errorf("Ignored allocates %v times", n)
	}
}

// FuzzIgnored checks the indexes against trying every pattern in turn.
func FuzzIgnored(f *testing.F) {
	for _, content := range awkward {
		f.Add(content, "a/x/b.o", false)
	}
	f.Fuzz(func(t *testing.T, content, name string, isDir bool) {
		rules, want := (*Rules)(nil).With("", []byte(content)), false
		if rules != nil {
			for _, p := range rules.patterns {
				if p.matches(name, name[strings.LastIndexByte(name, '/')+1:], isDir) {
					want = !p.negated
				}
			}
		}
		if rules.Ignored(name, isDir) != want {
			t.Fatalf("want %v", want)
		}
	})
}
