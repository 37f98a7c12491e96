package session

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/wsfsd/wsfsd/internal/disk/disktest"
	"github.com/wsfsd/wsfsd/vfs"
)

// fault is what happens at the chosen step of the disk.
type fault int

const (
	powerCut   fault = iota
	kill             // the process dies, and the kernel keeps what it was given
	ioError          // one step fails, the work goes on, and then the power goes
	diskFull         // the same with ENOSPC
	faultKinds = iota
)

// trial runs random work on a simulated disk, and tracks which outcomes a recovery may show.
type trial struct {
	user
	sim    *disktest.Sim
	random *rand.Rand
	// outcomes holds the files of all sessions, by "session/name": from the
	// last stable point on, with those of operations that failed.
	outcomes []files
	acked    int // the index of the present one
	marked   files
	inos     map[vfs.Ino]bool // that the session has ever given out
}

// do runs an operation whose effect on the files is change. A stable one promises to survive a power cut.
func (tr *trial) do(stable bool, change func(files), run func() error) bool {
	next := maps.Clone(tr.outcomes[tr.acked])
	change(next)
	tr.outcomes = append(tr.outcomes, next)
	if err := run(); err != nil {
		if maps.Equal(tr.all(), next) { // only its sync failed
			tr.acked = len(tr.outcomes) - 1
		}
		return false
	}
	if tr.acked = len(tr.outcomes) - 1; stable {
		tr.outcomes, tr.acked = []files{next}, 0
	}
	return true
}

func (tr *trial) all() files {
	all := files{}
	for _, s := range tr.List() {
		all[s.name+"/"] = ""
		for path, content := range (user{tr.server, s.name}).files() {
			all[s.name+"/"+path] = content
		}
	}
	return all
}

func (tr *trial) step() {
	tree, name, other := tr.tree(), fmt.Sprint("f", tr.random.IntN(4)), fmt.Sprint("f", tr.random.IntN(4))
	key, c, nothing := "work/"+name, &tree.Caller, func(files) {}
	old, exists := tr.outcomes[tr.acked][key]
	data := strings.Repeat(fmt.Sprint(tr.random.IntN(1000), " "), 1+tr.random.IntN([]int{4, 400, 12_000}[tr.random.IntN(3)]))
	switch op := tr.random.IntN(16); {
	case op < 8 && !exists:
		tr.do(false, func(f files) { f[key] = data }, func() error {
			made, err := tree.FS.Create(c, vfs.Root, name, vfs.NewNode{Mode: vfs.TypeRegular | 0o644, Data: []byte(data)})
			if err == nil && tr.inos[made.Node.Ino] {
				tr.t.Fatalf("number %d is used again", made.Node.Ino)
			}
			tr.inos[made.Node.Ino] = true
			return err
		})
	case op < 5:
		off := tr.random.IntN(len(old) + 1)
		tr.do(false, func(f files) { f[key] = old[:off] + data + old[min(off+len(data), len(old)):] }, func() error {
			return errOf(tree.FS.Write(c, tr.stat(name).Ino, uint64(off), []byte(data)))
		})
	case op < 7:
		tr.do(false, func(f files) { delete(f, key); f["work/"+other] = old }, func() error { return tree.Rename(name, other) })
	case op < 8:
		tr.do(false, func(f files) { delete(f, key) }, func() error { return tree.Remove(name) })
	case op < 10:
		tr.do(true, nothing, func() error { return tree.FS.Sync(c) })
	case op < 12:
		tr.pass(oldFor)
		tr.tidy(0, false)
		tr.do(true, nothing, tr.Compact)
	case op < 13:
		var result Committed
		if tr.do(false, nothing, func() (err error) { result, err = tr.tryCommit(); return err }) && !result.Commit.IsZero() {
			tr.do(true, nothing, func() error { return nil })
		}
	case op < 14:
		tr.checkpointOrRollback()
	default:
		tr.forkOrClose()
	}
}

func (tr *trial) checkpointOrRollback() {
	inWork := func(key, _ string) bool { return strings.HasPrefix(key, "work/") }
	if marked := tr.marked; marked != nil {
		tr.marked = nil
		tr.do(true, func(f files) { maps.DeleteFunc(f, inWork); maps.Copy(f, marked) }, func() error {
			return errOf(tr.session().Rollback(tr.ctx, "mark"))
		})
	} else if tr.do(true, func(files) {}, func() error { return errOf(tr.session().Checkpoint("mark")) }) {
		tr.marked = maps.Clone(tr.outcomes[0])
		maps.DeleteFunc(tr.marked, func(key, _ string) bool { return !inWork(key, "") })
	}
}

