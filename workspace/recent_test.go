package workspace

import (
	"testing"
	"time"

	"github.com/wsfsd/wsfsd/internal/remotetest"
)

func TestRecentHeadSparesTheRemote(t *testing.T) {
	h, now := gitHost(t, newRepo(t, files{"a": "1"})), time.Now()
	other := open(t, h.Options)
	h.now = func() time.Time { return now }
	w := open(t, h.Options)
	want := func(commit Hash) {
		t.Helper()
		if got, err := w.RecentHead(t.Context()); err != nil || got.Commit != commit {
			t.Errorf("got %s and %v, want %s", got.Commit, err, commit)
		}
	}
	want(head(t, other).Commit)
	own := land(t, w, head(t, other), files{"a": "2"}).Commit
	theirs := land(t, other, head(t, other), files{"a": "3"}).Commit
	want(own)
	now = now.Add(recheckInterval)
	want(theirs)
	h.Fail(remotetest.Down)
	now = now.Add(recheckInterval)
	want(theirs)
}
