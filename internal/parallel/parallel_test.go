package parallel

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"
)

func TestEachTurnRunsOnce(t *testing.T) {
	runs := make([]int, 1000)
	err := For(t.Context(), len(runs), func(i int) error {
		runs[i]++
		return nil
	})
	if err != nil || slices.Min(runs) != 1 || slices.Max(runs) != 1 {
		t.Fatalf("%v, %v", runs, err)
	}
}

func TestAFailureStopsTheOtherTurns(t *testing.T) {
	err := Limit(t.Context(), 2, 1000, func(ctx context.Context, i int) error {
		if i == 1 {
			return io.EOF
		} else if i > 1 {
			t.Errorf("turn %d ran", i)
		}
		<-ctx.Done()
		return nil
	})
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
}
