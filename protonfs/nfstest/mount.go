package nfstest

import (
	"io"

	"github.com/buildbarn/go-xdr/pkg/protocols/mount"
	"github.com/buildbarn/go-xdr/pkg/protocols/nfsv3"
	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/vfs"
)

// Dirpath is the argument of MNT.
type Dirpath string

// WriteTo implements io.WriterTo.
func (p Dirpath) WriteTo(w io.Writer) (int64, error) { return text(p).WriteTo(w) }

// Mount returns the handle of a path. A refusal is a syscall.Errno.
func (c *Conn) Mount(path string) (nfsv3.NfsFh3, error) {
	reply, err := c.Do(Call{c.NextXID(), MountProgram, 3, uint32(nfs.MountProcMount), &vfs.Caller{}, Dirpath(path)})
	if err != nil {
		return nfsv3.NfsFh3{}, err
	}
	result, err := Decode(reply, mount.ReadMountres3)
	if err != nil {
		return nfsv3.NfsFh3{}, err
	}
	mounted, ok := result.(*mount.Mountres3_MNT3_OK)
	if !ok {
		return nfsv3.NfsFh3{}, errorOf(nfsv3.Nfsstat3(result.GetFhsStatus()))
	}
	return nfsv3.NfsFh3{Data: mounted.Mountinfo.Fhandle}, nil
}

// NFS returns an NFSv3 call with a new XID.
func (c *Conn) NFS(caller *vfs.Caller, procedure nfs.NFSProcedure, args io.WriterTo) Call {
	return Call{c.NextXID(), NFSProgram, 3, uint32(procedure), caller, args}
}
