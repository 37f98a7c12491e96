package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/wsfsd/wsfsd/internal/disk/disktest"
)

type fault string

const (
	oneError fault = "one error"
	kill     fault = "kill"
	powerCut fault = "power cut"
)

func TestCommitIsWholeOrAbsentAfterAnyFault(t *testing.T) {
	checkFaults(t, 0, oneError, kill, powerCut)
}

// checkFaults breaks each step of a commit that must first retire a squashed branch.
func checkFaults(t *testing.T, seed uint64, faults ...fault) {
	t.Parallel()
	template := repo{t, t.TempDir()}
	template.git("init", "--template=")
	template.commit(files{"f": numbered()})
	w := template.open()
	earlier := land(t, w, head(t, w), files{"f": numbered("1", "A")})
	must(t, w.Close())
	template.git("merge", "--squash", "wsfsd/main")
	template.commit(files{"user": "1"})
	template.git("gc")
	template.write(files{".git/refs/heads/gits.lock": "", ".git/refs/heads/other.lock": "wsfsd other\n"})
	for _, fault := range faults {
		t.Run(string(fault), func(t *testing.T) {
			t.Parallel()
			for step := 1; ; step++ {
				r := repo{t, t.TempDir()}
				must(t, os.CopyFS(r.dir, os.DirFS(template.dir)))
				if !checkFault(t, r, earlier, disktest.New(seed<<32|uint64(step)), fault, step) {
					t.Logf("%d steps", step-1)
					return
				}
			}
		})
	}
}

// checkFault reports whether the commit got as far as the step.
func checkFault(t *testing.T, r repo, earlier Revision, disk *disktest.Sim, fault fault, step int) (reached bool) {
	defer func() {
		if t.Failed() {
			t.Logf("at step %d", step)
		}
	}()
	opts := Options{Store: r.dir, StateDir: t.TempDir(), disk: disk}
	w := open(t, opts)
	var intent Landing
	p := proposal(earlier, files{"f": numbered("1", "A", "8", "B"), "d/new": "1"})
	p.Intent = func(l Landing) error {
		intent = l
		return nil
	}
	if fault == oneError {
		disk.FailAt(step, syscall.EIO)
	} else {
		disk.CrashAt(step)
	}
	start := disk.Steps()
	_, landErr := w.Land(t.Context(), p)
	reached = disk.Steps()-start >= step
	if fault != oneError {
		_ = w.Close() // It can write nothing now, unless the fault is yet to come.
	}
	if disk.Revive(); fault == powerCut {
		must(t, disk.PowerCut())
	}
	if fault != oneError {
		w = open(t, opts)
		wantOnlyForeignLocks(t, r)
	}
	r.fsck()

	before := files{"f": numbered("1", "A"), "user": "1"}
	after := applied(t, w, before, p.Changes)
	landed := false
	if !intent.Commit.IsZero() {
		var err error
		wantFiles(t, w, intent.Tree, files{"f": after["f"], "d/new": "1"})
		if landed, err = w.Landed(t.Context(), intent.Commit); err != nil || !w.pins[intent.Tree] {
			t.Fatalf("the intent's tree is not pinned, or %v", err)
		}
	}
	if landErr == nil && !landed {
		t.Fatal("an acknowledged commit was lost")
	}
	if landed {
		before = after
		if disk.Unsynced(w.Describe().GitDir + "/refs/heads/wsfsd/main") {
			t.Fatal("the commit is said to have landed, and a power cut could undo it")
		}
	}
	wantHead(t, w, before)
	wantLanded(t, w, earlier.Commit, true)
	if l, err := w.Land(t.Context(), p); err != nil || l.Commit.IsZero() != landed {
		t.Fatalf("landing again gave %v, %v", l, err)
	}
	wantHead(t, w, after)
	must(t, w.Close())
	return reached
}

func wantOnlyForeignLocks(t *testing.T, r repo) {
	var left []string
	must(t, filepath.WalkDir(r.dir, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && (strings.HasPrefix(d.Name(), ".tmp") || slices.Contains([]string{".lock", ".keep"}, filepath.Ext(d.Name()))) {
			left = append(left, d.Name())
		}
		return err
	}))
	if !slices.Equal(left, []string{"gits.lock", "other.lock"}) {
		t.Fatalf("recovery left %q", left)
	}
}
