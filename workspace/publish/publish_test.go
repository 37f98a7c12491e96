package publish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/internal/disk"
	"github.com/wsfsd/wsfsd/internal/hostdir"
	"github.com/wsfsd/wsfsd/internal/remotetest"
	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/rules"
	"github.com/wsfsd/wsfsd/workspace/source"
	"github.com/wsfsd/wsfsd/workspace/source/sourcetest"
)

type tree = map[string]string

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// place is a target as another program sees it.
type place struct {
	Spec
	holds func(tree)
	write func(path, content string)
}

type rig struct {
	*Publisher
	place
	t *testing.T
}

func newWorkspace(t *testing.T, opts workspace.Options) *workspace.Workspace {
	opts.StateDir = t.TempDir()
	ws := must(workspace.Open(t.Context(), opts))
	t.Cleanup(func() { ws.Close() })
	return ws
}

func newRig(t *testing.T, at place) *rig {
	ws := newWorkspace(t, workspace.Options{Store: workspace.Memory, Rules: must(rules.New([]rules.Rule{{Path: "**/hidden", Hide: true}}))})
	return &rig{must(New(ws, []Spec{at.Spec}, Host{Dir: t.TempDir()}))[0], at, t}
}

// commit makes the workspace hold just the files. A content that begins with -> is a symlink's.
func (r *rig) commit(files tree) {
	head, changes := must(r.ws.Head(r.t.Context())), []workspace.Change(nil)
	for _, f := range must(r.ws.Files(head.Tree, "")) {
		if _, stays := files[f.Path]; !stays {
			changes = append(changes, workspace.Change{Path: f.Path})
		}
	}
	for path, content := range files {
		content, isLink := strings.CutPrefix(content, "->")
		e := workspace.Entry{Mode: filemode.Regular, Hash: plumbing.ComputeHash(plumbing.BlobObject, []byte(content))}
		if isLink {
			e.Mode = filemode.Symlink
		}
		changes = append(changes, workspace.Change{Path: path, New: e, Size: int64(len(content)), Open: func() (io.ReadCloser, error) {
			return io.NopCloser(strings.NewReader(content)), nil
		}})
	}
	must(r.ws.Land(r.t.Context(), workspace.Proposal{Base: head, Changes: changes, Message: "Edit"}))
}

func (r *rig) run(opts Options) (Report, error) {
	report, err := r.Run(r.t.Context(), must(r.ws.Head(r.t.Context())), opts)
	if stored := must(loadLedger(disk.Host{}, r.dir)); !maps.Equal(stored.marks, r.written.marks) {
		r.t.Errorf("a restart would find the ledger %v, and not %v", stored.marks, r.written.marks)
	}
	return report, err
}

// publish checks the added, updated, removed and unchanged files.
func (r *rig) publish(opts Options, want string) Report {
	r.t.Helper()
	report, err := r.run(opts)
	check(r.t, err)
	if got := fmt.Sprint(report.Added, report.Updated, report.Removed, report.Unchanged); got != want {
		r.t.Fatalf("got %s, want %s", got, want)
	}
	return report
}

func (r *rig) needsAdoption() {
	r.t.Helper()
	if _, err := r.run(Options{DryRun: r.Branch != ""}); errors.As(err, new(*NotEmptyError)) != (r.Branch == "") {
		r.t.Fatalf("onto others' files: %v", err)
	}
}

// meddling is a target whose next apply is another function.
type meddling struct {
	target
	instead *func(context.Context, target, *plan) ([]string, error)
}

func (m meddling) apply(ctx context.Context, p *plan) ([]string, error) {
	if instead := *m.instead; instead != nil {
		*m.instead = nil
		return instead(ctx, m.target, p)
	}
	return m.target.apply(ctx, p)
}

func (r *rig) meddle(instead func(context.Context, target, *plan) ([]string, error)) {
	open := r.open
	r.open = func(ctx context.Context) (target, error) {
		t, err := open(ctx)
		return meddling{t, &instead}, err
	}
}

