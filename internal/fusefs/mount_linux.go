package fusefs

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
)

// Mount is a session that is mounted on a directory of this machine.
type Mount struct {
	dir, fusermount string
	end             func() // may be called again
	ended           chan struct{}
}

// MountSession mounts s on dir, which is absolute. Only this process's user can
// use the mount, unless allowOther is set.
func MountSession(s *session.Session, dir string, allowOther bool, log *slog.Logger) (*Mount, error) {
	fusermount, err := exec.LookPath("fusermount3")
	if err != nil {
		return nil, errors.New("fusermount3 is missing: install the package fuse3")
	}
	var opts Options
	flags := "default_permissions,noatime,subtype=wsfsd,fsname=" + s.Name()
	if allowOther {
		flags += ",allow_other"
	} else if os.Getuid() != 0 {
		opts.Squash = &Squash{Shown: vfs.Owner{UID: uint32(os.Getuid()), GID: uint32(os.Getgid())}, Stored: s.Info().Owner}
	}
	if vfs.IsReadOnly(s.FS()) {
		flags += ",ro"
	}
	helper := exec.Command(fusermount, "-o", flags, "--", dir)
	helper.Env = []string{"_FUSE_COMMFD=3"}
	devices, err := Receive(helper)
	if err != nil {
		return nil, err
	}

	m, server := &Mount{dir: dir, fusermount: fusermount, ended: make(chan struct{})}, NewServer()
	fsys, unfollow := s.Follow(server.Invalidate)
	if err := server.Serve(devices[0], fsys, opts, log); err != nil {
		unfollow()
		return nil, errors.Join(err, m.unmount("-uz"))
	}
	dismiss, err := m.startWatchdog()
	if err != nil {
		unfollow()
		return nil, errors.Join(err, m.unmount("-uz"))
	}
	m.end = sync.OnceFunc(func() {
		dismiss()
		unfollow()
		close(m.ended)
	})
	go func() { // for a user who unmounts it by hand
		select {
		case <-server.Done():
			m.end()
		case <-m.ended:
		}
	}()
	return m, nil
}

// startWatchdog starts a shell that unmounts once this process has died, however
// it does. fusermount's auto_unmount would not: it takes a cached answer for a live server.
func (m *Mount) startWatchdog() (dismiss func(), err error) {
	watchdog := exec.Command("/bin/sh", "-c", `read -r _; exec "$0" -uzq -- "$1"`, m.fusermount, m.dir)
	watchdog.Dir, watchdog.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	if _, err = watchdog.StdinPipe(); err == nil {
		err = watchdog.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the mount's watchdog: %w", err)
	}
	return func() {
		_ = watchdog.Process.Kill()
		_ = watchdog.Wait()
	}, nil
}

func (m *Mount) unmount(how string) error {
	return runHelper(exec.Command(m.fusermount, how, "--", m.dir))
}

// Ended reports whether the mount has gone.
func (m *Mount) Ended() bool {
	select {
	case <-m.ended:
		return true
	default:
		return false
	}
}

// Unmount fails if the mount is in use, unless force is set. Then what is open in it gives ESTALE.
func (m *Mount) Unmount(force bool) error {
	if m.Ended() {
		return nil
	}
	how := "-u"
	if force {
		how = "-uz"
	}
	err := m.unmount(how)
	if err == nil || force {
		m.end()
	}
	return err
}
