package workspace

import (
	"cmp"
	"errors"
	"os"

	"github.com/wsfsd/wsfsd/workspace/internal/clock"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

const (
	defaultMemory = 512 << 20
	defaultDisk   = 8 << 30
	// maxSmallBlob is the largest blob that is cached in memory.
	maxSmallBlob = 1 << 20
)

// Cache holds trees and blobs by hash, for any number of workspaces.
type Cache struct {
	trees   *clock.Cache[Hash, *Tree]
	blobs   *clock.Cache[Hash, []byte]
	commits *clock.Cache[Hash, *commit]
	files   *fileCache
	scratch *pack.Scratch
	ranges  int64 // the disk that each bucket may use besides
}

// NewCache returns a cache with budgets in bytes. Zero picks 512 MiB of memory
// and 8 GiB of disk. Its files in dir have no names, so none outlives the process.
func NewCache(dir string, memory, disk int64) (*Cache, error) {
	if memory < 0 || disk < 0 {
		return nil, errors.New("a cache budget cannot be negative")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	share := cmp.Or(memory, defaultMemory) / 32
	return &Cache{
		trees:   clock.New[Hash, *Tree](11 * share),
		blobs:   clock.New[Hash, []byte](16 * share),
		commits: clock.New[Hash, *commit](share),
		scratch: pack.NewScratch(dir, 4*share),
		ranges:  cmp.Or(disk, defaultDisk) / 8,
		files:   newFileCache(dir, cmp.Or(disk, defaultDisk)),
	}, nil
}

// Close frees the disk cache. A file that is on loan lasts until it is released.
func (c *Cache) Close() error {
	c.files.clear()
	return nil
}
