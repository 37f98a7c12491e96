package wire

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An ordinary system call wakes the runtime's monitor thread if the process
// was idle, which for a lone request costs as much as the call. So short
// calls are made raw. Long calls and long runs of calls
// are not, since the monitor is what keeps those from holding up other work.

// canGoDirect is whether receive waits without the runtime's knowledge.
const canGoDirect = true

// receive reads from a socket.
func receive(fd uintptr, p []byte, short bool) (int, error) {
	if !short {
		return unix.Read(int(fd), p)
	}
	return result(unix.RawSyscall6(unix.SYS_RECVFROM, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), 0, 0, 0))
}

// transmit writes to a socket.
func transmit(fd uintptr, p []byte) (int, error) {
	if len(p) <= smallSize {
		const flags = unix.MSG_NOSIGNAL | unix.MSG_DONTWAIT
		if n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), flags, 0, 0); errno == 0 {
			return int(n), nil
		}
	}
	return unix.Write(int(fd), p) // on a direct socket it can wait
}

// vector is the memory that a gathering write reuses.
type vector struct{ iov []unix.Iovec }

// transmit writes pieces that are not empty. With more, they may wait for what follows.
func (v *vector) transmit(fd uintptr, pieces [][]byte, more bool) (int, error) {
	for _, p := range pieces {
		iov := unix.Iovec{Base: &p[0]}
		iov.SetLen(len(p))
		v.iov = append(v.iov, iov)
	}
	msg := unix.Msghdr{Iov: &v.iov[0]}
	msg.SetIovlen(len(v.iov))
	flags := uintptr(unix.MSG_NOSIGNAL)
	if more {
		flags |= unix.MSG_MORE
	}
	n, err := result(unix.Syscall(unix.SYS_SENDMSG, fd, uintptr(unsafe.Pointer(&msg)), flags))
	v.iov = slices.Delete(v.iov, 0, len(v.iov))
	return n, err
}

func hungUp(fd uintptr) bool {
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}, 0)
	return n > 0
}

func result(n, _ uintptr, errno unix.Errno) (int, error) {
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
