// Package live shows sources inside sessions, without copying or committing them.
//
// A Set wraps a session's vfs.FS. Its nodes have numbers from vfs.Foreign up, and all
// other calls pass through. All sessions share one cache of each source. A source is
// only ever called from a goroutine of the Set, so that no caller waits past the timeout.
//
// Lock order: a mount's turn, then its mu. Nothing waits for a source under mu.
package live

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"log/slog"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace/rules"
	"github.com/wsfsd/wsfsd/workspace/source"
)

// An inode number is vfs.Foreign, a tag of 15 bits for the mount or junction, and 48 bits for the node.
const (
	tagShift = 48
	nodeMask = 1<<tagShift - 1
)

// graftCookie is the cookie of a junction's first graft. No directory's own come near it.
const graftCookie vfs.Cookie = 1 << 62

// Options is what a Set needs besides its sources.
type Options struct {
	Scratch string // where large files are cached
	Log     *slog.Logger

	now func() time.Time
}

// Set is the live sources of one workspace. A nil Set has none.
type Set struct {
	opts    Options
	started vfs.Time
	// These never change after New.
	junctions []*junction // the first is the top
	names     []string    // of all grafts
	byTag     map[vfs.Ino]*graft

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

// junction is a directory on the way to a mount. Where a session has none, one of the Set's stands in.
type junction struct {
	path   string
	name   string
	ino    vfs.Ino // of the stand-in
	parent *junction
	grafts []*graft // in order of key
}

// graft is a name that a junction gains: a mount, or another junction.
type graft struct {
	name, key string
	path      string
	cookie    vfs.Cookie
	mount     *mount
	junction  *junction
}

// New takes mounts from source.Prepare. It returns nil if none is live, and makes no request.
func New(mounts []source.Mount, opts Options) *Set {
	if !slices.ContainsFunc(mounts, func(m source.Mount) bool { return m.Mode == source.Live }) {
		return nil
	}
	if opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler)); opts.now == nil {
		opts.now = time.Now
	}
	s := &Set{opts: opts, started: vfs.TimeOf(opts.now()), junctions: []*junction{{ino: vfs.Root}}, byTag: map[vfs.Ino]*graft{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	for _, m := range mounts {
		if m.Mode == source.Live {
			above := s.junctionAt(path.Dir(m.At))
			g, tag := s.addGraft(above, m.At, !m.IsFile)
			g.mount = newMount(s, m, above, tag)
		}
	}
	return s
}

func (s *Set) junctionAt(dir string) *junction {
	if dir == "." {
		return s.junctions[0]
	}
	if i := slices.IndexFunc(s.junctions, func(j *junction) bool { return j.path == dir }); i >= 0 {
		return s.junctions[i]
	}
	above := s.junctionAt(path.Dir(dir))
	g, tag := s.addGraft(above, dir, true)
	g.junction = &junction{path: dir, name: g.name, ino: tag, parent: above}
	s.junctions = append(s.junctions, g.junction)
	return g.junction
}

// addGraft derives the tag from the path, so that numbers outlive a restart.
func (s *Set) addGraft(above *junction, at string, isDir bool) (g *graft, tag vfs.Ino) {
	g = &graft{name: path.Base(at), key: keyOf(path.Base(at), isDir), path: at}
	for tag = vfs.Foreign | hashOf(keyOf(at, isDir))&^nodeMask; s.byTag[tag] != nil; {
		tag = vfs.Foreign | (tag + 1<<tagShift)
	}
	s.byTag[tag], s.names, above.grafts = g, append(s.names, g.name), append(above.grafts, g)
	slices.SortFunc(above.grafts, func(a, b *graft) int { return strings.Compare(a.key, b.key) })
	for i, each := range above.grafts {
		each.cookie = graftCookie + vfs.Cookie(i)
	}
	return g, tag
}

func hashOf(text string) vfs.Ino {
	sum := sha256.Sum256([]byte(text))
	return vfs.Ino(binary.BigEndian.Uint64(sum[:]))
}

// keyOf is vfs.Entry.Key.
func keyOf(name string, isDir bool) string {
	if isDir {
		return name + "/"
	}
	return name
}

// Wrap returns fsys with the sources in it, as the rules show them. Their files belong to owner.
func (s *Set) Wrap(fsys vfs.FS, set *rules.Set, owner vfs.Owner) vfs.FS {
	if s == nil {
		return fsys
	}
	return &view{Set: s, fs: fsys, rules: set, owner: owner}
}

// Close ends all calls to the sources, and waits for them. No view may be in use.
func (s *Set) Close() error {
	if s == nil {
		return nil
	}
	s.stop()
	s.running.Wait()
	for _, g := range s.byTag {
		if g.mount != nil {
			g.mount.mu.Lock()
			g.mount.evictLocked(0, 0)
			g.mount.mu.Unlock()
		}
	}
	return nil
}
