package session

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

func TestRollbackToTheBaseLeavesIgnoredFiles(t *testing.T) {
	u := serve(t, sampleFiles()).begin("work")
	u.write(files{"a": "edited", "new/deep/f": "x", "out/built": "x", "c/main.o": "x", ".gitignore": "*.log\n", "run.log": "x"})
	u.remove("d", "c/a")
	u.write(files{"d": "was a directory", "c/a/x": "was a file"})
	must(u.tree().MkdirAll("empty/too", 0o755))
	before, edited, untouched := u.files(), u.stat("a"), u.stat("c/d/e")

	undo := u.rollback("")
	u.restart()
	u.expect(with(sampleFiles(), files{"out/built": "x", "c/main.o": "x", "run.log": "x"}))
	if now := u.stat("a"); now.Ino == edited.Ino || now.Mtime <= edited.Mtime || u.stat("c/d/e") != untouched {
		t.Errorf("from %+v to %+v", edited, now)
	}
	for _, dir := range []string{"new", "empty"} {
		if _, err := u.tree().Lstat(dir); err == nil {
			t.Errorf("%s is still there", dir)
		}
	}
	u.rollback(undo.Label)
	u.expect(before)
}

func TestRollbackKeepsBuildsRight(t *testing.T) {
	u := serve(t, files{".gitignore": "*.o\n", "main.c": "1", "util.c": "1"}).begin("work")
	u.write(files{"main.o": "built from 1"})
	u.write(files{"main.c": "2"})
	built := u.stat("main.o")
	u.checkpoint("edited")
	u.write(files{"main.o": "built from 2", "util.c": "2"})
	latest := u.stat("util.c")
	u.rollback("edited")
	if now := u.stat("main.o"); now.Mtime != built.Mtime || now.Ctime <= built.Ctime || now.Digest != built.Digest {
		t.Errorf("the ignored file went from %+v to %+v", built, now)
	}
	if u.stat("util.c").Mtime <= latest.Mtime {
		t.Error("the tracked file does not look changed")
	}
}

// shown is what a rollback must bring back of a path.
type shown struct {
	Mode    vfs.Mode
	Nlink   uint32
	Content string
	Xattrs  []vfs.Xattr
	SameAs  string // the first path with its inode
}

func (u user) picture() map[string]shown {
	tree, contents, picture, first := u.tree(), u.files(), map[string]shown{}, map[vfs.Ino]string{}
	attrs := map[string]vfs.Attr{}
	u.check(tree.Walk("", vfs.WithAttrs, func(path string, node vfs.Attr) error {
		attrs[path] = node
		return nil
	}))
	for _, path := range slices.Sorted(maps.Keys(attrs)) {
		node := attrs[path]
		if _, ok := first[node.Ino]; !ok {
			first[node.Ino] = path
		}
		picture[path] = shown{node.Mode, node.Nlink, contents[path], must(tree.FS.Xattrs(&tree.Caller, node.Ino, nil)), first[node.Ino]}
	}
	return picture
}

// scribble makes a random change, or fails to.
func (u user) scribble(random *rand.Rand) {
	pick := func() string {
		names := make([]string, 1+random.IntN(3))
		for i := range names {
			names[i] = []string{"a", "c", "d", "e", "same", "x", "out"}[random.IntN(7)]
		}
		return strings.Join(names, "/")
	}
	tree, at, to := u.tree(), pick(), pick()
	node, _ := tree.Lstat(at)
	switch random.IntN(9) {
	case 0:
		_ = tree.RemoveAll(at)
	case 1, 2:
		_ = tree.Rename(at, to)
	case 3, 4:
		dir, _ := tree.Lstat(path.Dir(to))
		_, _, _ = tree.FS.Link(&tree.Caller, node.Ino, dir.Ino, path.Base(to), vfs.Version{})
	case 5:
		_, _ = tree.FS.SetAttr(&tree.Caller, node.Ino, vfs.SetAttr{Fields: vfs.FieldMode, Mode: 0o600 | vfs.Mode(random.IntN(2))<<6})
	case 6:
		_, _ = tree.FS.SetXattr(&tree.Caller, node.Ino, vfs.Xattr{Name: "user.x", Value: to}, vfs.XattrSet)
	default:
		_ = u.tryWrite(at, fmt.Sprint(random.IntN(3)))
	}
}

