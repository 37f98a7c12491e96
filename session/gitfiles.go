package session

import (
	"bufio"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/wsfsd/wsfsd/internal/gitdir"
	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// maxSharedPacks is the most packs that a new .git starts with.
const maxSharedPacks = 8

// sharedPack is a pack that a .git began with. Later sessions share its bytes for as long as nobody has changed them.
type sharedPack struct {
	Name workspace.Hash `json:"name"`
	// Replica is what this pack and those before it hold.
	Replica workspace.Replica `json:"replica"`
	Stamps  [2]vfs.Time       `json:"stamps"` // of the pack and its index
}

func (p *sharedPack) path(ext string) string {
	return gitdir.PackDir + "/pack-" + p.Name.String() + ext
}

// gitFiles is files on their way into a .git. Their bytes go to the journal
// without the session's lock, and compaction keeps them until release.
type gitFiles struct {
	m      *Manager
	byPath map[string]gitFile
	packs  []sharedPack
	state  gitState // of the .git once it has them
	kept   *frozen  // has only extents
}

type gitFile struct {
	size    uint64
	extents []extent // without holes
}

func (m *Manager) newGitFiles() *gitFiles {
	return &gitFiles{m: m, byPath: map[string]gitFile{}, kept: &frozen{tree: tree{state: &state{}}, m: m}}
}

// release takes Manager.mu, so that no snapshot sees the session before it has the files and then finds them let go.
func (g *gitFiles) release() {
	g.m.mu.Lock()
	defer g.m.mu.Unlock()
	g.kept.release()
}

// keepLocked needs Manager.mu, for the same reason.
func (g *gitFiles) keepLocked(f *gitFile, extents ...extent) {
	st := *g.kept.state
	st.owner = g.m.owners.New()
	for _, x := range extents {
		st.extents.Set(st.owner, extentKey{end: uint64(st.extents.Len())}, x)
		f.size, f.extents = f.size+x.len, append(f.extents, x)
	}
	g.m.frozenMu.Lock()
	defer g.m.frozenMu.Unlock()
	g.kept.state, g.m.frozen[g.kept] = &st, struct{}{}
}

// gitWriter adds to one file.
type gitWriter struct {
	files *gitFiles
	gitFile
}

func (w *gitWriter) Write(p []byte) (int, error) {
	for part := range slices.Chunk(p, journal.MaxData) {
		if err := w.log(part); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (w *gitWriter) log(part []byte) error {
	m := w.files.m
	m.mu.Lock()
	defer m.mu.Unlock()
	at, err := m.journal.Append(nil, part, journal.Normal)
	if err == nil {
		w.files.keepLocked(&w.gitFile, extent{len: uint64(len(part)), at: uint64(at.Data)})
	}
	return err
}

// addHistory adds the pack that brings the .git to a revision, if it needs one.
func (g *gitFiles) addHistory(ctx context.Context, ws *workspace.Workspace, to workspace.Revision) error {
	objects, err := ws.PackHistory(ctx, g.state.Replica, to)
	if err != nil {
		return err
	}
	defer objects.Close()
	if g.state.Replica = objects.Replica; objects.Len() == 0 {
		return nil
	}
	p, file := sharedPack{Replica: objects.Replica}, gitWriter{files: g}
	out := bufio.NewWriterSize(&file, journal.MaxData)
	if p.Name, err = objects.WritePack(out); err != nil {
		return err
	}
	index, err := objects.Index(p.Name)
	if err = cmp.Or(err, out.Flush()); err != nil {
		return err
	}
	g.packs, g.byPath[p.path(".pack")] = append(g.packs, p), file.gitFile
	return g.addBytes(p.path(".idx"), index)
}

// addShallow adds the list of the commits whose parents the .git lacks, if it has grown past had.
func (g *gitFiles) addShallow(had int) error {
	if len(g.state.Shallow) == had {
		return nil
	}
	var list strings.Builder
	for _, h := range g.state.Shallow {
		list.WriteString(h.String() + "\n")
	}
	return g.addBytes(gitdir.ShallowFile, []byte(list.String()))
}

// borrowHistory shares the packs of another session that hold nothing but a commit's history.
func (g *gitFiles) borrowHistory(ctx context.Context, ws *workspace.Workspace, commit workspace.Hash) error {
	sessions := g.m.List()
	slices.SortFunc(sessions, func(a, b *Session) int { return cmp.Compare(b.id, a.id) })
	contains := map[workspace.Hash]bool{}
	for _, s := range sessions {
		s.mu.RLock()
		packs := s.meta.History
		s.mu.RUnlock()
		if s.origin.ws != ws {
			continue
		}
		usable := 0
		for _, p := range packs {
			ok, known := contains[p.Replica.Tip]
			if !known {
				var err error
				if ok, err = ws.Contains(ctx, commit, p.Replica.Tip); err != nil {
					return err
				}
				contains[p.Replica.Tip] = ok
			}
			if !ok {
				break
			}
			usable++
		}
		if usable == maxSharedPacks && packs[usable-1].Replica.Tip != commit {
			usable = 1
		}
		if g.borrowFrom(s, packs[:usable]); len(g.packs) > 0 {
			break
		}
	}
	return nil
}

// borrowFrom takes a session's packs, up to the first that is gone or changed.
func (g *gitFiles) borrowFrom(s *Session, packs []sharedPack) {
	if len(packs) == 0 {
		return
	}
	f, err := s.freeze()
	if err != nil {
		return // it was closed
	}
	defer f.release()
	for _, p := range packs {
		var nodes [2]inode
		paths := [2]string{p.path(".pack"), p.path(".idx")}
		for i := range nodes {
			if f.resolve(&nodes[i], gitPath(paths[i])) != nil || nodes[i].stamp != p.Stamps[i] {
				return
			}
		}
		for i := range nodes {
			g.byPath[paths[i]] = g.share(f.tree, &nodes[i])
		}
		g.packs, g.state.Replica = append(g.packs, p), p.Replica
	}
}

func (g *gitFiles) share(t tree, n *inode) (f gitFile) {
	var extents []extent
	_ = t.eachExtent(n, 0, n.Size, func(_ uint64, x extent) error {
		extents = append(extents, x)
		return nil
	})
	g.m.mu.Lock()
	defer g.m.mu.Unlock()
	g.keepLocked(&f, extents...)
	return f
}

func (g *gitFiles) addBytes(p string, content []byte) error {
	file := gitWriter{files: g}
	_, err := file.Write(content)
	g.byPath[p] = file.gitFile
	return err
}
