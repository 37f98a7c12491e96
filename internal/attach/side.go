package attach

import (
	"crypto/sha256"
	"io"
	"strings"
	"sync"

	"github.com/wsfsd/wsfsd/vfs"
)

// side is the directory or the session.
type side interface {
	// at returns the file or symlink at path. It is absent if a symlink is on the way there.
	at(path string) (source, error)
	// put makes path hold src, or nothing if that is absent, and returns what it wrote.
	put(path string, src source) (version, error)
}

// source is a file's bytes or a symlink's target. With a zero mode it is absent.
type source struct {
	mode vfs.Mode
	open func() (io.ReadCloser, error)
}

// version identifies what a path holds. The zero value is nothing.
type version struct {
	Mode vfs.Mode
	Sum  [sha256.Size]byte
}

func (v version) exists() bool { return v.Mode != 0 }

// same compares as git does: of the permissions, only a file's owner's right to execute counts.
func (v version) same(o version) bool {
	return v.Sum == o.Sum && v.Mode.Type() == o.Mode.Type() && (v.Mode.IsSymlink() || v.Mode&0o100 == o.Mode&0o100)
}

type copyBuffer [128 << 10]byte

var buffers = sync.Pool{New: func() any { return new(copyBuffer) }}

func (s source) copyTo(w io.Writer) (version, error) {
	if s.mode == 0 {
		return version{}, nil
	}
	r, err := s.open()
	if err != nil {
		return version{}, err
	}
	defer r.Close()
	sum := sha256.New()
	buf := buffers.Get().(*copyBuffer)
	defer buffers.Put(buf)
	// A file's own WriteTo would make a buffer of its own.
	_, err = io.CopyBuffer(io.MultiWriter(w, sum), struct{ io.Reader }{r}, buf[:])
	return version{s.mode, [sha256.Size]byte(sum.Sum(nil))}, err
}

func (s source) hash() (version, error) { return s.copyTo(io.Discard) }

func (s source) target() (string, version, error) {
	var target strings.Builder
	v, err := s.copyTo(&target)
	return target.String(), v, err
}

func versionAt(s side, path string) (version, error) {
	src, err := s.at(path)
	if err != nil {
		return version{}, err
	}
	return src.hash()
}
