package disktest_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/wsfsd/wsfsd/internal/disk/disktest"
)

func TestPowerCutKeepsWhatWasSyncedAndManglesTheRest(t *testing.T) {
	synced, unsynced := bytes.Repeat([]byte("s"), 1024), bytes.Repeat([]byte("u"), 4096)
	seen := map[string]bool{}
	for seed := range uint64(60) {
		sim, dir := disktest.New(seed), t.TempDir()
		path, other := filepath.Join(dir, "f"), filepath.Join(dir, "other")
		f, err := sim.Create(path, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		_, err1 := f.WriteAt(synced, 0)
		err2 := errors.Join(f.Sync(), sim.SyncDir(dir))
		_, err3 := f.WriteAt(unsynced, int64(len(synced)))
		if err := errors.Join(err1, err2, err3, f.Close(), sim.Mkdir(other, 0o700), sim.PowerCut()); err != nil {
			t.Fatal(err)
		}
		got, err := os.ReadFile(path)
		rest, ok := bytes.CutPrefix(got, synced)
		if err != nil || !ok {
			t.Fatalf("seed %d lost synced bytes: %v", seed, err)
		}
		_, err = os.Stat(other)
		seen["name lost"] = seen["name lost"] || err != nil
		seen["dropped"] = seen["dropped"] || len(rest) == 0
		seen["whole"] = seen["whole"] || bytes.Equal(rest, unsynced)
		seen["reordered"] = seen["reordered"] || bytes.Contains(rest, []byte("\x00u"))
	}
	for outcome, happened := range seen {
		if !happened {
			t.Errorf("no seed gave: %s", outcome)
		}
	}
}
