package workspace

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/wsfsd/wsfsd/internal/linediff"
	"github.com/wsfsd/wsfsd/internal/linemerge"
)

// maxTextMerge is the largest file that is merged by line.
const maxTextMerge = 32 << 20

// merge is a three-way merge, by tree and then by line. It always gives a tree:
// where the sides conflict, that has ours, or an edit in preference to a deletion.
type merge struct {
	*draft
	oursLabel, theirsLabel string
	markers                bool // a conflict between texts gives markers, and not ours
	conflicts              []string
}

// run returns the merged tree and the sorted paths that conflict.
func (m merge) run(base, ours, theirs Hash) (tree Hash, conflicts []string, err error) {
	tree, err = m.trees("", base, ours, theirs)
	slices.Sort(m.conflicts)
	return tree, slices.Compact(m.conflicts), err
}

// trivially merges what at most one side has changed.
func trivially[T comparable](base, ours, theirs T) (T, bool) {
	if base == ours {
		return theirs, true
	}
	return ours, base == theirs || ours == theirs
}

// trees applies to theirs what ours has changed, so its cost follows our change.
func (m *merge) trees(dir string, base, ours, theirs Hash) (Hash, error) {
	if h, ok := trivially(base, ours, theirs); ok {
		return h, nil
	}
	if strings.Count(dir, "/") > maxDepth {
		return Hash{}, errTooDeep
	}
	b, errBase := m.tree(base)
	o, errOurs := m.tree(ours)
	t, errTheirs := m.tree(theirs)
	if err := errors.Join(errBase, errOurs, errTheirs); err != nil {
		return Hash{}, err
	}
	edits := map[string]Entry{}
	for name, pair := range differences(b, o) {
		baseFile, baseTree := pair[0].split()
		ourFile, ourTree := pair[1].split()
		theirFile, theirTree := t.entry(name).split()
		file, err := m.files(dir, name, baseFile, ourFile, theirFile)
		if err != nil {
			return Hash{}, err
		}
		tree, err := m.trees(dir+name+"/", baseTree, ourTree, theirTree)
		if err != nil {
			return Hash{}, err
		}
		switch sub := dirEntry(tree); {
		case !sub.exists():
			edits[name] = file
		case !file.exists():
			edits[name] = sub
		default:
			m.conflicts = append(m.conflicts, dir+name)
			stays, moves := file, sub
			if ourFile.exists() {
				stays, moves = sub, file
			}
			edits[name] = stays
			edits[m.aside(name, edits, o, t)] = moves
		}
	}
	return m.edit(t, edits), nil
}

// aside returns a free name for our side of a clash between a file and a directory.
func (m *merge) aside(name string, edits map[string]Entry, ours, theirs *Tree) string {
	suffix := "~" + m.oursLabel
	for i := 0; ; i++ {
		free := name[:min(len(name), maxName-len(suffix))] + suffix
		if !edits[free].exists() && !ours.entry(free).exists() && !theirs.entry(free).exists() {
			return free
		}
		suffix = "~" + m.oursLabel + "_" + strconv.Itoa(i)
	}
}

func (m *merge) files(dir, name string, base, ours, theirs Entry) (Entry, error) {
	if e, ok := trivially(base, ours, theirs); ok {
		return e, nil
	}
	result, clean := ours, false
	if !ours.exists() {
		result = theirs
	} else if ours.isRegular() && theirs.isRegular() {
		var modeAgrees bool
		result.Mode, modeAgrees = trivially(base.Mode, ours.Mode, theirs.Mode)
		if !base.isRegular() {
			base = Entry{}
		}
		if result.Hash, clean = trivially(base.Hash, ours.Hash, theirs.Hash); !clean {
			var err error
			if result.Hash, clean, err = m.lines(name, base.Hash, ours.Hash, theirs.Hash); err != nil {
				return Entry{}, err
			}
		}
		clean = clean && modeAgrees
	}
	if !clean {
		m.conflicts = append(m.conflicts, dir+name)
	}
	return result, nil
}

// lines merges three blobs. A zero base is an empty one.
func (m *merge) lines(name string, base, ours, theirs Hash) (result Hash, clean bool, err error) {
	var texts [3][]byte
	for i, h := range [...]Hash{base, ours, theirs} {
		if h.IsZero() {
			continue
		}
		var ok bool
		if texts[i], ok, err = m.content(h, maxTextMerge); !ok || linediff.IsBinary(texts[i]) {
			return ours, false, err
		}
	}
	merged, clean := linemerge.Merge(texts[0], texts[1], texts[2], m.oursLabel, m.theirsLabel)
	if clean = clean && contentProblem(name, merged) == ""; !clean && !m.markers {
		return ours, false, nil
	}
	return m.addBlob(merged), clean, nil
}
