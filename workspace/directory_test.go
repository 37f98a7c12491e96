package workspace

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestDirectoryIsImportedAtEachStart(t *testing.T) {
	t.Parallel()
	d := repo{t, t.TempDir()}
	large := strings.Repeat("large\n", 200000)
	want := files{".gitignore": "*.log\r\nbuild/\r\n", "sub/.gitignore": "!keep.log", "sub/keep.log": "1", "f": numbered(), "large": large, "twin": large}
	d.write(want)
	d.write(files{"a.log": "", "build/x": "", "sub/.git/config": "", "state/key": "secret"})
	must(t, errors.Join(os.Symlink("nowhere", d.dir+"/link"), syscall.Mkfifo(d.dir+"/pipe", 0o600), os.Chmod(d.dir+"/f", 0o755)))
	want["link"] = "nowhere"
	opts := Options{Store: d.dir, StateDir: d.dir + "/state/workspace", Exclude: []string{d.dir + "/state"}}
	w := open(t, opts)
	restart := func(edits files) {
		t.Helper()
		must(t, w.Close())
		d.write(edits)
		w = open(t, opts)
		wantHead(t, w, want)
	}
	first := head(t, w)
	if restart(nil); head(t, w) != first {
		t.Fatal("an unchanged directory made a commit")
	}
	store := repo{t, w.Describe().GitDir}
	if modes := store.git("ls-tree", "--format=%(objectmode)", "main", "f", "link"); modes != "100755\n120000" {
		t.Fatalf("the modes are %q", modes)
	}

	landed := land(t, w, first, files{"session": "1", "sub/keep.log": "2"})
	want["session"], want["sub/keep.log"], want["twin/x"] = "1", "2", "1"
	delete(want, "twin")
	restart(files{"twin": gone, "twin/x": "1"})

	want["sub/keep.log"] = "3"
	restart(files{"sub/keep.log": "3"})
	wantLanded(t, w, landed.Commit, true)
	store.fsck()
	if _, err := os.Stat(d.dir + "/session"); err == nil {
		t.Fatal("the directory was written")
	}
}

func TestStatCacheVouchesOnlyForSettledFiles(t *testing.T) {
	t.Parallel()
	d := repo{t, t.TempDir()}
	d.write(files{"f": "1"})
	opts := Options{Store: d.dir, StateDir: t.TempDir()}
	for want, later := range []time.Duration{-time.Hour, time.Hour} {
		opts.now = func() time.Time { return time.Now().Add(later) }
		must(t, open(t, opts).Close())
		if got := len(loadStatCache(opts.StateDir + "/statcache").files); got != want {
			t.Fatalf("the cache has %d files, want %d", got, want)
		}
	}
	info, err := os.Stat(d.dir + "/f")
	must(t, err)
	d.write(files{"new": "2"})
	must(t, errors.Join(os.Rename(d.dir+"/new", d.dir+"/f"), os.Chtimes(d.dir+"/f", time.Time{}, info.ModTime())))
	w := open(t, opts)
	wantHead(t, w, files{"f": "2"})
	must(t, errors.Join(w.Pin(head(t, w).Commit), w.Close()))
	opts.Store = t.TempDir()
	if _, err := Open(t.Context(), opts); err == nil {
		t.Fatal("sessions were attached to another directory")
	}
}
