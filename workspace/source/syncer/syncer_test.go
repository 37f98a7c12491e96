package syncer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/source"
	"github.com/wsfsd/wsfsd/workspace/source/sourcetest"
)

type tree = sourcetest.Files

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// rig syncs the source a to in/a, and b to in/b.
type rig struct {
	*Syncer
	t    *testing.T
	repo string
	a, b *sourcetest.Memory
}

func newRig(t *testing.T, a, b tree) *rig {
	r := &rig{t: t, repo: t.TempDir(), a: sourcetest.NewMemory(a, false), b: sourcetest.NewMemory(b, true)}
	testenv.Git(t, r.repo, "init", "-q", "--bare")
	r.anotherServer()
	return r
}

func (r *rig) anotherServer() {
	ws := must(workspace.Open(r.t.Context(), workspace.Options{Store: r.repo, StateDir: r.t.TempDir()}))
	r.t.Cleanup(func() { ws.Close() })
	r.Syncer = New(ws, must(source.Prepare([]source.Mount{
		{Source: r.a, Settings: source.Settings{Name: "a", At: "in/a"}}, {Source: r.b, Settings: source.Settings{Name: "b", At: "in/b"}},
	})), filepath.Join(r.t.TempDir(), "spool"))
}

// edit commits as a session would. An empty content deletes.
func (r *rig) edit(path, content string) {
	c := workspace.Change{Path: path, Size: int64(len(content))}
	if content != "" {
		c.New = workspace.Entry{Mode: filemode.Regular, Hash: plumbing.ComputeHash(plumbing.BlobObject, []byte(content))}
		c.Open = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }
	}
	must(r.ws.Land(r.t.Context(), workspace.Proposal{Base: must(r.ws.Head(r.t.Context())), Changes: []workspace.Change{c}, Message: "Edit"}))
}

// sync checks a's added, updated, removed, unchanged and kept files.
func (r *rig) sync(opts Options, want string) Result {
	r.t.Helper()
	result, err := r.Run(r.t.Context(), opts)
	if err != nil {
		r.t.Fatal(err)
	}
	a := result.Sources[0]
	if got := strings.ReplaceAll(fmt.Sprint(a.Added, a.Updated, a.Removed, a.Unchanged, a.Kept), "in/a/", ""); got != want {
		r.t.Fatalf("got %s, want %s", got, want)
	}
	return result
}

func (r *rig) conflicts(want ...string) {
	r.t.Helper()
	_, err := r.Run(r.t.Context(), Options{})
	if e, ok := errors.AsType[*workspace.ConflictError](err); !ok || !reflect.DeepEqual(e.Paths, want) {
		r.t.Fatalf("got %v, want a conflict in %v", err, want)
	}
}

func (r *rig) holds(want tree) {
	r.t.Helper()
	got := tree{}
	for _, f := range must(r.ws.Files(must(r.ws.Head(r.t.Context())).Tree, "")) {
		got[strings.TrimPrefix(f.Path, "in/")] = string(must(r.ws.Blob(f.Hash)).Bytes)
	}
	if !maps.Equal(got, want) {
		r.t.Fatalf("the branch has %v, want %v", got, want)
	}
	testenv.Git(r.t, r.repo, "fsck", "--strict")
}

func TestSyncMakesOneCommitAndReadsOnlyWhatChanged(t *testing.T) {
	r := newRig(t, tree{"x": "1", "y": "2", "z": "3"}, tree{"d/e": "4"})
	r.sync(Options{DryRun: true}, "[x y z] [] [] [] []")
	r.holds(tree{})
	r.sync(Options{}, "[x y z] [] [] [] []")
	if !r.sync(Options{}, "[] [] [] [x y z] []").Commit.IsZero() {
		t.Error("a repeat made a commit")
	}
	reads := r.a.Calls("Open")
	r.a.Replace(tree{"x": "1", "y": "two", "z/new": "5"})
	r.b.Replace(nil)
	r.sync(Options{}, "[z/new] [y] [z] [x] []")
	r.holds(tree{"a/x": "1", "a/y": "two", "a/z/new": "5"})
	if commits := len(must(r.ws.Log(t.Context(), 0))); commits != 2 || r.a.Calls("Open") != reads+2 {
		t.Errorf("%d commits and %d reads", commits, r.a.Calls("Open")-reads)
	}
}

func TestOneFailureAppliesNothing(t *testing.T) {
	r := newRig(t, tree{"x": "1"}, tree{"../x": "2"})
	if _, err := r.Run(t.Context(), Options{}); !errors.Is(err, source.ErrBadPath) {
		t.Fatal(err)
	}
	r.b.Replace(tree{"y": "2"})
	r.b.Fail(func(_ context.Context, method string) error {
		return map[string]error{"Open": io.ErrUnexpectedEOF}[method]
	})
	if _, err := r.Run(t.Context(), Options{}); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Fatal(err)
	}
	r.holds(tree{})
	r.sync(Options{Sources: []string{"a"}}, "[x] [] [] [] []")
}

func TestEditsAreNeverOverwrittenUnasked(t *testing.T) {
	r := newRig(t, tree{"edited": "1", "deleted": "2", "other": "3"}, nil)
	r.sync(Options{}, "[deleted edited other] [] [] [] []")
	r.edit("in/a/edited", "mine")
	r.edit("in/a/deleted", "")
	r.edit("in/a/new\nline", "mine")
	for _, other := range []string{"4", "5"} {
		r.anotherServer()
		r.a.Replace(tree{"edited": "1", "deleted": "2", "other": other})
		r.sync(Options{}, "[] [other] [] [] [deleted edited new\nline]")
	}
	r.a.Replace(tree{"deleted": "changed", "new\nline/below": "6", "other": "7"})
	r.conflicts("in/a/deleted", "in/a/edited", "in/a/new\nline")
	r.holds(tree{"a/edited": "mine", "a/new\nline": "mine", "a/other": "5"})
	r.sync(Options{Force: true}, "[deleted new\nline/below] [other] [edited new\nline] [] []")
}

func TestAFirstSyncKeepsWhatIsThere(t *testing.T) {
	r := newRig(t, tree{"x": "theirs"}, nil)
	r.edit("in/a/x", "mine")
	r.conflicts("in/a/x")
}

func TestAnEditDuringASyncIsNotMergedAway(t *testing.T) {
	const lines = "1\n2\n3\n4\n5\n6\n7\n8\n"
	r := newRig(t, tree{"x": lines}, nil)
	r.sync(Options{}, "[x] [] [] [] []")
	r.a.Replace(tree{"x": lines + "theirs\n"})
	r.b.Fail(func(context.Context, string) error {
		r.edit("in/a/x", "mine\n"+lines)
		return nil
	})
	r.conflicts("in/a/x")
}

func FuzzRecords(f *testing.F) {
	f.Add("a b", "a b/\"c\n\xff", "Wsfsd-Kept: 1 \"\nWsfsd-Synced: v1 x\n")
	f.Fuzz(func(t *testing.T, at, path, before string) {
		want := record{at: at, digest: "00", kept: files{{Path: path, Entry: workspace.Entry{Mode: filemode.Executable, Hash: workspace.EmptyTree}}, {Path: "absent"}}}
		got := parseRecords(before+"\n"+want.String(), at)
		if len(got) == 0 || !reflect.DeepEqual(got[len(got)-1], want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
