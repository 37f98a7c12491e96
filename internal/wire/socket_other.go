//go:build !linux

package wire

import "golang.org/x/sys/unix"

const canGoDirect = false

func receive(fd uintptr, p []byte, _ bool) (int, error) { return unix.Read(int(fd), p) }

func transmit(fd uintptr, p []byte) (int, error) { return unix.Write(int(fd), p) }

type vector struct{}

func (*vector) transmit(fd uintptr, pieces [][]byte, _ bool) (int, error) {
	return unix.SendmsgBuffers(int(fd), pieces, nil, nil, 0)
}

func hungUp(fd uintptr) bool {
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLHUP}}, 0)
	return n > 0
}
