package workspace

import (
	"slices"
	"testing"
)

// following has landed one commit, on line 1 of f, on wsfsd/main.
type following struct {
	repo
	w      *Workspace
	landed Revision
}

func newFollowing(t *testing.T) following {
	t.Parallel()
	r := newRepo(t, files{"f": numbered()})
	r.commit(files{"user": "1"})
	w := r.open()
	return following{r, w, land(t, w, head(t, w), files{"f": numbered("1", "A")})}
}

func (f following) squash(rev string) {
	f.git("merge", "--squash", rev)
	f.git("commit", "-m", "squash")
}

// want checks the head's files, whether the branch was reset, and that the landed commit is safe.
func (f following) want(isReset bool, content files) {
	f.t.Helper()
	wantHead(f.t, f.w, content)
	if got := f.hash("wsfsd/main"); got != head(f.t, f.w).Commit || (got == f.hash("main")) != isReset || f.w.Describe().Stalled != nil {
		f.t.Fatalf("%+v\n%s", f.w.Describe(), f.git("log", "--graph", "--oneline", "--decorate", "main", "wsfsd/main"))
	}
	f.git("merge-base", "--is-ancestor", "main", "wsfsd/main")
	f.git("reflog", "expire", "--expire=now", "--all")
	f.git("gc", "--prune=now")
	f.git("cat-file", "-e", f.landed.Commit.String())
	wantLanded(f.t, f.w, f.landed.Commit, true)
	f.fsck()
}

func TestKeepsUpByMergeThenByReset(t *testing.T) {
	f := newFollowing(t)
	f.commit(files{"f": numbered("8", "U")})
	f.want(false, files{"f": numbered("1", "A", "8", "U"), "user": "1"})
	f.git("merge", "wsfsd/main")
	f.commit(files{"user": "2"})
	f.want(true, files{"f": numbered("1", "A", "8", "U"), "user": "2"})
}

func TestSquashResetsAndTheSessionCarriesOn(t *testing.T) {
	f := newFollowing(t)
	f.squash("wsfsd/main")
	f.want(true, files{"f": numbered("1", "A"), "user": "1"})
	land(t, f.w, f.landed, files{"f": numbered("1", "B")})
	f.squash("wsfsd/main")
	f.want(true, files{"f": numbered("1", "B"), "user": "1"})
}

func TestSquashThatWasEditedOrRevertedStillResets(t *testing.T) {
	f := newFollowing(t)
	f.squash("wsfsd/main")
	f.commit(files{"f": numbered()})
	f.want(true, files{"f": numbered(), "user": "1"})
}

func TestSquashOfPartIsMerged(t *testing.T) {
	f := newFollowing(t)
	land(t, f.w, f.landed, files{"f": numbered("1", "B")})
	f.squash("wsfsd/main~")
	f.want(false, files{"f": numbered("1", "B"), "user": "1"})
}

func TestAmendedCommitDoesNotComeBack(t *testing.T) {
	f := newFollowing(t)
	f.commit(files{"user": gone, "better": "1"}, "--amend")
	f.want(false, files{"f": numbered("1", "A"), "better": "1"})
	f.squash("wsfsd/main")
	f.commit(files{"mistake": "1"})
	head(t, f.w)
	f.git("reset", "--hard", "HEAD~")
	f.want(true, files{"f": numbered("1", "A"), "better": "1"})
}

func TestUndoneMergeKeepsLandedWork(t *testing.T) {
	f := newFollowing(t)
	f.git("merge", "wsfsd/main")
	head(t, f.w)
	f.git("reset", "--hard", "HEAD~")
	f.want(false, files{"f": numbered("1", "A"), "user": "1"})
}

func TestMergesThatCross(t *testing.T) {
	f := newFollowing(t)
	f.commit(files{"f": numbered("8", "U")})
	land(t, f.w, head(t, f.w), files{"f": numbered("1", "AA", "8", "U")})
	f.git("merge", f.landed.Commit.String())
	f.commit(files{"f": numbered("1", "A", "8", "UU")})
	f.want(false, files{"f": numbered("1", "AA", "8", "UU"), "user": "1"})
}

func TestConflictStallsUntilTheUserMerges(t *testing.T) {
	f := newFollowing(t)
	f.commit(files{"f": numbered("1", "U")})
	land(t, f.w, head(t, f.w), files{"more": "1"})
	wantHead(t, f.w, files{"f": numbered("1", "A"), "user": "1", "more": "1"})
	if stalled := f.w.Describe().Stalled; !slices.Equal(stalled, []string{"f"}) {
		t.Fatalf("Stalled = %q", stalled)
	}
	f.git("merge", "-Xours", "wsfsd/main")
	f.want(true, files{"f": numbered("1", "U"), "user": "1", "more": "1"})
}

func TestKeepingUpLeavesACheckoutAlone(t *testing.T) {
	f := newFollowing(t)
	f.commit(files{"user": "2"})
	f.git("checkout", "wsfsd/main")
	if w := f.open(); head(t, w) != f.landed || f.hash("HEAD") != f.landed.Commit || w.Describe().Follows != "main" {
		t.Fatalf("the branch moved: %+v", w.Describe())
	}
	f.git("checkout", "main")
	f.want(false, files{"f": numbered("1", "A"), "user": "2"})
}
