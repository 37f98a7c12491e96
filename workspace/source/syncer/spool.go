package syncer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/source"
)

// smallFile is the most that is read into memory.
const smallFile = 4 << 20

// spool keeps fetched content on disk until it is committed. Small files share one file.
type spool struct {
	dir     string
	shared  *os.File
	end     atomic.Int64
	buffers sync.Pool
}

// newSpool first removes what a crash left in dir.
func newSpool(dir string) (*spool, error) {
	err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700))
	if err != nil {
		return nil, err
	}
	s := &spool{dir: dir, buffers: sync.Pool{New: func() any { return new(bytes.Buffer) }}}
	if s.shared, err = os.Create(filepath.Join(dir, "small")); err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return s, nil
}

func (s *spool) close() {
	s.shared.Close()
	os.RemoveAll(s.dir)
}

// fetch fills in c's hash and size, and its content unless that is the blob have.
func (s *spool) fetch(ctx context.Context, m *source.Mount, item source.Item, c *workspace.Change, have workspace.Hash) (err error) {
	if item.Size > smallFile || item.Size == source.UnknownSize {
		return s.fetchLarge(ctx, m, item, c)
	}
	buf := s.buffers.Get().(*bytes.Buffer)
	defer s.buffers.Put(buf)
	buf.Reset()
	if c.Size, err = m.Fetch(ctx, item, buf); err != nil {
		return err
	}
	if c.New.Hash = plumbing.ComputeHash(plumbing.BlobObject, buf.Bytes()); c.New.Hash == have {
		return nil
	}
	size := c.Size
	off := s.end.Add(size) - size
	c.Open = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(s.shared, off, size)), nil }
	_, err = s.shared.WriteAt(buf.Bytes(), off)
	return err
}

func (s *spool) fetchLarge(ctx context.Context, m *source.Mount, item source.Item, c *workspace.Change) error {
	file, err := os.CreateTemp(s.dir, "")
	if err != nil {
		return err
	}
	defer file.Close()
	if c.Size, err = m.Fetch(ctx, item, file); err != nil {
		return err
	}
	hasher := plumbing.NewHasher(plumbing.BlobObject, c.Size)
	_, err = io.Copy(hasher, io.NewSectionReader(file, 0, c.Size))
	c.New.Hash, c.Open = hasher.Sum(), func() (io.ReadCloser, error) { return os.Open(file.Name()) }
	return err
}
