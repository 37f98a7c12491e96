package protonfs

import (
	"errors"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

// The NFSv4 operations that move a file's bytes.

func regularFile(a *vfs.Attr) error {
	switch a.Mode.Type() {
	case vfs.TypeRegular:
		return nil
	case vfs.TypeDir:
		return syscall.EISDIR
	case vfs.TypeSymlink:
		return errSymlink
	}
	return errWrongType
}

// putBytes writes what was read. It copies the bytes unless they end a reply
// that is not kept, because parking and caching need all of it in one place.
func (x *compound) putBytes() error {
	data := &x.req.Data
	n := data.Len()
	if x.done+1 == x.total && !x.cache && !x.changed && x.room() >= n+8 {
		x.putData(n)
		return nil
	}
	defer data.Release()
	x.grow(n + 8)
	x.out.Uint32(uint32(n))
	_, err := data.CopyTo(x.out.Extend(n))
	x.out.Pad(n)
	return err
}

func (x *compound) read() error {
	id, off, count := x.readStateID(), min(x.in.Uint64(), vfs.MaxFileSize), int(min(x.in.Uint32(), maxTransfer))
	if err := x.argsError(); err != nil {
		return err
	}
	if err := x.authorize(id, shareRead); err != nil {
		return err
	}
	const overhead = 4 + 4 + 4 // eof, the length and any padding
	if count > x.room()-overhead {
		if count = x.room() - overhead; count <= 0 {
			return x.tooBig()
		}
	}
	attr, err := x.readData(x.current.node, vfs.TypeRegular, off, count)
	if err != nil {
		return err
	}
	x.out.Bool(off+uint64(x.req.Data.Len()) >= attr.Size)
	return x.putBytes()
}

func (x *compound) readLink() error {
	_, err := x.readData(x.current.node, vfs.TypeSymlink, 0, vfs.MaxTarget)
	if errors.Is(err, syscall.EISDIR) || errors.Is(err, syscall.EINVAL) {
		return errWrongType
	}
	if err != nil {
		return err
	}
	return x.putBytes()
}

func (x *compound) write() error {
	id, off, stable, data := x.readStateID(), x.readWriteOffset(), x.in.UpTo(fileSync), x.in.Opaque(maxTransfer)
	if err := x.argsError(); err != nil {
		return err
	}
	if err := x.authorize(id, shareWrite); err != nil {
		return err
	}
	n := x.current.node
	change, err := n.export.FS.Write(&x.caller, n.ino, off, data)
	if err != nil {
		return err
	}
	if stable != unstable {
		stable, x.stable = fileSync, n.export
	}
	x.attr = change.After
	x.out.Uint32(uint32(len(data)))
	x.out.Uint32(stable)
	x.out.Uint64(x.server.verifier)
	return nil
}

func (x *compound) commit() error {
	x.in.Fixed(8 + 4) // A sync covers the whole tree, whatever the offset and the count.
	if err := x.argsError(); err != nil {
		return err
	}
	// A file that a rollback has dropped must not pass for stable.
	if err := x.describe(); err != nil {
		return err
	}
	x.stable = x.current.export
	x.out.Uint64(x.server.verifier)
	return regularFile(&x.attr)
}
