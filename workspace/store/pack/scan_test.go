package pack

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"slices"
	"testing"
)

func TestScanIndexesAsGitDoes(t *testing.T) {
	for _, offsets := range []string{"true", "false"} {
		data, index := gitPack(t, 3000, "-c", "repack.useDeltaBaseOffset="+offsets)
		want, err := ParseIndex(index)
		must(t, err)
		for _, memory := range []int64{0, 64 << 20} {
			r, err := Scan(t.Context(), bytes.NewReader(data), int64(len(data)), NewScratch(t.TempDir(), memory))
			if must(t, err); !r.HasDeltas() || !slices.Equal(r.records(), want.records()) {
				t.Error("the index differs from git's")
			}
		}
		if _, err := Scan(t.Context(), bytes.NewReader(data), int64(len(data)-1), NewScratch("", 0)); !errors.Is(err, ErrCorrupt) {
			t.Errorf("a short pack gave %v", err)
		}
	}
}

func FuzzScan(f *testing.F) {
	data, _ := gitPack(f, 20)
	f.Add(data[:len(data)-hashLen])
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		sum := sha1.Sum(data)
		data = append(slices.Clip(data), sum[:]...)
		r, err := Scan(t.Context(), bytes.NewReader(data), int64(len(data)), NewScratch(dir, 1<<20))
		if err != nil {
			return
		}
		for h, offset := range r.All() {
			if _, err := r.Read(h, offset, 1<<16); err != nil {
				t.Fatal(err)
			}
		}
	})
}
