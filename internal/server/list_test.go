package server

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/internal/control"
)

func TestOverlapsAgreeWithComparingEveryPair(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		listed := make([]control.ListedSession, 1+random.IntN(2*control.MaxOverlaps))
		changed, editors := make([][]control.Path, len(listed)), editorsByFile{}
		for i := range listed {
			listed[i].Name = fmt.Sprintf("session-%02d", i)
			share := random.Float64()
			for n := range 40 {
				if f := (file{path: fmt.Sprintf("file-%02d", n)}); random.Float64() < share {
					changed[i], editors[f] = append(changed[i], control.Path(f.path)), append(editors[f], i)
				}
			}
		}
		editors.addOverlaps(listed)

		for i, got := range listed {
			var want []control.Overlap
			for j, other := range listed {
				both := slices.DeleteFunc(slices.Clone(changed[i]), func(p control.Path) bool { return !slices.Contains(changed[j], p) })
				if i != j && len(both) > 0 {
					want = append(want, control.Overlap{Session: other.Name, Files: len(both), Paths: both[:min(len(both), control.MaxOverlapPaths)]})
				}
			}
			if got.Overlapping != len(want) {
				t.Fatalf("seed %d, %s: overlaps %d sessions, want %d", seed, got.Name, got.Overlapping, len(want))
			}
			slices.SortStableFunc(want, func(a, b control.Overlap) int { return b.Files - a.Files })
			want = want[:min(len(want), control.MaxOverlaps)]
			slices.SortFunc(want, func(a, b control.Overlap) int { return strings.Compare(a.Session, b.Session) })
			if !reflect.DeepEqual(got.Overlaps, want) {
				t.Fatalf("seed %d, %s:\n got %v\nwant %v", seed, got.Name, got.Overlaps, want)
			}
		}
	}
}
