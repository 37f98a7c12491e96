package publish

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/internal/disk"
	"github.com/wsfsd/wsfsd/internal/disk/disktest"
	"github.com/wsfsd/wsfsd/workspace"
)

func TestALedgerHasEachBatchWholeOrNotAtAllAfterAPowerCut(t *testing.T) {
	for seed := range uint64(100) {
		sim, dir, random := disktest.New(seed), t.TempDir(), rand.New(rand.NewPCG(seed, 1))
		l := must(loadLedger(sim, dir))
		sim.CrashAt(1 + random.IntN(60))
		var before map[string]mark
		for err := error(nil); err == nil; {
			before = maps.Clone(l.marks)
			var edits []edit
			for range 8 {
				stamp := strings.Repeat("s", random.IntN(3000))
				edits = append(edits, edit{fmt.Sprint(random.IntN(10)), mark{Stamp: stamp}, random.IntN(4) == 0})
			}
			err = l.record(edits)
		}
		check(t, sim.PowerCut())
		if got := must(loadLedger(sim, dir)).marks; !maps.Equal(got, before) && !maps.Equal(got, l.marks) {
			t.Fatalf("seed %d left a ledger that never was", seed)
		}
	}
}

func TestALedgerGrowsByWhatChangesAndIsRefusedIfDamaged(t *testing.T) {
	dir := t.TempDir()
	l := must(loadLedger(disk.Host{}, dir))
	var many []edit
	for i := range 1000 {
		many = append(many, edit{path: fmt.Sprint(i)})
	}
	check(t, l.record(many))
	first := len(must(os.ReadFile(l.path)))
	check(t, l.record([]edit{{path: "1", forget: true}}))
	check(t, l.record([]edit{{path: "new"}}))
	data := must(os.ReadFile(l.path))
	if grown := len(data) - first; grown <= 0 || grown > 100 {
		t.Errorf("two edits took %d bytes", grown)
	}
	for _, at := range []int{0, first - 1, first} {
		data[at]++
		if (&ledger{marks: map[string]mark{}}).replay(data) {
			t.Errorf("damage at %d went unnoticed", at)
		}
		data[at]--
	}
}

func FuzzLedger(f *testing.F) {
	f.Add([]byte("\x01a\x01"))
	f.Add([]byte("\x01a\x00" + strings.Repeat("h", 20) + "\x01s"))
	f.Fuzz(func(t *testing.T, data []byte) {
		l := &ledger{marks: map[string]mark{}}
		l.replay(appendBatch([]byte(ledgerHeader), data))
		l.replay(append([]byte(ledgerHeader), data...))
		if len(l.marks) > 2*len(data) {
			t.Fatalf("%d bytes gave %d marks", len(data), len(l.marks))
		}
	})
}

// Every later version must read this file as it is.
func TestAStoredLedgerOpens(t *testing.T) {
	l, err := loadLedger(disk.Host{}, "testdata/format-1")
	want := map[string]mark{
		"kept":    {workspace.Entry{Mode: filemode.Regular, Hash: workspace.Hash{1}}, "a stamp"},
		"bin/run": {workspace.Entry{Mode: filemode.Executable, Hash: workspace.Hash{2}}, ""},
	}
	if err != nil || !maps.Equal(l.marks, want) {
		t.Errorf("got %v, %v", l.marks, err)
	}
}
