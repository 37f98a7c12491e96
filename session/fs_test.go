package session

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

func sampleFiles() files {
	return files{
		"a": "one\n", "b": "", "a.b": "#!/bin/sh\n", "a-c/y": "y\n", "c/a": "nested\n", "c/d/e": strings.Repeat("long ", 30_000),
		"c/d/f/g": "deep\n", "d/link": "-> ../a", "d/same/x": "x\n", "e/same/x": "x\n", ".gitignore": "/b*\nout/\n*.o\n",
	}
}

func TestConformance(t *testing.T) {
	vfstest.Run(t, func(t *testing.T) vfs.FS { return serve(t, nil).begin("work").session().FS() })
}

func TestConcurrentCallsAreLinearizable(t *testing.T) {
	u := serve(t, sampleFiles()).begin("work")
	stop, stopped := make(chan struct{}), make(chan error)
	go func() {
		for {
			select {
			case <-stop:
				stopped <- nil
				return
			case <-time.After(5 * time.Millisecond):
			}
			if _, err := u.tryCommit(); err != nil {
				stopped <- err
				return
			}
			if err := u.Compact(); err != nil {
				stopped <- err
				return
			}
		}
	}()
	vfstest.Linearizable(t, u.session().FS())
	close(stop)
	u.check(<-stopped)
}

// disturb does one of the things that must not change a session's files, and reports whether it was a restart.
func (u user) disturb(random *rand.Rand, commits bool) bool {
	switch random.IntN(7) {
	case 0, 1:
		u.restart()
		return true
	case 2:
		u.check(u.Compact())
	case 3:
		if commits {
			u.commit()
			u.expectDiff()
		}
	case 4:
		u.checkpoint("latest")
	case 5:
		u.pass(time.Duration(random.IntN(300)) * time.Second)
		u.keepUp()
	default:
		fork := u.fork("fork")
		fork.write(files{"from the fork": "x"})
		u.check(fork.session().Close(u.ctx, true))
	}
	return false
}

func TestRandomOperationsAgreeWithTheModel(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			u, commits := serve(t, sampleFiles()).begin("work"), seed%3 != 0
			target := vfstest.Target{FS: u.session().FS(), Seed: seed, Disturb: func(random *rand.Rand) vfs.FS {
				if u.disturb(random, commits) {
					return u.session().FS()
				}
				return nil
			}}
			if commits {
				target.Lacks = vfstest.HugeFiles
			}
			vfstest.Compare(t, target)
			u.git("fsck", "--strict")
			u.check(u.stop())
			if report := must(Check(u.opts.Dir)); len(report.Problems) > 0 || report.Sessions != 1 {
				t.Errorf("%+v", report)
			}
		})
	}
}

func TestWarmReadsAllocateNothing(t *testing.T) {
	u := serve(t, sampleFiles()).begin("work")
	u.write(files{"c/d/new": "written", "c/a": "changed"})
	fsys, c, dir := u.session().Export(true).FS, &vfs.Caller{NoWait: true}, u.stat("c/d").Ino
	u.files()
	var data vfs.Data
	entries := make([]vfs.Entry, 8)
	for _, name := range []string{"e", "new"} {
		ino := u.stat("c/d/" + name).Ino
		for what, call := range map[string]func() error{
			"GetAttr": func() error { return errOf(fsys.GetAttr(c, ino)) },
			"Lookup":  func() error { _, _, err := fsys.Lookup(c, dir, name); return err },
			"ReadDir": func() error { return errOf(fsys.ReadDir(c, dir, 0, vfs.WithAttrs, entries)) },
			"List":    func() error { return errOf(fsys.List(c, dir, "", vfs.WithAttrs, entries)) },
			"Read":    func() error { defer data.Release(); return errOf(fsys.Read(c, ino, 0, 4096, &data)) },
		} {
			u.check(call())
			if allocs := testing.AllocsPerRun(200, func() { _ = call() }); allocs != 0 {
				t.Errorf("%s of %s allocates %v times", what, name, allocs)
			}
		}
	}
}

func TestAColdReadWouldBlock(t *testing.T) {
	u := serve(t, sampleFiles()).begin("work")
	u.write(files{"new": "written"})
	inos := []vfs.Ino{u.stat("c/d/e").Ino, u.stat("new").Ino}
	u.check(u.Compact())
	u.restart()
	for _, ino := range inos {
		var data vfs.Data
		fsys := u.session().FS()
		expectError(t, "cold", errOf(fsys.Read(&vfs.Caller{NoWait: true}, ino, 0, 1, &data)), vfs.ErrWouldBlock)
		u.check(errOf(fsys.Read(&vfs.Caller{}, ino, 0, 1, &data)))
		u.check(errOf(fsys.Read(&vfs.Caller{NoWait: true}, ino, 0, 1, &data)))
		data.Release()
	}
}

func TestReadingStoresNothing(t *testing.T) {
	u := serve(t, sampleFiles()).begin("work")
	before := u.Stats()
	u.expect(sampleFiles())
	if after := u.Stats(); after != before || after.Nodes != 0 {
		t.Errorf("from %+v to %+v", before, after)
	}
}

