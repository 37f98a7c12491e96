package msg

import (
	"syscall"

	"github.com/hugelgupf/p9/linux"
)

// errnos pairs the host's errors with Linux's numbers for them, which are the protocol's.
var errnos = [...]struct {
	host syscall.Errno
	wire linux.Errno
}{
	{syscall.ENOENT, linux.ENOENT},
	{syscall.ENODATA, linux.ENODATA},
	{syscall.EEXIST, linux.EEXIST},
	{syscall.E2BIG, linux.E2BIG},
	{syscall.EACCES, linux.EACCES},
	{syscall.EAGAIN, linux.EAGAIN},
	{syscall.EBADF, linux.EBADF},
	{syscall.EBUSY, linux.EBUSY},
	{syscall.EDQUOT, linux.EDQUOT},
	{syscall.EFBIG, linux.EFBIG},
	{syscall.EINVAL, linux.EINVAL},
	{syscall.EIO, linux.EIO},
	{syscall.EISDIR, linux.EISDIR},
	{syscall.ELOOP, linux.ELOOP},
	{syscall.EMFILE, linux.EMFILE},
	{syscall.EMLINK, linux.EMLINK},
	{syscall.ENAMETOOLONG, linux.ENAMETOOLONG},
	{syscall.ENOLCK, linux.ENOLCK},
	{syscall.ENOMEM, linux.ENOMEM},
	{syscall.ENOSPC, linux.ENOSPC},
	{syscall.ENOTDIR, linux.ENOTDIR},
	{syscall.ENOTEMPTY, linux.ENOTEMPTY},
	{syscall.EOPNOTSUPP, linux.EOPNOTSUPP},
	{syscall.EOVERFLOW, linux.EOVERFLOW},
	{syscall.EPERM, linux.EPERM},
	{syscall.EPROTO, linux.EPROTO},
	{syscall.ERANGE, linux.ERANGE},
	{syscall.EROFS, linux.EROFS},
	{syscall.ESTALE, linux.ESTALE},
	{syscall.EXDEV, linux.EXDEV},
}

// Errno returns the number of an expected failure, which is a bare errno.
func Errno(err error) (linux.Errno, bool) {
	host, _ := err.(syscall.Errno) //nolint:errorlint // a wrapped errno is the server's trouble, not the client's
	for _, e := range &errnos {
		if e.host == host {
			return e.wire, true
		}
	}
	return linux.EIO, false
}

// HostError undoes Errno.
func HostError(number linux.Errno) error {
	for _, e := range &errnos {
		if e.wire == number {
			return e.host
		}
	}
	return number
}
