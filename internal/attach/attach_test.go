package attach

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/rules"
	outside "github.com/wsfsd/wsfsd/workspace/source"
	"github.com/wsfsd/wsfsd/workspace/source/live"
	"github.com/wsfsd/wsfsd/workspace/source/sourcetest"
)

// The commands' own scripts test the rest of this package.

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// rig is a session with one file of its own and a live source at in/src.
type rig struct {
	*Store
	t       *testing.T
	session *session.Session
	dir     string
}

func newRig(t *testing.T, mount outside.Mount) *rig {
	mount.At, mount.Mode = "in/src", outside.Live
	set := live.New(must(outside.Prepare([]outside.Mount{mount})), live.Options{Scratch: t.TempDir()})
	ws := must(workspace.Open(t.Context(), workspace.Options{Store: workspace.Memory, StateDir: t.TempDir()}))
	m := must(session.Open(session.Options{
		Dir: t.TempDir(), Workspaces: []*workspace.Workspace{ws},
		Live: func(*workspace.Workspace) []string { return []string{mount.At} },
		Wrap: func(_ *workspace.Workspace, fsys vfs.FS, rules *rules.Set, owner vfs.Owner) vfs.FS {
			return set.Wrap(fsys, rules, owner)
		},
	}))
	r := &rig{must(Open(t.TempDir(), m)), t, must(m.New(t.Context(), "work", session.Settings{})), must(filepath.EvalSymlinks(t.TempDir()))}
	t.Cleanup(func() { r.check(errors.Join(m.Shutdown(), set.Close(), ws.Close())) })
	r.check(r.session.Tree().WriteFile("a-note", []byte("mine"), 0o644))
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) write(path, text string) {
	r.check(os.WriteFile(filepath.Join(r.dir, path), []byte(text), 0o644))
}

func (r *rig) holds(path, want string) {
	r.t.Helper()
	if got, err := os.ReadFile(filepath.Join(r.dir, path)); string(got) != want {
		r.t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func TestDetachUndoesNothingInALiveSource(t *testing.T) {
	src := sourcetest.NewMemory(sourcetest.Files{"d/edited": "1", "removed": "1"}, true)
	r := newRig(t, outside.Mount{Source: src, Settings: outside.Settings{Writable: true}})
	must(r.Attach(t.Context(), r.session, r.dir))
	r.holds("in/src/d/edited", "1")
	r.write("in/src/d/edited", "2")
	r.write("in/src/added", "2")
	r.write("in/src-beside", "2")
	r.write("a-note", "2")
	r.check(os.Remove(filepath.Join(r.dir, "in/src/removed")))
	if undone := must(r.Detach(t.Context(), r.session, false)).Paths; len(undone) != 2 {
		t.Errorf("it undid %q", undone)
	}
	if got := src.Files(); !maps.Equal(got, sourcetest.Files{"d/edited": "2", "added": "2"}) {
		t.Errorf("the source holds %q", got)
	}
	r.holds("in/src/d/edited", "2")
	r.holds("a-note", "mine")
}

func TestAnEditOfAReadOnlySourceHoldsUpNoOther(t *testing.T) {
	r := newRig(t, outside.Mount{Source: sourcetest.NewMemory(sourcetest.Files{"page": "1"}, false)})
	must(r.Attach(t.Context(), r.session, r.dir))
	r.check(os.Remove(filepath.Join(r.dir, "in/src/page")))
	r.write("z", "new")
	if _, err := r.Collect(t.Context(), r.session, false); !errors.Is(err, syscall.EROFS) {
		t.Errorf("got %v", err)
	}
	must(r.session.Tree().Stat("z"))
	r.write("in/src/page", "1")
	must(r.Detach(t.Context(), r.session, false))
}

func TestAFailedAttachLeavesNothingToAdopt(t *testing.T) {
	src := sourcetest.NewMemory(sourcetest.Files{"page": "1"}, false)
	r := newRig(t, outside.Mount{Source: src})
	src.Fail(func(_ context.Context, method string) error {
		if method == "Open" {
			return errors.New("down")
		}
		return nil
	})
	if _, err := r.Attach(t.Context(), r.session, r.dir); err == nil {
		t.Fatal("a source that is down was copied")
	}
	if left := must(os.ReadDir(r.dir)); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestAFileThatIsListedBeforeItAnswersIsCopiedWhole(t *testing.T) {
	src, answer := sourcetest.NewMemory(sourcetest.Files{"": "late"}, true), make(chan struct{})
	src.Fail(func(context.Context, string) error { <-answer; return nil })
	r := newRig(t, outside.Mount{Source: src, IsFile: true})
	var listed source
	r.check(r.blank(r.session).tree.walk(func(_ string, node vfs.Attr) error {
		listed = tree{r.session.Tree()}.source(node) // it comes last
		return nil
	}))
	close(answer)
	if got, _, err := listed.target(); got != "late" {
		t.Errorf("got %q, %v", got, err)
	}
}
