package runtime

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// The stage is a tmpfs, in a mount namespace of its own, that holds what
// bubblewrap binds. It covers a folder that every host has and no sandbox is shown.
const (
	stage     = "/sys"
	stageWork = stage + "/work"
	stageHome = stage + "/home"

	// stageProgram is the name under which this program starts itself in the new namespaces.
	stageProgram = "wsfsd-stage"
)

// A Go program cannot enter a user namespace, so it starts itself in one. Doing
// the work here spares every program that uses a Sandbox a call in its main.
func init() {
	if len(os.Args) < 2 || os.Args[0] != stageProgram {
		return
	}
	if err := setStage(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// sandboxOwner is who a command seems to be. It is never root, since tar and the
// like would then expect to be able to give files away.
func sandboxOwner() (uid, gid int) {
	if os.Getuid() == 0 {
		return 1000, 1000
	}
	return os.Getuid(), os.Getgid()
}

// etcFiles stand in for the host's, which name its users and machines.
func etcFiles() map[string]string {
	uid, gid := sandboxOwner()
	return map[string]string{
		"passwd": fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n", sandboxUser, uid, gid, SandboxHome),
		"group":  fmt.Sprintf("%s:x:%d:\nnogroup:x:65534:\n", sandboxUser, gid),
		"hosts":  "127.0.0.1 localhost " + sandboxUser + "\n::1 localhost\n",
	}
}

// setStage mounts FUSE on each of dirs. It sends the user namespace, the mount
// namespace and the devices over descriptor 3, and they last while the receiver keeps them.
func setStage(dirs []string) error {
	const flags = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOATIME
	if err := unix.Mount("stage", stage, "tmpfs", flags, "mode=0700"); err != nil {
		return fmt.Errorf("mount in a user namespace, which AppArmor or a container may forbid: %w", err)
	}
	for name, content := range etcFiles() {
		if err := os.WriteFile(filepath.Join(stage, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	for _, dir := range []string{stageWork, stageHome} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	var fds []int
	for _, path := range []string{"/proc/self/ns/user", "/proc/self/ns/mnt"} {
		fd, err := unix.Open(path, unix.O_RDONLY, 0)
		if err != nil {
			return fmt.Errorf("open %s: %w", path, err)
		}
		fds = append(fds, fd)
	}
	for _, dir := range dirs {
		// The kernel takes only a descriptor that was opened inside the user namespace.
		fd, err := unix.Open("/dev/fuse", unix.O_RDWR, 0)
		if err != nil {
			return fmt.Errorf("open /dev/fuse, which must exist with mode 0666: %w", err)
		}
		options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=%d,group_id=%d,default_permissions", fd, os.Getuid(), os.Getgid())
		if err := unix.Mount("wsfsd", dir, "fuse.wsfsd", flags, options); err != nil {
			return fmt.Errorf("mount FUSE: %w", err)
		}
		fds = append(fds, fd)
	}
	return unix.Sendmsg(3, []byte{0}, unix.UnixRights(fds...), nil, 0)
}
