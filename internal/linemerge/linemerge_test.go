package linemerge

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/internal/linediff"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

func merge(base, ours, theirs string) (string, bool) {
	merged, clean := Merge([]byte(base), []byte(ours), []byte(theirs), "ours", "theirs")
	return string(merged), clean
}

func gitMerge(t *testing.T, dir, base, ours, theirs string) (string, bool) {
	t.Helper()
	for name, content := range map[string]string{"base": base, "ours": ours, "theirs": theirs} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command("git", "merge-file", "-p", "ours", "base", "theirs")
	cmd.Dir, cmd.Env = dir, testenv.GitEnv()
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() > 127) {
		t.Fatal(err)
	}
	return string(out), err == nil
}

func TestMergesAndMarksAsGitDoes(t *testing.T) {
	dir := t.TempDir()
	// Each letter is a line, and a final dot takes the last newline away.
	for name, c := range map[string]struct {
		base, ours, theirs string
		clean              bool
	}{
		"distant edits":               {"abc", "Xbc", "abY", true},
		"the same edit":               {"abcde", "XbcdY", "Xbcde", true},
		"the same among repeats":      {"abcccde", "Xbccde", "abccdY", true},
		"the same block added":        {"ab_c_de", "Xb_n_c_de", "ab_n_c_dY", true},
		"a final newline is added":    {"abc.", "Xbc.", "abc", true},
		"a final newline is removed":  {"abc", "Xbc", "abc.", true},
		"one line":                    {"abc", "aXc", "aYc", false},
		"touching edits":              {"abcd", "aXcd", "abYd", false},
		"touching deletions":          {"abcd", "acd", "abd", false},
		"insertions at one place":     {"ab", "aXb", "aYb", false},
		"an insertion beside an edit": {"abc", "aXbc", "aYc", false},
		"an edit in a deletion":       {"abcde", "ae", "abXde", false},
		"all deleted":                 {"abc", "", "aXc", false},
		"both added":                  {"", "aXc", "aYc", false},
		"near conflicts":              {"abcde", "XbcdX", "YbcdY", false},
		"far conflicts":               {"abcdef", "XbcdeX", "YbcdeY", false},
		"an edit between conflicts":   {"abcde", "XbZdX", "YbcdY", false},
		"theirs between conflicts":    {"abcde", "XbcdX", "YbZdY", false},
		"no final newline":            {"ab.", "aX.", "aY.", false},
		"appending to no newline":     {"ab.", "abX", "abY.", false},
		"appending against a cut":     {"ab", "ab.", "abY", false},
	} {
		for _, eol := range []string{"\n", "\r\n"} {
			text := func(letters string) string {
				letters, cut := strings.CutSuffix(letters, ".")
				if text := strings.Join(strings.Split(letters, ""), eol); cut || text == "" {
					return text
				}
				return strings.Join(strings.Split(letters, ""), eol) + eol
			}
			if c.base == "" && eol != "\n" {
				continue // with an empty base, git ends its markers with LF
			}
			got, clean := merge(text(c.base), text(c.ours), text(c.theirs))
			want, _ := gitMerge(t, dir, text(c.base), text(c.ours), text(c.theirs))
			if got != want || clean != c.clean || (CountMarkers([]byte(got), "ours").Opened > 0) == clean {
				t.Errorf("%s: clean %v\ngot  %q\nwant %q", name, clean, got, want)
			}
		}
	}
}

// edit inserts, deletes, replaces and, if asked, moves a few runs of lines.
func edit(rng *rand.Rand, base []string, moves bool, fresh func() string) []string {
	lines := slices.Clone(base)
	for range 1 + rng.IntN(3) {
		start := rng.IntN(len(lines) + 1)
		end := min(len(lines), start+rng.IntN(4))
		run := slices.Clone(lines[start:end])
		lines = slices.Delete(lines, start, end)
		if moves && rng.IntN(2) == 0 {
			lines = slices.Insert(lines, min(len(lines), start+rng.IntN(5)), run...)
			continue
		}
		for range rng.IntN(3) {
			lines = slices.Insert(lines, start, fresh())
		}
	}
	return lines
}

