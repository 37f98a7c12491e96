package session

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/internal/gitignore"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/rules"
)

const (
	ignoreFile = ".gitignore"
	// maxIgnoreFile is the size past which git, too, does not read one.
	maxIgnoreFile = 100 << 20
	maxExamples   = 5
)

// LeftOut counts what a session holds and a commit would not: ignored files and
// folders, any .git, and special files. A folder counts once.
type LeftOut struct {
	Paths    int
	Examples []string
}

func (l *LeftOut) add(other LeftOut) {
	l.Paths += other.Paths
	l.Examples = append(l.Examples, other.Examples[:min(len(other.Examples), maxExamples-len(l.Examples))]...)
}

// findings is how a frozen session differs from its base.
type findings struct {
	changes   []workspace.Change // by path
	leftOut   LeftOut
	emptyDirs []string // that are new, and that git cannot hold
}

func (f *findings) paths() []string {
	paths := make([]string, len(f.changes))
	for i := range f.changes {
		paths[i] = f.changes[i].Path
	}
	return paths
}

// scanner compares a tree with a git tree, from the top down. It enters only
// directories that were touched, are not ignored, and were not found clean before.
type scanner struct {
	tree
	ctx    context.Context
	memo   *memo
	ownGit bool // addGit judges the .git at the top
	findings
	unhashed []unhashed
}

// scope is a directory that the scanner is in.
type scope struct {
	prefix    string // its path and a slash, or "" at the top
	depth     int
	base      workspace.Hash // its tree in the base, or zero
	ignore    *gitignore.Rules
	ignoreSum uint64 // of the path and of every file behind ignore
	ignored   bool   // so only tracked paths count
	cursor    rules.Cursor
}

// scan finds what a commit would hold.
func (f *frozen) scan(ctx context.Context, need hashing) (*findings, error) {
	return f.scanUnder(ctx, f.rules.Root(), need)
}

// scanUnder is scan with other rules than the session's.
func (f *frozen) scanUnder(ctx context.Context, top rules.Cursor, need hashing) (*findings, error) {
	s := &scanner{tree: f.tree, ctx: ctx, memo: f.m.memo, ownGit: f.base.Git != nil}
	var err error
	if s.leftOut, err = s.dir(vfs.Root, scope{base: f.base.Tree, cursor: top}); err != nil {
		return nil, err
	}
	if err := s.hash(need); err != nil {
		return nil, err
	}
	s.changes = slices.DeleteFunc(s.changes, func(c workspace.Change) bool { return c.Old == c.New })
	slices.SortFunc(s.changes, func(a, b workspace.Change) int { return strings.Compare(a.Path, b.Path) })
	return &s.findings, nil
}

func (s *scanner) dir(ino vfs.Ino, in scope) (leftOut LeftOut, err error) {
	stored := s.nodes.Get(inoKey(ino))
	if stored == nil && ino == vfs.Root && in.base == s.origin.hash {
		return leftOut, nil
	}
	key := cleanKey{ino: ino, base: in.base, ignoreSum: in.ignoreSum, cursor: in.cursor}
	if stored != nil {
		key.stamp = stored.stamp
		if leftOut, clean := s.memo.clean.GetIfPresent(key); clean {
			return leftOut, nil
		}
	}
	if in.depth > vfs.MaxDepth {
		return leftOut, &workspace.RefusedError{Path: in.prefix, Reason: "it is too deep"}
	}
	found := len(s.changes) + len(s.emptyDirs)
	if leftOut, err = s.entriesOf(ino, in); err == nil && stored != nil && found == len(s.changes)+len(s.emptyDirs) {
		s.memo.clean.Set(key, leftOut)
	}
	return leftOut, err
}

func (s *scanner) entriesOf(ino vfs.Ino, in scope) (leftOut LeftOut, err error) {
	var dir folder
	if err := s.open(&dir, ino); err != nil {
		return leftOut, err
	}
	if err := s.readIgnoreFile(&dir, &in); err != nil {
		return leftOut, err
	}
	base := &workspace.Tree{}
	if !in.base.IsZero() {
		if base, err = s.ws.Tree(in.base); err != nil {
			return leftOut, err
		}
	}

	kept, empty := make([]bool, len(base.Entries)), true
	s.byCookie(&dir, 0, func(e dirent) bool {
		empty = false
		i, tracked := e.index(), e.original && base == dir.listing
		if !tracked && len(base.Entries) > 0 {
			i, tracked = base.Find(e.name)
		}
		var old workspace.Entry
		if tracked {
			old = base.Entries[i].Entry
		}
		var keeps bool
		if keeps, err = s.entry(&dir, e, old, &in, &leftOut); tracked {
			kept[i] = keeps
		}
		return err == nil
	})
	if empty && in.base.IsZero() && in.depth > 0 {
		s.emptyDirs = append(s.emptyDirs, strings.TrimSuffix(in.prefix, "/"))
	}
	for i := 0; i < len(kept) && err == nil; i++ {
		if e := &base.Entries[i]; !kept[i] {
			err = s.deleted(in.prefix+e.Name, e.Entry, in.cursor.Child(e.Name))
		}
	}
	if err == nil {
		err = s.ctx.Err()
	}
	return leftOut, err
}

