package live

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace/rules"
	"github.com/wsfsd/wsfsd/workspace/source"
)

// maxEditedSize is the largest file that can be written in place, where each write sends all of it.
const maxEditedSize = 16 << 20

// editor makes one change to a writable mount. The work may outlast the call, so it borrows nothing.
type editor struct {
	*mount
	view   *view
	caller vfs.Caller
}

func (v *view) editor(c *vfs.Caller, m *mount) *editor {
	e := &editor{m, v, *c}
	e.caller.Groups = slices.Clone(c.Groups)
	return e
}

// inTurn runs work while no listing and no other edit does. Until it ends, only the
// content, size and times of a node can change under it. Errors of its own are refusals.
func inTurn[T any](e *editor, work func(context.Context) (T, error)) (T, error) {
	var result, none T
	f := e.start(e.turn, func(ctx context.Context) (err error) {
		result, err = work(ctx)
		return err
	})
	if err := e.wait(f, f.deadline); err != nil {
		return none, err
	}
	return result, nil
}

func (e *editor) attr(n *node) vfs.Attr {
	attr, _ := e.known(n)
	return e.view.owned(attr)
}

func (e *editor) checkPresent(n *node) error {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.nodes[n.attr.Ino] != n {
		return refusal{syscall.ESTALE}
	}
	return nil
}

// allow applies the workspace's rules at once, since no commit will.
func (e *editor) allow(path string, isDir bool, op rules.Op, size int64) error {
	verdict := e.view.rules.At(path).Verdict(isDir)
	switch {
	case verdict.Hidden || verdict.Deny&op != 0:
		return refusal{syscall.EACCES}
	case size > e.MaxSize || verdict.MaxSize > 0 && size > verdict.MaxSize:
		return refusal{syscall.EFBIG}
	case source.CheckPath(path) != nil:
		return refusal{syscall.EINVAL}
	}
	return nil
}

// allowPut is allow for a file at a name that old has, or that is free.
func (e *editor) allowPut(at slot, old *node, size int64) error {
	if old != nil {
		return e.allow(old.path, false, rules.Update, size)
	}
	return e.allow(at.path(), false, rules.Create, size)
}

// call bounds one edit of the source. After a failure the source may have either state, so it is listed again.
func (e *editor) call(ctx context.Context, edit func(context.Context, source.Writer) error) error {
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	err := edit(ctx, e.Source.(source.Writer))
	if err != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.expires = e.set.opts.now().Add(-time.Nanosecond)
	}
	return err
}

// put sends content to a name that old has, or that is free.
func (e *editor) put(ctx context.Context, path string, old *node, executable bool, c *content) (item source.Item, err error) {
	if item.Executable = executable; old != nil {
		item = old.item
	}
	item.Path, item.Size = path[len(e.At)+1:], c.size
	err = e.call(ctx, func(ctx context.Context, w source.Writer) error {
		item, err = w.Put(ctx, item, c.reader())
		return err
	})
	item.Path = path[len(e.At)+1:]
	return item, err
}

func (e *editor) delete(ctx context.Context, n *node) error {
	return e.call(ctx, func(ctx context.Context, w source.Writer) error { return w.Delete(ctx, n.item) })
}

// wroteLocked notes what put did.
func (e *editor) wroteLocked(n *node, item source.Item, c *content, digest vfs.Digest) {
	n.item, n.verifier = item, 0
	e.resizeLocked(n, c.size, digest)
	e.keepLocked(n, c)
}

// addLocked numbers a new node at random, since a client may remember an earlier one of that name.
func (e *editor) addLocked(dir *node, name string, isDir bool) *node {
	n := e.makeLocked(dir, name, isDir, rand.Text())
	n.kept = true
	e.attachLocked(dir, n)
	return n
}

func (e *editor) unlinkLocked(n *node) {
	n.parent.kept = true
	e.detachLocked(n.parent, func(child *node) bool { return child == n })
}

