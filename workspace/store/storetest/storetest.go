// Package storetest is the suite that every store.Store must pass.
package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

const branch = plumbing.ReferenceName("refs/heads/a/branch")

// Opener opens one storage. Each call gives a new Store on it, with the same pins.
type Opener func() store.Store

// Run checks a kind of store. create makes empty storage.
func Run(t *testing.T, create func(t *testing.T) Opener) {
	for name, test := range map[string]func(*testing.T, store.Store){
		"objects read back":           objectsReadBack,
		"a missing object is no file": missingObject,
		"prefixes match":              prefixesMatch,
		"refs compare and swap":       refsSwap,
		"one of many swaps wins":      swapsRace,
		"reads run beside writes":     readsBesideWrites,
	} {
		t.Run(name, func(t *testing.T) {
			s := create(t)()
			test(t, s)
			must(t, s.Close())
		})
	}
	t.Run("all outlives the store", func(t *testing.T) { outlives(t, create(t)) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Add writes objects of one type as a pack, and returns their names.
func Add(t *testing.T, s store.Store, kind plumbing.ObjectType, contents ...[]byte) (hashes []plumbing.Hash) {
	t.Helper()
	b := pack.NewBuilder(pack.NewScratch("", 1<<20))
	defer b.Close()
	for i, content := range contents {
		hashes = append(hashes, plumbing.ComputeHash(kind, content))
		must(t, b.AddBytes(hashes[i], kind, content))
	}
	release, err := s.AddPack(t.Context(), b)
	must(t, err)
	release()
	return hashes
}

// Commits writes n unrelated commits of the empty tree.
func Commits(t *testing.T, s store.Store, n int) []plumbing.Hash {
	t.Helper()
	tree := Add(t, s, plumbing.TreeObject, nil)[0]
	contents := make([][]byte, n)
	for i := range contents {
		contents[i] = fmt.Appendf(nil, "tree %s\nauthor a <a@example.com> 1 +0000\ncommitter a <a@example.com> 1 +0000\n\n%d\n", tree, i)
	}
	return Add(t, s, plumbing.CommitObject, contents...)
}

func objectsReadBack(t *testing.T, s store.Store) {
	large := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)
	contents := [][]byte{{}, []byte("twice"), large, []byte("twice")}
	for i, h := range Add(t, s, plumbing.BlobObject, contents...) {
		want := pack.Header{Type: plumbing.BlobObject, Size: int64(len(contents[i]))}
		if header, err := s.Stat(h); err != nil || header != want {
			t.Errorf("Stat = %v, %v, want %v", header, err, want)
		}
		if o, err := s.Read(h, want.Size); err != nil || o.Header != want || o.Data == nil || !bytes.Equal(o.Data, contents[i]) {
			t.Errorf("Read of object %d differs: %v", i, err)
		}
		if o, err := s.Read(h, want.Size-1); err != nil || o.Header != want || o.Data != nil {
			t.Errorf("Read of object %d ignored its limit: %v", i, err)
		}
		var out bytes.Buffer
		if err := s.Stream(h, &out); err != nil || !bytes.Equal(out.Bytes(), contents[i]) {
			t.Errorf("Stream of object %d differs: %v", i, err)
		}
	}
}

func missingObject(t *testing.T, s store.Store) {
	h := plumbing.Hash{1}
	_, statErr := s.Stat(h)
	_, readErr := s.Read(h, 1)
	for _, err := range []error{statErr, readErr, s.Stream(h, &bytes.Buffer{}), s.Pin(h)} {
		if !errors.Is(err, store.ErrMissing) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v, want ErrMissing alone", err)
		}
	}
	if shallow, err := s.Shallow(); err != nil || len(shallow) != 0 {
		t.Errorf("Shallow = %v, %v", shallow, err)
	}
}

func prefixesMatch(t *testing.T, s store.Store) {
	commits := Commits(t, s, 300)
	Commits(t, s, 300) // An object in two packs is one match.
	plumbing.HashesSort(commits)
	for i, h := range commits[1:] {
		if found, err := s.Match(h.String()[:11]); err != nil || !slices.Equal(found, []plumbing.Hash{h}) {
			t.Fatalf("Match(%.11s) = %v, %v", h, found, err)
		}
		if found, err := s.Match(h.String()[:2]); err != nil || h[0] == commits[i][0] && len(found) < 2 {
			t.Fatalf("Match(%.2s) = %v, %v, want two", h, found, err)
		}
	}
}

func wantRef(t *testing.T, s store.Store, want plumbing.Hash) {
	t.Helper()
	if got, err := s.Ref(t.Context(), branch); err != nil || got != want {
		t.Fatalf("Ref = %s, %v, want %s", got, err, want)
	}
}

func refsSwap(t *testing.T, s store.Store) {
	c := Commits(t, s, 2)
	var now plumbing.Hash
	for _, swap := range [][2]plumbing.Hash{{c[0], c[1]}, {{}, c[0]}, {{}, c[1]}, {c[1], c[1]}, {c[0], c[1]}} {
		wantRef(t, s, now)
		if err := s.SwapRef(t.Context(), branch, swap[0], swap[1]); swap[0] == now {
			must(t, err)
			now = swap[1]
		} else if !errors.Is(err, store.ErrMoved) {
			t.Fatalf("a swap from %s at %s gave %v", swap[0], now, err)
		}
	}
	wantRef(t, s, c[1])
}

func swapsRace(t *testing.T, s store.Store) {
	var racers sync.WaitGroup
	var winner atomic.Pointer[plumbing.Hash]
	for _, c := range Commits(t, s, 16) {
		racers.Go(func() {
			err := s.SwapRef(t.Context(), branch, plumbing.ZeroHash, c)
			if err == nil && winner.Swap(&c) != nil || err != nil && !errors.Is(err, store.ErrMoved) {
				t.Errorf("a second swap gave %v", err)
			}
		})
	}
	racers.Wait()
	wantRef(t, s, *winner.Load())
}

func readsBesideWrites(t *testing.T, s store.Store) {
	var readers sync.WaitGroup
	defer readers.Wait()
	for i := range 120 {
		content := bytes.Repeat(fmt.Appendln(nil, i), 1000)
		h := Add(t, s, plumbing.BlobObject, content)[0]
		readers.Go(func() {
			for range 50 {
				if o, err := s.Read(h, 1<<20); err != nil || !bytes.Equal(o.Data, content) {
					t.Errorf("object %d differs: %v", i, err)
					return
				}
			}
		})
	}
}

func outlives(t *testing.T, open Opener) {
	s := open()
	c := Commits(t, s, 3)
	must(t, errors.Join(s.SwapRef(t.Context(), branch, plumbing.ZeroHash, c[0]),
		s.Pin(c[1]), s.Pin(c[1]), s.Pin(c[2]), s.Unpin(c[2:]), s.Unpin(c[:1]), s.Close()))
	s = open()
	wantRef(t, s, c[0])
	if pins, err := s.Pins(); err != nil || !slices.Equal(pins, c[1:2]) {
		t.Errorf("Pins = %v, %v, want %v", pins, err, c[1])
	}
	_, err := s.Stat(c[1])
	must(t, errors.Join(err, s.Close()))
}
