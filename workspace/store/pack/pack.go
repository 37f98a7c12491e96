// Package pack reads and writes git's pack files (gitformat-pack(5)).
//
// go-git's reader is not safe for concurrent use, loads whole indexes and holds
// large deltas in memory, so reading is done here.
package pack

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/wsfsd/wsfsd/workspace/internal/clock"
	"github.com/wsfsd/wsfsd/workspace/internal/tempfile"
)

const (
	hashLen   = len(plumbing.ZeroHash)
	headerLen = 12
	packMagic = "PACK\x00\x00\x00\x02"
)

// ErrCorrupt is wrapped by every error about malformed data.
var ErrCorrupt = errors.New("corrupt git data")

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

// Header describes an object.
type Header struct {
	Type plumbing.ObjectType
	Size int64
}

// Object is an object with its content. Data is nil only if it was not read.
type Object struct {
	Header
	Data []byte
}

// Decode fills in one of go-git's types. It fails if that is not the object's.
func (o Object) Decode(into object.Object) error {
	var raw plumbing.MemoryObject
	raw.SetType(o.Type)
	if _, err := raw.Write(o.Data); err != nil {
		return err
	}
	return into.Decode(&raw)
}

// Scratch is the working space that readers and builders share.
type Scratch struct {
	dir     string
	bases   *clock.Cache[place, Object]
	inline  int64 // the largest delta base that is held in memory
	readers atomic.Uint64
}

// place names an entry without keeping its pack open.
type place struct {
	reader uint64
	offset int64
}

// TempFile returns an open file that has no name.
func (s *Scratch) TempFile() (*os.File, error) { return tempfile.New(s.dir) }

// NewScratch keeps up to memory bytes of delta bases. What is too large for
// memory goes to unlinked files in dir.
func NewScratch(dir string, memory int64) *Scratch {
	return &Scratch{dir: dir, bases: clock.New[place, Object](memory), inline: min(memory/4, 8<<20)}
}
