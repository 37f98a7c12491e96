package gitdir

import (
	"slices"
	"strings"

	"github.com/wsfsd/wsfsd/internal/hostdir"
)

// Excluded is paths that git must neither look at nor write to, with all below them.
// ExcludeFile says that of the untracked files, and a flag in the index of the tracked ones.
type Excluded []string

// Covers reports whether a path is one of them, or lies below one.
func (e Excluded) Covers(path string) bool {
	return slices.ContainsFunc(e, func(top string) bool { return hostdir.Within(path, top) })
}

// String returns their lines in ExcludeFile.
func (e Excluded) String() string {
	// No escape stands for the end of a line.
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")
	var text strings.Builder
	for _, path := range e {
		text.WriteString("/" + literal.Replace(path) + "\n")
	}
	return text.String()
}

// Replace returns the content of an ExcludeFile with e's lines in place of old's. Its users' lines stay.
func (e Excluded) Replace(old Excluded, content string) string {
	drop := slices.Collect(strings.Lines(old.String()))
	kept := slices.DeleteFunc(slices.Collect(strings.Lines(content)), func(line string) bool { return slices.Contains(drop, line) })
	return e.String() + strings.Join(kept, "")
}

// Exclude has git take the files below now for unchanged, and look again at the rest of those below old.
func (x *Index) Exclude(old, now Excluded) {
	for i := range x.entries {
		switch e := &x.entries[i]; {
		case now.Covers(e.path):
			e.extended |= skipWorkTree
		case old.Covers(e.path):
			e.extended, e.suspect = e.extended&^skipWorkTree, true
		}
	}
}
