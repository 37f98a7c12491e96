package gitdir

import (
	"crypto/sha1"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/workspace"
)

// The layout of an entry, from gitformat-index(5).
const (
	hashLen  = len(workspace.Hash{})
	statLen  = 36 // of the stat data, which the mode splits in two
	modeAt   = 24
	mtimeAt  = 8
	fixedLen = statLen + 4 + hashLen + 2

	flagExtended = 1 << 14
	stageMask    = 3 << 12
	nameMask     = 1<<12 - 1
	intentToAdd  = 1 << 13 // in the extended flags
	skipWorkTree = 1 << 14 // likewise

	monitorVersion = 2
	// maxNames bounds what version 4, where names share their starts, can unfold to.
	maxNames = 1 << 30
)

// Index is git's index, with the extensions that spare git a walk of the work
// tree. go-git neither reads nor writes those.
type Index struct {
	entries   []entry
	token     string          // FSMN: when the entries that are not suspect matched their files
	untracked *untrackedCache // UNTR
	cacheTree []byte          // TREE
	resolved  []byte          // REUC
}

type entry struct {
	path string
	workspace.Entry
	stat            [statLen]byte // zeros have git compare the content
	flags, extended uint16
	suspect         bool // git must look at the file, whatever the hook says
}

// DecodeIndex reads versions 2 to 4, or returns ErrIndex. It leaves the checksum to git.
func DecodeIndex(data []byte) (*Index, error) {
	r := reader{rest: data[:max(len(data)-hashLen, 0)]}
	magic, version, count := string(r.take(4)), r.uint(4), int(r.uint(4))
	if magic != "DIRC" || version < 2 || version > 4 || count > len(r.rest)/fixedLen {
		return nil, ErrIndex
	}
	x := &Index{entries: make([]entry, count)}
	previous, names := "", 0
	for i := 0; i < count && !r.failed; i++ {
		e := &x.entries[i]
		e.decode(&r, version, previous)
		if names += len(e.path); names > maxNames || e.path == "" || e.path < previous {
			r.fail()
		}
		previous = e.path
	}
	for len(r.rest) > 0 {
		name := string(r.take(4))
		body := reader{rest: r.take(int(r.uint(4)))}
		switch {
		case name == "FSMN" && body.uint(4) == monitorVersion:
			x.token = string(body.text())
			body.take(4)
			body.bitmap(count, func(i int) { x.entries[i].suspect = true })
		case name == "UNTR":
			x.untracked = decodeUntracked(&body)
		case name == "TREE":
			x.cacheTree = body.rest
		case name == "REUC":
			x.resolved = body.rest
		case name >= "a": // one that a reader must understand
			body.fail()
		}
		if body.failed {
			r.fail()
		}
	}
	if r.failed {
		return nil, ErrIndex
	}
	return x, nil
}

func (e *entry) decode(r *reader, version uint64, previous string) {
	start := len(r.rest)
	copy(e.stat[:], r.take(modeAt))
	e.Mode = filemode.FileMode(r.uint(4))
	copy(e.stat[modeAt:], r.take(statLen-modeAt))
	copy(e.Hash[:], r.take(hashLen))
	flags := uint16(r.uint(2))
	if e.flags = flags &^ (flagExtended | nameMask); flags&flagExtended != 0 {
		e.extended = uint16(r.uint(2))
	}
	if version < 4 {
		e.path = string(r.text())
		r.take((len(r.rest) - start) & 7)
	} else if kept := len(previous) - r.varint(); kept >= 0 {
		e.path = previous[:kept] + string(r.text())
	}
}

func (e *entry) appendTo(out []byte) []byte {
	start, flags := len(out), e.flags|uint16(min(len(e.path), nameMask))
	out = appendUint32(append(out, e.stat[:modeAt]...), int(e.Mode))
	out = append(append(out, e.stat[modeAt:]...), e.Hash[:]...)
	if e.extended != 0 {
		out = binary.BigEndian.AppendUint16(out, flags|flagExtended)
		flags = e.extended
	}
	out = appendText(binary.BigEndian.AppendUint16(out, flags), e.path)
	return append(out, make([]byte, (start-len(out))&7)...)
}

// Encode returns the index file.
func (x *Index) Encode() []byte {
	version := 2
	if slices.ContainsFunc(x.entries, func(e entry) bool { return e.extended != 0 }) {
		version = 3
	}
	out := append(make([]byte, 0, 2*fixedLen*len(x.entries)), "DIRC"...)
	out = appendUint32(appendUint32(out, version), len(x.entries))
	for i := range x.entries {
		out = x.entries[i].appendTo(out)
	}
	if len(x.cacheTree) > 0 {
		out = appendSized(append(out, "TREE"...), x.cacheTree)
	}
	if len(x.resolved) > 0 {
		out = appendSized(append(out, "REUC"...), x.resolved)
	}
	if x.untracked != nil {
		out = appendSized(append(out, "UNTR"...), x.untracked.encode())
	}
	if x.token != "" {
		suspects := appendBitmap(nil, len(x.entries), func(i int) bool { return x.entries[i].suspect })
		out = appendSized(append(out, "FSMN"...), appendSized(appendText(appendUint32(nil, monitorVersion), x.token), suspects))
	}
	sum := sha1.Sum(out)
	return append(out, sum[:]...)
}

func appendSized(out, body []byte) []byte { return append(appendUint32(out, len(body)), body...) }

// Tracks reports whether the index has a file, or any file below a directory.
func (x *Index) Tracks(path string, isDir bool) bool {
	if isDir {
		path += "/"
	}
	i, found := slices.BinarySearchFunc(x.entries, path, func(e entry, p string) int { return strings.Compare(e.path, p) })
	return found || isDir && i < len(x.entries) && strings.HasPrefix(x.entries[i].path, path)
}

// ForgetRacy must precede rewriting an index whose mtime was sec. git distrusts
// the stat data of a file as new as its index, and a newer index would end that.
func (x *Index) ForgetRacy(sec int64) {
	for i := range x.entries {
		if e := &x.entries[i]; int64(binary.BigEndian.Uint32(e.stat[mtimeAt:])) >= sec {
			e.stat = [statLen]byte{}
		}
	}
}
