package server

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/wsfsd/wsfsd/internal/control"
)

func (s *server) List(ctx context.Context, _ control.None) ([]control.ListedSession, error) {
	sessions := s.sessions.List()
	listed := make([]control.ListedSession, len(sessions))
	editors := editorsByFile{}
	for i, sn := range sessions {
		paths, err := sn.ChangedPaths(ctx)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		listed[i] = control.ListedSession{Session: describeSession(sn), Changed: len(paths), Overlaps: []control.Overlap{}}
		if err != nil { // one session in trouble must not hide the rest
			listed[i].Problem = control.Escape(err.Error())
		}
		for _, path := range paths {
			f := file{listed[i].Workspace, path}
			editors[f] = append(editors[f], i)
		}
	}
	editors.addOverlaps(listed)
	return listed, nil
}

type file struct{ workspace, path string }

// editorsByFile gives the positions, in rising order, of the sessions that changed each file.
type editorsByFile map[file][]int

// sharedFiles are the files that exactly these sessions changed.
type sharedFiles struct {
	editors []int
	paths   []control.Path
}

// group gathers the files that have the same editors. Forks share most of their
// changes, so pairs of sessions are then visited for each group and not each file.
func (e editorsByFile) group() map[string]*sharedFiles {
	groups := map[string]*sharedFiles{}
	var key []byte
	for f, editors := range e {
		if len(editors) < 2 {
			continue
		}
		key = key[:0]
		for _, i := range editors {
			key = binary.AppendUvarint(key, uint64(i))
		}
		g := groups[string(key)]
		if g == nil {
			g = &sharedFiles{editors: editors}
			groups[string(key)] = g
		}
		g.paths = append(g.paths, control.Path(f.path))
	}
	return groups
}

func (e editorsByFile) addOverlaps(listed []control.ListedSession) {
	pairs := map[[2]int]control.Overlap{}
	for _, g := range e.group() {
		examples := firstPaths(g.paths)
		for n, i := range g.editors {
			for _, j := range g.editors[:n] {
				o := pairs[[2]int{i, j}]
				pairs[[2]int{i, j}] = control.Overlap{Files: o.Files + len(g.paths), Paths: firstPaths(append(o.Paths, examples...))}
			}
		}
	}
	for pair, o := range pairs {
		for side, i := range pair {
			o.Session = listed[pair[1-side]].Name
			listed[i].Overlaps = append(listed[i].Overlaps, o)
		}
	}
	for _, l := range listed {
		slices.SortFunc(l.Overlaps, func(a, b control.Overlap) int { return strings.Compare(a.Session, b.Session) })
	}
}

func firstPaths(paths []control.Path) []control.Path {
	slices.Sort(paths)
	return paths[:min(len(paths), control.MaxOverlapPaths)]
}
