package vfstest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unsafe"

	"github.com/wsfsd/wsfsd/vfs"
)

// Feature is a set of parts of the interface, which an adapter over a protocol may lack.
type Feature uint32

// The features. Compare makes no call and no check that needs one that is lacking.
const (
	Private   Feature = 1 << iota // the tree under vfs.Private
	Clone                         // the method
	List                          // the method
	Access                        // the method
	Holds                         // Hold and Release
	Xattrs                        // Xattrs and SetXattr
	Nameless                      // that mode of Create
	Reuse                         // that mode of Create
	Verify                        // that mode of Create
	Contents                      // Create with Xattrs, Set, or a regular file's Data
	Versions                      // Link's replace and Remove's only
	IfCtime                       // SetAttr.IfCtime
	Digests                       // Attr.Digest and FieldDigest
	Used                          // Attr.Used to the byte
	Append                        // Write at vfs.Append
	Untrusted                     // callers other than root whose modes are checked
	Trusted                       // callers with Trusted set. Without both, the caller is root.
	Dots                          // "." and ".." as names
	BadNames                      // names that are empty, too long, or hold a slash or a NUL
	WrongType                     // a method on the wrong type of node, such as Read of a directory
	Stale                         // the number of a node that has neither names nor holds
	WideTimes                     // times before 1970 and after 2106
	HugeFiles                     // files past a few MiB, which a commit would read or refuse
	// Changes is the attributes that come along with another result: every
	// Change, Lookup's parent, Page.Dir and Page.Parent, those from Read, Link
	// and Access, and all of Created but Node.Ino.
	Changes
)

// Target is an implementation for Compare.
type Target struct {
	// FS need not be empty. Nothing else may use it meanwhile. Without the
	// features that it lacks, it must give the attributes that an FS gives.
	FS    vfs.FS
	Lacks Feature
	Seed  uint64
	Steps int // the number of operations; zero means 2,000

	// Disturb, if set, is called between operations, about once in fifty, to do
	// what must change nothing: a restart, a commit, a compaction. It returns
	// nil, or the FS that takes over, in which no node is held.
	Disturb func(random *rand.Rand) vfs.FS

	// SameError, if set, accepts an error that stands in for the model's, in a
	// protocol that cannot tell them apart. Neither is nil.
	SameError func(want, got error) bool
}

// Compare runs the same random operations on the target and on a Model, and
// fails at the first result that differs. It also checks that inode numbers are
// stable and never reused, that cookies, times and digests change only when they
// must, that arguments are only borrowed, and that whole trees are equal.
func Compare(t testing.TB, target Target) {
	t.Helper()
	r := &run{
		t: t, target: target, random: rand.New(rand.NewPCG(target.Seed, 0)), model: NewModel(),
		seen: map[vfs.Ino]sighting{}, issued: map[vfs.Ino]bool{},
		cookies: map[position]vfs.Cookie{}, digests: map[vfs.Digest]uint64{},
	}
	r.adopt()
	operations := r.operations()
	for r.step = range cmp.Or(target.Steps, 2000) {
		if target.Disturb != nil && (r.step == 0 || r.oneIn(50)) {
			r.disturb()
		}
		pick(r, operations...)()
		if r.oneIn(500) {
			r.compareTrees()
		}
	}
	r.compareTrees()
	for _, ino := range r.held {
		r.target.FS.Release(r.seen[ino].got.Ino)
	}
}

// run is the state of one Compare. It names nodes by the model's numbers.
type run struct {
	t      testing.TB
	target Target
	random *rand.Rand
	model  *Model
	step   int
	recent []string // the last calls, for a failure's message

	nodes   []*node // in order of creation
	held    []vfs.Ino
	seen    map[vfs.Ino]sighting
	issued  map[vfs.Ino]bool // the target's numbers
	cookies map[position]vfs.Cookie
	digests map[vfs.Digest]uint64 // the target's own digests, and a hash of what each names
}

func (r *run) has(f Feature) bool { return r.target.Lacks&f == 0 }

func (r *run) note(format string, args ...any) {
	const keep = 25
	line := fmt.Sprintf("%d: "+format, append([]any{r.step}, args...)...)
	r.recent = append(r.recent[max(0, len(r.recent)-keep):], line)
}

func (r *run) failf(format string, args ...any) {
	r.t.Helper()
	r.t.Fatalf("seed %d, step %d: %s\nThe last calls, with the model's inode numbers:\n%s",
		r.target.Seed, r.step, fmt.Sprintf(format, args...), strings.Join(r.recent, "\n"))
}

func (r *run) disturb() {
	r.note("Disturb")
	if next := r.target.Disturb(r.random); next != nil {
		r.target.FS = next
		for _, ino := range r.held {
			r.model.Release(ino)
		}
		r.held = nil
	}
	// Not every time, so that operations also meet nodes that are cold.
	if r.oneIn(3) {
		r.compareTrees()
	}
}

// side is the model or the target, during one call.
type side struct {
	vfs.FS
	c    *vfs.Caller
	seen map[vfs.Ino]sighting // nil for the model
	lent [][]byte
}

// ino returns this side's number for n.
func (s *side) ino(n *node) vfs.Ino {
	if s.seen == nil {
		return n.Ino
	}
	return s.seen[n.Ino].got.Ino
}

// bytes returns a copy that is overwritten after the call.
func (s *side) bytes(b []byte) []byte {
	b = bytes.Clone(b)
	s.lent = append(s.lent, b)
	return b
}

// name is bytes for a string, like a name over a front end's receive buffer.
func (s *side) name(name string) string {
	return unsafe.String(unsafe.SliceData(s.bytes([]byte(name))), len(name))
}

func call[R any](s *side, do func(*side) (R, error)) (R, error) {
	result, err := do(s)
	for _, b := range s.lent {
		clear(b)
	}
	return result, err
}

// both makes one call on each side, and requires the same error of them.
func both[R any](r *run, c vfs.Caller, what string, do func(*side) (R, error)) (want, got R, err error) {
	hurried := c
	hurried.NoWait = r.oneIn(2)
	// The target goes first, while the model still shows the state before the call.
	got, gotErr := call(&side{FS: r.target.FS, c: &hurried, seen: r.seen}, do)
	if hurried.NoWait && errors.Is(gotErr, vfs.ErrWouldBlock) {
		got, gotErr = call(&side{FS: r.target.FS, c: &c, seen: r.seen}, do)
	}
	want, err = call(&side{FS: r.model, c: &c}, do)
	r.note("%s as %v = %v", what, c, err)
	//nolint:errorlint // expected failures are bare
	if err != gotErr && (err == nil || gotErr == nil || r.target.SameError == nil || !r.target.SameError(err, gotErr)) {
		r.failf("%s as %v: got %v, want %v", what, c, gotErr, err)
	}
	return want, got, err
}
