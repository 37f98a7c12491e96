package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
	"github.com/wsfsd/wsfsd/workspace/rules"
	"github.com/wsfsd/wsfsd/workspace/source"
	"github.com/wsfsd/wsfsd/workspace/source/sourcetest"
)

type files = sourcetest.Files

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func is(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// rig has a source at in/src, over a model.
type rig struct {
	vfs.Tree
	t      *testing.T
	own    vfs.Tree
	source *sourcetest.Memory
	set    *Set
	clock  atomic.Int64
}

func newRig(t *testing.T, s *sourcetest.Memory, settings source.Settings, list ...rules.Rule) *rig {
	r := &rig{t: t, own: vfs.Tree{FS: vfstest.NewModel()}, source: s}
	settings.At, settings.Mode = "in/src", source.Live
	r.set = New(must(source.Prepare([]source.Mount{{Source: s, Settings: settings}})), Options{
		Scratch: t.TempDir(), now: func() time.Time { return time.Unix(1e9, r.clock.Load()) },
	})
	t.Cleanup(func() { r.set.Close() })
	r.FS = r.set.Wrap(r.own.FS, must(rules.New(list)), vfs.Owner{})
	return r
}

func (r *rig) expire() { r.clock.Add(int64(source.DefaultCacheTime)) }

// shows checks every file, and the sizes that are listed before it is read.
func (r *rig) shows(want files) {
	r.t.Helper()
	got := files{}
	err := r.Walk("", vfs.WithAttrs, func(path string, node vfs.Attr) error {
		if node.Mode.IsRegular() {
			content := must(r.ReadFile(path))
			if got[strings.TrimPrefix(path, "in/src/")] = string(content); node.Size != uint64(len(content)) {
				return fmt.Errorf("%s was listed with %d bytes", path, node.Size)
			}
		}
		return nil
	})
	if err != nil || !maps.Equal(got, want) {
		r.t.Fatalf("got %.40q, %v, want %.40q", got, err, want)
	}
}

func (r *rig) sourceHas(want files) {
	r.t.Helper()
	if got := r.source.Files(); !maps.Equal(got, want) {
		r.t.Fatalf("the source has %.40q, want %.40q", got, want)
	}
	r.shows(want)
	r.expire()
	r.shows(want)
}

func TestAViewIsLazyAndFollowsItsSource(t *testing.T) {
	for _, vague := range []bool{false, true} {
		tree := files{"a": "1", "a.b": "22", "d/e/f": strings.Repeat("large", maxInMemory), "d.x": ""}
		r := newRig(t, sourcetest.NewMemory(tree, vague), source.Settings{})
		top := must(r.Stat("in/src"))
		if r.source.Calls("List") > 0 {
			t.Error("the mount point asked the source")
		}
		r.shows(tree)
		before := must(r.Stat("in/src/a"))
		next := files{"a": "2", "d": "file", "d.x/y": "new"}
		r.source.Replace(next)
		r.shows(tree)
		r.expire()
		if must(r.Stat("in/src")).Ctime == top.Ctime {
			t.Error("a client could keep its listing for good")
		}
		r.shows(next)
		if after := must(r.Stat("in/src/a")); after.Ino != before.Ino || after.Ctime <= before.Ctime || after.Digest == before.Digest {
			t.Errorf("an edit turned %+v into %+v", before, after)
		}
		restarted := newRig(t, r.source, source.Settings{})
		if got := must(restarted.FS.GetAttr(&r.Caller, before.Ino)); got.Size != 1 {
			t.Errorf("after a restart the number is %+v", got)
		}
	}
}

func TestJunctionsListInOrderOnAnyPageSize(t *testing.T) {
	r := newRig(t, sourcetest.NewMemory(files{"x": "live"}, false), source.Settings{})
	standIn := must(r.Stat("in")).Ino
	for _, name := range []string{"src.md", "a", "src0", "z"} {
		must(r.FS.Create(&r.Caller, standIn, name, vfs.NewNode{Mode: vfs.TypeRegular | 0o644}))
	}
	is(t, "cover", r.own.WriteFile("in/src", []byte("covered"), 0o644), nil)
	for _, dir := range []vfs.Ino{standIn, must(r.Stat("in")).Ino} {
		for size := 1; size < 7; size++ {
			var byKey, byCookie []string
			out := make([]vfs.Entry, size)
			for from, end := "", false; !end; {
				page := must(r.FS.List(&r.Caller, dir, from, vfs.WithAttrs, out))
				for _, e := range out[:page.Len] {
					byKey, from = append(byKey, e.Key()), e.Key()+"\x00"
				}
				end = page.End
			}
			for after, end := vfs.Cookie(0), false; !end; {
				page := must(r.FS.ReadDir(&r.Caller, dir, after, vfs.NamesOnly, out))
				for _, e := range out[:page.Len] {
					byCookie, after = append(byCookie, e.Key()), e.Cookie
				}
				end = page.End
			}
			if slices.Sort(byCookie); fmt.Sprint(byKey) != "[a src.md src/ src0 z]" || !slices.Equal(byKey, byCookie) {
				t.Errorf("pages of %d: %v and %v", size, byKey, byCookie)
			}
		}
	}
}

func TestTheEdge(t *testing.T) {
	r := newRig(t, sourcetest.NewMemory(files{"x": "live"}, false), source.Settings{})
	is(t, "write", r.WriteFile("in/src/x", nil, 0o644), syscall.EROFS)
	is(t, "remove", r.Remove("in/src/x"), syscall.EROFS)
	is(t, "move out", r.Rename("in/src/x", "x"), syscall.EXDEV)
	is(t, "move the mount", r.Rename("in/src", "src"), syscall.EBUSY)
	is(t, "move its folder", r.Rename("in", "out"), syscall.EBUSY)
	is(t, "copy out", r.Copy("in/src", "copy"), nil)
	is(t, "move in", r.Rename("copy/x", "in/src/y"), syscall.EXDEV)
	if got := must(r.own.ReadFile("copy/x")); string(got) != "live" {
		t.Errorf("the copy holds %q", got)
	}
}

func TestEditsReachTheSource(t *testing.T) {
	r := newRig(t, sourcetest.NewMemory(files{"a": "one", "b": "two"}, false), source.Settings{Writable: true})
	must(r.MkdirAll("in/src/d/e", 0o755))
	r.expire()
	is(t, "replace", r.WriteFile("in/src/d/e/new", []byte("new"), 0o644), nil)
	a := must(r.Stat("in/src/a")).Ino
	must(r.FS.Write(&r.Caller, a, vfs.Append, []byte(" more")))
	must(r.FS.SetAttr(&r.Caller, a, vfs.SetAttr{Fields: vfs.FieldSize, Size: 6}))
	is(t, "rename", r.Rename("in/src/a", "in/src/b"), nil)
	must(r.FS.Write(&r.Caller, a, 0, []byte("O")))
	r.sourceHas(files{"b": "One mo", "d/e/new": "new"})
	_, err := r.FS.Write(&r.Caller, a, maxEditedSize, []byte("x"))
	is(t, "a huge write", err, syscall.EFBIG)
	is(t, "a name that git reserves", r.WriteFile("in/src/.git", nil, 0o644), syscall.EINVAL)
	is(t, "a full folder", r.Remove("in/src/d"), syscall.ENOTEMPTY)
	is(t, "remove all", r.RemoveAll("in/src/d"), nil)
	r.sourceHas(files{"b": "One mo"})
}

func TestARenameThatFailsLeavesTheOriginal(t *testing.T) {
	for failing, want := range map[string]files{"Open": {"a": "1"}, "Put": {"a": "1"}, "Delete": {"a": "1", "b": "1"}} {
		r := newRig(t, sourcetest.NewMemory(files{"a": "1"}, false), source.Settings{Writable: true})
		r.source.Fail(func(_ context.Context, method string) error { return map[string]error{failing: syscall.ENOENT}[method] })
		is(t, failing, r.Rename("in/src/a", "in/src/b"), syscall.EIO)
		r.source.Fail(nil)
		r.sourceHas(want)
	}
}

func TestRulesHoldInsideASource(t *testing.T) {
	r := newRig(t, sourcetest.NewMemory(files{"key": "no", "frozen": "1"}, false), source.Settings{Writable: true},
		rules.Rule{Path: "**/key", Hide: true}, rules.Rule{Path: "**/frozen", Deny: rules.AllOps}, rules.Rule{Path: "**/small", MaxSize: 1})
	r.shows(files{"frozen": "1"})
	hidden := must(vfs.Tree{FS: r.set.Wrap(r.own.FS, nil, vfs.Owner{})}.Stat("in/src/key"))
	_, err := r.FS.Read(&r.Caller, hidden.Ino, 0, 1, new(vfs.Data))
	is(t, "by number", err, syscall.ESTALE)
	is(t, "over a hidden file", r.WriteFile("in/src/key", nil, 0o644), syscall.EACCES)
	is(t, "move", r.Rename("in/src/frozen", "in/src/free"), syscall.EACCES)
	is(t, "size", r.WriteFile("in/src/small", []byte("12"), 0o644), syscall.EFBIG)

	r.FS = r.set.Wrap(r.own.FS, must((*rules.Set)(nil).Only([]string{"docs"})), vfs.Owner{})
	_, err = r.Stat("in")
	is(t, "outside --only", err, syscall.ENOENT)
}

func TestADeadSourceGivesEIOAndStallsNothingElse(t *testing.T) {
	r := newRig(t, sourcetest.NewMemory(files{"a": "1"}, false), source.Settings{Timeout: 200 * time.Millisecond})
	asked, release := make(chan struct{}), make(chan struct{})
	r.source.Fail(func(context.Context, string) error {
		close(asked)
		<-release // It ignores even its context.
		return io.EOF
	})
	hurried := r.Tree
	hurried.Caller.NoWait = true
	_, err := hurried.Stat("in/src/a")
	is(t, "without waiting", err, vfs.ErrWouldBlock)
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			_, err := r.ReadFile("in/src/a")
			is(t, "read", err, syscall.EIO)
		})
	}
	<-asked
	is(t, "a write beside it", hurried.WriteFile("in/note", nil, 0o644), nil)
	must(hurried.FS.ReadDir(&hurried.Caller, must(hurried.Stat("in")).Ino, 0, vfs.WithAttrs, make([]vfs.Entry, 4)))
	readers.Wait()
	r.source.Fail(nil)
	close(release)
	r.set.running.Wait()
	r.expire()
	r.shows(files{"a": "1", "in/note": ""})

	r.source.Replace(files{"../x": "out"})
	r.expire()
	_, err = r.Stat("in/src/a")
	is(t, "a path that leads out", err, syscall.EIO)
}
