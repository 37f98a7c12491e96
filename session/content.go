package session

import (
	"fmt"
	"io"

	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// eachExtent calls visit, in order, with the parts of a file's extents that lie
// from one offset up to another, and with where each starts.
func (t tree) eachExtent(n *inode, from, to uint64, visit func(off uint64, x extent) error) error {
	to = min(to, n.Size)
	if from >= to {
		return nil
	}
	if n.pristine {
		return visit(from, extent{to - from, from, n.hash})
	}
	for c := t.extents.Seek(extentKey{n.Ino, from + 1}); c.Valid() && c.Key().ino == n.Ino; c.Next() {
		x := *c.Value()
		start := c.Key().end - x.len
		if start >= to {
			break
		}
		off := max(start, from)
		if err := visit(off, extent{min(c.Key().end, to) - off, x.at + (off - start), x.blob}); err != nil {
			return err
		}
	}
	return nil
}

// covered returns how many of a file's bytes in a range are not in holes, and how many are in the journal.
func (t tree) covered(n *inode, from, to uint64) (used, inJournal uint64) {
	_ = t.eachExtent(n, from, to, func(_ uint64, x extent) error {
		used += x.len
		if x.inJournal() {
			inJournal += x.len
		}
		return nil
	})
	return used, inJournal
}

// blobOf returns the blob that is all of a file, or a submodule's commit.
func (t tree) blobOf(n *inode) (hash workspace.Hash, ok bool) {
	switch {
	case n.pristine:
		return n.hash, true
	case n.stamp != 0 && !n.is(flagSubmodule):
		return hash, false
	case n.Size == 0:
		return emptyBlob(), true
	}
	c := t.extents.Seek(extentKey{ino: n.Ino})
	return c.Value().blob, true
}

// read appends to out the spans of a file from an offset. After an error out is as it was.
func (t tree) read(n *inode, off uint64, count int, out *vfs.Data) error {
	if off >= n.Size || count <= 0 {
		return nil
	}
	had, end := len(out.Spans), off+min(uint64(count), n.Size-off)
	holeUpTo := func(to uint64) {
		if off < to {
			out.Spans = append(out.Spans, vfs.Span{Len: int(to - off)})
		}
	}
	err := t.eachExtent(n, off, end, func(start uint64, x extent) error {
		span, err := t.span(x)
		if err == nil {
			holeUpTo(start)
			out.Spans, off = append(out.Spans, span), start+x.len
		}
		return err
	})
	if err != nil {
		out.Truncate(had)
		return err
	}
	holeUpTo(end)
	return nil
}

func (t tree) span(x extent) (vfs.Span, error) {
	if !x.inJournal() {
		return t.blobSpan(x)
	}
	span, err := t.journal.Span(x.journalRange())
	if err == nil {
		return span, nil
	}
	if !t.wait {
		return span, verifyLater(t.journal, x.journalRange())
	}
	if err := t.journal.Verify(x.journalRange()); err != nil {
		return span, err
	}
	return t.journal.Span(x.journalRange())
}

func verifyLater(j *journal.Journal, r journal.Range) cold {
	return func() error {
		// The range may have been overwritten and dropped meanwhile. Real damage
		// fails the last try, which waits under the lock.
		_ = j.Verify(r)
		return nil
	}
}

func (t tree) blobSpan(x extent) (vfs.Span, error) {
	blob, ok := t.ws.CachedBlob(x.blob)
	if !ok {
		if !t.wait {
			return vfs.Span{}, loadLater(t.ws, x.blob)
		}
		var err error
		if blob, err = t.ws.Blob(x.blob); err != nil {
			return vfs.Span{}, err
		}
	}
	switch {
	case x.at+x.len > uint64(blob.Size):
		release(blob)
		return vfs.Span{}, fmt.Errorf("blob %s is shorter than its header says", x.blob)
	case blob.File != nil:
		return vfs.Span{Len: int(x.len), File: blob.File, Off: int64(x.at)}, nil
	}
	return vfs.Span{Len: int(x.len), Bytes: blob.Bytes[x.at:][:x.len]}, nil
}

func loadLater(ws *workspace.Workspace, hash workspace.Hash) cold {
	return func() error {
		blob, err := ws.Blob(hash)
		release(blob)
		return err
	}
}

func release(blob workspace.Blob) {
	if blob.File != nil {
		blob.File.Release()
	}
}

// fileReader reads a file of a tree that does not change, and that may wait.
type fileReader struct {
	tree tree
	file inode
	off  uint64
	data vfs.Data
}

func (t tree) reader(n *inode) *fileReader { return &fileReader{tree: t, file: *n} }

func (r *fileReader) Read(p []byte) (int, error) {
	if r.off >= r.file.Size {
		return 0, io.EOF
	}
	if err := r.tree.read(&r.file, r.off, len(p), &r.data); err != nil {
		return 0, r.tree.naming(r.file.Ino, err)
	}
	defer r.data.Release()
	n, err := r.data.CopyTo(p)
	r.off += uint64(n)
	return n, err
}

func (*fileReader) Close() error { return nil }

// readAll returns a file's content.
func (t tree) readAll(n *inode) ([]byte, error) {
	content := make([]byte, n.Size)
	_, err := io.ReadFull(t.reader(n), content)
	return content, err
}

// naming adds a file's path to an unexpected error.
func (t tree) naming(ino vfs.Ino, err error) error {
	t.wait = true
	if paths, _ := t.paths(ino); len(paths) > 0 {
		return fmt.Errorf("read %q: %w", paths[0], err)
	}
	return err
}
