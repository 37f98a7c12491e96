package config

import (
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/publish"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/rules"
	"github.com/wsfsd/wsfsd/workspace/source"
)

// Workspace is one [workspace.NAME] table.
type Workspace struct {
	Name    string // safe as the name of a file
	Store   string // an absolute path, or else a URL or a form such as "memory:", as written
	Branch  string
	Root    string // "" or of the form "a/b"
	Access  remote.Access
	Runtime Runtime
	Rules   []rules.Rule

	Sources    []source.Spec
	Publishers []publish.Spec
}

func readWorkspace(v value) Workspace {
	if _, ok := v.data.(table); !ok {
		v.fail("must be a workspace's table: start one with [workspace.NAME]")
		return Workspace{}
	}
	v.checkName("workspace")
	v.allow(withAccessKeys("store", "branch", "root", "runtime", "route", "collection", "rule", "source", "publish")...)
	w := Workspace{
		Name: v.name, Store: readStore(v.required("store")), Branch: readBranch(v.field("branch")),
		Root: readRoot(v.field("root")),
	}
	w.Runtime = readRuntime(v.field("runtime"))
	w.Access = readAccess(v, w.Store)
	for _, r := range v.field("rule").items("must be a list of tables: start each rule with [[workspace.NAME.rule]]") {
		w.Rules = append(w.Rules, readRule(r))
	}
	for _, s := range v.field("source").fields() {
		w.Sources = append(w.Sources, readSource(s))
	}
	for _, p := range v.field("publish").items("must be a list of tables: start each target with [[workspace.NAME.publish]]") {
		w.Publishers = append(w.Publishers, readPublisher(p))
	}
	return w
}

func readStore(v value) string {
	store := v.location()
	if remote.IsURL(store) {
		_, err := workspace.Canonical(store)
		v.check(err)
	}
	return store
}

// checkName makes sure that the name of a table is safe as the name of a file.
func (v value) checkName(kind string) {
	if !tableName().MatchString(v.name) {
		v.fail("a " + kind + "'s name is up to 63 letters, digits, dots, hyphens and underscores, and starts with a letter or a digit")
	}
}

// IsBranchName reports whether git allows name for a branch.
func IsBranchName(name string) bool { return plumbing.NewBranchReferenceName(name).Validate() == nil }

func readBranch(v value) string {
	branch := v.text()
	if branch != "" && !IsBranchName(branch) {
		v.fail("git does not allow this as the name of a branch")
	}
	return branch
}

func readRoot(v value) string {
	root := v.text()
	if slices.Contains(strings.Split(root, "/"), "..") {
		v.fail(`must be a folder inside the repository, without ".."`)
	}
	return path.Clean("/" + root)[1:]
}

func readRule(v value) rules.Rule {
	v.allow("path", "write", "hide", "max_size")
	r := rules.Rule{Path: v.required("path").text()}
	if r.Path != "" {
		v.field("path").check(r.Check())
	}
	if write := v.field("write"); write.present() {
		r.Deny = rules.AllOps &^ readAllowed(write)
		r.Writable = r.Deny == 0
	}
	if hide := v.field("hide"); hide.present() {
		r.Hide = hide.boolean()
		r.Show = !r.Hide
	}
	if size := v.field("max_size"); size.data == "unlimited" {
		r.MaxSize = rules.Unlimited
	} else {
		r.MaxSize = size.size()
	}
	if r.Path != "" && len(v.fields()) == 1 {
		v.fail("the rule does nothing: give it write, hide or max_size")
	}
	return r
}

func readAllowed(v value) (allowed rules.Op) {
	const advice = `must be true, false, or a list of what is allowed, from "create", "update" and "delete"`
	switch v.data {
	case true:
		return rules.AllOps
	case false:
		return 0
	}
	for _, item := range v.items(advice) {
		switch item.data {
		case "create":
			allowed |= rules.Create
		case "update":
			allowed |= rules.Update
		case "delete":
			allowed |= rules.Delete
		default:
			item.fail(advice)
		}
	}
	return allowed
}
