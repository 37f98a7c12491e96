package cowtree

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wsfsd/wsfsd/internal/varint"
)

type key uint64

func (k key) Compare(o key) int { return cmp.Compare(k, o) }

func newCodec() *Codec[key, uint64] {
	return &Codec[key, uint64]{
		PutKey:   func(w *varint.Writer, k key) { w.Uint(uint64(k)) },
		PutValue: func(w *varint.Writer, v *uint64) { w.Uint(*v) },
		GetKey:   func(r *varint.Reader) key { return key(r.Uint()) },
		GetValue: (*varint.Reader).Uint,
	}
}

func check(t *testing.T, tree *Tree[key, uint64], want map[key]uint64) {
	t.Helper()
	var keys []key
	for c := tree.Seek(0); c.Valid(); c.Next() {
		keys = append(keys, c.Key())
		if *c.Value() != want[c.Key()] || tree.Get(c.Key()) != c.Value() {
			t.Fatalf("key %d holds %d, want %d", c.Key(), *c.Value(), want[c.Key()])
		}
	}
	if !slices.Equal(keys, slices.Sorted(maps.Keys(want))) || tree.Len() != len(want) {
		t.Fatalf("%d keys and Len %d, want %d", len(keys), tree.Len(), len(want))
	}
}

func TestCopiesAgreeWithMapsThroughDiffSaveAndLoad(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		var owners Owners
		var tree Tree[key, uint64]
		model := map[key]uint64{}
		var trees []Tree[key, uint64]
		var models []map[key]uint64
		for range 30 {
			owner, deletes, span := owners.New(), random.Float64()*1.3, 1+random.IntN(6000)
			next, rising := random.IntN(span), random.IntN(2) == 0
			for range random.IntN(span * 2) {
				next++
				if !rising {
					next = random.IntN(span)
				}
				if k := key(next % span); random.Float64() < deletes {
					tree.Delete(owner, k)
					delete(model, k)
				} else {
					model[k] = random.Uint64N(4)
					tree.Set(owner, k, model[k])
				}
			}
			trees, models = append(trees, tree), append(models, maps.Clone(model))
		}

		var w varint.Writer
		saver, loader := newCodec(), newCodec()
		for i := range trees {
			saver.Save(&w, &trees[i], func() {})
		}
		r := varint.Reader{Buf: w.Buf}
		for i := range trees {
			check(t, &trees[i], models[i])
			loaded := loader.Load(&r)
			check(t, &loaded, models[i])

			from := random.IntN(len(trees))
			patched := maps.Clone(models[from])
			Diff(&trees[from], &trees[i], func(k key, old, now *uint64) {
				if v, ok := patched[k]; ok != (old != nil) || ok && (v != *old || now != nil && v == *now) {
					t.Fatalf("Diff reports key %d wrongly", k)
				}
				delete(patched, k)
				if now != nil {
					patched[k] = *now
				}
			})
			check(t, &trees[i], patched)
		}
	}
}

type countedKey struct {
	n        int
	compares *int
}

func (k countedKey) Compare(o countedKey) int {
	*k.compares++
	return cmp.Compare(k.n, o.n)
}

func TestDiffSkipsSharedPages(t *testing.T) {
	var owners Owners
	var tree Tree[countedKey, int]
	compares, owner := 0, owners.New()
	for i := range 100_000 {
		tree.Set(owner, countedKey{2 * i, &compares}, i)
	}
	frozen, owner := tree, owners.New()
	tree.Set(owner, countedKey{1001, &compares}, 1)
	tree.Delete(owner, countedKey{150_000, &compares})
	compares, changes := 0, 0
	Diff(&frozen, &tree, func(countedKey, *int, *int) { changes++ })
	if changes != 2 || compares > 500 {
		t.Errorf("found %d changes with %d comparisons", changes, compares)
	}
}

func TestCopiesStillShareAfterLoad(t *testing.T) {
	var owners Owners
	var tree Tree[key, uint64]
	owner := owners.New()
	for i := range key(50_000) {
		tree.Set(owner, i, 1)
	}
	var w varint.Writer
	saver, loader := newCodec(), newCodec()
	for i := range key(100) {
		fork := tree
		fork.Set(owners.New(), i*400, 2)
		saver.Save(&w, &fork, func() {})
	}
	for r := (varint.Reader{Buf: w.Buf}); r.More(); {
		loader.Load(&r)
	}
	if leaves := 50_000 / fanout; len(loader.loaded) < leaves || len(loader.loaded) > leaves*3/2 {
		t.Errorf("100 copies of %d leaves loaded as %d pages", leaves, len(loader.loaded))
	}
}

func FuzzLoad(f *testing.F) {
	var tree Tree[key, uint64]
	for i := range key(70) {
		tree.Set(1, i, 1)
	}
	var w varint.Writer
	newCodec().Save(&w, &tree, func() {})
	f.Add(w.Buf)
	f.Fuzz(func(t *testing.T, stored []byte) {
		r := varint.Reader{Buf: stored}
		loaded := newCodec().Load(&r)
		var first, second varint.Writer
		newCodec().Save(&first, &loaded, func() {})
		again := newCodec().Load(&varint.Reader{Buf: first.Buf})
		newCodec().Save(&second, &again, func() {})
		if !slices.Equal(first.Buf, second.Buf) {
			t.Error("a loaded tree does not survive a second save and load")
		}
	})
}