func (tr *trial) forkOrClose() {
	fork, err := tr.Get("fork")
	if err != nil {
		tr.do(true, func(f files) {
			for key, content := range maps.Clone(f) {
				f[strings.Replace(key, "work/", "fork/", 1)] = content
			}
		}, func() error { return errOf(tr.session().Fork("fork")) })
		return
	}
	// Close succeeds even where it cannot be recorded, and the session is then back after a restart.
	tr.do(false, func(f files) {
		maps.DeleteFunc(f, func(key, _ string) bool { return strings.HasPrefix(key, "fork/") })
	}, func() error { return fork.Close(tr.ctx, true) })
}

// recover ends the process, starts another, and checks what it finds.
func (tr *trial) recover(cutPower bool, label string) {
	unlogged := tr.Manager != nil && (tr.unlogged || tr.journal.Err() != nil)
	tr.sim.CrashAt(1)
	_ = tr.stop()
	allowed := tr.outcomes
	if cutPower {
		tr.check(tr.sim.PowerCut())
	} else {
		tr.sim.Revive()
		allowed = allowed[tr.acked:]
	}
	if err := tr.start(); err != nil {
		tr.t.Fatalf("%s: %v", label, err)
	}
	tr.check(tr.Health())
	got := tr.all()
	same := func(f files) bool {
		a, b := maps.Clone(f), maps.Clone(got)
		for _, m := range []files{a, b} {
			maps.DeleteFunc(m, func(key, _ string) bool { return unlogged && strings.HasPrefix(key, "fork/") })
		}
		return maps.Equal(a, b)
	}
	if !slices.ContainsFunc(allowed, same) {
		tr.t.Fatalf("%s: recovered\n%.20q\nwhich is none of\n%.20q", label, got, allowed)
	}
	if head, base := must(tr.ws.Head(tr.ctx)), tr.session().Info().Base; head != base {
		tr.t.Fatalf("%s: the branch is at %v, and the session's base is %v", label, head, base)
	}
	tr.outcomes, tr.acked, tr.marked = []files{got}, 0, nil
}

// crashOnce lets a fault strike at a step of the work that follows from seed. It reports whether the work had that many steps.
func crashOnce(t *testing.T, seed uint64, kind fault, step int) bool {
	sim := disktest.New(seed<<20 + uint64(step))
	s := serve(t, nil, func(s *server) { s.opts.disk, s.opts.segmentSize = sim, 32<<10 })
	defer os.RemoveAll(s.dir)
	defer func() { _ = s.stop() }()
	tr := &trial{user: s.begin("work"), sim: sim, random: rand.New(rand.NewPCG(seed, 0)), outcomes: []files{{"work/": ""}}, inos: map[vfs.Ino]bool{}}
	label, strike := fmt.Sprintf("seed %d, fault %d at step %d", seed, kind, step), sim.Steps()+step
	switch kind {
	case ioError:
		sim.FailAt(step, syscall.EIO)
	case diskFull:
		sim.FailAt(step, syscall.ENOSPC)
	default:
		sim.CrashAt(step)
	}
	for i := 0; i < 25 && (kind > kill || sim.Steps() < strike); i++ {
		tr.step()
	}
	struck := sim.Steps() >= strike
	tr.recover(kind != kill, label)

	// What a recovery leaves must survive too, even if that is itself cut short.
	for range 4 {
		tr.step()
	}
	if step%2 == 0 {
		sim.CrashAt(1)
		_ = s.stop()
		sim.CrashAt(1 + tr.random.IntN(10))
		_ = s.start()
	}
	tr.recover(true, label+", and again")
	return struck
}

func TestAFaultAtEveryStepLosesNothingStable(t *testing.T) {
	for kind := range fault(faultKinds) {
		t.Run(fmt.Sprint("fault ", kind), func(t *testing.T) {
			t.Parallel()
			step := 1
			for crashOnce(t, uint64(kind)+1, kind, step) {
				step++
			}
			if step < 30 {
				t.Errorf("the work has only %d steps", step)
			}
		})
	}
}
