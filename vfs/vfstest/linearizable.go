package vfstest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/wsfsd/wsfsd/vfs"
)

// Linearizable has goroutines create, link, rename, remove, list, write,
// truncate and read the same few names and files at once, and checks that every
// result fits one order of the calls. It works in new directories under Root,
// and uses no feature that a Target can lack. The goroutines take turns among
// views, which are of one tree: one for each connection, if that serves one call
// at a time.
func Linearizable(t testing.TB, views ...vfs.FS) {
	t.Helper()
	const rounds, clients, calls = 30, 4, 40
	for round := range rounds {
		a, err := newArena(views, "linearizable-"+strconv.Itoa(round))
		if err != nil {
			t.Fatalf("set up round %d: %v", round, err)
		}
		var clock atomic.Int64
		var running sync.WaitGroup
		history := make([]porcupine.Operation, clients*calls)
		start := make(chan struct{})
		for client := range clients {
			running.Go(func() {
				random := rand.New(rand.NewPCG(uint64(round), uint64(client)))
				<-start
				for i := client * calls; i < (client+1)*calls; i++ {
					req := randomRequest(random, i)
					history[i] = porcupine.Operation{ClientId: client, Input: req, Call: clock.Add(1)}
					history[i].Output = a.perform(views[client%len(views)], req)
					history[i].Return = clock.Add(1)
				}
			})
		}
		close(start)
		running.Wait()
		if !porcupine.CheckOperations(porcupine.Model{
			Init: func() any { return arenaState{} },
			Step: func(state, req, got any) (bool, any) {
				next := state.(arenaState)
				ok := next.step(a, req.(request), got.(reply))
				return ok, next
			},
		}, history) {
			t.Fatalf("round %d is not linearizable:\n%s", round, describe(history))
		}
	}
}

func describe(history []porcupine.Operation) string {
	slices.SortFunc(history, func(a, b porcupine.Operation) int { return int(a.Call - b.Call) })
	var text strings.Builder
	for _, op := range history {
		fmt.Fprintf(&text, "%d to %d: %+v = %+v\n", op.Call, op.Return, op.Input, op.Output)
	}
	return text.String()
}

// An arena has slots, which are two names in each of two directories, and
// files, which keep a name elsewhere so that they never go stale.
const (
	slotsPerDir = 2
	arenaSlots  = 2 * slotsPerDir
	arenaFiles  = 2
)

type arena struct {
	dirs  [arenaSlots / slotsPerDir]vfs.Ino
	files [arenaFiles]vfs.Ino
}

func newArena(views []vfs.FS, name string) (*arena, error) {
	var errs []error
	create := func(dir vfs.Ino, name string, kind vfs.Mode) vfs.Ino {
		made, err := views[0].Create(&vfs.Caller{}, dir, name, vfs.NewNode{Mode: kind | 0o755})
		errs = append(errs, err)
		for _, other := range views[1:] { // a client must find a node before it can use it
			errs = append(errs, errOf2(other.Lookup(&vfs.Caller{}, dir, name)))
		}
		return made.Node.Ino
	}
	a, top := &arena{}, create(vfs.Root, name, vfs.TypeDir)
	for i := range a.dirs {
		a.dirs[i] = create(top, "d"+strconv.Itoa(i), vfs.TypeDir)
	}
	for i := range a.files {
		a.files[i] = create(top, "f"+strconv.Itoa(i), vfs.TypeRegular)
	}
	return a, errors.Join(errs...)
}

func (a *arena) slot(i int) (vfs.Ino, string) {
	return a.dirs[i/slotsPerDir], strconv.Itoa(i % slotsPerDir)
}

type verb string

const (
	doCreate   verb = "create"
	doLink     verb = "link"
	doRemove   verb = "remove"
	doRename   verb = "rename"
	doLookup   verb = "lookup"
	doReadDir  verb = "readdir"
	doWrite    verb = "write"
	doTruncate verb = "truncate"
	doRead     verb = "read"
	doGetAttr  verb = "getattr"
)

type request struct {
	verb           verb
	slot, to, file int
	off            int // also the size to truncate to
	data           string
}

