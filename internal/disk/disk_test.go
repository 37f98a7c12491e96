package disk_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/wsfsd/wsfsd/internal/disk"
	"github.com/wsfsd/wsfsd/internal/disk/disktest"
)

func TestAReplacedFileIsOldOrNewAfterAPowerCut(t *testing.T) {
	for seed := range uint64(100) {
		sim, path := disktest.New(seed), filepath.Join(t.TempDir(), "f")
		if err := disk.ReplaceFile(sim, path, []byte("old")); err != nil {
			t.Fatal(err)
		}
		sim.CrashAt(1 + int(seed%8))
		acknowledged := disk.ReplaceFile(sim, path, []byte("newer")) == nil
		cutErr := sim.PowerCut()
		got, err := os.ReadFile(path)
		if err := errors.Join(cutErr, err, disk.ReplaceFile(sim, path, nil)); err != nil {
			t.Fatal(err)
		}
		if string(got) != "newer" && (acknowledged || string(got) != "old") {
			t.Fatalf("seed %d left %q", seed, got)
		}
	}
}
