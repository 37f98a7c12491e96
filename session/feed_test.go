package session

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
)

// since returns the events that are there already, and the cursor after them.
func (u user) since(cursor Cursor) (events []string, next Cursor) {
	ctx, cancel := context.WithCancel(u.ctx)
	cancel()
	next = cursor
	for e, err := range u.session().Watch(ctx, cursor) {
		u.check(err)
		events, next = append(events, strings.TrimSpace(string(e.Op)+" "+e.Path+" "+e.From)), e.Cursor
	}
	return events, next
}

func TestTheFeedGivesNetChangesAndResumes(t *testing.T) {
	u := serve(t, sampleFiles()).begin("work")
	cursor := must(u.session().Cursor())
	expect := func(want ...string) {
		t.Helper()
		var got []string
		if got, cursor = u.since(cursor); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expect()
	tree := u.tree()
	u.write(files{"a": "edited", "new/f": "x", "brief": "x"})
	u.remove("brief", "a-c")
	u.check(tree.Rename("e", "moved"))
	u.check(tree.WriteFile("c/a", []byte("saved by a rename"), 0o644))
	u.check(errOf(tree.FS.SetAttr(&tree.Caller, u.stat("b").Ino, vfs.SetAttr{Fields: vfs.FieldMode, Mode: 0o700})))
	expect("remove a-c", "remove a-c/y", "rename moved e", "create new", "create new/f", "write a", "write c/a", "attrib b")
	expect()

	u.checkpoint("here")
	u.write(files{"moved/same/x": "edited"})
	expect("write moved/same/x")
	u.rollback("here")
	expect("write moved/same/x")

	u.restart()
	expect()
	u.write(files{"a": "missed"})
	u.restart()
	expect("reset")
}

func TestWatchFollowsUntilTheSessionCloses(t *testing.T) {
	u := serve(t, nil).begin("work")
	cursor := must(u.session().Cursor())
	u.write(files{"first": ""})
	var paths []string
	for e, err := range u.session().Watch(u.ctx, cursor) {
		switch paths = append(paths, e.Path); len(paths) {
		case 1:
			u.write(files{"second": ""})
		case 2:
			u.check(u.session().Close(u.ctx, true))
		default:
			expectError(t, "at the end", err, ErrNotFound)
		}
	}
	if !slices.Equal(paths, []string{"first", "second", ""}) {
		t.Errorf("saw %q", paths)
	}
}
