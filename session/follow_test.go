package session

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

func TestAFollowerHearsOfEveryChangeButItsOwn(t *testing.T) {
	u := serve(t, sampleFiles()).begin("work")
	var heard Stale
	fsys, stop := u.session().Follow(func(s Stale) {
		heard.Nodes, heard.Names = append(heard.Nodes, s.Nodes...), append(heard.Names, s.Names...)
	})
	c, ino, dir := &vfs.Caller{}, u.stat("c/a").Ino, u.stat("c").Ino
	u.check(errOf(fsys.Write(c, ino, 0, []byte("own"))))
	u.write(files{"a": "another's"})
	if slices.Contains(heard.Nodes, ino) || !slices.Contains(heard.Nodes, u.stat("a").Ino) {
		t.Errorf("heard %+v", heard)
	}
	_, err := u.session().FS().Write(&vfs.Caller{NoWait: true}, ino, 0, []byte("hasty"))
	expectError(t, "a write that could not wait for the follower", err, vfs.ErrWouldBlock)
	u.rollback("")
	if !slices.Contains(heard.Nodes, ino) || !slices.Contains(heard.Names, Name{dir, "a"}) {
		t.Errorf("of a rollback, heard %+v", heard)
	}
	stop()
	expectError(t, "stopped", errOf(fsys.GetAttr(c, vfs.Root)), syscall.ESTALE)
}

func TestEveryChangeWaitsForALease(t *testing.T) {
	for name, change := range map[string]func(user){
		"write":    func(u user) { u.write(files{"a": "new"}) },
		"remove":   func(u user) { u.remove("a") },
		"rename":   func(u user) { u.check(u.tree().Rename("b", "a")) },
		"rollback": func(u user) { u.rollback("") },
	} {
		u := serve(t, sampleFiles()).begin("work")
		u.write(files{"a": "leased"})
		fsys, before, recalled, changed := u.session().FS(), u.stat("a"), make(chan struct{}), make(chan struct{})
		lease := fsys.Locks().Leases.Grant(before.Ino, func() { close(recalled) })
		go func() {
			defer close(changed)
			change(u)
		}()
		<-recalled
		expectError(t, name, errOf(fsys.Write(&vfs.Caller{NoWait: true}, before.Ino, 0, []byte("x"))), vfs.ErrWouldBlock)
		if u.stat("a") != before {
			t.Errorf("%s did not wait", name)
		}
		lease.Return()
		if <-changed; u.files()["a"] == "leased" {
			t.Errorf("%s was lost", name)
		}
	}
}

func TestACheckSeesTheMergedTreeAndCanRefuseIt(t *testing.T) {
	s := serve(t, files{".gitignore": "out\n", "f": lines(nil)})
	a, b := s.begin("aaa"), s.begin("bbb")
	a.write(files{"f": lines(map[int]string{1: "a"}), "added": "a"})
	head := a.commit().Commit.String()
	b.write(files{"f": lines(map[int]string{20: "b"}), "out": "built"})
	before := b.files()
	for _, verdict := range []error{&workspace.RefusedError{Reason: "the tests fail"}, nil} {
		_, err := b.session().Commit(s.ctx, CommitOptions{Message: "Checked", Check: func(_ context.Context, merged *Session) error {
			trial := user{s, merged.Name()}
			trial.expect(with(before, files{"f": lines(map[int]string{1: "a", 20: "b"}), "added": "a"}))
			trial.write(files{"left by the check": "x"})
			return verdict
		}})
		if landed := s.git("rev-parse", "main") != head; !errors.Is(err, verdict) || landed != (verdict == nil) || len(s.List()) != 2 {
			t.Errorf("with the verdict %v: %v", verdict, err)
		}
		b.expect(before)
	}
	if got := s.git("ls-tree", "--name-only", "main"); got != ".gitignore\nadded\nf" {
		t.Errorf("the branch has\n%s", got)
	}
}
