package protonfs

import (
	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/vfs"
)

// fileType returns a node's type, which has one number in all versions of NFS.
func fileType(m vfs.Mode) nfs.FileType {
	switch m.Type() {
	case vfs.TypeDir:
		return nfs.FileTypeDirectory
	case vfs.TypeSymlink:
		return nfs.FileTypeLink
	case vfs.TypeBlock:
		return nfs.FileTypeBlock
	case vfs.TypeChar:
		return nfs.FileTypeCharacter
	case vfs.TypeSocket:
		return nfs.FileTypeSocket
	case vfs.TypeFIFO:
		return nfs.FileTypeFIFO
	}
	return nfs.FileTypeRegular
}

// specialType returns the type of a device, socket or FIFO.
func specialType(t nfs.FileType) (vfs.Mode, bool) {
	switch t {
	case nfs.FileTypeBlock:
		return vfs.TypeBlock, true
	case nfs.FileTypeCharacter:
		return vfs.TypeChar, true
	case nfs.FileTypeSocket:
		return vfs.TypeSocket, true
	case nfs.FileTypeFIFO:
		return vfs.TypeFIFO, true
	}
	return 0, false
}

// The bits of ACCESS, in all versions.
const (
	accessRead uint32 = 1 << iota
	accessLookup
	accessModify
	accessExtend
	accessDelete
	accessExecute
)

func accessBits(may vfs.Access, mode vfs.Mode) uint32 {
	var bits uint32
	if may&vfs.MayRead != 0 {
		bits |= accessRead
	}
	exec, write := accessExecute, accessModify|accessExtend
	if mode.IsDir() {
		exec, write = accessLookup, write|accessDelete
	}
	if may&vfs.MayExec != 0 {
		bits |= exec
	}
	if may&vfs.MayWrite != 0 {
		bits |= write
	}
	return bits
}

// The values of stable_how that the server answers with, in all versions.
const (
	unstable = 0
	fileSync = 2
)

// maxTransfer is the most data in one READ, WRITE or READDIR.
const maxTransfer = vfs.MaxWrite
