package session

import (
	"context"
	"errors"
	"strings"

	"github.com/wsfsd/wsfsd/internal/gitdir"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// maxGitFile is the size past which a file of a .git is taken for damaged. A sparse file can claim any.
const maxGitFile = 1 << 30

// gitReader reads the .git of a frozen session, and keeps the first error.
type gitReader struct {
	tree
	packed map[string]workspace.Hash
	err    error
}

func (r *gitReader) stat(p string) (n inode, exists bool) {
	err := r.resolve(&n, gitdir.Name+p)
	if !absent(err) && r.err == nil {
		r.err = err
	}
	return n, err == nil
}

func (r *gitReader) exists(p string) bool {
	_, exists := r.stat("/" + p)
	return exists
}

// file returns nil unless p is a regular file.
func (r *gitReader) file(p string) []byte {
	n, exists := r.stat("/" + p)
	if !exists || !n.Mode.IsRegular() || n.Size > maxGitFile {
		return nil
	}
	content, err := r.readAll(&n)
	r.err = errors.Join(r.err, err)
	return content
}

func (r *gitReader) packedRefs() map[string]workspace.Hash {
	if r.packed == nil {
		r.packed = gitdir.ParsePackedRefs(string(r.file(gitdir.PackedRefs)))
	}
	return r.packed
}

// ref is zero if there is no such ref.
func (r *gitReader) ref(name string) gitdir.Ref {
	if loose := r.file(name); loose != nil {
		return gitdir.ParseRef(string(loose))
	}
	return gitdir.Ref{Hash: r.packedRefs()[name]}
}

// index returns nil if there is none that can be read.
func (r *gitReader) index() *gitdir.Index {
	index, _ := gitdir.DecodeIndex(r.file(gitdir.IndexFile))
	return index
}

func (r *gitReader) indexToRewrite() *gitdir.Index {
	index := r.index()
	if n, _ := r.stat("/" + gitdir.IndexFile); index != nil {
		written, _ := n.Mtime.Unix()
		index.ForgetRacy(written)
	}
	return index
}

// addGit counts the session's own .git as left out if that holds something of its users'.
func (f *frozen) addGit(ctx context.Context, leftOut *LeftOut) error {
	if f.base.Git == nil {
		return nil
	}
	a := gitAppraiser{gitReader: gitReader{tree: f.tree}, ctx: ctx, given: f.base.Git}
	if top, exists := a.stat(""); exists && (!top.Mode.IsDir() || a.holdsWork(top.Ino, "") || a.packedWork() || a.stagedWork()) {
		leftOut.add(LeftOut{1, []string{gitdir.Name}})
	}
	return a.err
}

// gitAppraiser looks in a .git for what would be lost with it.
type gitAppraiser struct {
	gitReader
	ctx   context.Context
	given *gitState
}

func (a *gitAppraiser) holdsWork(ino vfs.Ino, prefix string) bool {
	var dir folder
	if err := a.open(&dir, ino); err != nil {
		a.err = err
		return false
	}
	fixed := gitdir.Fixed()
	fixed[gitdir.ExcludeFile] = a.given.Live.String()
	for _, e := range a.all(&dir) {
		var work bool
		switch p := prefix + e.name; {
		case gitdir.Bookkeeping(p), isNFSLeftover(e.name), p == gitdir.IndexFile, p == gitdir.PackedRefs:
		case e.typ.IsDir():
			work = a.holdsWork(e.ino, p+"/")
		case p == gitdir.HeadFile, strings.HasPrefix(p, "refs/"):
			ref := a.ref(p)
			work = ref.Target == "" && !a.landed(ref.Hash)
		default:
			text, ours := fixed[p]
			work = !ours || string(a.file(p)) != text
		}
		if work {
			return true
		}
	}
	return false
}

func (a *gitAppraiser) packedWork() bool {
	for name, hash := range a.packedRefs() {
		if !a.exists(name) && !a.landed(hash) {
			return true
		}
	}
	return false
}

// landed reports whether the workspace has all that a commit holds.
func (a *gitAppraiser) landed(commit workspace.Hash) bool {
	if commit == a.given.Head {
		return true
	}
	// A failure only means that closing needs to be told to discard.
	contained, _ := a.ws.Contains(a.ctx, a.given.Tip, commit)
	return contained
}

// stagedWork reports whether the index is neither the base's nor that of a commit of the workspace that HEAD is at.
func (a *gitAppraiser) stagedWork() bool {
	index := a.index()
	if index == nil {
		return a.exists(gitdir.IndexFile)
	}
	tree, head := a.given.Base.Tree, a.ref(gitdir.HeadFile)
	if head.Target != "" {
		head = a.ref(head.Target)
	}
	if !head.Hash.IsZero() && head.Hash != a.given.Head {
		at, err := a.ws.Resolve(a.ctx, head.Hash.String())
		if err != nil {
			return true
		}
		tree = at.Tree
	}
	staged, err := index.Staged(a.ws, tree)
	return staged || err != nil
}
