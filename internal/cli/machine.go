package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/internal/server"
	"github.com/wsfsd/wsfsd/internal/wire"
)

// lowDisk is the free space below which doctor warns.
const lowDisk = 1 << 30

// examineDisk looks at the state directory, or at the folder in which it would be made.
func examineDisk(state string) finding {
	const check, elsewhere = "state", "Pass --state with a directory on a local disk with room."
	dir := state
	for !isDir(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	var stat unix.Statfs_t
	if err := errors.Join(unix.Access(dir, unix.W_OK), unix.Statfs(dir, &stat)); err != nil {
		return problem(check, failed, fmt.Errorf("cannot write to %s: %w", dir, err), elsewhere)
	}
	const tmpfsMagic = 0x01021994
	switch free := stat.Bavail * uint64(stat.Bsize); {
	case free < lowDisk:
		return problem(check, warned, fmt.Errorf("%s has only %s free", state, humanize.IBytes(free)), elsewhere)
	case stat.Type == tmpfsMagic:
		return problem(check, warned, fmt.Errorf("%s is in memory, so its sessions end with the machine", state), elsewhere)
	default:
		return fine(check, "%s, with %s free", state, humanize.IBytes(free))
	}
}

func examineFileLimit() finding {
	const check = "open files"
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return problem(check, warned, err, "")
	}
	if limit.Max < wire.MaxConns {
		return problem(check, warned, fmt.Errorf("the hard limit of %d bounds the number of clients", limit.Max),
			"Raise it, as with LimitNOFILE=65536 in a systemd unit.")
	}
	return fine(check, "up to %d", limit.Max)
}

// examineClient says whether this machine could itself mount a session. Serving does not need that.
func examineClient(fsType string) finding {
	check := fsType + " client"
	const scope = " Only the lines of mount-cmd need it, and only where they are run."
	loaded, _ := os.ReadFile("/proc/filesystems") // without it, the modules decide
	if !slices.Contains(strings.Fields(string(loaded)), fsType) && !hasModule(fsType) {
		return problem(check, warned, fmt.Errorf("this kernel has no %s filesystem", fsType), "Install the kernel's modules."+scope)
	}
	return fine(check, "this machine can mount it")
}

func hasModule(fsType string) bool {
	var name unix.Utsname
	if unix.Uname(&name) != nil {
		return false
	}
	aliases, _ := os.ReadFile(filepath.Join("/lib/modules", unix.ByteSliceToString(name.Release[:]), "modules.alias")) // no file, no modules
	return strings.Contains(string(aliases), "alias fs-"+fsType+" ")
}

// examineFUSE looks at the device that both wsfsd mount and the sandbox need.
func examineFUSE() finding {
	const check = "fuse"
	if err := unix.Access("/dev/fuse", unix.R_OK|unix.W_OK); err != nil {
		return problem(check, warned, fmt.Errorf("cannot use /dev/fuse: %w", err),
			"As root: modprobe fuse; chmod 666 /dev/fuse. A container needs --device /dev/fuse.\nOnly mount, run and commit --check need it.")
	}
	if _, err := exec.LookPath("fusermount3"); err != nil {
		return problem(check, warned, errors.New("fusermount3 is missing"), "Install the package fuse3. Only mount needs it.")
	}
	return fine(check, "/dev/fuse and fusermount3 are there")
}

func examineSandbox(ctx context.Context) finding {
	const check = "sandbox"
	if err := server.CheckSandbox(ctx); err != nil {
		return problem(check, warned, err, "It needs bubblewrap, /dev/fuse and user namespaces: see run.md in the manual.\nOnly run and commit --check need it.")
	}
	return fine(check, "a command ran in it")
}
