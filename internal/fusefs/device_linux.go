package fusefs

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// Receive runs a helper that mounts FUSE, and returns the descriptors that it
// sent over the socket that it has as descriptor 3.
func Receive(helper *exec.Cmd) ([]int, error) {
	const most = 8
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	defer unix.Close(pair[0])
	theirs := os.NewFile(uintptr(pair[1]), "socket")
	defer theirs.Close()
	helper.ExtraFiles = []*os.File{theirs}
	if err := runHelper(helper); err != nil {
		return nil, err
	}
	rights := make([]byte, unix.CmsgSpace(4*most))
	_, n, _, _, err := unix.Recvmsg(pair[0], make([]byte, 1), rights, unix.MSG_CMSG_CLOEXEC|unix.MSG_DONTWAIT)
	if err != nil {
		return nil, os.NewSyscallError("recvmsg", err)
	}
	messages, err := unix.ParseSocketControlMessage(rights[:n])
	if err != nil || len(messages) != 1 {
		return nil, errors.Join(fmt.Errorf("%s sent no descriptor", helper.Args[0]), err)
	}
	return unix.ParseUnixRights(&messages[0])
}

// runHelper fails with what the program printed, if anything.
func runHelper(cmd *exec.Cmd) error {
	out, err := cmd.CombinedOutput()
	if out = bytes.TrimSpace(out); err != nil && len(out) > 0 {
		return errors.New(string(out))
	}
	return err
}
