package gitdir

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// MaxPaths is the most files and directories that an index is made for. A few small trees can name billions.
const MaxPaths = 8 << 20

// treeDir is a directory of the tree that an index was made from.
type treeDir struct {
	name    string
	hash    workspace.Hash
	ignore  workspace.Hash // its .gitignore
	entries int            // at or below it
	subs    []*treeDir
	differs bool // from the index
}

func (d *treeDir) appendTo(out []byte) []byte {
	if d.differs || d.entries == 0 { // on an unborn branch, no pack has the empty tree
		out = fmt.Appendf(out, "%s\x00-1 %d\n", d.name, len(d.subs))
	} else {
		out = append(fmt.Appendf(out, "%s\x00%d %d\n", d.name, d.entries, len(d.subs)), d.hash[:]...)
	}
	for _, sub := range d.subs {
		out = sub.appendTo(out)
	}
	return out
}

func (d *treeDir) markAbove(dirs map[string]bool, prefix string) {
	d.differs = true
	for _, sub := range d.subs {
		if dirs[prefix+sub.name] {
			sub.markAbove(dirs, prefix+sub.name+"/")
		}
	}
}

// flatTree is a tree as an index holds it, with no stat data.
type flatTree struct {
	ws      *workspace.Workspace
	root    *treeDir
	entries []entry
	paths   int
}

// flatten takes a guess at the number of files.
func flatten(ws *workspace.Workspace, tree workspace.Hash, files int) (*flatTree, error) {
	f := &flatTree{ws: ws, root: &treeDir{hash: tree}, entries: make([]entry, 0, files+files/16)}
	return f, f.dir(f.root, "", 0)
}

func (f *flatTree) dir(d *treeDir, prefix string, depth int) error {
	tree, err := f.ws.Tree(d.hash)
	if err != nil {
		return err
	}
	if f.paths += len(tree.Entries); f.paths > MaxPaths || depth > vfs.MaxDepth {
		return &workspace.RefusedError{Reason: fmt.Sprintf("a .git is made for at most %d paths, %d directories deep", MaxPaths, vfs.MaxDepth)}
	}
	first := len(f.entries)
	for _, e := range tree.Entries {
		if e.Mode != filemode.Dir {
			f.entries = append(f.entries, entry{path: prefix + e.Name, Entry: e.Entry})
			if e.Name == ignoreFile && e.Mode.IsFile() && e.Mode != filemode.Symlink {
				d.ignore = e.Hash
			}
			continue
		}
		sub := &treeDir{name: e.Name, hash: e.Hash}
		if err := f.dir(sub, prefix+e.Name+"/", depth+1); err != nil {
			return err
		}
		if sub.entries > 0 {
			d.subs = append(d.subs, sub)
		}
	}
	d.entries = len(f.entries) - first
	return nil
}

// NewIndex returns the index of a work tree that held exactly a tree when the hook's token was current.
func NewIndex(ws *workspace.Workspace, tree workspace.Hash, token string) (*Index, error) {
	f, err := flatten(ws, tree, 0)
	if err != nil {
		return nil, err
	}
	return &Index{entries: f.entries, token: token, untracked: newUntracked(f.root), cacheTree: f.root.appendTo(nil)}, nil
}

// differences yields each path where entries differ from a tree's, with its entry or nil.
// An unmerged path comes once for each stage.
func differences(tree, entries []entry) iter.Seq2[string, *entry] {
	return func(yield func(string, *entry) bool) {
		for more := true; more && len(tree)+len(entries) > 0; {
			if len(entries) == 0 || len(tree) > 0 && tree[0].path < entries[0].path {
				more, tree = yield(tree[0].path, nil), tree[1:]
				continue
			}
			e, same := &entries[0], false
			if entries = entries[1:]; len(tree) > 0 && tree[0].path == e.path {
				same, tree = tree[0].Entry == e.Entry && e.flags&stageMask == 0 && e.extended&intentToAdd == 0, tree[1:]
			}
			more = same || yield(e.path, e)
		}
	}
}

// Staged reports whether the index differs from a tree.
func (x *Index) Staged(ws *workspace.Workspace, tree workspace.Hash) (bool, error) {
	// The cache tree's first record is the root's. git takes its hash away when anything is staged.
	if head, rest, _ := bytes.Cut(x.cacheTree, []byte("\n")); !bytes.HasPrefix(head, []byte("\x00-")) && bytes.HasPrefix(rest, tree[:]) {
		return false, nil
	}
	base, err := flatten(ws, tree, len(x.entries))
	if err != nil {
		return false, err
	}
	for range differences(base.entries, x.entries) {
		return true, nil
	}
	return false, nil
}

// above yields the directories above a path.
func above(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(path) {
			if path[i] == '/' && !yield(path[:i]) {
				return
			}
		}
	}
}

// staging is how an index differs from the tree of its HEAD.
type staging struct {
	paths map[string]*entry // nil for a removal
	dirs  map[string]bool   // above the paths
}

func stagingOf(tree *flatTree, x *Index) staging {
	s := staging{map[string]*entry{}, map[string]bool{}}
	for path, e := range differences(tree.entries, x.entries) {
		s.paths[path] = e
		for dir := range above(path) {
			s.dirs[dir] = true
		}
	}
	return s
}

// Move follows HEAD from one tree to another. What was staged stays staged, and
// git keeps what it knows of the files that do not change.
func (x *Index) Move(ws *workspace.Workspace, from, to workspace.Hash) error {
	old, err := flatten(ws, from, len(x.entries))
	if err != nil {
		return err
	}
	next, err := flatten(ws, to, len(x.entries))
	if err != nil {
		return err
	}
	staged := stagingOf(old, x)
	replaced, incoming := map[string]bool{}, []entry(nil)
	for path, e := range differences(old.entries, next.entries) {
		if mine, ok := staged.paths[path]; ok && (mine == nil || mine.extended&intentToAdd == 0) {
			continue
		}
		if replaced[path] = true; e != nil {
			incoming = append(incoming, entry{path: path, Entry: e.Entry, suspect: true})
		}
		if x.untracked != nil {
			x.untracked.invalidate(path)
		}
	}
	x.entries = slices.DeleteFunc(x.entries, func(e entry) bool { return replaced[e.path] })
	x.entries = append(x.entries, slices.DeleteFunc(incoming, x.collides)...)
	slices.SortStableFunc(x.entries, func(a, b entry) int { return strings.Compare(a.path, b.path) })

	if staged = stagingOf(next, x); len(staged.paths) > 0 {
		next.root.markAbove(staged.dirs, "")
	}
	x.cacheTree = next.root.appendTo(nil)
	return nil
}

// collides reports whether a path would be both a file and a directory, were e added.
func (x *Index) collides(e entry) bool {
	for dir := range above(e.path) {
		if x.Tracks(dir, false) {
			return true
		}
	}
	return x.Tracks(e.path, true)
}
