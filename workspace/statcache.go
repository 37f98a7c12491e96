package workspace

import (
	"bytes"
	"encoding/gob"
	"maps"
	"os"

	"github.com/wsfsd/wsfsd/internal/disk"
)

const statCacheHeader = "wsfsd statcache 1\n"

// statCache spares a start from reading a plain directory's unchanged files. It is disposable.
type statCache struct {
	path  string
	files map[string]string // each one's hash and stamp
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

func (f *hostFile) stamped() string { return string(f.Hash[:]) + f.stamp }

// vouches reports whether f still has the hash that it is said to have.
func (c *statCache) vouches(f *hostFile) bool { return c.files[f.path] == f.stamped() }

func (c *statCache) save(files []hostFile) error {
	now := make(map[string]string, len(files))
	for i := range files {
		if f := &files[i]; !f.Hash.IsZero() && f.stamp != "" {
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
