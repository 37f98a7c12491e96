// Package statedir names, claims and finds the directories in which servers
// keep their state.
package statedir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// formatFile marks a state directory, and is also its lock.
	formatFile = "wsfsd-state"
	format     = "wsfsd state 1\n"

	// lockWait covers a killed server, which holds its lock until it has been torn down.
	lockWait = time.Second
	// pollInterval is the pause between looks at a lock or a socket.
	pollInterval = 5 * time.Millisecond
)

// ErrLocked means that another process holds the directory.
var ErrLocked = errors.New("another wsfsd is using the state directory")

// Dir is the absolute path of a state directory.
type Dir string

// At returns the directory that a user named.
func At(path string) (Dir, error) {
	abs, err := filepath.Abs(path)
	return Dir(abs), err
}

// Socket returns the path of the control socket.
func (d Dir) Socket() string { return d.join("control.sock") }

// Sessions returns the folder of the session manager.
func (d Dir) Sessions() string { return d.join("sessions") }

// AdminKey returns the file that holds the admin key.
func (d Dir) AdminKey() string { return d.join("admin-key") }

// Attachments returns the folder that records the attached directories.
func (d Dir) Attachments() string { return d.join("attached") }

// NFSClients returns the folder that names the NFSv4 clients that have state to reclaim.
func (d Dir) NFSClients() string { return d.join("nfs-clients") }

// Cache returns the folder of the disposable blob cache.
func (d Dir) Cache() string { return d.join("cache") }

// Workspace returns the folder of one workspace.
func (d Dir) Workspace(name string) string { return filepath.Join(d.join("workspaces"), name) }

func (d Dir) join(name string) string { return filepath.Join(string(d), name) }

// Exists reports whether a server has ever claimed d.
func (d Dir) Exists() bool {
	_, err := os.Lstat(d.join(formatFile))
	return err == nil
}

// Vet returns the reason why Claim would refuse d, apart from its lock. It changes nothing.
func (d Dir) Vet() error {
	info, err := os.Stat(string(d))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is not a directory", d)
	}
	if uid := info.Sys().(*syscall.Stat_t).Uid; int(uid) != os.Geteuid() {
		return fmt.Errorf("the state directory %s belongs to another user (uid %d)", d, uid)
	}
	found, err := os.ReadFile(d.join(formatFile))
	switch {
	case err == nil && string(found) == format:
		return nil
	case err == nil && !strings.HasPrefix(format, string(found)):
		return fmt.Errorf("the state directory %s has the format %.40q, and this wsfsd reads %q",
			d, strings.TrimSpace(string(found)), strings.TrimSpace(format))
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return d.vetUnused()
}

// vetUnused accepts an empty folder, the top of a fresh disk, and what a crash
// during the first Claim leaves.
func (d Dir) vetUnused() error {
	entries, err := os.ReadDir(string(d))
	if err != nil {
		return err
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != formatFile && e.Name() != "lost+found" }) {
		return fmt.Errorf("%s is not empty, and is not a wsfsd state directory", d)
	}
	return nil
}

// Claim makes d if need be, makes it private, and locks it until the returned file is closed.
func (d Dir) Claim(ctx context.Context) (*os.File, error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, err
	}
	if err := d.Vet(); err != nil {
		return nil, err
	}
	if err := os.Chmod(string(d), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(d.join(formatFile), os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	if err = d.lock(ctx, file); err == nil {
		err = d.stamp(file)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func (d Dir) lock(ctx context.Context, file *os.File) error {
	for start := time.Now(); ; {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return os.NewSyscallError("flock", err)
		}
		if time.Since(start) > lockWait {
			return fmt.Errorf("%w %s", ErrLocked, d)
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

// stamp makes the format durable before anything else is stored in d.
func (d Dir) stamp(file *os.File) error {
	info, err := file.Stat()
	if err != nil || info.Size() == int64(len(format)) {
		return err
	}
	if _, err := file.WriteAt([]byte(format), 0); err != nil {
		return err
	}
	return errors.Join(file.Sync(), syncDir(string(d)), syncDir(filepath.Dir(string(d))))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil // a parent that we may enter but not read was not made by us
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pollInterval):
		return nil
	}
}
