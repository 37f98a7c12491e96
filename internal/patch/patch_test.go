package patch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/internal/linediff"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

type entry struct {
	mode    filemode.FileMode
	content string
}

type tree map[string]entry

func file(content string) entry { return entry{filemode.Regular, content} }

func (e entry) side() Side {
	if e.mode == filemode.Empty {
		return Side{}
	}
	s := Side{Mode: e.mode, Hash: plumbing.ComputeHash(plumbing.BlobObject, []byte(e.content))}
	if e.mode == filemode.Submodule {
		s.Hash[0]++ // a commit that the repository lacks
		return s
	}
	s.Size = int64(len(e.content))
	s.Open = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(e.content)), nil }
	return s
}

func render(t *testing.T, write func(io.Writer, []File) error, before, after tree) string {
	t.Helper()
	both := maps.Clone(before)
	maps.Copy(both, after)
	var files []File
	for _, path := range slices.Sorted(maps.Keys(both)) {
		files = append(files, File{path, before[path].side(), after[path].side()})
	}
	var out strings.Builder
	if err := write(&out, files); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

type repo struct {
	*testing.T
	dir string
}

func newRepo(t *testing.T) repo {
	r := repo{t, t.TempDir()}
	r.git("", "init", "-q")
	return r
}

func (r repo) git(stdin string, args ...string) string {
	r.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = r.dir, append(testenv.GitEnv(), "COLUMNS=80"), strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		r.Fatalf("git %s: %v\n%s\n%.4000s", args, err, &stderr, stdin)
	}
	return string(out)
}

// store commits the files on a new branch, and returns the hash of their tree.
func (r repo) store(branch string, files tree) string {
	var stream strings.Builder
	fmt.Fprintf(&stream, "commit refs/heads/%s\ncommitter test <test@example.com> 0 +0000\ndata 0\n", branch)
	for path, e := range files {
		var octal strings.Builder
		for _, b := range []byte(path) {
			fmt.Fprintf(&octal, `\%03o`, b)
		}
		if e.mode == filemode.Submodule {
			fmt.Fprintf(&stream, "M 160000 %s \"%s\"\n", e.side().Hash, &octal)
		} else {
			fmt.Fprintf(&stream, "M %o inline \"%s\"\ndata %d\n%s\n", uint32(e.mode), &octal, len(e.content), e.content)
		}
	}
	r.git(stream.String(), "fast-import", "--quiet")
	return strings.TrimSpace(r.git("", "rev-parse", branch+"^{tree}"))
}

// checkApplies runs each direction in a repository that lacks the result's blobs,
// since git would take a binary file from there and not from the patch.
func checkApplies(t *testing.T, before, after tree) {
	t.Helper()
	patch := render(t, Write, before, after)
	forward, reverse := newRepo(t), newRepo(t)
	from, to := forward.store("main", before), reverse.store("main", after)
	forward.git("", "reset", "-q", "--hard")
	forward.git(patch, "apply", "--index")
	if got := strings.TrimSpace(forward.git("", "write-tree")); got != to {
		t.Errorf("applying gives tree %s, want %s\n%.4000s", got, to, patch)
	}
	reverse.git("", "read-tree", "main")
	reverse.git(patch, "apply", "--cached", "--reverse")
	if got := strings.TrimSpace(reverse.git("", "write-tree")); got != from {
		t.Errorf("reversing gives tree %s, want %s\n%.4000s", got, from, patch)
	}
}

func checkPrintsAsGit(t *testing.T, before, after tree, formats map[string]func(io.Writer, []File) error) {
	t.Helper()
	r := newRepo(t)
	from, to := r.store("before", before), r.store("after", after)
	for flag, write := range formats {
		if got, want := render(t, write, before, after), r.git("", "diff", "--no-renames", "--abbrev=12", flag, from, to); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", flag, got, want)
		}
	}
}

var oddNames = []string{
	"with space", " lead", "trail ", "tab\t", "new\nline", "cr\r", `quo"te`, `back\slash`, "é ü", "\xff\x01\x7f", "-dash", "a b/c d", "x b/x", "dev/null",
}

func numbered(from, to int) string {
	var lines strings.Builder
	for i := from; i < to; i++ {
		if i%10 == 0 {
			lines.WriteString("func ")
		}
		fmt.Fprintln(&lines, i)
	}
	return lines.String()
}

