package protonfs

import (
	"encoding/binary"
	"errors"
	"strings"
	"syscall"

	"github.com/wsfsd/wsfsd/internal/xdr"
	"github.com/wsfsd/wsfsd/vfs"
)

// xattrSpace is the one namespace of RFC 8276. Names travel without it.
const xattrSpace = "user."

func (x *compound) readXattrName() string { return xattrSpace + string(x.in.Opaque(maxString)) }

func (x *compound) xattrs() ([]vfs.Xattr, error) {
	if err := x.argsError(); err != nil {
		return nil, err
	}
	return x.current.export.FS.Xattrs(&x.caller, x.current.ino, nil)
}

func (x *compound) getXattr() error {
	name := x.readXattrName()
	xattrs, err := x.xattrs()
	if err != nil {
		return err
	}
	for _, xattr := range xattrs {
		if xattr.Name == name {
			x.out.String(xattr.Value)
			return nil
		}
	}
	return errNoXattr
}

// listXattrs uses as its cookie the number of names that have been passed.
func (x *compound) listXattrs() error {
	cookie, room := x.in.Uint64(), min(int(min(x.in.Uint32(), maxTransfer)), x.room())
	xattrs, err := x.xattrs()
	if err != nil {
		return err
	}
	const head, tail = 8 + 4, 4 // the cookie and the count; eof
	start, count := len(x.out.Buf), uint32(0)
	x.out.Extend(head)
	for room -= head + tail; cookie < uint64(len(xattrs)); cookie++ {
		name, ok := strings.CutPrefix(xattrs[cookie].Name, xattrSpace)
		if !ok {
			continue
		}
		if xdr.StringSize(name) > room {
			break
		}
		x.out.String(name)
		room, count = room-xdr.StringSize(name), count+1
	}
	eof := cookie >= uint64(len(xattrs))
	if room < 0 || count == 0 && !eof {
		return errTooSmall
	}
	binary.BigEndian.PutUint64(x.out.Buf[start:], cookie)
	binary.BigEndian.PutUint32(x.out.Buf[start+8:], count)
	x.out.Bool(eof)
	return nil
}

func (x *compound) setXattr() error {
	how := [...]vfs.XattrOp{vfs.XattrSet, vfs.XattrCreate, vfs.XattrReplace}[x.in.UpTo(2)]
	return x.changeXattr(vfs.Xattr{Name: x.readXattrName(), Value: string(x.in.Opaque(maxString))}, how)
}

func (x *compound) removeXattr() error {
	return x.changeXattr(vfs.Xattr{Name: x.readXattrName()}, vfs.XattrRemove)
}

func (x *compound) changeXattr(xattr vfs.Xattr, how vfs.XattrOp) error {
	if err := x.argsError(); err != nil {
		return err
	}
	n := x.current.node
	x.spareOwnDelegation(n)
	change, err := n.export.FS.SetXattr(&x.caller, n.ino, xattr, how)
	switch {
	case errors.Is(err, syscall.ENODATA):
		return errNoXattr
	case errors.Is(err, syscall.E2BIG):
		return errXattrTooBig
	case errors.Is(err, syscall.ERANGE):
		return syscall.ENAMETOOLONG
	}
	return x.putChanged(&change, err)
}
