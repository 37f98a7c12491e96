package workspace

import (
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/wsfsd/wsfsd/workspace/store/local"
)

// crashDisk writes to the host, so that git can judge the result, and remembers
// what is not yet durable. It fails one step, and if it is fatal all later ones.
type crashDisk struct {
	failAt int
	fatal  bool

	mu    sync.Mutex
	steps int
	names map[string][]*inode // what each name may hold after a power cut. The last is current.
}

// inode is nil for an absent name.
type inode struct {
	data        []byte
	dir, synced bool
}

// step runs one operation unless it is due to fail, and then calls record.
func (d *crashDisk) step(op func() error, record func(), paths ...string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.steps++; d.steps == d.failAt || d.fatal && d.steps > d.failAt {
		return syscall.EIO
	}
	for _, path := range paths {
		if d.names[path] == nil {
			d.names[path] = []*inode{nil}
			if info, err := os.Stat(path); err == nil {
				data, _ := os.ReadFile(path)
				d.names[path][0] = &inode{data, info.IsDir(), true}
			}
		}
	}
	err := op()
	if err == nil {
		record()
	}
	return err
}

func (d *crashDisk) current(path string) *inode { return d.names[path][len(d.names[path])-1] }
func (d *crashDisk) set(path string, n *inode)  { d.names[path] = append(d.names[path], n) }

func (d *crashDisk) Create(path string, perm fs.FileMode) (local.File, error) {
	f := &crashFile{disk: d, inode: &inode{}}
	return f, d.step(func() (err error) {
		f.File, err = local.HostDisk{}.Create(path, perm)
		return err
	}, func() { d.set(path, f.inode) }, path)
}

func (d *crashDisk) Link(from, to string) error {
	return d.step(func() error { return os.Link(from, to) }, func() { d.set(to, d.current(from)) }, from, to)
}

func (d *crashDisk) Rename(from, to string) error {
	return d.step(func() error { return os.Rename(from, to) }, func() {
		d.set(to, d.current(from))
		d.set(from, nil)
	}, from, to)
}

func (d *crashDisk) Remove(path string) error {
	return d.step(func() error { return os.Remove(path) }, func() { d.set(path, nil) }, path)
}

func (d *crashDisk) Mkdir(path string) error {
	return d.step(func() error { return os.Mkdir(path, 0o777) }, func() { d.set(path, &inode{dir: true}) }, path)
}

func (d *crashDisk) SyncDir(dir string) error {
	return d.step(func() error { return nil }, func() {
		for path := range d.names {
			if filepath.Dir(path) == dir {
				d.names[path] = []*inode{d.current(path)}
			}
		}
	})
}

type crashFile struct {
	local.File
	disk  *crashDisk
	inode *inode
}

func (f *crashFile) Write(p []byte) (n int, err error) {
	err = f.disk.step(func() (err error) {
		n, err = f.File.Write(p)
		return err
	}, func() { f.inode.data, f.inode.synced = append(f.inode.data, p...), false })
	return n, err
}

func (f *crashFile) Sync() error {
	return f.disk.step(func() error { return nil }, func() { f.inode.synced = true })
}

// cutPower gives each name any state that it has had since its directory was
// synced, whatever the other names get, and tears unsynced files.
func (d *crashDisk) cutPower(t *testing.T, random *rand.Rand) {
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(d.names))) {
		n := d.names[path][random.IntN(len(d.names[path]))]
		if n != nil && n.dir {
			continue
		}
		must(t, os.RemoveAll(path))
		if n != nil {
			data := n.data
			if !n.synced {
				data = data[:random.IntN(len(data)+1)]
			}
			must(t, os.WriteFile(path, data, 0o644))
		}
	}
	clear(d.names)
}
