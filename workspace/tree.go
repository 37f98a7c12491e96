package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// maxName is the longest name that a file system can show.
const maxName = 255

// EmptyTree names the tree with no entries, which is always readable.
var EmptyTree = plumbing.NewHash("4b825dc642cb6eb9a060e54bf8d69288fbee4904")

// Entry is what a tree holds under a name. The zero Entry is an absent one.
type Entry struct {
	Mode filemode.FileMode
	Hash Hash
}

func (e Entry) exists() bool    { return e.Mode != filemode.Empty }
func (e Entry) isDir() bool     { return e.Mode == filemode.Dir }
func (e Entry) isRegular() bool { return e.Mode == filemode.Regular || e.Mode == filemode.Executable }
func (e Entry) isBlob() bool    { return e.isRegular() || e.Mode == filemode.Symlink }

// split returns e as a file, or absent, and as a tree, or empty.
func (e Entry) split() (file Entry, tree Hash) {
	if e.isDir() {
		return Entry{}, e.Hash
	}
	return e, EmptyTree
}

// TreeEntry is an Entry with its name.
type TreeEntry struct {
	Name string
	Entry
}

// Tree is a directory of a commit. It never changes.
type Tree struct {
	// Entries is in git's order, with unique and safe names and canonical modes.
	Entries []TreeEntry

	all   []TreeEntry    // with the names that are too long to serve, which a commit carries over
	sizes []atomic.Int64 // one more than each entry's size, or zero
}

// CompareNames orders as git does, where a directory sorts as "name/". A name may
// hold slashes, as the key at which a listing resumes does.
func CompareNames(a string, aDir bool, b string, bDir bool) int {
	n := min(len(a), len(b))
	if c := strings.Compare(a[:n], b[:n]); c != 0 {
		return c
	}
	if c := cmp.Compare(byteAt(a, aDir, n), byteAt(b, bDir, n)); c != 0 {
		return c
	}
	return cmp.Compare(byteAt(a, aDir, n+1), byteAt(b, bDir, n+1))
}

// byteAt returns -1 past the end.
func byteAt(name string, dir bool, i int) int {
	switch {
	case i < len(name):
		return int(name[i])
	case i == len(name) && dir:
		return '/'
	}
	return -1
}

func compareEntries(a, b TreeEntry) int { return CompareNames(a.Name, a.isDir(), b.Name, b.isDir()) }

// search finds a file, or a directory, in sorted entries.
func search(entries []TreeEntry, name string, dir bool) (int, bool) {
	lo, hi := 0, len(entries)
	for lo < hi {
		mid := int(uint(lo+hi) >> 1)
		if e := &entries[mid]; CompareNames(e.Name, e.isDir(), name, dir) < 0 {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo, lo < len(entries) && entries[lo].Name == name && entries[lo].isDir() == dir
}

func find(entries []TreeEntry, name string) (int, bool) {
	i, ok := search(entries, name, false)
	if ok || i == len(entries) || entries[i].Name == name {
		return i, i < len(entries)
	}
	return search(entries, name, true)
}

// Find returns the position of name in Entries. It allocates nothing.
func (t *Tree) Find(name string) (int, bool) { return find(t.Entries, name) }

// entry returns what t holds under name, served or not.
func (t *Tree) entry(name string) Entry {
	if i, ok := find(t.all, name); ok {
		return t.all[i].Entry
	}
	return Entry{}
}

// CachedSize returns the size of entry i, once EntrySize has found it. It takes no lock.
func (t *Tree) CachedSize(i int) (int64, bool) {
	n := t.sizes[i].Load()
	return max(n-1, 0), n != 0
}

// newTree keeps entries, which are sorted and valid.
func newTree(entries []TreeEntry) *Tree {
	t := &Tree{Entries: entries, all: entries}
	tooLong := func(e TreeEntry) bool { return len(e.Name) > maxName }
	if slices.ContainsFunc(entries, tooLong) {
		t.Entries = slices.DeleteFunc(slices.Clone(entries), tooLong)
	}
	t.sizes = make([]atomic.Int64, len(t.Entries))
	return t
}

// parseTree decodes a tree object, and cleans it: it drops the names that git
// would not check out, makes modes canonical, keeps the first of two equal
// names, and sorts. Inode numbers are positions in the result, so these steps
// are part of the stored format of a session.
func parseTree(data []byte) (_ *Tree, err error) {
	entries := make([]TreeEntry, 0, len(data)/40)
	for rest := string(data); rest != ""; {
		var e TreeEntry
		if e, rest, err = cutEntry(rest); err != nil {
			return nil, err
		}
		if nameProblem(e.Name) == "" {
			entries = append(entries, e)
		}
	}
	if !isClean(entries) {
		seen := map[string]bool{}
		entries = slices.DeleteFunc(entries, func(e TreeEntry) bool {
			repeated := seen[e.Name]
			seen[e.Name] = true
			return repeated
		})
		slices.SortFunc(entries, compareEntries)
	}
	return newTree(entries), nil
}

// cutEntry takes the first entry off a tree object.
func cutEntry(data string) (e TreeEntry, rest string, err error) {
	header, tail, _ := strings.Cut(data, "\x00")
	digits, name, hasName := strings.Cut(header, " ")
	mode, err := strconv.ParseUint(digits, 8, 32)
	if err != nil || !hasName || len(tail) < len(e.Hash) {
		return e, "", errors.New("malformed entry")
	}
	e.Name, e.Mode = name, canonicalMode(mode)
	rest = tail[copy(e.Hash[:], tail):]
	return e, rest, nil
}

func isClean(entries []TreeEntry) bool {
	for i := 1; i < len(entries); i++ {
		if compareEntries(entries[i-1], entries[i]) >= 0 {
			return false
		}
		if entries[i].isDir() {
			if _, alsoFile := search(entries[:i], entries[i].Name, false); alsoFile {
				return false
			}
		}
	}
	return true
}

// canonicalMode is git's canon_mode.
func canonicalMode(mode uint64) filemode.FileMode {
	switch kind := filemode.FileMode(mode & 0o170000); {
	case kind == filemode.Dir || kind == filemode.Symlink:
		return kind
	case kind != 0o100000:
		return filemode.Submodule
	case mode&0o100 != 0:
		return filemode.Executable
	}
	return filemode.Regular
}

func encodeTree(entries []TreeEntry) []byte {
	data := make([]byte, 0, 48*len(entries))
	for _, e := range entries {
		data = append(strconv.AppendUint(data, uint64(e.Mode), 8), ' ')
		data = append(append(append(data, e.Name...), 0), e.Hash[:]...)
	}
	return data
}

// emptyTree is shared by every workspace, and has nothing in it to change.
var emptyTree = &Tree{}

// CachedTree returns a tree if that needs no waiting. It allocates nothing.
func (w *Workspace) CachedTree(h Hash) (*Tree, bool) {
	if h == EmptyTree {
		return emptyTree, true
	}
	return w.cache.trees.Get(h)
}

// Tree returns a tree. If the store lacks it, the error is never fs.ErrNotExist.
func (w *Workspace) Tree(h Hash) (*Tree, error) {
	if t, ok := w.CachedTree(h); ok {
		return t, nil
	}
	data, err := w.readWhole(h, plumbing.TreeObject)
	if err != nil {
		return nil, err
	}
	t, err := parseTree(data)
	if err != nil {
		return nil, fmt.Errorf("tree %s: %w", h, err)
	}
	const entryCost = 48 // a TreeEntry and its size
	return w.cache.trees.Put(h, t, int64(len(data)+entryCost*cap(t.all))), nil
}
