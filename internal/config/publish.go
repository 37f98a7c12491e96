package config

import (
	"path/filepath"

	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/publish"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
)

func readPublisher(v value) publish.Spec {
	v.allow(withAccessKeys("to", "branch", "root", "from", "delete_untracked")...)
	p := publish.Spec{
		To: v.required("to").location(), Branch: readBranch(v.field("branch")), Root: readRoot(v.field("root")), From: readRoot(v.field("from")),
		KeepUntracked: v.field("delete_untracked").present() && !v.field("delete_untracked").boolean(),
	}
	p.Access = readAccess(v, p.To)
	switch _, err := workspace.Canonical(p.To); {
	case err != nil:
		v.field("to").check(err)
	case p.To == workspace.Memory:
		v.field("to").fail("memory: is a store, and cannot be published to")
	case s3remote.Is(p.To):
		v.reject("applies only to a git repository", "branch")
	case p.Branch == "" && (remote.IsURL(p.To) || filepath.Ext(p.To) == ".git"):
		v.required("branch")
	}
	return p
}
