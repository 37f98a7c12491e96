package workspace

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/internal/testenv"
)

func TestConflictsAndTheirRebase(t *testing.T) {
	t.Parallel()
	start := files{"text": numbered(), "binary": "\x00" + numbered(), "d/f": "1"}
	marked := func(ours, theirs string) string {
		return "<<<<<<< session\n" + ours + "\n=======\n" + theirs + "\n>>>>>>> main"
	}
	for name, c := range map[string]struct {
		ours, theirs, updates files
		path                  string
	}{
		"same line":      {files{"text": numbered("4", "o")}, files{"text": numbered("4", "t")}, files{"text": numbered("4", marked("o", "t"))}, "text"},
		"touching lines": {files{"text": numbered("4", "o")}, files{"text": numbered("5", "t")}, files{"text": numbered("4\n5", marked("o\n5", "4\nt"))}, "text"},
		"both add":       {files{"new": "o\n"}, files{"new": "t\n"}, files{"new": marked("o", "t") + "\n"}, "new"},
		"binary":         {files{"binary": "\x00" + numbered("1", "o")}, files{"binary": "\x00" + numbered("8", "t"), "x": "t"}, files{"x": "t"}, "binary"},
		"we delete":      {files{"d/f": gone}, files{"d/f": "t"}, files{"d/f": "t"}, "d/f"},
		"they delete":    {files{"d/f": "o"}, files{"d/f": gone}, files{}, "d/f"},
		"our file":       {files{"n": "o"}, files{"n/x": "t"}, files{"n": gone, "n~session": "o", "n/x": "t"}, "n"},
		"our directory":  {files{"d/g": "o"}, files{"d/f": gone, "d": "t"}, files{"d/f": gone, "d/g": gone, "d~session/g": "o", "d": "t"}, "d"},
	} {
		t.Run(name, func(t *testing.T) {
			w := open(t, Options{})
			base := land(t, w, head(t, w), start)
			theirs := land(t, w, base, c.theirs)
			before := listing(t, w.Describe().GitDir)
			_, err := w.Land(t.Context(), proposal(base, c.ours))
			if paths := wantError[*ConflictError](t, err).Paths; !slices.Equal(paths, []string{c.path}) {
				t.Errorf("the conflicts are %q", paths)
			}
			r, err := w.Rebase(t.Context(), base, changesOf(c.ours))
			if err != nil || r.Head != theirs || !slices.Equal(r.Conflicts, []string{c.path}) {
				t.Fatalf("Rebase = %v, %v", r, err)
			}
			session := applied(t, w, start, changesOf(c.ours))
			if got, want := applied(t, w, session, r.Updates), applied(t, w, session, changesOf(c.updates)); !maps.Equal(got, want) {
				t.Errorf("got %q\nwant %q", got, want)
			}
			if listing(t, w.Describe().GitDir) != before {
				t.Error("the repository was written")
			}
		})
	}
}

func TestModeAndContentMergeApart(t *testing.T) {
	t.Parallel()
	w := open(t, Options{})
	base := land(t, w, head(t, w), files{"f": "1"})
	edited := land(t, w, base, files{"f": "2"})
	p := proposal(base, files{"f": "1"})
	p.Changes[0].New.Mode = filemode.Symlink
	_, err := w.Land(t.Context(), p)
	_ = wantError[*ConflictError](t, err)
	p.Changes[0].New.Mode = filemode.Executable
	_, err = w.Land(t.Context(), p)
	must(t, err)
	changes, err := w.Diff(edited.Tree, head(t, w).Tree)
	if err != nil || len(changes) != 1 || changes[0].New != (Entry{filemode.Executable, changes[0].Old.Hash}) {
		t.Fatalf("Diff = %v, %v", changes, err)
	}
}

// randomEdits changes, adds and deletes a few files, among names that sort awkwardly.
func randomEdits(random *rand.Rand, start files, n int) files {
	paths := []string{"a", "a.b", "a/x", "a/y/z", "a/y", "a0", "b/c", "b/d", "b-", "c"}
	edits := files{}
	for range n {
		path := paths[random.IntN(len(paths))]
		for _, all := range []files{start, edits} {
			for other := range all {
				if strings.HasPrefix(other, path+"/") || strings.HasPrefix(path, other+"/") {
					edits[other] = gone
				}
			}
		}
		switch content, exists := start[path]; {
		case !exists: // Unlike any other, so that git sees no rename.
			edits[path] = strings.ReplaceAll(numbered(), "\n", fmt.Sprintln("", random.Uint64(), random.Uint64(), random.Uint64()))
		case random.IntN(4) == 0:
			edits[path] = gone
		default:
			lines := strings.SplitAfter(content, "\n")
			lines[random.IntN(10)] = fmt.Sprintln(random.Uint64())
			edits[path] = strings.Join(lines, "")
		}
	}
	return edits
}

func TestRandomMergesAgreeWithGit(t *testing.T) {
	t.Parallel()
	w := open(t, Options{})
	r := repo{t, w.Describe().GitDir}
	clean := 0
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		start := applied(t, w, nil, changesOf(randomEdits(random, nil, 12)))
		ours, theirs := randomEdits(random, start, 2), randomEdits(random, start, 2)
		r.git("update-ref", "-d", "refs/heads/main")
		base := land(t, w, head(t, w), start)
		alone := land(t, w, base, ours)
		wantFiles(t, w, alone.Tree, applied(t, w, start, changesOf(ours)))
		r.git("update-ref", "refs/heads/main", base.Commit.String())
		other := land(t, w, base, theirs)
		cmd := exec.Command("git", "merge-tree", "--write-tree", alone.Commit.String(), other.Commit.String())
		cmd.Dir, cmd.Env = r.dir, testenv.GitEnv()
		want, gitErr := cmd.Output()
		_, err := w.Land(t.Context(), proposal(base, ours))
		if (err == nil) != (gitErr == nil) || err == nil && string(want) != head(t, w).Tree.String()+"\n" {
			t.Fatalf("seed %d: we give %v, and git gives %v: %s", seed, err, gitErr, want)
		}
		if err == nil {
			clean++
		}
	}
	if clean < 15 || clean > 55 {
		t.Fatalf("%d of 60 merges were clean, which tests too little", clean)
	}
	must(t, w.Close())
	r.fsck()
}
