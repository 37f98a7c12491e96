package session

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wsfsd/wsfsd/internal/disk/disktest"
	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
)

// settle lets upkeep do all that it would on a server that is left alone, and returns the bytes on disk.
func (s *server) settle() (total int64) {
	for range 10 {
		s.pass(recentFor)
		s.keepUp()
	}
	for _, e := range must(os.ReadDir(s.opts.Dir)) {
		total += must(e.Info()).Size()
	}
	return total
}

func TestDiskUseSettlesAndClosingReturnsIt(t *testing.T) {
	const live, constant = 2 << 20, 512 << 10
	u := serve(t, nil).begin("work")
	random, content := rand.New(rand.NewPCG(1, 0)), bytes.Repeat([]byte("x"), live)
	u.write(files{"f": string(content)})
	tree, ino := u.tree(), u.stat("f").Ino
	for i := range 6000 {
		part := content[random.IntN(live-8192):][:1+random.IntN(8192)]
		copy(part, fmt.Sprint(i))
		u.check(errOf(tree.FS.Write(&tree.Caller, ino, uint64(cap(content)-cap(part)), part)))
	}
	if used := u.settle(); used > 2*live+constant {
		t.Errorf("%d bytes on disk for %d", used, live)
	}
	if tail := u.journal.Stats().TailBytes; tail > 4096 {
		t.Errorf("a start would replay %d bytes", tail)
	}
	u.restart()
	u.expect(files{"f": string(content)})

	u.check(u.session().Close(u.ctx, true))
	if used := u.settle(); used > constant/2 {
		t.Errorf("%d bytes on disk for no session", used)
	}
}

func TestForksShareDiskAfterARestartAndWithoutTheirParent(t *testing.T) {
	parent, content := serve(t, sampleFiles()).begin("parent"), files{}
	for i := range 3000 {
		content[fmt.Sprintf("out/%d/%d", i%50, i)] = fmt.Sprint("file ", i)
	}
	parent.write(content)
	built := parent.stat("out/7/7")
	parent.check(parent.Compact())
	alone := parent.Stats().DiskBytes
	for i := range 100 {
		parent.fork(fmt.Sprint("fork-", i))
	}
	parent.restart()
	parent.check(parent.session().Close(parent.ctx, true))
	parent.check(parent.Compact())
	parent.restart()
	parent.check(parent.Compact())
	if got := parent.Stats().DiskBytes; got > alone+200<<10 {
		t.Errorf("%d bytes for one session, and %d for a hundred forks", alone, got)
	}
	a, b := user{parent.server, "fork-1"}, user{parent.server, "fork-2"}
	a.write(files{"out/7/7": "mine"})
	if b.expect(with(sampleFiles(), content)); b.stat("out/7/7") != built {
		t.Error("a fork has other attributes")
	}
}

func TestADiffKeepsItsBytesThroughCompaction(t *testing.T) {
	u := serve(t, nil).begin("work")
	u.write(files{"f": "frozen"})
	diff := must(u.session().Diff(u.ctx))
	defer diff.Close()
	u.check(u.session().Close(u.ctx, true))
	u.check(u.Compact())
	var got bytes.Buffer
	if _, err := got.ReadFrom(must(diff.Changes[0].Open())); err != nil || got.String() != "frozen" {
		t.Errorf("read %q, %v", &got, err)
	}
}

func TestAFullDiskLosesNothingAndCanBeEmptied(t *testing.T) {
	sim := disktest.New(1)
	sim.SetCapacity(1 << 20)
	s := serve(t, sampleFiles(), func(s *server) { s.opts.disk = sim })
	roomy := Settings{Quota: 1 << 30}
	keep, hog, big := s.begin("keep", roomy), s.begin("hog", roomy), strings.Repeat("x", 8<<10)
	keep.write(files{"precious": big})
	fill := func(u user) {
		t.Helper()
		var err error
		for i := 0; err == nil; i++ {
			err = u.tryWrite(fmt.Sprint("big", i), big)
		}
		for i := 0; errors.Is(err, syscall.ENOSPC) && u.tryWrite(fmt.Sprint("small", i), "x") == nil; {
			i++
		}
		if expectError(t, "full", err, syscall.ENOSPC); s.Health() == nil {
			t.Error("the health check passes")
		}
	}
	fill(hog)
	for i := range 40 {
		hog.remove(fmt.Sprint("big", i))
	}
	keep.write(files{"after removing": big})

	fill(hog)
	before := hog.files()
	_ = s.stop()
	s.check(s.start())
	hog.expect(before)
	s.check(hog.session().Close(s.ctx, true))
	keep.write(files{"after closing": strings.Repeat(big, 50)})
	s.check(s.Health())
	s.restart()
	keep.expect(with(sampleFiles(), files{"precious": big, "after removing": big, "after closing": strings.Repeat(big, 50)}))
}

