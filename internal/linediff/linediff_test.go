package linediff

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// changed checks that the edits turn a into b, and returns the lines that they remove and add.
func changed(t *testing.T, a, b []string, edits []Edit) (n int) {
	t.Helper()
	var got []string
	done := 0
	for i, e := range edits {
		if e.size() == 0 || i > 0 && e.Old.Start <= done {
			t.Fatalf("edit %d, %v, is empty or touches the one before", i, e)
		}
		if got = append(got, a[done:e.Old.Start]...); len(got) != e.New.Start {
			t.Fatalf("edit %d, %v, should start at %d", i, e, len(got))
		}
		got, done, n = append(got, e.New.Of(b)...), e.Old.End, n+e.size()
	}
	if !slices.Equal(append(got, a[done:]...), b) {
		t.Fatalf("the edits do not turn %.200q into %.200q", strings.Join(a, ""), strings.Join(b, ""))
	}
	return n
}

func fewestChanges(a, b []string) int {
	row := make([]int, len(b)+1)
	for i := range a {
		diagonal := 0
		for j := range b {
			best := max(row[j], row[j+1])
			if a[i] == b[j] {
				best = diagonal + 1
			}
			diagonal, row[j+1] = row[j+1], best
		}
	}
	return len(a) + len(b) - 2*row[len(b)]
}

func generate(n int, line func(i int) int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintln(line(i))
	}
	return lines
}

func TestSmallDiffsAreMinimal(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		kinds := 1 + rng.IntN(12)
		line := func(int) int { return rng.IntN(kinds) }
		a, b := generate(rng.IntN(30), line), generate(rng.IntN(30), line)
		if got, want := changed(t, a, b, Diff(a, b)), fewestChanges(a, b); got != want {
			t.Fatalf("%q to %q: %d lines changed, want %d", a, b, got, want)
		}
		changed(t, a, b, Cautious(a, b))
	}
}

func TestDiffsPastTheSearchDepthAreValid(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		kinds := 1 + rng.IntN(1<<rng.IntN(11))
		line := func(int) int { return rng.IntN(kinds) }
		a, b := generate(rng.IntN(600), line), generate(rng.IntN(600), line)
		changed(t, a, b, Diff(a, b))
		changed(t, a, b, Cautious(a, b))
	}
}

// A quadratic search would not finish these, and one that gives up would report far more lines.
func TestLargeTexts(t *testing.T) {
	const n = 200_000
	rng := rand.New(rand.NewPCG(5, 6))
	distinct := generate(n, func(i int) int { return i })
	few := generate(n, func(int) int { return rng.IntN(20) })
	scattered := func(lines []string) []string {
		lines = slices.Clone(lines)
		for i := 0; i < n; i += 50 {
			lines[i] = lines[rng.IntN(n)]
		}
		return lines
	}
	shuffled := rng.Perm(n)
	for name, c := range map[string]struct {
		a, b []string
		most int
	}{
		"scattered edits":      {distinct, scattered(distinct), n / 25},
		"nothing unique":       {few, scattered(few), n / 20},
		"a moved block":        {distinct, slices.Concat(distinct[n/10:], distinct[:n/10]), n / 5},
		"a repetitive removal": {few, slices.Concat(few[1:n/2], few[n/2+1000:n-1]), 2000},
		"nothing shared":       {distinct, generate(n, func(i int) int { return n + i }), 2 * n},
		"reversed":             {distinct, generate(n, func(i int) int { return n - i }), 2 * n},
		"shuffled":             {distinct, generate(n, func(i int) int { return shuffled[i] }), 2 * n},
		"noise":                {few, generate(n, func(int) int { return rng.IntN(20) }), 2 * n},
		"two periods":          {generate(n, func(i int) int { return i % 2 }), generate(n, func(i int) int { return i % 3 % 2 }), n},
		"two runs":             {generate(n, func(i int) int { return 2 * i / n }), generate(n, func(i int) int { return 1 - 2*i/n }), 2 * n},
	} {
		t.Run(name, func(t *testing.T) {
			if got := changed(t, c.a, c.b, Diff(c.a, c.b)); got > c.most {
				t.Errorf("%d lines changed, want at most %d", got, c.most)
			}
		})
	}
}

func TestAnInsertionAmongRepeatsSitsLowest(t *testing.T) {
	got := Diff(strings.Fields("1 k a b a b y"), strings.Fields("2 k a b a b a b y"))
	if want := []Edit{{Range{0, 1}, Range{0, 1}}, {Range{6, 6}, Range{6, 8}}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLimits(t *testing.T) {
	lines := bytes.Repeat([]byte("\n"), MaxLines+1)
	if TooLarge(lines[1:]) || !TooLarge(lines) {
		t.Error("TooLarge is wrong at MaxLines")
	}
	if IsBinary(append(lines[:BinaryProbe:BinaryProbe], 0)) || !IsBinary(append(lines[:BinaryProbe-1], 0)) {
		t.Error("IsBinary is wrong at BinaryProbe")
	}
}

func FuzzDiff(f *testing.F) {
	f.Add("abcabba", "cbabac")
	f.Add(strings.Repeat("abc", 90), strings.Repeat("cba", 70))
	f.Fuzz(func(t *testing.T, x, y string) {
		a, b := strings.Split(x, ""), strings.Split(y, "")
		changed(t, a, b, Diff(a, b))
		changed(t, a, b, Cautious(a, b))
	})
}
