package protonfs

import (
	"syscall"

	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/vfs"
)

// The NFSv4 operations that change a directory. OPEN makes regular files.

func (x *compound) create() error {
	var (
		mode   vfs.Mode
		target []byte
		device vfs.Device
	)
	kind := nfs.FileType(x.in.Uint32())
	switch special, ok := specialType(kind); {
	case kind == nfs.FileTypeDirectory:
		mode = vfs.TypeDir | 0o755
	case kind == nfs.FileTypeLink:
		mode, target = vfs.TypeSymlink|0o777, x.in.Opaque(maxString)
	case !ok:
		x.refuse(errBadType)
	case special == vfs.TypeBlock || special == vfs.TypeChar:
		device = vfs.Device{Major: x.in.Uint32(), Minor: x.in.Uint32()}
		fallthrough
	default:
		mode = special | 0o644
	}
	name := x.readComponent()
	set, given := x.readSettings()
	spec := newNode(mode, set)
	spec.Data, spec.Device = target, device
	made, err := x.createNode(x.current.node, name, &spec)
	if err != nil {
		return err
	}
	x.enter(x.current.export, &made.Node)
	x.putChange(&made.Dir)
	given.put(&x.out)
	return nil
}

func (x *compound) remove() error {
	dir, name := x.current.node, x.readComponent()
	if err := x.argsError(); err != nil {
		return err
	}
	attr, _, err := dir.export.FS.Lookup(&x.caller, dir.ino, name)
	if err != nil {
		return err
	}
	gone := node{dir.export, attr.Ino}
	x.spareOwnDelegation(gone)
	change, err := dir.export.FS.Remove(&x.caller, dir.ino, name, vfs.Removal(attr.Mode.IsDir()), vfs.Version{})
	if err == nil {
		x.server.shares.noteRemoval(gone, x.client)
	}
	return x.putChanged(&change, err)
}

// putChanged ends an operation that changes the current node.
func (x *compound) putChanged(change *vfs.Change, err error) error {
	if err == nil {
		x.attr = change.After
		x.putChange(change)
	}
	return err
}

// source returns the saved node, which must be in the current export.
func (x *compound) source() (node, error) {
	if !x.saved.set {
		x.refuse(errNoHandle)
	} else if x.saved.export != x.current.export {
		x.refuse(syscall.EXDEV)
	}
	return x.saved.node, x.argsError()
}

func (x *compound) rename() error {
	fromName, toName := x.readComponent(), x.readComponent()
	from, err := x.source()
	if err != nil {
		return err
	}
	fromChange, toChange, err := from.export.FS.Rename(&x.caller, from.ino, fromName, x.current.ino, toName)
	x.putChange(&fromChange)
	return x.putChanged(&toChange, err)
}

func (x *compound) link() error {
	name := x.readComponent()
	file, err := x.source()
	if err != nil {
		return err
	}
	x.spareOwnDelegation(file)
	_, change, err := file.export.FS.Link(&x.caller, file.ino, x.current.ino, name, vfs.Version{})
	return x.putChanged(&change, err)
}
