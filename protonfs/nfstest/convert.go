package nfstest

import (
	"fmt"
	"math"
	"syscall"

	"github.com/buildbarn/go-xdr/pkg/protocols/nfsv3"

	"github.com/wsfsd/wsfsd/vfs"
)

func errorOf(status nfsv3.Nfsstat3) error {
	err, ok := map[nfsv3.Nfsstat3]error{
		nfsv3.NFS3ERR_PERM: syscall.EPERM, nfsv3.NFS3ERR_NOENT: syscall.ENOENT, nfsv3.NFS3ERR_IO: syscall.EIO,
		nfsv3.NFS3ERR_ACCES: syscall.EACCES, nfsv3.NFS3ERR_EXIST: syscall.EEXIST, nfsv3.NFS3ERR_XDEV: syscall.EXDEV,
		nfsv3.NFS3ERR_NOTDIR: syscall.ENOTDIR, nfsv3.NFS3ERR_ISDIR: syscall.EISDIR, nfsv3.NFS3ERR_INVAL: syscall.EINVAL,
		nfsv3.NFS3ERR_FBIG: syscall.EFBIG, nfsv3.NFS3ERR_NOSPC: syscall.ENOSPC, nfsv3.NFS3ERR_ROFS: syscall.EROFS,
		nfsv3.NFS3ERR_MLINK: syscall.EMLINK, nfsv3.NFS3ERR_NAMETOOLONG: syscall.ENAMETOOLONG,
		nfsv3.NFS3ERR_NOTEMPTY: syscall.ENOTEMPTY, nfsv3.NFS3ERR_DQUOT: syscall.EDQUOT, nfsv3.NFS3ERR_STALE: syscall.ESTALE,
		nfsv3.NFS3ERR_BADHANDLE: syscall.ESTALE,
		nfsv3.NFS3ERR_NOTSUPP:   syscall.EOPNOTSUPP, nfsv3.NFS3ERR_BADTYPE: syscall.EINVAL, nfsv3.NFS3ERR_NOT_SYNC: vfs.ErrChanged,
	}[status]
	if !ok {
		return fmt.Errorf("NFS status %d", status)
	}
	return err
}

func timeOf(t nfsv3.Nfstime3) vfs.Time { return vfs.Unix(int64(t.Seconds), t.Nseconds) }

func nfsTime(t vfs.Time) nfsv3.Nfstime3 {
	sec, nsec := t.Unix()
	return nfsv3.Nfstime3{Seconds: uint32(min(max(sec, 0), math.MaxUint32)), Nseconds: nsec}
}

func attrOf(a *nfsv3.Fattr3) vfs.Attr {
	kind := map[nfsv3.Ftype3]vfs.Mode{
		nfsv3.NF3REG: vfs.TypeRegular, nfsv3.NF3DIR: vfs.TypeDir, nfsv3.NF3BLK: vfs.TypeBlock, nfsv3.NF3CHR: vfs.TypeChar,
		nfsv3.NF3LNK: vfs.TypeSymlink, nfsv3.NF3SOCK: vfs.TypeSocket, nfsv3.NF3FIFO: vfs.TypeFIFO,
	}[a.Type]
	return vfs.Attr{
		Ino: vfs.Ino(a.Fileid), Size: a.Size, Used: a.Used, Mode: kind | vfs.Mode(a.Mode), Nlink: a.Nlink,
		Atime: timeOf(a.Atime), Mtime: timeOf(a.Mtime), Ctime: timeOf(a.Ctime),
		Owner: vfs.Owner{UID: a.Uid, GID: a.Gid}, Device: vfs.Device{Major: a.Rdev.Specdata1, Minor: a.Rdev.Specdata2},
	}
}

// Sattr returns as much of set as a sattr3 holds.
func Sattr(set vfs.SetAttr) nfsv3.Sattr3 {
	s := nfsv3.Sattr3{
		Mode: &nfsv3.SetMode3_default{}, Uid: &nfsv3.SetUid3_default{}, Gid: &nfsv3.SetGid3_default{},
		Size: &nfsv3.SetSize3_default{}, Atime: &nfsv3.SetAtime_default{}, Mtime: &nfsv3.SetMtime_default{},
	}
	if set.Has(vfs.FieldMode) {
		s.Mode = &nfsv3.SetMode3_TRUE{Mode: uint32(set.Mode.Perm())}
	}
	if set.Has(vfs.FieldUID) {
		s.Uid = &nfsv3.SetUid3_TRUE{Uid: set.UID}
	}
	if set.Has(vfs.FieldGID) {
		s.Gid = &nfsv3.SetGid3_TRUE{Gid: set.GID}
	}
	if set.Has(vfs.FieldSize) {
		s.Size = &nfsv3.SetSize3_TRUE{Size: set.Size}
	}
	switch {
	case set.Has(vfs.FieldAtimeNow):
		s.Atime = &nfsv3.SetAtime_default{SetIt: nfsv3.SET_TO_SERVER_TIME}
	case set.Has(vfs.FieldAtime):
		s.Atime = &nfsv3.SetAtime_SET_TO_CLIENT_TIME{Atime: nfsTime(set.Atime)}
	}
	switch {
	case set.Has(vfs.FieldMtimeNow):
		s.Mtime = &nfsv3.SetMtime_default{SetIt: nfsv3.SET_TO_SERVER_TIME}
	case set.Has(vfs.FieldMtime):
		s.Mtime = &nfsv3.SetMtime_SET_TO_CLIENT_TIME{Mtime: nfsTime(set.Mtime)}
	}
	return s
}
