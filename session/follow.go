package session

import (
	"slices"
	"strings"

	"github.com/wsfsd/wsfsd/vfs"
)

// Stale lists what a change has made wrong in a cache of the session.
type Stale struct {
	Nodes []vfs.Ino // whose attributes or content changed
	Names []Name    // that were added, removed or replaced
	// MayWait is set unless the change came through a follower's FS.
	// Two followers that waited for each other would deadlock.
	MayWait bool
}

// Name is a name in a directory.
type Name struct {
	Dir  vfs.Ino
	Name string
}

// Follow returns an FS for a client with a cache, such as a FUSE mount. Every
// change that is made in another way is given to stale, without any lock and
// before that change is acknowledged. stop ends the calls, the FS and its holds.
func (s *Session) Follow(stale func(Stale)) (fsys vfs.FS, stop func()) {
	v := &view{Session: s, stale: stale}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.followers = append(slices.Clip(s.followers), v)
	return s.guardedLocked(v), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.followers = slices.DeleteFunc(slices.Clone(s.followers), func(f *view) bool { return f == v })
		v.withdrawLocked()
	}
}

// notice is a change on its way to the followers.
type notice struct {
	Stale
	followers []*view
}

// noticeLocked returns nil if nobody but author follows the session.
func (s *Session) noticeLocked(author *view) *notice {
	if len(s.followers) == 0 || len(s.followers) == 1 && s.followers[0] == author {
		return nil
	}
	return &notice{followers: s.followers}
}

func (n *notice) node(ino vfs.Ino) {
	if n != nil {
		n.Nodes = append(n.Nodes, ino)
	}
}

func (n *notice) name(dir vfs.Ino, name string) {
	if n != nil {
		n.Names = append(n.Names, Name{dir, strings.Clone(name)})
	}
}

func (n *notice) send(author *view) {
	if n == nil {
		return
	}
	n.MayWait = author.stale == nil
	for _, f := range n.followers {
		if f != author {
			f.stale(n.Stale)
		}
	}
}
