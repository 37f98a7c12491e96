package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

// maxWholeObject is the largest object that is ever held in memory whole.
const maxWholeObject = 128 << 20

// Blob is a file's content. A small one is in Bytes, which is never nil, changed
// or reused. A large one is in File, which the caller must release.
type Blob struct {
	Size  int64
	Bytes []byte
	File  *BlobFile
}

// read returns an object of a known type. Its Data is nil if it is larger than limit.
func (w *Workspace) read(h Hash, want plumbing.ObjectType, limit int64) (pack.Object, error) {
	o, err := w.store.Read(h, limit)
	w.shared.note(err)
	if err == nil && o.Type != want {
		return pack.Object{}, fmt.Errorf("%s is a %s, not a %s", h, o.Type, want)
	}
	return o, err
}

func (w *Workspace) readWhole(h Hash, want plumbing.ObjectType) ([]byte, error) {
	o, err := w.read(h, want, maxWholeObject)
	if err == nil && o.Data == nil {
		err = fmt.Errorf("%s %s is too large to hold in memory: %d bytes", want, h, o.Size)
	}
	return o.Data, err
}

func (w *Workspace) header(h Hash) (pack.Header, error) {
	if h == EmptyTree {
		return pack.Header{Type: plumbing.TreeObject}, nil
	}
	return w.store.Stat(h)
}

// CachedBlob returns a blob if that needs no waiting. It allocates nothing.
func (w *Workspace) CachedBlob(h Hash) (Blob, bool) {
	if data, ok := w.cache.blobs.Get(h); ok {
		return Blob{Size: int64(len(data)), Bytes: data}, true
	}
	if f := w.cache.files.borrow(h); f != nil {
		return Blob{Size: f.size, File: f}, true
	}
	return Blob{}, false
}

// Blob returns a blob. If the store lacks it, the error is never fs.ErrNotExist.
func (w *Workspace) Blob(h Hash) (Blob, error) {
	if b, ok := w.CachedBlob(h); ok {
		return b, nil
	}
	o, err := w.read(h, plumbing.BlobObject, maxSmallBlob)
	if err != nil {
		return Blob{}, err
	}
	if o.Data == nil {
		f, err := w.inflate(h, o.Size)
		if err == nil {
			return Blob{Size: o.Size, File: f}, nil
		}
		// On a full disk, reading goes on from memory as far as it can.
		if !isFull(err) || o.Size > maxWholeObject {
			return Blob{}, fmt.Errorf("cache blob %s: %s", h, err.Error())
		}
		if o.Data, err = w.readWhole(h, plumbing.BlobObject); err != nil {
			return Blob{}, err
		}
	}
	return Blob{Size: o.Size, Bytes: w.cache.blobs.Put(h, o.Data, o.Size)}, nil
}

func (w *Workspace) inflate(h Hash, size int64) (*BlobFile, error) {
	write := func(out io.Writer) error { return w.store.Stream(h, out) }
	f, err := w.cache.files.load(h, size, write)
	if isFull(err) {
		w.cache.files.clear()
		return w.cache.files.load(h, size, write)
	}
	return f, err
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// OpenBlob returns a reader of a blob.
func (w *Workspace) OpenBlob(h Hash) (io.ReadCloser, error) {
	b, err := w.Blob(h)
	if err != nil {
		return nil, err
	}
	if b.File == nil {
		return io.NopCloser(bytes.NewReader(b.Bytes)), nil
	}
	return &loanReader{Reader: io.NewSectionReader(b.File, 0, b.Size), release: sync.OnceFunc(b.File.Release)}, nil
}

type loanReader struct {
	io.Reader
	release func()
}

func (r *loanReader) Close() error {
	r.release()
	return nil
}

// BlobSize returns a blob's size without inflating it.
func (w *Workspace) BlobSize(h Hash) (int64, error) {
	if data, ok := w.cache.blobs.Get(h); ok {
		return int64(len(data)), nil
	}
	o, err := w.read(h, plumbing.BlobObject, -1)
	return o.Size, err
}

// EntrySize returns the size of entry i of t, and remembers it for CachedSize.
// A directory or a submodule has size 0.
func (w *Workspace) EntrySize(t *Tree, i int) (size int64, err error) {
	if size, ok := t.CachedSize(i); ok {
		return size, nil
	}
	if e := t.Entries[i]; e.isBlob() {
		if size, err = w.BlobSize(e.Hash); err != nil {
			return 0, err
		}
	}
	t.sizes[i].Store(size + 1)
	return size, nil
}
