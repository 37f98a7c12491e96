// Package hostdir reads and edits a folder of this machine, for sources, publishers and attached directories.
package hostdir

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// TempPrefix begins the name of a file or a folder that is still being written.
const TempPrefix = ".wsfsd-tmp-"

// The ages past which a file cannot change again within one tick of its filesystem's clock.
const (
	settled       = 20 * time.Millisecond
	settledCoarse = 2*time.Second + settled // where times are whole seconds, as on FAT or over sshfs
)

// Stamp returns a text that changes whenever the file does, or "" if it changed too recently to tell.
func Stamp(st *unix.Stat_t, now time.Time) string {
	if age := now.Sub(time.Unix(st.Ctim.Unix())); age < settled || st.Ctim.Nsec == 0 && age < settledCoarse {
		return ""
	}
	b := make([]byte, 0, 64)
	for _, n := range [...]int64{int64(st.Ino), st.Size, st.Mtim.Nano(), st.Ctim.Nano()} {
		b = append(strconv.AppendInt(b, n, 32), '.') // A power of two needs no division.
	}
	return string(b)
}

// SafeStamp is Stamp for a file that may be the only copy of its bytes. Linux sets
// the times when a write begins, so it leaves time for a slow one to end.
func SafeStamp(st *unix.Stat_t, now time.Time) string { return Stamp(st, now.Add(-2*time.Second)) }

// TempName returns a new name beside another.
func TempName(name string) string { return path.Join(path.Dir(name), TempPrefix+rand.Text()) }

// Replace has fill make a file under a temporary name, and then renames it, making folders as needed.
func Replace(root *os.Root, name string, fill func(temp string) error) error {
	temp := TempName(name)
	err := fill(temp)
	if errors.Is(err, fs.ErrNotExist) {
		if err = root.MkdirAll(path.Dir(name), 0o777); err == nil {
			err = fill(temp)
		}
	}
	if err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		_ = root.Remove(temp) // It may never have been made.
	}
	return err
}

// Remove removes a file, if it is there, and the folders that this leaves empty.
func Remove(root *os.Root, name string) error {
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	Prune(root, path.Dir(name))
	return nil
}

// Prune removes a folder and those above it, as far as they are empty.
func Prune(root *os.Root, dir string) {
	for ; dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err != nil || !info.IsDir() || root.Remove(dir) != nil {
			return
		}
	}
}

// Real resolves the symlinks in as much of a path as exists.
func Real(name string) string {
	name, _ = filepath.Abs(name) // It fails only without a working directory, and then so does all else.
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	if dir := filepath.Dir(name); dir != name {
		return filepath.Join(Real(dir), filepath.Base(name))
	}
	return name
}

// Within reports whether a slash-separated name is dir or lies below it.
func Within(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, strings.TrimSuffix(dir, "/"))
	return ok && (rest == "" || rest[0] == '/')
}
