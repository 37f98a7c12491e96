package workspace

import (
	"errors"
	"strings"
	"testing"
)

func TestRootServesOneFolderAndLeavesTheRest(t *testing.T) {
	r := newRepo(t, files{"top": "1", "a/other": "1", "a/site/x": "1"})
	w := open(t, Options{Store: r.dir, Root: "a/site"})
	base := head(t, w)
	wantFiles(t, w, base.Tree, files{"x": "1"})
	r.commit(files{"top": "2"})
	base = land(t, w, base, files{"d/y": "1"})
	wantHead(t, r.open(), files{"top": "2", "a/other": "1", "a/site/x": "1", "a/site/d/y": "1"})
	base = land(t, w, base, files{"x": gone, "d/y": gone})
	wantHead(t, r.open(), files{"top": "2", "a/other": "1"})
	land(t, w, base, files{"z": "1"})
	wantHead(t, r.open(), files{"top": "2", "a/other": "1", "a/site/z": "1"})
	r.fsck()
}

func TestRootNamesNoPathOutsideIt(t *testing.T) {
	r := newRepo(t, files{"secret": "1", "site/x": "1"})
	whole := r.open()
	land(t, whole, head(t, whole), files{"secret": "2"})
	r.commit(files{"secret": "3"})
	if stalled := open(t, Options{Store: r.dir, Root: "site"}).Describe().Stalled; len(stalled) != 1 || stalled[0] == "secret" {
		t.Errorf("stalled on %q", stalled)
	}
}

func TestBadRootsAreRefused(t *testing.T) {
	r, state := newRepo(t, files{"file": "1", "a/x": "1", "b/x": "1"}), t.TempDir()
	w := open(t, Options{Store: r.dir, Root: "a", StateDir: state})
	must(t, errors.Join(w.Pin(head(t, w).Commit), w.Close()))
	for root, want := range map[string]string{"b": "began with the root", "": "began with the root", "../a": "bad root", ".git": "bad root", "file/x": "not a folder"} {
		opts := Options{Store: r.dir, Root: root, StateDir: state}
		if root == "file/x" {
			opts.StateDir = t.TempDir()
		}
		if _, err := Open(t.Context(), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the root %q gave %v", root, err)
		}
	}
}