// suite is what every kind of target passes.
func suite(t *testing.T, newPlace func(*testing.T) place) {
	t.Run("mirror and repeat", func(t *testing.T) {
		at := newPlace(t)
		at.Root = "site"
		r := newRig(t, at)
		r.write("beside", "theirs")
		r.write("site/old", "theirs")
		r.commit(tree{"a": "1", "b": "2", "d/e": "3", "hidden": "no"})
		r.needsAdoption()
		r.publish(Options{Adopt: true, DryRun: true}, "[a b d/e] [] [old] []")
		r.holds(tree{"beside": "theirs", "site/old": "theirs"})
		r.publish(Options{Adopt: true}, "[a b d/e] [] [old] []")
		r.commit(tree{"a": "one", "b/c": "2", "d": "3"})
		r.publish(Options{}, "[b/c d] [a] [b d/e] []")
		r.holds(tree{"beside": "theirs", "site/a": "one", "site/b/c": "2", "site/d": "3"})
		r.meddle(func(context.Context, target, *plan) ([]string, error) { return nil, errors.New("a repeat wrote") })
		r.publish(Options{}, "[] [] [] [a b/c d]")
	})
	t.Run("partial ownership", func(t *testing.T) {
		at := newPlace(t)
		at.KeepUntracked = true
		r := newRig(t, at)
		r.write("d/theirs", "theirs")
		r.commit(tree{"a": "1", "d/b": "2"})
		r.publish(Options{}, "[a d/b] [] [] []")
		r.commit(tree{"d/theirs": "mine"})
		r.needsAdoption()
		r.commit(tree{"a": "1"})
		r.publish(Options{}, "[] [] [d/b] [a]")
		r.commit(tree{"d": "in the way"})
		if _, err := r.run(Options{}); !errors.As(err, new(*workspace.ConflictError)) {
			t.Fatal(err)
		}
		r.holds(tree{"a": "1", "d/theirs": "theirs"})
	})
	t.Run("a moved target", func(t *testing.T) {
		r := newRig(t, newPlace(t))
		r.commit(tree{"a": "1", "b": "2"})
		r.publish(Options{}, "[a b] [] [] []")
		r.write("a", "X")
		r.write("stray", "theirs")
		r.publish(Options{}, "[] [a] [stray] [b]")
		r.commit(tree{"a": "1", "b": "two"})
		r.meddle(func(ctx context.Context, t target, p *plan) ([]string, error) {
			r.write("a", "Y")
			return t.apply(ctx, p)
		})
		must(r.run(Options{}))
		if r.Branch == "" { // Only a branch can tell that it moved during a run.
			r.publish(Options{}, "[] [a] [] [b]")
		}
		r.holds(tree{"a": "1", "b": "two"})
	})
	t.Run("an interruption", func(t *testing.T) {
		for _, keep := range []bool{false, true} {
			at := newPlace(t)
			at.KeepUntracked = keep
			r := newRig(t, at)
			r.commit(tree{"a": "1", "b": "2", "c": "3"})
			r.meddle(func(ctx context.Context, t target, p *plan) ([]string, error) {
				p.puts = p.puts[:2]
				must(t.apply(ctx, p))
				return nil, context.Canceled
			})
			if _, err := r.run(Options{}); !errors.Is(err, context.Canceled) {
				t.Fatal(err)
			}
			r.commit(tree{"a": "1", "c": "3"})
			r.publish(Options{}, "[c] [] [b] [a]")
			r.holds(tree{"a": "1", "c": "3"})
		}
	})
}

func directoryPlace(t *testing.T) place {
	dir := filepath.Join(t.TempDir(), "out")
	return place{
		Spec: Spec{To: dir},
		holds: func(want tree) {
			t.Helper()
			got := tree{}
			check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, e fs.DirEntry, err error) error {
				if err == nil && !e.IsDir() {
					got[path] = string(must(os.ReadFile(filepath.Join(dir, path))))
				}
				return err
			}))
			if !maps.Equal(got, want) {
				t.Fatalf("the directory has %v, want %v", got, want)
			}
		},
		write: func(path, content string) {
			path = filepath.Join(dir, path)
			check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)))
		},
	}
}

func TestDirectory(t *testing.T) { suite(t, directoryPlace) }

func TestBucket(t *testing.T) {
	server, n := remotetest.MinIO(t), 0
	newPlace := func(t *testing.T) place {
		n++
		url := fmt.Sprint(server.URL, "/p", n)
		s := must(source.S3(url, server.Direct))
		return place{
			Spec:  Spec{To: url, Access: server.Access},
			holds: func(want tree) { sourcetest.Holds(t, source.Mount{Source: s}, want) },
			write: func(path, content string) {
				must(s.Put(t.Context(), source.Item{Path: path, Size: int64(len(content))}, strings.NewReader(content)))
			},
		}
	}
	suite(t, newPlace)

	r := newRig(t, newPlace(t))
	r.commit(tree{"a": "1", "b": "2", "link": "->a"})
	server.Fail(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if strings.HasSuffix(req.URL.Path, "/b") {
			remotetest.Down(w, req, next)
		}
		next.ServeHTTP(w, req)
	})
	if _, err := r.run(Options{}); err == nil {
		t.Fatal("a dropped upload went unnoticed")
	}
	server.Fail(nil)
	if skipped := r.publish(Options{}, "[b] [] [] [a]").Skipped; len(skipped) != 1 {
		t.Errorf("skipped %v", skipped)
	}
}

