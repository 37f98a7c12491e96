package server

import (
	"context"
	"encoding/binary"
	"slices"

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
	files   int
	paths   []control.Path // all of them, until they are counted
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
	groupsOf := make([][]*sharedFiles, len(listed))
	for _, g := range e.group() {
		g.files, g.paths = len(g.paths), firstPaths(g.paths)
		for _, i := range g.editors {
			groupsOf[i] = append(groupsOf[i], g)
		}
	}
	shared := make([]int, len(listed)) // how many files each session shares with the one at hand
	for i, groups := range groupsOf {
		if groups == nil {
			continue
		}
		clear(shared)
		for _, g := range groups {
			for _, j := range g.editors {
				shared[j] += g.files
			}
		}
		shared[i] = 0
		var closest []int
		closest, listed[i].Overlapping = largest(shared, control.MaxOverlaps)
		for _, j := range closest {
			o := control.Overlap{Session: listed[j].Name, Files: shared[j]}
			for _, g := range groups {
				if _, both := slices.BinarySearch(g.editors, j); both {
					o.Paths = firstPaths(append(o.Paths, g.paths...))
				}
			}
			listed[i].Overlaps = append(listed[i].Overlaps, o)
		}
	}
}

// largest returns the positions of at most n of the largest counts above zero, in rising order, and how many are above zero.
func largest(counts []int, n int) (positions []int, positive int) {
	for i, count := range counts {
		if count == 0 {
			continue
		}
		positive++
		at := len(positions)
		for at > 0 && counts[positions[at-1]] < count {
			at--
		}
		if at < n {
			positions = slices.Insert(positions[:min(len(positions), n-1)], at, i)
		}
	}
	slices.Sort(positions)
	return positions, positive
}

func firstPaths(paths []control.Path) []control.Path {
	slices.Sort(paths)
	return paths[:min(len(paths), control.MaxOverlapPaths)]
}