func TestCleanMergesOfDistinctLinesEqualGits(t *testing.T) {
	rng, dir, accepted := rand.New(rand.NewPCG(1, 2)), t.TempDir(), 0
	for round := range 1200 {
		next, eol := 0, []string{"\n", "\r\n"}[rng.IntN(2)]
		fresh := func() string { next++; return fmt.Sprint(next, eol) }
		lines := make([]string, rng.IntN(40))
		for i := range lines {
			lines[i] = fresh()
		}
		text := func(lines []string) string {
			if rng.IntN(8) == 0 {
				return strings.TrimSuffix(strings.Join(lines, ""), eol)
			}
			return strings.Join(lines, "")
		}
		moves := round%2 == 0
		base, ours, theirs := text(lines), text(edit(rng, lines, moves, fresh)), text(edit(rng, lines, moves, fresh))
		got, clean := merge(base, ours, theirs)
		if !clean && moves {
			continue
		}
		if want, gitClean := gitMerge(t, dir, base, ours, theirs); clean != gitClean || clean && got != want {
			t.Fatalf("base %q\nours %q\ntheirs %q\ngot  %q\nwant %q", base, ours, theirs, got, want)
		}
		if clean {
			accepted++
		}
	}
	if t.Logf("%d merges were clean", accepted); accepted < 300 {
		t.Error("too few merges were clean to show anything")
	}
}

// The base mixes repeated lines with distinct ones, whose fate can be followed.
func TestNoMergeDropsAnEdit(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 20000 {
		next := 0
		fresh := func() string {
			if next++; rng.IntN(2) == 0 {
				return []string{"\n", "}\n"}[rng.IntN(2)]
			}
			return fmt.Sprintln(next)
		}
		base := make([]string, rng.IntN(40))
		for i := range base {
			base[i] = fresh()
		}
		ours, theirs := edit(rng, base, false, fresh), edit(rng, base, false, fresh)
		got, clean := merge(strings.Join(base, ""), strings.Join(ours, ""), strings.Join(theirs, ""))
		merged := linediff.Split([]byte(got))
		for n := range next + 1 {
			line := fmt.Sprintln(n)
			old, inOurs, inTheirs := slices.Contains(base, line), slices.Contains(ours, line), slices.Contains(theirs, line)
			want := inOurs && inTheirs || !old && (inOurs || inTheirs)
			at := slices.Index(merged, line)
			if want && at < 0 || clean && at >= 0 && (!want || slices.Contains(merged[at+1:], line)) {
				t.Fatalf("line %d\nbase %q\nours %q\ntheirs %q\ngot %q", n, base, ours, theirs, merged)
			}
		}
	}
}

func TestThousandsOfInterleavedEditsMerge(t *testing.T) {
	var base, ours, theirs, want strings.Builder
	for i := range 20_000 {
		const function = "func f%d() {\n\t%s\n}\n\n// g%[1]d\n%[3]s\n\n"
		fmt.Fprintf(&base, function, i, "a", "b")
		fmt.Fprintf(&ours, function, i, "b", "b")
		fmt.Fprintf(&theirs, function, i, "a", "\ta")
		fmt.Fprintf(&want, function, i, "b", "\ta")
	}
	if got, clean := merge(base.String(), ours.String(), theirs.String()); !clean || got != want.String() {
		t.Errorf("clean %v, and %d bytes for %d", clean, len(got), want.Len())
	}
}

func TestATextPastTheLimitIsOneConflict(t *testing.T) {
	base := strings.Repeat("\n", linediff.MaxLines+1)
	got, clean := merge(base, "a"+base, base+"b")
	if clean || got != "<<<<<<< ours\na"+base+"=======\n"+base+"b\n>>>>>>> theirs\n" {
		t.Errorf("clean %v, %d bytes", clean, len(got))
	}
}

func TestCountMarkers(t *testing.T) {
	for text, want := range map[string]Markers{
		"a\n<<<<<<< ours\r\n>>>>>>> ours\n": {2, 1}, ">>>>>>> theirs": {All: 1}, "<<<<<<<\r\n": {All: 1}, "<<<<<<< HEAD\n": {All: 1},
		"Heading\n=======\n": {}, "<<<<<<<< a\n": {}, " <<<<<<< a\n": {}, ">>> 1 + 1\n": {}, "": {},
	} {
		if got := CountMarkers([]byte(text), "ours"); got != want {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}

func FuzzMerge(f *testing.F) {
	f.Add([]byte("a\nb\nc\n"), []byte("x\nb\nc\n"), []byte("a\nb\ny"))
	f.Add([]byte("a\r\n\r\n"), []byte("\r\n"), []byte("b"))
	f.Fuzz(func(t *testing.T, base, ours, theirs []byte) {
		merged, clean := Merge(base, ours, theirs, "o", "t")
		swapped, swappedClean := Merge(base, theirs, ours, "t", "o")
		if clean != swappedClean || clean && !bytes.Equal(merged, swapped) || !clean && CountMarkers(merged, "o").Opened == 0 {
			t.Fatalf("%q (%v), and with the sides swapped %q (%v)", merged, clean, swapped, swappedClean)
		}
	})
}
