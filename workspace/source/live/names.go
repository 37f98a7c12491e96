package live

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace/rules"
	"github.com/wsfsd/wsfsd/workspace/source"
)

// The edits that add, remove and move names.

func (e *editor) create(dir vfs.Ino, name string, spec vfs.NewNode) (vfs.Created, error) {
	at, err := e.slot(dir, name, syscall.EEXIST)
	if err != nil {
		return vfs.Created{}, err
	}
	if !spec.Mode.IsRegular() && !spec.Mode.IsDir() {
		return vfs.Created{}, syscall.EPERM // as on any filesystem without such nodes
	}
	spec.Data, spec.Xattrs = bytes.Clone(spec.Data), slices.Clone(spec.Xattrs)
	for i, x := range spec.Xattrs {
		spec.Xattrs[i] = vfs.Xattr{Name: strings.Clone(x.Name), Value: strings.Clone(x.Value)}
	}
	return inTurn(e, func(ctx context.Context) (made vfs.Created, err error) {
		old, before, err := e.open(at)
		switch made.Dir.Before = before; {
		case err != nil:
		case old == nil:
			old, err = e.createNew(ctx, at, &spec)
		case spec.How == vfs.Reuse && old.dir:
			err = refusal{syscall.EISDIR}
		case spec.How == vfs.Reuse, spec.How == vfs.Verify && old.verifier == spec.Verifier && old.kept:
			made.Existed = true
			_, err = e.stat(&e.caller, old)
		default:
			err = refusal{syscall.EEXIST}
		}
		if err == nil {
			made.Node, made.Dir.After = e.attr(old), e.attr(at.dir)
		}
		return made, err
	})
}