func TestRandomRollbacksRestoreEverythingAndDiffsMatchGit(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		u, pictures := serve(t, sampleFiles()).begin("work"), []map[string]shown{}
		for round := range 40 {
			for range random.IntN(25) {
				u.scribble(random)
			}
			u.checkpoint(fmt.Sprint("point ", round))
			pictures = append(pictures, u.picture())
			u.disturb(random, false)
			switch back := random.IntN(len(pictures)); random.IntN(5) {
			case 0:
				u.commit()
				u.expectCommitted()
			case 1:
				u.rollback("")
				u.expectDiff()
				u.expectCommitted()
			default:
				u.rollback(fmt.Sprint("point ", back))
				if got := u.picture(); !reflect.DeepEqual(got, pictures[back]) {
					t.Fatalf("seed %d, round %d: got\n%.40v\nwant\n%.40v", seed, round, got, pictures[back])
				}
			}
		}
	}
}

// expectCommitted checks that git has the session's files, but for those in the ignored out/.
func (u user) expectCommitted() {
	u.t.Helper()
	want := u.files()
	maps.DeleteFunc(want, func(path, _ string) bool { return strings.Contains("/"+path, "/out/") })
	got := strings.Split(u.git("ls-tree", "-r", "--format=%(path) %(objectsize)", "main"), "\n")
	for _, line := range got {
		path, _, _ := strings.Cut(line, " ")
		if line != fmt.Sprint(path, " ", len(strings.TrimPrefix(want[path], "-> "))) || len(got) != len(want) {
			u.t.Fatalf("git has %q, and the session %.20q", got, want)
		}
	}
}

func TestRollbackByAgeUndoesWhatACommandDid(t *testing.T) {
	u := serve(t, sampleFiles()).begin("work")
	u.write(files{"notes": "hours of work"})
	u.pass(3 * time.Hour)
	u.keepUp()
	before := u.files()
	u.remove("notes", "c")
	u.pass(time.Minute)
	u.write(files{"a": "more damage"})
	u.pass(time.Minute)
	u.keepUp()
	u.check(u.Compact())
	u.restart()

	damaged := u.files()
	u.rollback("30s")
	u.expect(damaged)
	u.rollback("5m")
	u.expect(before)
	expectError(t, "unknown", errOf(u.session().Rollback(u.ctx, "nope")), ErrNoCheckpoint)
}

func TestAutomaticCheckpointsArePruned(t *testing.T) {
	u := serve(t, nil).begin("work")
	u.checkpoint("mine")
	for i := range 720 { // an hour
		u.write(files{"f": fmt.Sprint(i)})
		u.pass(5 * time.Second)
		u.keepUp()
	}
	if n := len(u.session().History()); n < 50 || n > 65 {
		t.Errorf("%d checkpoints after an hour", n)
	}
	u.rollback("10m")
	if got := u.files()["f"]; got < "594" || got > "600" {
		t.Errorf("ten minutes ago is write %s", got)
	}
	u.pass(oldFor)
	u.keepUp()
	u.restart()
	if got := u.session().History(); len(got) != 1 || got[0].Label != "mine" {
		t.Errorf("after a day: %+v", got)
	}
}

func TestALabelMoves(t *testing.T) {
	u := serve(t, nil).begin("work")
	for _, text := range []string{"1", "2"} {
		u.write(files{"f": text})
		u.checkpoint("good")
	}
	u.write(files{"f": "3"})
	u.restart()
	u.rollback("good")
	u.expect(files{"f": "2"})
}
