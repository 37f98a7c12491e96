package protonfs

import (
	"errors"
	"syscall"

	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/internal/wire"
	"github.com/wsfsd/wsfsd/vfs"
)

// The NFSv4 operations that find a node. They start at the pseudo-root, which
// lists nothing: the only names in it are keys, and nothing leads back to it.

const (
	maxV4Handle = 128
	// pseudoRootHandle is shorter than any other handle. Clients keep it across restarts.
	pseudoRootHandle = "root"
)

// moveTo makes n the current node.
func (x *compound) moveTo(n node) {
	x.current, x.attr.Ino = place{node: n, set: true}, 0
	if n.export != nil {
		x.conn.use(n.export)
		if !x.client.keyed.Load() {
			x.client.keyed.Store(true)
		}
	}
}

// enter is moveTo for a node whose attributes are at hand.
func (x *compound) enter(e *vfs.Export, a *vfs.Attr) {
	x.moveTo(node{e, a.Ino})
	x.attr = *a
}

// describe fills in x.attr.
func (x *compound) describe() (err error) {
	switch {
	case x.attr.Ino != 0:
	case x.current.export == nil:
		x.attr = vfs.Attr{Ino: vfs.Root, Mode: vfs.TypeDir | 0o555, Nlink: 2, Size: vfs.DirSize, Ctime: x.server.started}
	default:
		x.attr, err = x.current.export.FS.GetAttr(&x.caller, x.current.ino)
	}
	return err
}

func (x *compound) putPlace(n node) {
	if n.export == nil {
		x.out.String(pseudoRootHandle)
	} else {
		putHandle(&x.out, n.export, n.ino)
	}
}

func (x *compound) putRootFH() error {
	x.moveTo(node{})
	return nil
}

func (x *compound) putFH() error {
	handle := x.in.Opaque(maxV4Handle)
	if err := x.argsError(); err != nil {
		return err
	}
	if string(handle) == pseudoRootHandle {
		return x.putRootFH()
	}
	n, err := resolve(x.server.exports, handle)
	if err == nil {
		x.moveTo(n)
	}
	return err
}

func (x *compound) getFH() error {
	x.putPlace(x.current.node)
	return nil
}

func (x *compound) saveFH() error {
	x.saved = x.current
	return nil
}

func (x *compound) restoreFH() error {
	if !x.saved.set {
		return errNoHandle
	}
	x.current, x.attr.Ino = x.saved, 0
	return nil
}

// readComponent reads a name. In NFSv4 the dots are none.
func (x *compound) readComponent() string {
	name := wire.Borrow(x.in.Opaque(maxString))
	if vfs.IsDots(name) {
		x.refuse(errBadName)
	}
	return name
}

// directoryError tells a symlink from other nodes that are not directories.
func (x *compound) directoryError(err error) error {
	if errors.Is(err, syscall.ENOTDIR) && x.describe() == nil && x.attr.Mode.IsSymlink() {
		return errSymlink
	}
	return err
}

func (x *compound) lookup() error {
	name := x.readComponent()
	if err := x.argsError(); err != nil {
		return err
	}
	if x.current.export != nil {
		return x.follow(name)
	}
	export, ok := x.server.exports.ByPath("/" + name)
	if !ok {
		return syscall.EACCES
	}
	x.moveTo(node{export, vfs.Root})
	return nil
}

func (x *compound) follow(name string) error {
	attr, _, err := x.current.export.FS.Lookup(&x.caller, x.current.ino, name)
	if err != nil {
		return x.directoryError(err)
	}
	x.enter(x.current.export, &attr)
	return nil
}

func (x *compound) lookupP() error {
	if x.current.export == nil || x.current.ino == vfs.Root {
		return syscall.ENOENT
	}
	return x.follow("..")
}

func (x *compound) secInfo() error { return x.putFlavors(x.lookup()) }

func (x *compound) secInfoNoName() error {
	if ofParent := x.in.Bool(); ofParent {
		return x.putFlavors(x.lookupP())
	}
	return x.putFlavors(x.argsError())
}

// putFlavors ends a SECINFO whose node was found, which uses up the current handle.
func (x *compound) putFlavors(err error) error {
	if err == nil {
		x.out.Uint32(1)
		x.out.Uint32(uint32(nfs.AuthFlavorUnix))
		x.current = place{}
	}
	return err
}

func (x *compound) access() (err error) {
	const xattrRead, xattrWrite, xattrList = 0x40, 0x80, 0x100
	asked, may := x.in.Uint32(), vfs.MayRead|vfs.MayExec
	if err := x.argsError(); err != nil {
		return err
	}
	if x.current.export == nil {
		err = x.describe()
	} else {
		may, x.attr, err = x.current.export.FS.Access(&x.caller, x.current.ino)
	}
	if err != nil {
		return err
	}
	known, granted := accessExecute<<1-1, accessBits(may, x.attr.Mode)
	if x.minor >= 2 {
		known |= xattrRead | xattrWrite | xattrList
	}
	if may&vfs.MayRead != 0 {
		granted |= xattrRead | xattrList
	}
	if may&vfs.MayWrite != 0 {
		granted |= xattrWrite
	}
	x.out.Uint32(asked & known)
	x.out.Uint32(asked & known & granted)
	return nil
}