func (e *editor) createNew(ctx context.Context, at slot, spec *vfs.NewNode) (*node, error) {
	isDir, mode := spec.Mode.IsDir(), spec.Mode.Type()|spec.Mode&0o777
	if spec.Set.Has(vfs.FieldMode) {
		mode = mode.Type() | spec.Set.Mode&0o777
	}
	if err := e.allow(at.path(), isDir, rules.Create, int64(len(spec.Data))); err != nil {
		return nil, err
	}
	c := e.newContent()
	defer c.Release()
	var item source.Item
	if !isDir {
		_, err := c.Write(spec.Data)
		if err == nil {
			item, err = e.put(ctx, at.path(), nil, mode&0o100 != 0, c)
		}
		if err != nil {
			return nil, err
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	n := e.addLocked(at.dir, at.name, isDir)
	if isDir {
		n.xattrs = spec.Xattrs
	} else {
		e.wroteLocked(n, item, c, c.digest())
	}
	n.attr.Mode, n.verifier = mode, spec.Verifier
	return n, nil
}

// link sends a nameless file of the session to the source.
func (e *editor) link(ino, dir vfs.Ino, name string, replace vfs.Version) (vfs.Attr, vfs.Change, error) {
	tree := vfs.Tree{FS: e.view.fs, Caller: e.caller}
	draft, err := tree.FS.GetAttr(&e.caller, ino)
	if err == nil && (draft.Nlink > 0 || !draft.Mode.IsRegular()) {
		err = syscall.EXDEV
	}
	at, slotErr := e.slot(dir, name, syscall.EEXIST)
	if err = cmp.Or(err, slotErr); err != nil {
		return vfs.Attr{}, vfs.Change{}, err
	}
	made, err := inTurn(e, func(ctx context.Context) (made vfs.Created, err error) {
		n, before, err := e.open(at)
		switch {
		case err != nil:
			return made, err
		case n != nil && replace == vfs.Version{}:
			return made, refusal{syscall.EEXIST}
		case replace != vfs.Version{} && (n == nil || !e.matches(n, replace)):
			return made, refusal{vfs.ErrChanged}
		case n != nil && n.dir:
			return made, refusal{syscall.EISDIR}
		}
		if err := e.allowPut(at, n, int64(draft.Size)); err != nil {
			return made, err
		}
		c := e.newContent()
		defer c.Release()
		if _, err := io.Copy(c, io.NewSectionReader(tree.ReaderAt(ino), 0, int64(draft.Size))); err != nil {
			return made, err
		}
		item, err := e.put(ctx, at.path(), n, draft.Mode&0o100 != 0, c)
		if err != nil {
			return made, err
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		if n == nil {
			n = e.addLocked(at.dir, at.name, false)
		}
		e.wroteLocked(n, item, c, draft.Digest)
		return vfs.Created{Node: e.view.owned(n.attr), Dir: vfs.Change{Before: before, After: e.view.owned(at.dir.attr)}}, nil
	})
	return made.Node, made.Dir, err
}

func (e *editor) matches(n *node, version vfs.Version) bool {
	attr := e.attr(n)
	return version.Matches(&attr)
}

func (e *editor) remove(dir vfs.Ino, name string, kind vfs.Removal, only vfs.Version) (vfs.Change, error) {
	at, err := e.slot(dir, name, syscall.EINVAL)
	if err != nil {
		return vfs.Change{}, err
	}
	return inTurn(e, func(ctx context.Context) (change vfs.Change, err error) {
		n, before, err := e.open(at)
		switch {
		case err != nil:
		case n == nil:
			err = refusal{syscall.ENOENT}
		case only != vfs.Version{} && !e.matches(n, only):
			err = refusal{vfs.ErrChanged}
		case n.dir && kind == vfs.Unlink:
			err = refusal{syscall.EISDIR}
		case !n.dir && kind == vfs.Rmdir:
			err = refusal{syscall.ENOTDIR}
		case len(n.byKey) > 0:
			err = refusal{syscall.ENOTEMPTY}
		default:
			if err = e.allow(n.path, n.dir, rules.Delete, 0); err == nil && !n.dir {
				err = e.delete(ctx, n)
			}
		}
		if err != nil {
			return change, err
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		e.unlinkLocked(n)
		e.forgetLocked(n)
		return vfs.Change{Before: before, After: e.view.owned(at.dir.attr)}, nil
	})
}

// rename copies a file, and deletes it only once the copy is durable. For a directory
// it gives EXDEV, so that mv moves the files one by one.
func (e *editor) rename(fromDir vfs.Ino, fromName string, toDir vfs.Ino, toName string) (vfs.Change, vfs.Change, error) {
	from, fromErr := e.slot(fromDir, fromName, syscall.EINVAL)
	to, toErr := e.slot(toDir, toName, syscall.EINVAL)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return vfs.Change{}, vfs.Change{}, err
	}
	changes, err := inTurn(e, func(ctx context.Context) (changes [2]vfs.Change, err error) {
		n, fromBefore, fromErr := e.open(from)
		old, toBefore, toErr := e.open(to)
		switch err = cmp.Or(fromErr, toErr); {
		case err != nil:
		case n == nil:
			err = refusal{syscall.ENOENT}
		case n == old:
		case n.dir:
			err = refusal{syscall.EXDEV}
		case old != nil && old.dir:
			err = refusal{syscall.EISDIR}
		default:
			err = e.move(ctx, n, to, old)
		}
		return [2]vfs.Change{{Before: fromBefore, After: e.attr(from.dir)}, {Before: toBefore, After: e.attr(to.dir)}}, err
	})
	return changes[0], changes[1], err
}

func (e *editor) move(ctx context.Context, n *node, to slot, old *node) error {
	if err := cmp.Or(e.allow(n.path, false, rules.Delete, 0), e.allowPut(to, old, int64(e.attr(n).Size))); err != nil {
		return err
	}
	// The cached bytes may be older than the source's, which the delete would then lose.
	c := e.newContent()
	defer c.Release()
	if _, err := e.Fetch(ctx, n.item, c); err != nil {
		return err
	}
	item, err := e.put(ctx, to.path(), old, n.item.Executable, c)
	if err == nil {
		err = e.delete(ctx, n)
	}
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.unlinkLocked(n)
	if n.cookie = 0; old != nil {
		n.cookie = old.cookie
		e.unlinkLocked(old)
		e.forgetLocked(old)
	}
	n.setPath(to.path())
	e.attachLocked(to.dir, n)
	e.wroteLocked(n, item, c, c.digest())
	return nil
}
