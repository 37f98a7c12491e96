package protonfs

import (
	"encoding/binary"

	"github.com/wsfsd/wsfsd/internal/xdr"
	"github.com/wsfsd/wsfsd/vfs"
)

// A file handle is handleVersion, the export's secret and the inode number.
// Clients keep handles across restarts, so this is a stored format.
const (
	handleVersion = 1
	handleInoAt   = 1 + len(vfs.HandleSecret{})
	handleLen     = handleInoAt + 8
	handleXDRSize = 4 + (handleLen+3)&^3
)

// node is what a file handle names.
type node struct {
	export *vfs.Export
	ino    vfs.Ino
}

// resolve finds a handle's node, which may no longer exist.
func resolve(exports vfs.Exports, handle []byte) (node, error) {
	if len(handle) != handleLen || handle[0] != handleVersion {
		return node{}, errBadHandle
	}
	export, ok := exports.ByHandle(vfs.HandleSecret(handle[1:handleInoAt]))
	ino := vfs.Ino(binary.BigEndian.Uint64(handle[handleInoAt:]))
	if !ok {
		return node{}, errStale
	}
	return node{export, ino}, nil
}

func putHandle(w *xdr.Writer, export *vfs.Export, ino vfs.Ino) {
	var b [handleXDRSize]byte
	b[3], b[4] = byte(handleLen), handleVersion
	*(*vfs.HandleSecret)(b[5:]) = export.Credentials.Handle
	binary.BigEndian.PutUint64(b[4+handleInoAt:], uint64(ino))
	w.Buf = append(w.Buf, b[:]...)
}
