package protonfs

import (
	"strings"
	"syscall"

	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/internal/wire"
	"github.com/wsfsd/wsfsd/vfs"
)

// mountProcedures is version 3 of the MOUNT protocol (RFC 1813, appendix I). The server
// keeps no list of mounts and shows no list of exports, since a path is a key.
func mountProcedures() []procedure {
	return []procedure{
		nfs.MountProcNull:    {name: "mount_null", run: (*call).null},
		nfs.MountProcMount:   {name: "mnt", run: (*call).mnt},
		nfs.MountProcDump:    {name: "dump", run: (*call).emptyList},
		nfs.MountProcUmnt:    {name: "umnt", run: (*call).null},
		nfs.MountProcUmntAll: {name: "umntall", run: (*call).null},
		nfs.MountProcExport:  {name: "export", run: (*call).emptyList},
	}
}

func (c *call) emptyList() error {
	c.out.Bool(false)
	return nil
}

func (c *call) mnt() error {
	path := wire.Borrow(c.in.Opaque(nfs.MntPathLen))
	if err := c.argsError(); err != nil {
		return err
	}
	dir, err := c.mountPoint(path)
	if wouldBlock(err) {
		return err
	}
	if err != nil {
		c.out.Uint32(uint32(mountStatus(c.status(err))))
		return nil
	}
	c.out.Uint32(uint32(nfs.MountStatusOk))
	putHandle(&c.out, dir.export, dir.ino)
	c.out.Uint32(1)
	c.out.Uint32(uint32(nfs.AuthFlavorUnix))
	return nil
}

// mountPoint finds the directory that an export's path, and any names after it, lead to.
func (c *call) mountPoint(path string) (node, error) {
	key, below, _ := strings.Cut(strings.TrimLeft(path, "/"), "/")
	export, ok := c.server.exports.ByPath("/" + key)
	if !ok {
		return node{}, syscall.EACCES
	}
	c.conn.use(export)
	attr, err := export.FS.GetAttr(&c.caller, vfs.Root)
	for name := range strings.SplitSeq(below, "/") {
		if err == nil && name != "" {
			attr, _, err = export.FS.Lookup(&c.caller, attr.Ino, name)
		}
	}
	if err == nil && !attr.Mode.IsDir() {
		err = syscall.ENOTDIR
	}
	return node{export, attr.Ino}, err
}

// mountStatus narrows a status to those that MOUNT has, which keep their numbers.
func mountStatus(status nfs.NFSStatus) nfs.MountStatus {
	switch status {
	case nfs.NFSStatusNoEnt, nfs.NFSStatusNotDir, nfs.NFSStatusInval, nfs.NFSStatusNameTooLong, nfs.NFSStatusAccess:
		return nfs.MountStatus(status)
	case nfs.NFSStatusStale:
		return nfs.MountStatusErrAcces
	}
	return nfs.MountStatusErrIO
}
