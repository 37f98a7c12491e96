package protonfs

import (
	"errors"
	"syscall"

	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/vfs"
)

// statusError is a failure that the protocol itself finds.
type statusError nfs.NFSStatus

func (e statusError) Error() string { return nfs.NFSStatus(e).String() }

const (
	errBadHandle = statusError(nfs.NFSStatusBadHandle)
	errBadType   = statusError(nfs.NFSStatusBadType)
	errStale     = statusError(nfs.NFSStatusStale)
	errTooSmall  = statusError(nfs.NFSStatusTooSmall)
)

// statusOf translates an error, and reports whether it was an expected one.
// NFSv4 has the same numbers.
func statusOf(err error) (status nfs.NFSStatus, expected bool) {
	switch e := err.(type) { //nolint:errorlint // Expected failures are bare, and errors.As would allocate.
	case statusError:
		return nfs.NFSStatus(e), true
	case syscall.Errno:
		return errnoStatus(e)
	}
	if errors.Is(err, vfs.ErrChanged) {
		return nfs.NFSStatusNotSync, true
	}
	// A full disk is worth telling the client, whatever wraps it.
	if errors.Is(err, syscall.ENOSPC) {
		return nfs.NFSStatusNoSPC, false
	}
	return nfs.NFSStatusIO, false
}

func errnoStatus(errno syscall.Errno) (status nfs.NFSStatus, expected bool) {
	switch errno {
	case syscall.EPERM:
		return nfs.NFSStatusPerm, true
	case syscall.ENOENT:
		return nfs.NFSStatusNoEnt, true
	case syscall.EACCES:
		return nfs.NFSStatusAccess, true
	case syscall.EEXIST:
		return nfs.NFSStatusExist, true
	case syscall.EXDEV:
		return nfs.NFSStatusXDev, true
	case syscall.ENOTDIR:
		return nfs.NFSStatusNotDir, true
	case syscall.EISDIR:
		return nfs.NFSStatusIsDir, true
	case syscall.EINVAL:
		return nfs.NFSStatusInval, true
	case syscall.EFBIG:
		return nfs.NFSStatusFBig, true
	case syscall.ENOSPC:
		return nfs.NFSStatusNoSPC, true
	case syscall.EROFS:
		return nfs.NFSStatusROFS, true
	case syscall.EMLINK:
		return nfs.NFSStatusMlink, true
	case syscall.ENAMETOOLONG:
		return nfs.NFSStatusNameTooLong, true
	case syscall.ENOTEMPTY:
		return nfs.NFSStatusNotEmpty, true
	case syscall.EDQUOT:
		return nfs.NFSStatusDQuot, true
	case syscall.ESTALE:
		return nfs.NFSStatusStale, true
	case syscall.EOPNOTSUPP:
		return nfs.NFSStatusNotSupp, true
	}
	return nfs.NFSStatusIO, false
}
