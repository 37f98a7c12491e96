package vfs_test

import (
	"io/fs"
	"math"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
)

func TestTimeRoundsDownAndClamps(t *testing.T) {
	sec, nsec := vfs.Unix(-2, 999_999_999).Unix()
	equal(t, [2]int64{sec, int64(nsec)}, [2]int64{-2, 999_999_999})
	equal(t, vfs.Unix(math.MaxInt64, math.MaxUint32).Time().UTC().Year(), 2262)
	equal(t, vfs.Unix(math.MinInt64, 0).Time().UTC().Year(), 1677)
}

func TestFileMode(t *testing.T) {
	for mode, want := range map[vfs.Mode]fs.FileMode{
		vfs.TypeRegular | 0o6751: fs.ModeSetuid | fs.ModeSetgid | 0o751,
		vfs.TypeDir | 0o1000:     fs.ModeDir | fs.ModeSticky,
		vfs.TypeSymlink:          fs.ModeSymlink,
		vfs.TypeFIFO:             fs.ModeNamedPipe,
		vfs.TypeSocket:           fs.ModeSocket,
		vfs.TypeBlock:            fs.ModeDevice,
		vfs.TypeChar:             fs.ModeDevice | fs.ModeCharDevice,
	} {
		equal(t, mode.FileMode(), want)
	}
}
