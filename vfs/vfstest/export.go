package vfstest

import "github.com/wsfsd/wsfsd/vfs"

// Export returns an export of fsys with a fresh key and the owner 0:0.
func Export(name string, fsys vfs.FS) *vfs.Export {
	return &vfs.Export{Name: name, FS: fsys, Credentials: vfs.NewKey().Credentials(name)}
}
