package session

import (
	"hash/maphash"
	"io"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/maypok86/otter/v2"

	"github.com/wsfsd/wsfsd/internal/parallel"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/rules"
)

// memo keeps what scans have worked out, by stamps, so forks share it.
type memo struct {
	seed  maphash.Seed
	blobs *otter.Cache[vfs.Time, workspace.Hash]
	clean *otter.Cache[cleanKey, LeftOut] // directories with nothing to commit

	buffers sync.Pool
}

type hashBuffer [64 << 10]byte

type cleanKey struct {
	ino       vfs.Ino
	stamp     vfs.Time
	base      workspace.Hash
	ignoreSum uint64
	cursor    rules.Cursor
}

func newMemo() *memo {
	inline := func(upkeep func()) { upkeep() }
	return &memo{
		seed:  maphash.MakeSeed(),
		blobs: otter.Must(&otter.Options[vfs.Time, workspace.Hash]{MaximumSize: 1 << 19, Executor: inline}),
		clean: otter.Must(&otter.Options[cleanKey, LeftOut]{MaximumSize: 1 << 16, Executor: inline}),

		buffers: sync.Pool{New: func() any { return new(hashBuffer) }},
	}
}

func (m *memo) mix(a, b uint64) uint64 { return maphash.Comparable(m.seed, [2]uint64{a, b}) }

// hashing says which of the changed files a scan must read.
type hashing bool

const (
	// pathsOnly reads only those that could equal the base's, and leaves other hashes zero.
	pathsOnly  hashing = false
	withHashes hashing = true
)

type unhashed struct {
	change int
	file   *inode
}

func emptyBlob() workspace.Hash { return plumbing.ComputeHash(plumbing.BlobObject, nil) }

// file notes a file that may differ from the base's.
func (s *scanner) file(n *inode, c workspace.Change) {
	var known, stored bool
	if c.New.Hash, stored = s.blobOf(n); !stored {
		c.New.Hash, known = s.memo.blobs.GetIfPresent(n.stamp)
	}
	if (stored || known) && c.New == c.Old {
		return
	}
	if !stored || n.Size == 0 {
		t, file := s.tree, *n
		c.Open = func() (io.ReadCloser, error) { return t.reader(&file), nil }
		if !stored && !known {
			s.unhashed = append(s.unhashed, unhashed{len(s.changes), &file})
		}
	}
	s.changes = append(s.changes, c)
}

// hash fills in the missing hashes, on every core.
func (s *scanner) hash(need hashing) error {
	return parallel.For(s.ctx, len(s.unhashed), func(i int) error {
		return s.hashOne(&s.changes[s.unhashed[i].change], s.unhashed[i].file, need)
	})
}

func (s *scanner) hashOne(c *workspace.Change, n *inode, need hashing) error {
	if tooLarge := c.Size > workspace.MaxFileSize; need == pathsOnly || tooLarge {
		switch same, err := s.mayBeSame(c); {
		case err != nil:
			return err
		case !same && need == withHashes:
			return &workspace.RefusedError{Path: c.Path, Reason: "it is larger than 2 GiB; remove it or add it to .gitignore"}
		case !same:
			return nil
		}
	}
	buf := s.memo.buffers.Get().(*hashBuffer)
	defer s.memo.buffers.Put(buf)
	hasher := plumbing.NewHasher(plumbing.BlobObject, c.Size)
	if _, err := io.CopyBuffer(hasher, s.reader(n), buf[:]); err != nil {
		return err
	}
	c.New.Hash = hasher.Sum()
	s.memo.blobs.Set(n.stamp, c.New.Hash)
	return nil
}

func (s *scanner) mayBeSame(c *workspace.Change) (bool, error) {
	if c.Old.Mode != c.New.Mode || c.Old.Mode == filemode.Empty {
		return false, nil
	}
	size, err := s.ws.BlobSize(c.Old.Hash)
	return size == c.Size, err
}
