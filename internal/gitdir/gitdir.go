// Package gitdir knows the files of the private .git that a session can have:
// its configuration, its refs, its index, and the hook that tells git what has
// changed. docs/git.md describes how they work together.
package gitdir

import (
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Name is the directory's name, at the top of the session.
const Name = ".git"

// Paths inside it.
const (
	HeadFile    = "HEAD"
	IndexFile   = "index"
	ShallowFile = "shallow"
	PackedRefs  = "packed-refs"
	PackDir     = "objects/pack"
	ExcludeFile = "info/exclude"
	// BaseRef names the commit that holds the session's base.
	BaseRef = "refs/wsfsd/base"

	hookFile = "wsfsd-fsmonitor"
)

// The hook is absent from a linked work tree, where git then looks at every file.
// core.checkStat keeps its default: all files of a commit have one mtime here,
// so only its inode tells a file from another that was renamed over it.
const config = `[core]
	repositoryformatversion = 0
	filemode = true
	bare = false
	logallrefupdates = true
	fsmonitor = test -f ` + Name + `/` + hookFile + ` && . ` + Name + `/` + hookFile + `
	fsmonitorHookVersion = 2
	untrackedCache = true
	splitIndex = false
`

// Fixed returns the files that are the same in every session, by path.
func Fixed() map[string]string { return map[string]string{"config": config, hookFile: hook} }

// EmptyDirs returns the directories that git and its tools expect to find.
func EmptyDirs() []string {
	return []string{"hooks", "info", "objects/info", PackDir, "refs/heads", "refs/tags"}
}

// UnfinishedWork returns the paths of which one exists while git is in the
// middle of something that counts on HEAD staying where it is.
func UnfinishedWork() []string {
	return []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG", "rebase-merge", "rebase-apply", "sequencer"}
}

// Bookkeeping reports whether a file or directory is worth nothing by itself.
// Objects are worth what the refs and the index that name them are.
func Bookkeeping(p string) bool {
	switch p {
	case "objects", "logs", "info/refs", ShallowFile, "ORIG_HEAD", "FETCH_HEAD", "AUTO_MERGE", "REBASE_HEAD", "COMMIT_EDITMSG", "gc.log", "gc.pid":
		return true
	}
	return path.Ext(p) == ".lock"
}

// Ref is what a ref holds: an object, or the name of another ref. It is zero if malformed.
type Ref struct {
	Hash   plumbing.Hash
	Target string
}

// ParseRef reads a loose ref.
func ParseRef(content string) Ref {
	content = strings.TrimSpace(content)
	if target, ok := strings.CutPrefix(content, "ref: "); ok {
		if !strings.HasPrefix(target, "refs/") || plumbing.ReferenceName(target).Validate() != nil {
			return Ref{}
		}
		return Ref{Target: target}
	}
	if !plumbing.IsHash(content) {
		return Ref{}
	}
	return Ref{Hash: plumbing.NewHash(content)}
}

// String returns the content of a loose ref.
func (r Ref) String() string {
	if r.Target != "" {
		return "ref: " + r.Target + "\n"
	}
	return r.Hash.String() + "\n"
}

// ParsePackedRefs returns the refs in a packed-refs file, by name.
func ParsePackedRefs(content string) map[string]plumbing.Hash {
	refs := map[string]plumbing.Hash{}
	for line := range strings.Lines(content) {
		if hash, name, ok := strings.Cut(strings.TrimSpace(line), " "); ok && plumbing.IsHash(hash) {
			refs[name] = plumbing.NewHash(hash)
		}
	}
	return refs
}