func everyKindOfTextChange() (before, after tree) {
	link, module, script := entry{filemode.Symlink, "target"}, entry{filemode.Submodule, "1"}, entry{filemode.Executable, "a\n"}
	before, after = tree{}, tree{}
	changes := map[string][2]entry{
		"same": {script, script}, "added": {{}, script}, "deleted": {script, {}},
		"empty-added": {{}, file("")}, "empty-deleted": {file(""), {}}, "emptied": {file("a\n"), file("")}, "filled": {file(""), file("a")},
		"mode": {file("a\n"), script}, "mode-and-text": {script, file("b\n")},
		"newline-added": {file("a"), file("a\n")}, "newline-removed": {file("a\n"), file("a")}, "no-newline": {file("a\nb"), file("c\nb")},
		"crlf": {file("a\r\nb\r\n"), file("a\r\nc\r\n")}, "to-crlf": {file("a\n"), file("a\r\n")}, "latin1": {file("\xe9\n"), file("\xe8\n")},
		"like-a-patch": {file("-- a\n\\ x\n"), file("++ b\n@@ -1 +1 @@\ndiff --git a/x b/x\n")},
		"hunks":        {file(numbered(0, 60)), file(numbered(1, 7) + numbered(8, 15) + "x\n" + numbered(15, 19) + numbered(20, 27) + numbered(28, 59))},
		"link-added":   {{}, link}, "link-deleted": {link, {}}, "link": {link, {filemode.Symlink, "other"}},
		"to-link": {file("target"), link}, "from-link": {link, script},
		"module-added": {{}, module}, "module-deleted": {module, {}}, "module": {module, {filemode.Submodule, "2"}},
		"to-module": {script, module}, "from-module": {module, script},
		"to-dir": {script, {}}, "to-dir/x": {{}, script}, "from-dir": {{}, script}, "from-dir/x": {script, {}},
		strings.Repeat("long/", 20) + "name": {{}, file(numbered(0, 300))},
	}
	for _, name := range oddNames {
		changes[name] = [2]entry{file("a\n"), file("b\n")}
		changes["mode-of/"+name] = [2]entry{file("a\n"), script}
		changes["new/"+name] = [2]entry{{}, file("")}
		changes["old/"+name] = [2]entry{script, {}}
	}
	for path, change := range changes {
		for i, files := range []tree{before, after} {
			if change[i].mode != filemode.Empty {
				files[path] = change[i]
			}
		}
	}
	return before, after
}

func TestTextChangesPrintAsInGit(t *testing.T) {
	before, after := everyKindOfTextChange()
	checkPrintsAsGit(t, before, after, map[string]func(io.Writer, []File) error{"--patch": Write, "--name-status": WriteNameStatus, "--stat": WriteStat})
}

func TestGitAppliesEveryKindOfChange(t *testing.T) {
	before, after := everyKindOfTextChange()
	before["to-binary"], after["to-binary"] = file("a\n"), file("\x00")
	before["binary-emptied"], after["binary-emptied"] = file("\x00\x01"), file("")
	before["binary-mode"], after["binary-mode"] = file("\x00"), entry{filemode.Executable, "\x00"}
	before["late-nul"], after["late-nul"] = file(numbered(0, 3000)+"\x00\n"), file(numbered(0, 3000)+"\x00a\n")
	after["many-lines"] = file(strings.Repeat("\n", linediff.MaxLines+1))
	for _, name := range oddNames {
		before["binary/"+name], after["binary/"+name] = file("\x00a"), file("\x00b")
	}
	checkApplies(t, before, after)
}

func TestGitAppliesToAPlainDirectory(t *testing.T) {
	r := repo{t, t.TempDir()}
	r.git(render(t, Write, tree{}, tree{"bin/run": {filemode.Executable, "\x00x"}, "link": {filemode.Symlink, "bin/run"}}), "apply")
	content, err := os.ReadFile(filepath.Join(r.dir, "link"))
	info, statErr := os.Stat(filepath.Join(r.dir, "bin/run"))
	if err != nil || statErr != nil || string(content) != "\x00x" || info.Mode()&0o100 == 0 {
		t.Errorf("got %q, %v, %v", content, info, errors.Join(err, statErr))
	}
}