func (s *scanner) readIgnoreFile(dir *folder, in *scope) error {
	e := s.find(dir, ignoreFile)
	if in.ignored || !e.typ.IsRegular() {
		return nil
	}
	var n inode
	if err := s.child(&n, dir, e); err != nil || n.Size > maxIgnoreFile {
		return err
	}
	content, err := s.readAll(&n)
	in.ignore = in.ignore.With(strings.TrimSuffix(in.prefix, "/"), content)
	in.ignoreSum = s.memo.mix(in.ignoreSum, maphash.Bytes(s.memo.seed, content))
	return err
}

// isNFSLeftover spots the name to which an NFS client moves a file that is removed while open.
func isNFSLeftover(name string) bool {
	digits, ok := strings.CutPrefix(name, ".nfs")
	return ok && len(digits) == 24 && strings.Trim(digits, "0123456789abcdef") == ""
}

// entry compares one name with the base's, and reports whether it has accounted for old.
func (s *scanner) entry(dir *folder, e dirent, old workspace.Entry, in *scope, leftOut *LeftOut) (bool, error) {
	if s.untouched(dir, e) && dir.listing.Entries[e.index()].Entry == old {
		return true, nil
	}
	cursor := in.cursor.Child(e.name)
	if cursor.Verdict(e.typ.IsDir()).Hidden {
		return false, nil // and deleted passes over what is hidden too
	}
	var n inode
	if err := s.child(&n, dir, e); err != nil {
		return false, err
	}
	path, mode := in.prefix+e.name, gitMode(&n)
	if old.Mode != filemode.Empty && (old.Mode == filemode.Dir) != (mode == filemode.Dir) || mode == filemode.Empty {
		old = workspace.Entry{}
	}
	tracked := old.Mode != filemode.Empty
	ignored := (!tracked || mode == filemode.Dir) && (in.ignored || in.ignore.Ignored(path, e.typ.IsDir()))
	switch {
	case !tracked && isNFSLeftover(e.name):
		return false, nil
	case s.ownGit && path == ".git":
		return false, nil
	case !tracked && (ignored || mode == filemode.Empty || neverCommitted(e.name)):
		leftOut.add(LeftOut{1, []string{path}})
		return false, nil
	case mode == filemode.Dir:
		below, err := s.dir(e.ino, scope{
			prefix: path + "/", depth: in.depth + 1, base: old.Hash, ignore: in.ignore, ignored: ignored, cursor: cursor,
			ignoreSum: s.memo.mix(in.ignoreSum, maphash.String(s.memo.seed, e.name)),
		})
		leftOut.add(below)
		return tracked, err
	}
	s.file(&n, workspace.Change{Path: path, Old: old, New: workspace.Entry{Mode: mode}, Size: int64(n.Size)})
	return tracked, nil
}

func neverCommitted(name string) bool {
	return name == ".git" || name == ".DS_Store" || strings.HasPrefix(name, "._")
}

// gitMode is filemode.Empty for what git cannot hold.
func gitMode(n *inode) filemode.FileMode {
	switch {
	case n.is(flagSubmodule):
		return filemode.Submodule
	case n.Mode.IsDir():
		return filemode.Dir
	case n.Mode.IsSymlink():
		return filemode.Symlink
	case !n.Mode.IsRegular():
		return filemode.Empty
	case n.Mode&0o100 != 0:
		return filemode.Executable
	}
	return filemode.Regular
}

// deleted reports an entry of the base that is gone, with all below it.
func (s *scanner) deleted(path string, old workspace.Entry, cursor rules.Cursor) error {
	switch {
	case cursor.Verdict(typeOf(old.Mode).IsDir()).Hidden:
		return nil
	case old.Mode != filemode.Dir:
		s.changes = append(s.changes, workspace.Change{Path: path, Old: old})
		return nil
	}
	below, err := s.ws.Tree(old.Hash)
	for i := 0; err == nil && i < len(below.Entries); i++ {
		e := &below.Entries[i]
		err = s.deleted(path+"/"+e.Name, e.Entry, cursor.Child(e.Name))
	}
	return err
}
