package runtime

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/internal/fusefs"
	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
)

const (
	// homeName is the folder under vfs.Private that is HOME.
	homeName = "home"
	// unmountTime bounds the wait for a namespace to go, which a process that has entered it from outside could prevent.
	unmountTime = 5 * time.Second
)

// namespace is a user and a mount namespace in which a session is mounted. No
// process stays in it. Two descriptors keep it, so it cannot outlast this process.
type namespace struct {
	nsenter     string
	user, mount int
	home        vfs.Ino // zero if the session is read-only: then HOME is in memory
	servers     []*fusefs.Server
	unfollow    func()
}

// findHome returns the session's HOME, and makes it if need be.
func findHome(s *session.Session) (vfs.Ino, error) {
	fsys, c := s.FS(), &vfs.Caller{Owner: s.Info().Owner, Trusted: true, Private: true}
	if vfs.IsReadOnly(fsys) {
		return 0, nil
	}
	_, err := fsys.Create(c, vfs.Private, homeName, vfs.NewNode{Mode: vfs.TypeDir | 0o700})
	home, _, lookupErr := fsys.Lookup(c, vfs.Private, homeName)
	if lookupErr != nil {
		return 0, fmt.Errorf("make its HOME: %w", errors.Join(err, lookupErr))
	}
	return home.Ino, nil
}

func newNamespace(s *session.Session, home vfs.Ino, log *slog.Logger) (*namespace, error) {
	nsenter, err := exec.LookPath("nsenter")
	if err != nil {
		return nil, errors.New("nsenter is missing: install the package util-linux")
	}
	uid, gid := os.Getuid(), os.Getgid()
	squash := &fusefs.Squash{Shown: vfs.Owner{UID: uint32(uid), GID: uint32(gid)}, Stored: s.Info().Owner}
	helper := &exec.Cmd{Path: "/proc/self/exe", Args: []string{stageProgram, stageWork}, Dir: "/", SysProcAttr: &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
	}}
	mounts := []fusefs.Options{{Squash: squash}}
	if home != 0 {
		helper.Args, mounts = append(helper.Args, stageHome), append(mounts, fusefs.Options{Root: home, Private: true, Squash: squash})
	}
	fds, err := fusefs.Receive(helper)
	if err != nil && helper.Process == nil {
		return nil, fmt.Errorf("make a user namespace, which a sysctl or a container may forbid: %w", err)
	} else if err != nil {
		return nil, err
	}

	n := &namespace{nsenter: nsenter, user: fds[0], mount: fds[1], home: home}
	for range mounts {
		n.servers = append(n.servers, fusefs.NewServer())
	}
	// The two trees share no node, so neither mount needs to hear of the other's changes.
	fsys, unfollow := s.Follow(func(stale session.Stale) {
		for _, server := range n.servers {
			server.Invalidate(stale)
		}
	})
	n.unfollow = unfollow
	for i, server := range n.servers {
		err = errors.Join(err, server.Serve(fds[2+i], fsys, mounts[i], log.With("session", s.Name())))
	}
	if err != nil {
		n.close()
		return nil, err
	}
	return n, nil
}

// command returns a process that runs argv in the namespace, with an empty environment.
func (n *namespace) command(argv []string) *exec.Cmd {
	for _, server := range n.servers {
		server.Settle()
	}
	fd := func(n int) string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), n) }
	cmd := exec.Command(n.nsenter, append([]string{"--preserve-credentials", "--user=" + fd(n.user), "--mount=" + fd(n.mount), "--"}, argv...)...)
	cmd.Env, cmd.SysProcAttr = []string{}, &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (n *namespace) close() {
	unix.Close(n.mount)
	unix.Close(n.user)
	n.unfollow()
	for _, server := range n.servers {
		select {
		case <-server.Done():
		case <-time.After(unmountTime):
		}
	}
}