func randomRequest(random *rand.Rand, id int) request {
	verbs := []verb{doCreate, doLink, doRemove, doRename, doRename, doLookup, doReadDir, doWrite, doWrite, doTruncate, doRead, doRead, doGetAttr}
	return request{
		verbs[random.IntN(len(verbs))], random.IntN(arenaSlots), random.IntN(arenaSlots), random.IntN(arenaFiles),
		random.IntN(12), fmt.Sprintf("<%03d>", id),
	}
}

type reply struct {
	err     error
	ino     vfs.Ino
	listing [slotsPerDir]vfs.Ino
	content string
	size    uint64
	links   uint32
}

func (a *arena) perform(fsys vfs.FS, req request) (got reply) {
	c, file := &vfs.Caller{}, a.files[req.file]
	dir, name := a.slot(req.slot)
	switch req.verb {
	case doCreate:
		made, err := fsys.Create(c, dir, name, regular(""))
		got = reply{err: err, ino: made.Node.Ino}
	case doLink:
		got.err = errOf2(fsys.Link(c, file, dir, name, vfs.Version{}))
	case doRemove:
		got.err = errOf(fsys.Remove(c, dir, name, vfs.Unlink, vfs.Version{}))
	case doRename:
		toDir, toName := a.slot(req.to)
		got.err = errOf2(fsys.Rename(c, dir, name, toDir, toName))
	case doLookup:
		found, _, err := fsys.Lookup(c, dir, name)
		got = reply{err: err, ino: found.Ino}
	case doReadDir:
		out := make([]vfs.Entry, 2*slotsPerDir)
		page, err := fsys.ReadDir(c, dir, 0, vfs.NamesOnly, out)
		got.err = err
		for _, e := range out[:page.Len] {
			got.listing[e.Name[0]-'0'] = e.Attr.Ino
		}
	case doWrite:
		got.err = errOf(fsys.Write(c, file, uint64(req.off), []byte(req.data)))
	case doTruncate:
		got.err = errOf(fsys.SetAttr(c, file, vfs.SetAttr{Fields: vfs.FieldSize, Size: uint64(req.off)}))
	case doRead:
		content, _, err := readBytes(fsys, c, file, 0, 100)
		got = reply{err: err, content: string(content)}
	case doGetAttr:
		attr, err := fsys.GetAttr(c, file)
		got = reply{err: err, size: attr.Size, links: attr.Nlink}
	}
	if got.err != nil {
		return reply{err: got.err}
	}
	return got
}

// arenaState is what an arena holds. It is comparable, as porcupine needs.
type arenaState struct {
	slots    [arenaSlots]vfs.Ino
	contents [arenaFiles]string
}

// step applies req, and reports whether got is its result.
func (s *arenaState) step(a *arena, req request, got reply) bool {
	slot, content := &s.slots[req.slot], &s.contents[req.file]
	padded := *content + strings.Repeat("\x00", max(0, req.off-len(*content)))
	var want reply
	switch {
	case *slot != 0 && (req.verb == doCreate || req.verb == doLink):
		want.err = syscall.EEXIST
	case *slot == 0 && (req.verb == doRemove || req.verb == doRename || req.verb == doLookup):
		want.err = syscall.ENOENT
	}
	if want.err != nil {
		return got == want
	}
	switch req.verb {
	case doCreate:
		*slot, want.ino = got.ino, got.ino
	case doLink:
		*slot = a.files[req.file]
	case doRemove:
		*slot = 0
	case doRename:
		if to := &s.slots[req.to]; *to != *slot {
			*to, *slot = *slot, 0
		}
	case doLookup:
		want.ino = *slot
	case doReadDir:
		copy(want.listing[:], s.slots[req.slot-req.slot%slotsPerDir:])
	case doWrite:
		*content = padded[:req.off] + req.data + padded[min(len(padded), req.off+len(req.data)):]
	case doTruncate:
		*content = padded[:req.off]
	case doRead:
		want.content = *content
	case doGetAttr:
		want.size, want.links = uint64(len(*content)), 1
		for _, ino := range s.slots {
			if ino == a.files[req.file] {
				want.links++
			}
		}
	}
	return got == want
}
