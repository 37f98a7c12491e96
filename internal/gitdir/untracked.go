package gitdir

import (
	"slices"
	"strings"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

const (
	// usualMount is where a new index expects the work tree.
	usualMount = "/mnt/ws"

	ignoreFile = ".gitignore"
	// statusFlags are those of a plain git status: DIR_SHOW_OTHER_DIRECTORIES and DIR_HIDE_EMPTY_DIRECTORIES.
	statusFlags = 6
)

// untrackedCache is what git remembers of each directory's listing.
type untrackedCache struct {
	place  string // git drops a cache that names another
	header []byte // the flags and the global ignore files
	root   *listing
}

type listing struct {
	name             string
	untracked        []string
	subs             []*listing // in byte order
	valid, checkOnly bool
	stat             [statLen]byte
	ignore           workspace.Hash // of its .gitignore
}

// newUntracked returns the cache of a work tree that holds only a tree's files.
func newUntracked(root *treeDir) *untrackedCache {
	header := append(appendUint32(make([]byte, 2*statLen), statusFlags), make([]byte, 2*hashLen)...)
	return &untrackedCache{placeOf(usualMount), appendText(header, ignoreFile), newListing(root)}
}

func placeOf(workTree string) string { return "Location " + workTree + ", system Linux\x00" }

// Relocate has git trust the untracked cache with the work tree at another path. It reports whether that changed anything.
func (x *Index) Relocate(workTree string) bool {
	if x.untracked == nil || x.untracked.place == placeOf(workTree) {
		return false
	}
	x.untracked.place = placeOf(workTree)
	return true
}

func newListing(dir *treeDir) *listing {
	l := &listing{name: dir.name, valid: true, ignore: dir.ignore}
	for _, sub := range dir.subs {
		l.subs = append(l.subs, newListing(sub))
	}
	slices.SortFunc(l.subs, func(a, b *listing) int { return strings.Compare(a.name, b.name) })
	return l
}

// invalidate has git list again each directory above a path.
func (c *untrackedCache) invalidate(path string) {
	l := c.root
	for name := range strings.SplitSeq(path, "/") {
		if l == nil {
			return
		}
		l.valid, l.checkOnly, l.untracked = false, false, nil
		i, found := slices.BinarySearchFunc(l.subs, name, func(l *listing, name string) int { return strings.Compare(l.name, name) })
		if !found {
			return
		}
		l = l.subs[i]
	}
}

func decodeUntracked(r *reader) *untrackedCache {
	place := string(r.take(r.varint()))
	whole := r.rest
	r.take(2*statLen + 4 + 2*hashLen)
	r.text()
	c := &untrackedCache{place: place, header: whole[:len(whole)-len(r.rest)]}
	if r.varint() == 0 {
		return c
	}
	var all []*listing
	c.root = decodeListing(r, &all, 0)
	r.bitmap(len(all), func(i int) { all[i].valid = true })
	r.bitmap(len(all), func(i int) { all[i].checkOnly = true })
	var ignoring []*listing
	r.bitmap(len(all), func(i int) { ignoring = append(ignoring, all[i]) })
	for _, l := range all {
		if l.valid {
			copy(l.stat[:], r.take(statLen))
		}
	}
	for _, l := range ignoring {
		copy(l.ignore[:], r.take(hashLen))
	}
	return c
}

func decodeListing(r *reader, all *[]*listing, depth int) *listing {
	if depth > vfs.MaxDepth {
		r.fail()
	}
	files, subs := r.varint(), r.varint()
	l := &listing{name: string(r.text())}
	*all = append(*all, l)
	for ; files > 0 && !r.failed; files-- {
		l.untracked = append(l.untracked, string(r.text()))
	}
	for ; subs > 0 && !r.failed; subs-- {
		l.subs = append(l.subs, decodeListing(r, all, depth+1))
	}
	return l
}

func (c *untrackedCache) encode() []byte {
	out := slices.Concat(appendVarint(nil, len(c.place)), []byte(c.place), c.header)
	if c.root == nil {
		return append(out, 0)
	}
	var all []*listing
	listings := c.root.appendTo(nil, &all)
	out = append(appendVarint(out, len(all)), listings...)
	out = appendBitmap(out, len(all), func(i int) bool { return all[i].valid })
	out = appendBitmap(out, len(all), func(i int) bool { return all[i].checkOnly })
	out = appendBitmap(out, len(all), func(i int) bool { return !all[i].ignore.IsZero() })
	for _, l := range all {
		if l.valid {
			out = append(out, l.stat[:]...)
		}
	}
	for _, l := range all {
		if !l.ignore.IsZero() {
			out = append(out, l.ignore[:]...)
		}
	}
	return append(out, 0)
}

func (l *listing) appendTo(out []byte, all *[]*listing) []byte {
	*all = append(*all, l)
	out = appendText(appendVarint(appendVarint(out, len(l.untracked)), len(l.subs)), l.name)
	for _, name := range l.untracked {
		out = appendText(out, name)
	}
	for _, sub := range l.subs {
		out = sub.appendTo(out, all)
	}
	return out
}