func TestBranch(t *testing.T) {
	for _, overHTTP := range []bool{false, true} {
		suite(t, func(t *testing.T) place {
			server, work := remotetest.Git(t), directoryPlace(t)
			git := func(args ...string) string {
				check(t, os.MkdirAll(work.To, 0o777))
				return testenv.Git(t, work.To, append([]string{"--git-dir", server.Dir, "--work-tree", "."}, args...)...)
			}
			checkOut := func() {
				if check(t, os.RemoveAll(work.To)); git("branch", "--list", "main") != "" {
					git("reset", "-q", "--hard")
				}
			}
			at := place{Spec: Spec{To: server.Dir, Branch: "main"}}
			if overHTTP {
				at.To, at.Access = server.URL, server.Access
			}
			at.holds = func(want tree) {
				checkOut()
				work.holds(want)
				git("fsck", "--strict")
			}
			at.write = func(path, content string) {
				checkOut()
				work.write(path, content)
				git("add", "-A")
				git("commit", "-qm", "Theirs")
			}
			return at
		})
	}
}

func TestADirectoryIsNeverLeftThroughASymlink(t *testing.T) {
	r, outside := newRig(t, directoryPlace(t)), t.TempDir()
	r.commit(tree{"d": "->" + outside})
	r.publish(Options{}, "[d] [] [] []")
	r.write(".git/config", "theirs")
	r.commit(tree{"d/x": "1"})
	r.publish(Options{}, "[d/x] [] [d] []")
	if r.holds(tree{"d/x": "1", ".git/config": "theirs"}); len(must(os.ReadDir(outside))) > 0 {
		t.Error("a file landed outside")
	}
}

func TestWhatAKilledRunLeftIsRemoved(t *testing.T) {
	at := directoryPlace(t)
	at.KeepUntracked = true
	r := newRig(t, at)
	r.write(hostdir.TempName("d")+"/e/half", "")
	r.write(hostdir.TempName("kept/a"), "")
	r.write("kept/theirs", "theirs")
	check(t, os.MkdirAll(filepath.Join(at.To, "a/in/the/way"), 0o777))
	r.commit(tree{"a": "1", "d.x": "2", "d/e/f": "3", "d/g": "4", "kept/b": "5", "kept/new/c": "6"})
	r.publish(Options{}, "[a d.x d/e/f d/g kept/b kept/new/c] [] [] []")
	r.holds(tree{"a": "1", "d.x": "2", "d/e/f": "3", "d/g": "4", "kept/b": "5", "kept/new/c": "6", "kept/theirs": "theirs"})
	if top := must(os.ReadDir(at.To)); len(top) != 4 {
		t.Errorf("the top has %v", top)
	}
}

func TestAFileThatIsEditedDuringARunGetsNoStamp(t *testing.T) {
	r := newRig(t, directoryPlace(t))
	r.commit(tree{"a": "1"})
	r.publish(Options{}, "[a] [] [] []")
	name := filepath.Join(r.To, "a")
	var st unix.Stat_t
	check(t, unix.Lstat(name, &st))
	r.write("a", "theirs")
	made := writtenOf(&st)
	check(t, unix.Lstat(name, &st))
	later := time.Now().Add(time.Hour)
	if made.stamp(&st, later) != "" || writtenOf(&st).stamp(&st, later) == "" {
		t.Error("the ledger would vouch for another's content, or not for its own")
	}
}

func TestFromChoosesAFolderThatMustExist(t *testing.T) {
	at := directoryPlace(t)
	at.From = "out"
	r := newRig(t, at)
	r.commit(tree{"out/a": "1", "outer": "2"})
	r.publish(Options{}, "[a] [] [] []")
	r.commit(tree{"outer": "2"})
	if _, err := r.run(Options{}); err == nil {
		t.Error("a missing folder was published")
	}
	r.holds(tree{"a": "1"})
}

func TestTheStoreItselfIsRefused(t *testing.T) {
	repo, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	testenv.Git(t, repo, "init", "-q")
	check(t, os.Symlink(repo, link))
	ws := newWorkspace(t, workspace.Options{Store: repo})
	for _, spec := range []Spec{{To: link, Branch: "main"}, {To: repo + "/.git", Branch: "wsfsd/main"}, {To: link + "/sub"}, {To: filepath.Dir(repo)}} {
		if _, err := New(ws, []Spec{spec}, Host{}); !errors.Is(err, ErrOwnStore) {
			t.Errorf("%+v: %v", spec, err)
		}
	}
	must(New(ws, []Spec{{To: repo, Branch: "pages"}}, Host{}))
	if _, err := New(ws, []Spec{{To: "s3://bucket/a"}, {To: "s3://bucket", Root: "a/b"}}, Host{}); err == nil {
		t.Error("one target is inside another")
	}
}
