package session

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/wsfsd/wsfsd/internal/gitdir"
	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/vfs"
)

func TestGitListsNoDirectoryAtTheExpectedMount(t *testing.T) {
	t.Parallel()
	d := serve(t, gitProject).beginGit("work")
	d.write(files{"a/new": ""})
	d.check(d.session().ExpectMount(must(filepath.EvalSymlinks(d.dir))))
	d.copyOut()
	d.check(os.WriteFile(filepath.Join(d.dir, "a.b/unreported"), nil, 0o644))
	d.prints("?? a/new", "-c", "core.excludesFile=absent", "status", "--porcelain")
}

// The truth is what git says with neither the hook nor its untracked cache.
func TestGitStatusIsNeverStale(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			d, r := serve(t, gitProject).beginGit("work"), rand.New(rand.NewPCG(seed, 0))
			pick := func(from ...string) string { return from[r.IntN(len(from))] }
			dir := func() string { return pick("a", "a/b", "a.b", "build", "c", "c/d") }
			file := func() string {
				return pick(dir()+"/", dir()+"/", "") + pick("x", "y.o", "lines", "tracked", "it's\né")
			}
			d.checkpoint("mark")
			for step := range 80 {
				switch r.IntN(16) { // what the tree refuses changes nothing
				case 0, 1, 2, 3:
					_ = d.tryWrite(file(), fmt.Sprint(step))
				case 4, 5:
					_ = d.tree().RemoveAll(pick(file(), file(), dir()))
				case 6:
					_ = d.tree().Rename(file(), file())
				case 7, 8:
					_ = d.tree().Rename(dir(), dir())
				case 9:
					d.write(files{".gitignore": pick("", "/build/\n*.o\n", "c\n", "a/\n")})
				case 10:
					d.git("add", pick("-A", "-Af", "-u"))
				case 11:
					d.commit()
				case 12:
					d.rollback(pick("", "mark"))
				case 13:
					d.checkpoint("mark")
				case 14:
					d.restart()
				}
				if r.IntN(2) == 0 {
					got := d.git("status", "--porcelain")
					want := testenv.Git(t, d.dir, "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.untrackedCache=false", "status", "--porcelain")
					if got != want {
						t.Fatalf("at step %d git status printed\n%s\nwant\n%s", step, got, want)
					}
				}
			}
		})
	}
}

func TestGitAnswers(t *testing.T) {
	t.Parallel()
	s := serve(t, gitProject)
	d := s.beginGit("work")
	paths := func(token string) (next, rest string) {
		out := testenv.Git(t, "", "-c", "alias.run=!"+string(d.answer(token))+":", "run")
		next, rest, _ = strings.Cut(out, "\x00")
		return next, strings.ReplaceAll(rest, "\x00", " ")
	}
	expect := func(token, want string) string {
		t.Helper()
		next, got := paths(token)
		if got != want {
			t.Errorf("since %s: got %q, want %q", token, got, want)
		}
		return next
	}
	token := expect(d.token(), ".wsfsd ")
	expect(token, "")
	d.write(files{"a/b/brief": ""})
	d.remove("a/b/brief")
	token = expect(token, "a/b/brief a/b/.wsfsd ")
	d.write(files{"x.o/1": "", "x.o/2": ""})
	token = expect(token, ".wsfsd x.o/ ")

	for i := range 3 * maxMoves {
		d.write(files{fmt.Sprint("a/b/", i): ""})
		d.remove(fmt.Sprint("a/b/", i))
	}
	if _, got := paths(token); !strings.HasPrefix(got, "a/b/ ") || d.session().state.moves.Len() > 3*maxMoves/2 {
		t.Errorf("after many names: %.50q, with %d remembered", got, d.session().state.moves.Len())
	}
	for _, unknown := range []string{"unknown", "1.2.3", s.beginGit("other").token()} {
		expect(expect(unknown, "/ "), ".wsfsd a.b/.wsfsd a/.wsfsd a/b/.wsfsd build/.wsfsd x.o/ ")
	}

	first := d.stat(".git/" + gitdir.QueryPrefix + "first")
	for range maxAnswers {
		d.answer(d.token()[:5])
	}
	expectError(t, "an old answer", errOf(d.session().FS().GetAttr(&vfs.Caller{}, first.Ino)), syscall.ESTALE)
	expectError(t, "a query elsewhere", errOf(d.tree().Lstat("a/"+gitdir.QueryPrefix+token)), fs.ErrNotExist)
}
