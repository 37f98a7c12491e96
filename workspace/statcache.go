package workspace

import (
	"bytes"
	"encoding/gob"
	"maps"
	"os"
	"time"

	"github.com/wsfsd/wsfsd/internal/disk"
)

const (
	statCacheHeader = "wsfsd statcache 1\n"
	// racyWindow covers the coarsest timestamps: a file changed this recently may
	// change again without its stamp doing so.
	racyWindow = 2 * time.Second
)

// stamp is what changes when a file does.
type stamp struct {
	Size, Modified, Changed int64
	Inode                   uint64
}

type stampedHash struct {
	Stamp stamp
	Hash  string
}

// statCache spares a start from reading a plain directory's unchanged files. It is disposable.
type statCache struct {
	path  string
	files map[string]stampedHash
}

func loadStatCache(path string) *statCache {
	c := &statCache{path: path}
	data, _ := os.ReadFile(path)
	body, ok := bytes.CutPrefix(data, []byte(statCacheHeader))
	if !ok || gob.NewDecoder(bytes.NewReader(body)).Decode(&c.files) != nil {
		c.files = nil
	}
	return c
}

func (f *hostFile) stamped() stampedHash { return stampedHash{f.stamp, string(f.Hash[:])} }

// vouches reports whether f still has the hash that it is said to have.
func (c *statCache) vouches(f *hostFile) bool { return c.files[f.path] == f.stamped() }

func (c *statCache) save(files []hostFile, scanned time.Time) error {
	settled := scanned.Add(-racyWindow).UnixNano()
	now := make(map[string]stampedHash, len(files))
	for i := range files {
		if f := &files[i]; !f.Hash.IsZero() && f.stamp.Changed < settled {
			now[f.path] = f.stamped()
		}
	}
	if maps.Equal(now, c.files) {
		return nil
	}
	data := bytes.NewBufferString(statCacheHeader)
	if err := gob.NewEncoder(data).Encode(now); err != nil {
		return err
	}
	return disk.ReplaceFile(disk.Host{}, c.path, data.Bytes())
}
