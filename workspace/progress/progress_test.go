package progress

import (
	"slices"
	"testing"
	"time"
)

func TestOnlyLongTasksAreReported(t *testing.T) {
	var done []int64
	ctx := With(t.Context(), func(r Report) { done = append(done, r.Done) })
	for _, step := range []time.Duration{0, interval / 2} {
		m := Start(ctx, "copy", Files, 5)
		now := m.last
		m.now = func() time.Time { return now }
		for range 5 {
			now = now.Add(step)
			m.Add(1)
		}
		m.Finish()
	}
	if want := []int64{2, 4, 5}; !slices.Equal(done, want) {
		t.Errorf("got reports at %v, want %v", done, want)
	}
}
