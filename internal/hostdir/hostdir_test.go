package hostdir

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestAFileHasNoStampWhileItCouldChangeUnseen(t *testing.T) {
	fine, coarse := time.Unix(1000, 123), time.Unix(1000, 0)
	for _, c := range []struct {
		changed time.Time
		age     time.Duration
		stamped bool
	}{{fine, -time.Hour, false}, {fine, time.Millisecond, false}, {fine, time.Second, true}, {coarse, time.Second, false}, {coarse, 3 * time.Second, true}} {
		st := unix.Stat_t{Ctim: unix.NsecToTimespec(c.changed.UnixNano())}
		if got := Stamp(&st, c.changed.Add(c.age)); (got != "") != c.stamped {
			t.Errorf("%v after %v: %q", c.age, c.changed, got)
		}
	}
}

func TestWalkSortsByWholePathAndFollowsNoSymlink(t *testing.T) {
	top := t.TempDir()
	want := []string{"a.b", "a/b/c", "a/empty/", "a0", "link"}
	for _, name := range append(want[:4:4], "skipped/x") {
		dir, file := filepath.Split(name)
		err := os.MkdirAll(filepath.Join(top, dir), 0o777)
		if err == nil && file != "" {
			err = os.WriteFile(filepath.Join(top, name), nil, 0o666)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("a", filepath.Join(top, "link")); err != nil {
		t.Fatal(err)
	}
	entries, err := Walk(t.Context(), top, func(name string, _ bool) bool { return name != "skipped" })
	var got []string
	for _, e := range entries {
		got = append(got, e.Path)
	}
	if err != nil || !slices.Equal(got, want) || !entries[4].Is(unix.S_IFLNK) {
		t.Fatalf("got %q, %v", got, err)
	}
}
