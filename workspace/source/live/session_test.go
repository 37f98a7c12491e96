package live

import (
	"syscall"
	"testing"

	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/rules"
	"github.com/wsfsd/wsfsd/workspace/source"
	"github.com/wsfsd/wsfsd/workspace/source/sourcetest"
)

// newSession puts a real session below the rig.
func newSession(t *testing.T) (*rig, *session.Session) {
	r := newRig(t, sourcetest.NewMemory(files{"d/a": "1"}, false), source.Settings{Writable: true})
	ws := must(workspace.Open(t.Context(), workspace.Options{Store: workspace.Memory, StateDir: t.TempDir()}))
	t.Cleanup(func() { ws.Close() })
	m := must(session.Open(session.Options{
		Dir: t.TempDir(), Workspaces: []*workspace.Workspace{ws},
		Wrap: func(_ *workspace.Workspace, fsys vfs.FS, set *rules.Set, owner vfs.Owner) vfs.FS {
			return r.set.Wrap(fsys, set, owner)
		},
	}))
	t.Cleanup(func() { _ = m.Shutdown() })
	s := must(m.New(t.Context(), "work", session.Settings{}))
	r.FS = s.Export(false).FS
	is(t, "write beside the source", r.WriteFile("in/note", []byte("mine"), 0o644), nil)
	r.shows(files{"d/a": "1", "in/note": "mine"})
	return r, s
}

func TestKeysOpenASourceAsTheyDoTheSession(t *testing.T) {
	r, s := newSession(t)
	if files := must(s.Commit(t.Context(), session.CommitOptions{Message: "Note"})).Files; files != 1 {
		t.Errorf("%d files were committed", files)
	}
	is(t, "the read-only key", vfs.Tree{FS: s.Export(true).FS}.Remove("in/src/d/a"), syscall.EROFS)
	file := must(r.Stat("in/src/d/a")).Ino
	if r.FS.Locks().Leases.Grant(file, func() {}) != nil {
		t.Error("a file that changes without notice was leased")
	}
	is(t, "rotate", s.RotateKey(), nil)
	_, err := r.FS.Read(&r.Caller, file, 0, 1, new(vfs.Data))
	is(t, "read", err, syscall.ESTALE)
	_, err = r.FS.Write(&r.Caller, file, 0, []byte("x"))
	is(t, "write", err, syscall.ESTALE)
}

func TestWarmReadsAllocateNothingInsideOrOutside(t *testing.T) {
	r, _ := newSession(t)
	c, data, out := &vfs.Caller{NoWait: true}, new(vfs.Data), make([]vfs.Entry, 4)
	for dir, name := range map[string]string{"": "in", "in": "note", "in/": "src", "in/src": "d", "in/src/d": "a"} {
		ino := must(r.Stat(dir)).Ino
		allocs := testing.AllocsPerRun(10, func() {
			node, _, err := r.FS.Lookup(c, ino, name)
			if must(r.FS.GetAttr(c, must(node, err).Ino)).Mode.IsRegular() {
				must(r.FS.Read(c, node.Ino, 0, 1, data))
				data.Release()
			}
			must(r.FS.List(c, ino, "", vfs.WithAttrs, out))
			must(r.FS.ReadDir(c, ino, 0, vfs.WithAttrs, out))
		})
		if allocs > 0 {
			t.Errorf("%v allocations for %s in %q", allocs, name, dir)
		}
	}
}
