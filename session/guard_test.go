package session

import (
	"bytes"
	"errors"
	"io/fs"
	"log/slog"
	"strings"
	"syscall"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/rules"
)

func ruled(t *testing.T) (user, *bytes.Buffer) {
	var log bytes.Buffer
	content := files{"app/secret.env": "key", "app/main": "code", "ci/locked/job": "job", "ci/free": "x", "log/old": "1", "small/f": "1"}
	return serve(t, content, func(s *server) {
		s.opts.Log = slog.New(slog.NewTextHandler(&log, nil))
		s.rules = []rules.Rule{
			{Path: "**/*.env", Hide: true}, {Path: "ci/locked", Deny: rules.AllOps},
			{Path: "log", Deny: rules.Create | rules.Delete}, {Path: "small", MaxSize: 4},
		}
	}).begin("work"), &log
}

func (u user) link(from, dir, name string) error {
	tree := u.tree()
	_, _, err := tree.FS.Link(&tree.Caller, u.stat(from).Ino, u.stat(dir).Ino, name, vfs.Version{})
	return err
}

func TestRulesHoldAtTheOperation(t *testing.T) {
	u, log := ruled(t)
	before, tree := u.files(), u.tree()
	expectError(t, "write", u.tryWrite("ci/locked/job", "x"), syscall.EACCES)
	expectError(t, "create", u.tryWrite("ci/locked/new", "x"), syscall.EACCES)
	expectError(t, "remove", tree.Remove("ci/locked/job"), syscall.EACCES)
	expectError(t, "rename over", tree.Rename("ci/free", "ci/locked/job"), syscall.EACCES)
	expectError(t, "rename a parent", tree.Rename("ci", "elsewhere"), syscall.EACCES)
	expectError(t, "link out", u.link("ci/locked/job", "app", "alias"), syscall.EACCES)
	expectError(t, "create a hidden name", u.tryWrite("app/other.env", "x"), syscall.EACCES)
	expectError(t, "replace a hidden file", tree.Rename("app/main", "app/secret.env"), syscall.EACCES)
	expectError(t, "move a hidden file's parent", tree.Rename("app", "moved"), syscall.EACCES)
	expectError(t, "look up a hidden file", errOf(tree.Lstat("app/secret.env")), fs.ErrNotExist)
	expectError(t, "guess its number", errOf(tree.FS.GetAttr(&tree.Caller, u.stat("app/main").Ino+1)), syscall.ESTALE)
	if access, _, _ := tree.FS.Access(&tree.Caller, u.stat("ci/locked/job").Ino); access != vfs.MayRead {
		t.Errorf("NFS would open a frozen file with the access %o", access)
	}
	u.expect(before)

	u.write(files{"big/f": "12345"})
	expectError(t, "move in past the cap", tree.Rename("big/f", "small/g"), syscall.EFBIG)
	expectError(t, "move in a directory", tree.Rename("big", "small/d"), syscall.EFBIG)
	u.check(u.link("small/f", "big", "alias"))
	expectError(t, "grow through a link", u.tryWrite("big/alias", "12345"), syscall.EFBIG)
	if !strings.Contains(log.String(), "rule=ci/locked") || strings.Contains(log.String(), "secret") {
		t.Errorf("the log has:\n%s", log)
	}
}

func TestKindsOfWriteAreJudgedOnTheNetChange(t *testing.T) {
	u, _ := ruled(t)
	u.write(files{"log/old.tmp": "2"})
	var refused *workspace.RefusedError
	if _, err := u.tryCommit(); !errors.As(err, &refused) || refused.Path != "log/old.tmp" {
		t.Fatal(err)
	}
	u.check(u.tree().Rename("log/old.tmp", "log/old"))
	u.commit()
}

func TestHiddenFilesAreCarriedOverAndNeverShown(t *testing.T) {
	u, _ := ruled(t)
	narrow := u.begin("narrow", Settings{Only: []string{"ci/free"}})
	narrow.expect(files{"ci/free": "x"})
	cursor := must(narrow.session().Cursor())
	old := u.stat("app/main").Ino

	u.remove("app/main")
	u.expectDiff("D app/main")
	u.commit()
	if got := u.git("show", "main:app/secret.env"); got != "key" {
		t.Errorf("the hidden file became %q", got)
	}

	result := must(narrow.session().Rebase(u.ctx))
	if events, _ := narrow.since(cursor); result.Updated != 0 || len(events) != 0 {
		t.Errorf("the rebase shows %+v and %q", result, events)
	}
	expectError(t, "a hidden orphan", errOf(narrow.session().FS().GetAttr(&vfs.Caller{}, old)), syscall.ESTALE)
	narrow.write(files{"ci/free": "y"})
	narrow.expectDiff("M ci/free")
	narrow.commit()
	if got := u.git("ls-tree", "-r", "--name-only", "main"); got != "app/secret.env\nci/free\nci/locked/job\nlog/old\nsmall/f" {
		t.Errorf("the branch has\n%s", got)
	}
	u.check(narrow.session().Close(u.ctx, false))
}

func TestANewHidingRuleDoesNotLetCloseDropWork(t *testing.T) {
	u := serve(t, files{"plan": "1", "other": "1"}).begin("work")
	u.write(files{"plan": "2"})
	u.rules = []rules.Rule{{Path: "plan", Hide: true}}
	u.restart()
	u.expectDiff()
	if _, unsaved := errors.AsType[*UnsavedError](u.session().Close(u.ctx, false)); !unsaved {
		t.Error("an edit was thrown away")
	}
}
