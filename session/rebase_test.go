package session

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/workspace"
)

func TestRebaseLeavesConflictsThatBlockACommit(t *testing.T) {
	s := serve(t, files{"text": lines(nil), "merges": lines(nil), "binary": "\x00", "gone/x": "x", "same": "same"})
	a, b := s.begin("aaa"), s.begin("bbb")
	a.write(files{"text": lines(map[int]string{5: "a"}), "merges": lines(map[int]string{1: "a"}), "binary": "\x00a", "added": "new"})
	a.remove("gone")
	a.commit()
	b.write(files{"text": lines(map[int]string{5: "b"}), "merges": lines(map[int]string{20: "b"}), "binary": "\x00b"})
	before, same, head := b.files(), b.stat("same"), s.git("rev-parse", "main")
	expectConflicts := func(paths ...string) {
		t.Helper()
		if b.expectUnresolved(paths...); s.git("rev-parse", "main") != head {
			t.Fatal("the branch moved")
		}
	}
	expectConflicts("binary", "text")

	result := must(b.session().Rebase(s.ctx))
	undo := b.session().History()
	s.check(s.Compact())
	s.restart()
	got := b.files()
	if !slices.Equal(result.Conflicts, []string{"binary", "text"}) || !strings.Contains(got["text"], "<<<<<<<") ||
		got["merges"] != lines(map[int]string{1: "a", 20: "b"}) || got["added"] != "new" || b.stat("same") != same {
		t.Fatalf("%+v\n%q", result, got)
	}
	if _, err := b.tree().Lstat("gone"); err == nil {
		t.Error("an emptied directory stayed")
	}
	expectConflicts("binary", "text")

	// Undoing the rebase also undoes its base, or the next commit would revert the other's work.
	redo := b.rollback(undo[len(undo)-1].Label)
	b.expect(before)
	b.expectDiff("M binary", "M merges", "M text")
	b.rollback(redo.Label)

	b.write(files{"text": lines(map[int]string{5: "both"})})
	expectConflicts("binary")
	b.write(files{"binary": "\x00both"})
	b.expectDiff("M binary", "M merges", "M text")
	b.commit()
}

func (u user) expectUnresolved(paths ...string) {
	u.t.Helper()
	_, err := u.tryCommit()
	if conflict, ok := errors.AsType[*workspace.ConflictError](err); !ok || !slices.Equal(conflict.Paths, paths) {
		u.t.Fatalf("got %v, want conflicts in %q", err, paths)
	}
}

func TestAFileWithMarkersOfItsOwnCanBeResolved(t *testing.T) {
	const example = "<<<<<<< HEAD\n1\n=======\n2\n>>>>>>> main\n"
	s := serve(t, files{"guide": example + lines(nil)})
	u := s.begin("work")
	s.land("theirs", files{"guide": example + lines(map[int]string{5: "theirs"})})
	u.write(files{"guide": example + lines(map[int]string{5: "ours"})})
	must(u.session().Rebase(s.ctx))
	u.expectUnresolved("guide")
	u.write(files{"guide": strings.Replace(u.files()["guide"], "<<<<<<< session\n", "", 1)})
	u.expectUnresolved("guide")
	s.restart()
	u.write(files{"guide": example + lines(map[int]string{5: "both"})})
	u.commit()
}

func TestARollbackResolvesNoConflict(t *testing.T) {
	s := serve(t, files{"one": "\x00", "two": "\x00"})
	u := s.begin("work")
	s.land("theirs", files{"one": "\x00theirs", "two": "\x00theirs"})
	u.write(files{"one": "\x00ours", "two": "\x00ours"})
	must(u.session().Rebase(s.ctx))
	u.write(files{"two": "\x00both"})
	u.checkpoint("half done")
	u.write(files{"one": "\x00a bad try", "two": "\x00a bad try"})
	u.rollback("half done")
	u.expectUnresolved("one")
}

// A rebase must give the files that a commit would have put on the branch.
func TestRandomRebasesAgreeWithCommits(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s, random := serve(t, sampleFiles()), rand.New(rand.NewPCG(seed, 0))
			users, merges := []user{s.begin("aaa"), s.begin("bbb")}, 0
			committed := func(u user) files {
				all := u.files()
				maps.DeleteFunc(all, func(path, _ string) bool { return strings.Contains("/"+path, "/out/") })
				return all
			}
			for range 30 {
				u := users[random.IntN(2)]
				for range random.IntN(12) {
					u.scribble(random)
				}
				u.disturb(random, false)
				before, twin := u.picture(), u.fork("twin")
				result := must(u.session().Rebase(s.ctx))
				if _, err := twin.tryCommit(); (err != nil) != (len(result.Conflicts) > 0) {
					t.Fatalf("the rebase left the conflicts %q, and the commit gave %v", result.Conflicts, err)
				}
				if len(result.Conflicts) > 0 {
					history := u.session().History()
					u.rollback(history[len(history)-1].Label)
					if !reflect.DeepEqual(u.picture(), before) {
						t.Fatal("undoing the rebase did not bring everything back")
					}
					u.rollback("")
					must(u.session().Rebase(s.ctx))
				}
				head := s.begin("head")
				if got, want := committed(u), committed(head); !maps.Equal(got, want) {
					t.Fatalf("the rebase gave\n%.20q\nand the commit\n%.20q", got, want)
				}
				if u.commit().Files > 0 {
					t.Fatal("a change landed twice")
				}
				merges += min(result.Updated, 1)
				s.check(errors.Join(twin.session().Close(s.ctx, true), head.session().Close(s.ctx, false)))
			}
			if merges < 5 {
				t.Errorf("only %d rebases changed a file", merges)
			}
		})
	}
}

func TestACommitOfNothingEndsTheConflicts(t *testing.T) {
	s := serve(t, files{"f": "1\n"})
	u := s.begin("work")
	s.land("theirs", files{"f": "theirs\n"})
	u.write(files{"f": "ours\n"})
	must(u.session().Rebase(s.ctx))
	u.write(files{"f": "theirs\n"})
	u.commit()
	if left := u.session().Info().Conflicts; len(left) > 0 {
		t.Errorf("it still lists %q", left)
	}
}