// rewrite replaces a file with what change makes of its bytes.
func (e *editor) rewrite(ctx context.Context, n *node, size func(old uint64) uint64, change func(data []byte, old uint64)) error {
	var held *content
	if size(1) > 0 { // Emptying a file needs nothing of it.
		var err error
		if held, _, err = e.borrow(&e.caller, n); err != nil {
			return refusal{err}
		}
		defer held.Release()
	} else {
		held = e.newContent()
	}
	length := size(uint64(held.size))
	if length > maxEditedSize {
		return refusal{syscall.EFBIG}
	}
	if err := e.allow(n.path, false, n.change(), int64(length)); err != nil {
		return err
	}
	data := make([]byte, length)
	if _, err := io.ReadFull(held.reader(), data[:min(int64(length), held.size)]); err != nil {
		return err
	}
	change(data, uint64(held.size))
	next := e.newContent()
	defer next.Release()
	if _, err := next.Write(data); err != nil {
		return err
	}
	item, err := e.put(ctx, n.path, n, false, next)
	if err == nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.wroteLocked(n, item, next, next.digest())
	}
	return err
}

func (e *editor) write(ino vfs.Ino, off uint64, data []byte) (vfs.Change, error) {
	_, n, err := e.view.file(&e.caller, ino)
	switch {
	case err != nil:
		return vfs.Change{}, err
	case len(data) > vfs.MaxWrite:
		return vfs.Change{}, syscall.EINVAL
	case off != vfs.Append && off > maxEditedSize:
		return vfs.Change{}, syscall.EFBIG
	}
	data = bytes.Clone(data)
	start := func(old uint64) uint64 {
		if off == vfs.Append {
			return old
		}
		return off
	}
	return inTurn(e, func(ctx context.Context) (change vfs.Change, err error) {
		change.Before = e.attr(n)
		if err = cmp.Or(e.checkPresent(n), refused(e.caller.MayWriteData(&change.Before))); err == nil && len(data) > 0 {
			err = e.rewrite(ctx, n, func(old uint64) uint64 { return max(old, start(old)+uint64(len(data))) },
				func(whole []byte, old uint64) { copy(whole[start(old):], data) })
		}
		change.After = e.attr(n)
		return change, err
	})
}

func refused(err error) error {
	if err == nil {
		return nil
	}
	return refusal{err}
}

// setAttr keeps modes and times in the cache alone, since a source has no place for them.
func (e *editor) setAttr(ino vfs.Ino, set vfs.SetAttr) (vfs.Change, error) {
	n, err := e.view.node(&e.caller, e.mount, ino)
	if err == nil {
		_, err = e.stat(&e.caller, n)
	}
	if err != nil {
		return vfs.Change{}, err
	}
	return inTurn(e, func(ctx context.Context) (change vfs.Change, err error) {
		change.Before = e.attr(n)
		next := change.Before
		if err = cmp.Or(e.checkPresent(n), refused(e.caller.Apply(&next, &set, vfs.TimeOf(e.set.opts.now())))); err != nil {
			return change, err
		}
		if next.Size != change.Before.Size {
			err = e.rewrite(ctx, n, func(uint64) uint64 { return next.Size }, func([]byte, uint64) {})
		} else {
			err = e.allow(n.path, n.dir, n.change(), 0)
		}
		if err != nil {
			return change, err
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		e.touchLocked(n)
		n.attr.Mode, n.attr.Atime, n.attr.Mtime = next.Mode&^(vfs.SetUID|vfs.SetGID), next.Atime, next.Mtime
		change.After = e.view.owned(n.attr)
		return change, nil
	})
}

// slot is a name in a directory.
type slot struct {
	dir  *node
	name string
}

func (s slot) path() string { return s.dir.path + "/" + s.name }

// slot gives dots for "." and "..".
func (e *editor) slot(dir vfs.Ino, name string, dots syscall.Errno) (s slot, err error) {
	if err = vfs.CheckName(name); err == nil && vfs.IsDots(name) {
		err = dots
	}
	if err == nil {
		s.dir, err = e.view.dir(&e.caller, e.mount, dir)
	}
	s.name = strings.Clone(name)
	return s, err
}

// open checks a slot in its turn, and returns what is there and the directory's attributes.
func (e *editor) open(s slot) (n *node, dir vfs.Attr, err error) {
	dir = e.attr(s.dir)
	if n = s.dir.child(s.name); n != nil && e.view.hides(n.path, n.dir) {
		return nil, dir, refusal{syscall.EACCES}
	}
	return n, dir, cmp.Or(e.checkPresent(s.dir), refused(e.caller.MayAdd(&dir)))
}
