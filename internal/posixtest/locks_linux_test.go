package posixtest

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// lockCall is a call of flock(2) if Flock is set, and otherwise of fcntl(2). It is also its own result.
type lockCall struct {
	Flock int
	Cmd   int
	Range unix.Flock_t
	Errno unix.Errno
}

func (c lockCall) on(f *os.File) lockCall {
	if c.Flock != 0 {
		errors.As(unix.Flock(int(f.Fd()), c.Flock), &c.Errno)
	} else {
		errors.As(unix.FcntlFlock(f.Fd(), c.Cmd, &c.Range), &c.Errno)
	}
	return c
}

func flock(how int) lockCall { return lockCall{Flock: how | unix.LOCK_NB} }

func fcntl(cmd int, kind int16, start, length int64) lockCall {
	return lockCall{Cmd: cmd, Range: unix.Flock_t{Type: kind, Start: start, Len: length}}
}

func setlk(kind int16, start, length int64) lockCall { return fcntl(unix.F_SETLK, kind, start, length) }

// serveLocks makes the calls that arrive on standard input.
func serveLocks(name string) {
	f, err := os.OpenFile(name, os.O_RDWR, 0)
	for in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); err == nil; {
		var call lockCall
		if err = in.Decode(&call); err == nil {
			err = out.Encode(call.on(f))
		}
	}
	if !errors.Is(err, io.EOF) {
		log.Fatal(err)
	}
	f.Close()
}

// peer starts a second process with the file open. After kill it has gone.
func (d *dir) peer(name string) (call func(lockCall) lockCall, kill func()) {
	d.Helper()
	cmd := exec.Command("/proc/self/exe", "-lock-peer", name)
	cmd.Stderr = os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	d.ok(inErr, outErr, cmd.Start())
	kill = func() {
		_ = cmd.Process.Kill() // fails only if it has gone already
		_ = cmd.Wait()
	}
	d.Cleanup(kill)
	in, out := json.NewEncoder(stdin), json.NewDecoder(stdout)
	return func(call lockCall) lockCall {
		d.Helper()
		d.ok(in.Encode(call))
		d.ok(out.Decode(&call))
		return call
	}, kill
}

func (d *dir) granted(c lockCall) {
	d.Helper()
	if c.Errno != 0 {
		d.Fatalf("got %+v, want it granted", c)
	}
}

func (d *dir) refused(c lockCall) {
	d.Helper()
	if c.Errno != unix.EAGAIN {
		d.Fatalf("got %+v, want EAGAIN", c)
	}
}

func flockExcludesOtherProcesses(d *dir) {
	f := d.open("f", createFlags)
	other, kill := d.peer("f")
	d.granted(lockCall{Flock: unix.LOCK_EX}.on(f)) // would wait, as flock(1) does
	d.refused(other(flock(unix.LOCK_EX)))
	d.refused(other(flock(unix.LOCK_SH)))
	d.granted(flock(unix.LOCK_UN).on(f))
	d.granted(flock(unix.LOCK_SH).on(f))
	d.granted(other(flock(unix.LOCK_SH)))
	d.refused(other(flock(unix.LOCK_EX)))
	d.ok(f.Close())
	d.granted(other(flock(unix.LOCK_EX)))
	f = d.open("f", os.O_RDWR)
	d.refused(flock(unix.LOCK_SH).on(f))
	kill()
	d.granted(flock(unix.LOCK_EX).on(f))
	d.refused(flock(unix.LOCK_EX).on(d.open("f", os.O_RDWR))) // it belongs to the open file, not the process
}

func rangeLocksExcludeOtherProcesses(d *dir) {
	f := d.open("f", createFlags)
	other, kill := d.peer("f")
	d.granted(fcntl(unix.F_SETLKW, unix.F_WRLCK, 10, 10).on(f))
	d.granted(setlk(unix.F_RDLCK, 1<<40, 0).on(f))
	d.refused(other(setlk(unix.F_RDLCK, 19, 1)))
	d.refused(other(setlk(unix.F_WRLCK, 1<<50, 1)))
	d.granted(other(setlk(unix.F_RDLCK, 20, 0)))
	equal(d, "the lock in the way", other(fcntl(unix.F_GETLK, unix.F_RDLCK, 0, 0)).Range,
		unix.Flock_t{Type: unix.F_WRLCK, Start: 10, Len: 10, Pid: int32(os.Getpid())})
	equal(d, "a free range", other(fcntl(unix.F_GETLK, unix.F_WRLCK, 0, 10)).Range.Type, unix.F_UNLCK)
	equal(d, "one's own range", fcntl(unix.F_GETLK, unix.F_WRLCK, 10, 10).on(f).Range.Type, unix.F_UNLCK)

	d.granted(setlk(unix.F_UNLCK, 14, 2).on(f))
	d.granted(other(setlk(unix.F_WRLCK, 14, 2)))
	d.refused(other(setlk(unix.F_WRLCK, 13, 2)))
	d.ok(tryOpen("f", os.O_RDONLY)) // closing any descriptor ends the process's locks
	d.granted(other(setlk(unix.F_WRLCK, 0, 0)))
	d.refused(setlk(unix.F_RDLCK, 5, 1).on(f))
	kill()
	d.granted(setlk(unix.F_WRLCK, 0, 0).on(f))
}

// SQLite asks this before it opens a database in WAL mode.
func freeRangeIsReportedFree(d *dir) {
	f := d.open("f", createFlags)
	lock := unix.Flock_t{Type: unix.F_WRLCK, Len: 1}
	d.ok(unix.FcntlFlock(f.Fd(), unix.F_GETLK, &lock))
	equal(d, "the lock in the way", lock.Type, unix.F_UNLCK)
}