func TestASmallWriteToABaseFileStoresOnlyItself(t *testing.T) {
	u := serve(t, sampleFiles()).begin("work")
	tree := u.tree()
	u.check(errOf(tree.FS.Write(&tree.Caller, u.stat("c/d/e").Ino, 70_000, []byte("LONG"))))
	want := sampleFiles()
	want["c/d/e"] = want["c/d/e"][:70_000] + "LONG" + want["c/d/e"][70_004:]
	u.expect(want)
	if got := u.session().Info().Bytes; got != 4 {
		t.Errorf("the session stores %d bytes", got)
	}
}

func TestASubmoduleIsAnEmptyReadOnlyDirectoryThatKeepsItsEntry(t *testing.T) {
	const commit = "0123456789012345678901234567890123456789"
	s := serve(t, files{"lib.txt": "x", "lib0": "y"})
	s.git("update-index", "--add", "--cacheinfo", "160000,"+commit+",lib")
	s.git("update-ref", "refs/heads/main", s.git("commit-tree", "-p", "main", "-m", "Add lib", s.git("write-tree")))
	u := s.begin("work")
	var names []string
	for e := range u.tree().Sorted(vfs.Root, vfs.NamesOnly) {
		names = append(names, e.Name)
	}
	if got := strings.Join(names, " "); got != "lib.txt lib lib0" || !u.stat("lib").Mode.IsDir() {
		t.Errorf("listed %s", got)
	}
	expectError(t, "write inside", u.tryWrite("lib/x", "x"), syscall.EACCES)

	u.checkpoint("before")
	u.check(u.tree().Rename("lib", "moved"))
	u.expectDiff("D lib", "A moved")
	u.rollback("before")
	u.expectDiff()
	u.remove("lib")
	u.rollback("")
	u.check(u.tree().Rename("lib", "moved"))
	u.commit()
	if got := s.git("ls-tree", "main", "moved"); got != "160000 commit "+commit+"\tmoved" {
		t.Errorf("the commit has %q", got)
	}
}

func TestAnOrphanLastsWhileItIsHeldAndALittleLonger(t *testing.T) {
	u := serve(t, files{"held": "1", "loose": "2"}).begin("work")
	fsys, c, held, loose := u.session().FS(), &vfs.Caller{}, u.stat("held").Ino, u.stat("loose").Ino
	u.check(fsys.Hold(held))
	u.remove("held", "loose")
	u.keepUp()
	u.check(errOf(fsys.GetAttr(c, loose)))
	u.pass(orphanGrace)
	u.keepUp()
	expectError(t, "not held", errOf(fsys.GetAttr(c, loose)), syscall.ESTALE)
	u.check(errOf(fsys.Write(c, held, 0, []byte("still here"))))
	fsys.Release(held)
	u.pass(orphanGrace)
	u.keepUp()
	expectError(t, "released", errOf(fsys.GetAttr(c, held)), syscall.ESTALE)
}

func TestQuotaAndNodeLimit(t *testing.T) {
	u := serve(t, nil, func(s *server) { s.opts.maxNodes = 20 }).begin("work", Settings{Quota: 100_000})
	big := strings.Repeat("x", 80_000)
	u.write(files{"first": big})
	if stat := must(u.session().FS().StatFS(&vfs.Caller{})); stat.Bytes != 100_000 || stat.FreeBytes != 20_000 {
		t.Errorf("%+v", stat)
	}
	expectError(t, "past the quota", u.tryWrite("second", big), syscall.EDQUOT)
	u.remove("first", "second")
	u.write(files{"third": big})

	var err error
	for i := 0; i < 30 && err == nil; i++ {
		err = u.tryWrite(fmt.Sprint("empty", i), "")
	}
	expectError(t, "past the most nodes", err, syscall.EDQUOT)
	u.remove("empty0", "empty1")
	u.write(files{"room": ""})
}

func TestKeys(t *testing.T) {
	u := serve(t, sampleFiles()).begin("work")
	c, old := &vfs.Caller{}, u.session().Export(false)
	create := func(e *vfs.Export) error {
		return errOf(e.FS.Create(c, vfs.Root, "f", vfs.NewNode{How: vfs.Reuse, Mode: vfs.TypeRegular}))
	}
	u.check(create(old))
	expectError(t, "read-only key", create(u.session().Export(true)), syscall.EROFS)
	expectError(t, "read-only session", create(u.begin("view", Settings{ReadOnly: true}).session().Export(false)), syscall.EROFS)
	if u.fork("fork").session().Export(false).Credentials.FSID == old.Credentials.FSID {
		t.Error("a fork has its parent's fsid")
	}

	u.check(u.session().RotateKey())
	expectError(t, "old key", errOf(old.FS.GetAttr(c, vfs.Root)), syscall.ESTALE)
	current := u.session().Export(false).Credentials
	u.restart()
	if _, ok := u.Exports().ByPath(old.Credentials.Path); ok {
		t.Error("the old key is back")
	}
	e, ok := u.Exports().ByHandle(current.Handle)
	if !ok {
		t.Fatal("the new key is lost")
	}
	u.check(create(e))

	u.opts.ReadOnly = true
	u.restart()
	expectError(t, "read-only server", create(u.session().Export(false)), syscall.EROFS)
	expectError(t, "commit", errOf(u.tryCommit()), ErrReadOnly)
	expectError(t, "discard", u.session().Close(u.ctx, true), ErrReadOnly)
}