func randomEntry(rng *rand.Rand, like entry) entry {
	switch rng.IntN(10) {
	case 0:
		return entry{filemode.Symlink, fmt.Sprint("to ", rng.IntN(3))}
	case 1:
		return entry{filemode.Submodule, fmt.Sprint(rng.IntN(3))}
	case 2:
		content := make([]byte, 1+rng.IntN(300))
		for i := range content[1:] {
			content[i+1] = byte(rng.Uint32())
		}
		return file(string(content))
	}
	lines := linediff.Split([]byte(like.content))
	for range rng.IntN(1 << rng.IntN(9)) {
		if at := rng.IntN(len(lines) + 1); at < len(lines) && rng.IntN(3) == 0 {
			lines = slices.Delete(lines, at, at+1)
		} else {
			lines = slices.Insert(lines, at, []string{"\n", "a\n", "b\r\n", "--\n", " \n", "cut", fmt.Sprintln(at)}[rng.IntN(7)])
		}
	}
	return entry{[]filemode.FileMode{filemode.Regular, filemode.Executable}[rng.IntN(4)/3], strings.Join(lines, "")}
}

func TestGitAppliesRandomChanges(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 8 {
		before, after := tree{}, tree{}
		for i := range 100 {
			path := fmt.Sprint(i%7, "/", oddNames[rng.IntN(len(oddNames))], i)
			if rng.IntN(6) > 0 {
				before[path] = randomEntry(rng, entry{})
			}
			if rng.IntN(6) > 0 {
				after[path] = randomEntry(rng, before[path])
			}
		}
		checkApplies(t, before, after)
		checkPrintsAsGit(t, before, after, map[string]func(io.Writer, []File) error{"--name-status": WriteNameStatus})
	}
}

func TestStatIsLaidOutAsInGit(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 30 {
		before, after := tree{}, tree{}
		for i := range rng.IntN(5) {
			path := strings.Repeat([]string{"dir/", "name"}[rng.IntN(2)], rng.IntN(1<<rng.IntN(6))) + fmt.Sprint(i)
			before[path], after[path] = file(numbered(0, rng.IntN(1<<rng.IntN(11)))), file(numbered(5000, 5000+rng.IntN(1<<rng.IntN(11))))
			if rng.IntN(5) == 0 {
				after[path] = file(strings.Repeat("\x00", 1+rng.IntN(2000)))
			}
		}
		checkPrintsAsGit(t, before, after, map[string]func(io.Writer, []File) error{"--stat": WriteStat})
	}
}

func TestAHugeFileIsStreamed(t *testing.T) {
	const size = linediff.MaxBytes + 1
	huge := Side{Mode: filemode.Regular, Hash: plumbing.Hash{1}, Size: size, Open: func() (io.ReadCloser, error) {
		return io.NopCloser(io.LimitReader(rand.NewChaCha8([32]byte{}), size)), nil
	}}
	var start, end runtime.MemStats
	runtime.ReadMemStats(&start)
	if err := Write(io.Discard, []File{{Path: "huge", New: huge}}); err != nil {
		t.Fatal(err)
	}
	runtime.ReadMemStats(&end)
	if used := end.TotalAlloc - start.TotalAlloc; used > 4<<20 {
		t.Errorf("allocated %d bytes", used)
	}
}

func TestFailuresAreReported(t *testing.T) {
	broken := errors.New("broken")
	for _, content := range []string{"text\n", "\x00" + numbered(0, 5000)} {
		for name, spoil := range map[string]func(*Side){
			"short":      func(s *Side) { s.Size++ },
			"long":       func(s *Side) { s.Size-- },
			"unopenable": func(s *Side) { s.Open = func() (io.ReadCloser, error) { return nil, broken } },
			"unreadable": func(s *Side) {
				s.Open = func() (io.ReadCloser, error) { return io.NopCloser(iotest.ErrReader(broken)), nil }
			},
		} {
			f := File{Path: "the/path", New: file(content).side()}
			spoil(&f.New)
			if err := Write(io.Discard, []File{f}); err == nil || !strings.Contains(err.Error(), f.Path) {
				t.Errorf("%s: %v", name, err)
			}
		}
		r, w := io.Pipe()
		r.CloseWithError(broken)
		if err := Write(w, []File{{Path: "x", New: file(content).side()}}); !errors.Is(err, broken) {
			t.Errorf("a failed write: %v", err)
		}
	}
}
