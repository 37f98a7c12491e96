package workspace

import (
	"container/list"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/wsfsd/wsfsd/workspace/internal/tempfile"
)

// maxCachedFiles bounds the descriptors that the disk cache holds.
const maxCachedFiles = 512

// BlobFile is a loan of a large blob from the disk cache. Its bytes never change.
type BlobFile struct {
	hash  Hash
	file  *os.File
	fd    int
	size  int64
	loans atomic.Int64  // the cache holds one
	place *list.Element // guarded by the cache's mutex
}

// ReadAt implements io.ReaderAt.
func (f *BlobFile) ReadAt(p []byte, offset int64) (int, error) { return f.file.ReadAt(p, offset) }

// Descriptor returns the open descriptor, which is valid until Release.
func (f *BlobFile) Descriptor() (fd int, ok bool) { return f.fd, true }

// Release ends the loan.
func (f *BlobFile) Release() {
	if f.loans.Add(-1) == 0 {
		f.file.Close()
	}
}

// fileCache keeps inflated blobs in unlinked files, and evicts the least recently
// used. A blob that alone is over the budget stays until the next one comes.
type fileCache struct {
	dir     string
	budget  int64
	filling singleflight.Group

	mu     sync.Mutex
	files  map[Hash]*BlobFile
	recent list.List // of *BlobFile, the most recent first
	size   int64
}

func newFileCache(dir string, budget int64) *fileCache {
	return &fileCache{dir: dir, budget: budget, files: map[Hash]*BlobFile{}}
}

// borrow returns a loan, or nil.
func (c *fileCache) borrow(h Hash) *BlobFile {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.files[h]
	if f != nil {
		f.loans.Add(1)
		c.recent.MoveToFront(f.place)
	}
	return f
}

// load returns a loan. If the blob is absent, one caller's write supplies it for all.
func (c *fileCache) load(h Hash, size int64, write func(io.Writer) error) (*BlobFile, error) {
	for {
		var loan *BlobFile
		_, err, _ := c.filling.Do(string(h[:]), func() (_ any, err error) {
			if loan = c.borrow(h); loan == nil {
				loan, err = c.fill(h, size, write)
			}
			return nil, err
		})
		if err != nil || loan != nil {
			return loan, err
		}
	}
}

func (c *fileCache) fill(h Hash, size int64, write func(io.Writer) error) (*BlobFile, error) {
	c.evict(func() bool { return c.size+size > c.budget })
	file, err := tempfile.New(c.dir)
	if err != nil {
		return nil, err
	}
	if err := write(file); err != nil {
		file.Close()
		return nil, err
	}
	f := &BlobFile{hash: h, file: file, fd: int(file.Fd()), size: size}
	f.loans.Store(2)
	c.mu.Lock()
	f.place, c.files[h] = c.recent.PushFront(f), f
	c.size += size
	c.mu.Unlock()
	c.evict(func() bool { return len(c.files) > 1 && c.size > c.budget || len(c.files) > maxCachedFiles })
	return f, nil
}

// evict drops files while over, which it calls with the mutex held, says so.
func (c *fileCache) evict(over func() bool) {
	var dropped []*BlobFile
	c.mu.Lock()
	for len(c.files) > 0 && over() {
		f := c.recent.Remove(c.recent.Back()).(*BlobFile)
		delete(c.files, f.hash)
		c.size -= f.size
		dropped = append(dropped, f)
	}
	c.mu.Unlock()
	for _, f := range dropped {
		f.Release() // Freeing a large file is slow, so the mutex is not held.
	}
}

func (c *fileCache) clear() { c.evict(func() bool { return true }) }
