package disktest

import (
	"bytes"
	"errors"
	"io/fs"
	"os"

	"github.com/wsfsd/wsfsd/internal/disk"
)

const sector = 512

// inode is what the simulated platter knows of one file or directory.
type inode struct {
	mode      fs.FileMode
	size      int64
	allocated int64
	durable   []byte
	pending   []write
}

// write is an unsynced change: bytes at off or, without bytes, a new size.
type write struct {
	off   int64
	bytes []byte
}

func load(path string) *inode {
	info, err := os.Lstat(path)
	if err != nil {
		return nil
	}
	content, _ := os.ReadFile(path) // a directory has none
	return &inode{mode: info.Mode(), size: int64(len(content)), durable: content}
}

func (n *inode) resize(size int64) {
	n.durable = append(n.durable, make([]byte, max(size-int64(len(n.durable)), 0))...)[:size]
}

// flush moves the pending writes to the platter, each sector only if it survives.
func (n *inode) flush(survives func() bool) {
	for _, w := range n.pending {
		if w.bytes == nil && survives() {
			n.resize(w.off)
		}
		for off, rest := w.off, w.bytes; len(rest) > 0; {
			part := rest[:min(int64(len(rest)), sector-off%sector)]
			if survives() {
				n.resize(max(int64(len(n.durable)), off+int64(len(part))))
				copy(n.durable[off:], part)
			}
			off, rest = off+int64(len(part)), rest[len(part):]
		}
	}
	n.pending = nil
}

// restore makes path hold what survived of n, which is nil for nothing.
func (n *inode) restore(path string, survives func() bool) error {
	if n != nil && n.mode.IsDir() {
		if err := os.Mkdir(path, n.mode.Perm()); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	}
	if err := os.RemoveAll(path); err != nil || n == nil {
		return err
	}
	n.flush(survives)
	return os.WriteFile(path, n.durable, n.mode.Perm())
}

type file struct {
	disk.File
	sim  *Sim
	node *inode
	next int64 // where Write goes on
}

func (f *file) Write(p []byte) (int, error) {
	n, err := f.WriteAt(p, f.next)
	f.next += int64(n)
	return n, err
}

func (f *file) WriteAt(p []byte, off int64) (int, error) {
	f.sim.mu.Lock()
	defer f.sim.mu.Unlock()
	failure := f.sim.stepLocked()
	switch err := f.sim.growLocked(f.node, off+int64(len(p))); {
	case err != nil:
		return 0, err
	case errors.Is(failure, ErrPowerOff) && f.sim.steps > f.sim.crashAt:
		return 0, failure
	case failure != nil:
		p = p[:f.sim.rand.IntN(len(p)+1)]
	}
	n, err := f.File.WriteAt(p, off)
	if n > 0 {
		f.node.pending = append(f.node.pending, write{off, bytes.Clone(p[:n])})
		f.node.size = max(f.node.size, off+int64(n))
	}
	return n, errors.Join(failure, err)
}

func (f *file) Truncate(size int64) error {
	f.sim.mu.Lock()
	defer f.sim.mu.Unlock()
	if err := f.sim.stepLocked(); err != nil {
		return err
	}
	f.node.pending = append(f.node.pending, write{off: size})
	f.node.size, f.node.allocated = size, min(f.node.allocated, size)
	return f.File.Truncate(size)
}

// Sync follows Linux, where a failed sync marks the pages clean: they can still
// be read, but no later sync writes them.
func (f *file) Sync() error {
	f.sim.mu.Lock()
	defer f.sim.mu.Unlock()
	err := f.sim.stepLocked()
	switch {
	case err == nil:
		f.node.flush(func() bool { return true })
	case !errors.Is(err, ErrPowerOff):
		f.node.flush(f.sim.fateLocked())
	}
	return err
}

func (f *file) Size() (int64, error) {
	f.sim.mu.Lock()
	defer f.sim.mu.Unlock()
	return max(f.node.size, f.node.allocated), nil
}

func (f *file) Writeback(_, _ int64) {}

func (f *file) Allocate(n int64) error {
	f.sim.mu.Lock()
	defer f.sim.mu.Unlock()
	if err := errors.Join(f.sim.stepLocked(), f.sim.growLocked(f.node, n)); err != nil {
		return err
	}
	f.node.allocated = max(f.node.allocated, n)
	return nil
}