func TestAFailedSyncStopsWritesButNotReadsOrDiscard(t *testing.T) {
	sim := disktest.New(1)
	s := serve(t, nil, func(s *server) { s.opts.disk = sim })
	u, other := s.begin("work"), s.begin("other")
	u.write(files{"f": "acknowledged"})
	for step := 1; s.Health() == nil; step++ { // the first steps of a sync may only write zeros
		u.write(files{"f": "acknowledged"})
		sim.FailAt(step, syscall.EIO)
		_ = u.session().FS().Sync(&vfs.Caller{})
		sim.Revive()
	}
	expectError(t, "write", u.tryWrite("g", "x"), syscall.EIO)
	expectError(t, "sync", u.session().FS().Sync(&vfs.Caller{}), syscall.EIO)
	u.expect(files{"f": "acknowledged"})
	s.check(other.session().Close(s.ctx, true))

	_ = s.stop()
	s.check(s.start())
	u.write(files{"g": "later"})
	s.check(s.stop())
	s.check(sim.PowerCut())
	s.check(s.start())
	u.expect(files{"f": "acknowledged", "g": "later"})
	expectError(t, "closed", errOf(s.Get("other")), ErrNotFound)
}

// damage flips a byte of the first file of the journal that holds text, and returns that file.
func (s *server) damage(text string) string {
	for _, path := range must(filepath.Glob(filepath.Join(s.opts.Dir, "*"))) {
		content := must(os.ReadFile(path))
		if i := bytes.Index(content, []byte(text)); i >= 0 {
			content[i] ^= 1
			s.check(os.WriteFile(path, content, 0o600))
			return path
		}
	}
	s.t.Fatalf("no file holds %q", text)
	return ""
}

func TestDamagedBytesAreNamedAndNeverServed(t *testing.T) {
	for _, compacted := range []bool{false, true} {
		u := serve(t, sampleFiles()).begin("work")
		u.write(files{"c/fine": "intact", "c/victim": "precious bytes"})
		if compacted {
			u.check(u.Compact())
		}
		u.check(u.stop())
		file := u.damage("precious bytes")
		report := must(Check(u.opts.Dir))
		if len(report.Problems) != 1 || !strings.Contains(report.Problems[0], `session work: "c/victim": `+file) {
			t.Errorf("%+v", report)
		}

		u.check(u.start())
		u.check(u.Compact())
		var damage *journal.DamageError
		for _, err := range []error{errOf(u.tree().ReadFile("c/victim")), errOf(u.tryCommit())} {
			if !errors.As(err, &damage) || !strings.Contains(err.Error(), "c/victim") {
				t.Errorf("got %v", err)
			}
		}
		u.remove("c/victim")
		u.expect(with(sampleFiles(), files{"c/fine": "intact"}))
	}
}

func TestDamagedRecordsStopTheStartAndAreLeftAlone(t *testing.T) {
	for _, compacted := range []bool{false, true} {
		u := serve(t, nil).begin("work")
		u.write(files{"a telling name": ""})
		if compacted {
			u.check(u.Compact())
		}
		u.check(u.stop())
		file := u.damage("a telling name")
		before := must(os.ReadFile(file))
		if err := u.start(); err == nil || !strings.Contains(err.Error(), file+" is damaged") {
			t.Errorf("the start gave %v", err)
		}
		if report := must(Check(u.opts.Dir)); len(report.Problems) != 1 || !bytes.Equal(before, must(os.ReadFile(file))) {
			t.Errorf("%+v", report)
		}
	}
}

func TestUpkeepRunsByItself(t *testing.T) {
	u := serve(t, nil, func(s *server) { s.opts.noUpkeep = false }).begin("work")
	u.write(files{"f": strings.Repeat("x", 1<<20)})
	u.check(u.session().Close(u.ctx, true))
	for deadline := time.Now().Add(time.Minute); u.Stats().DiskBytes > 64<<10; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%+v", u.Stats())
		}
	}
}
