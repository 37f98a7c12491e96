package bucket

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/minio/minio-go/v7"

	"github.com/wsfsd/wsfsd/internal/remotetest"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
	"github.com/wsfsd/wsfsd/workspace/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// place is a prefix of its own on a shared MinIO.
type place struct {
	*remotetest.S3Server
	t   *testing.T
	url string
}

func newPlace(t *testing.T, s3 *remotetest.S3Server) place {
	t.Cleanup(func() { s3.Fail(nil) })
	return place{s3, t, s3.URL + "/" + rand.Text()}
}

func (p place) tryOpen(dir string, access remote.Access) (*Store, error) {
	client, err := s3remote.Open(p.url, access)
	must(p.t, err)
	s, err := Open(p.t.Context(), client, Options{Dir: dir, Scratch: pack.NewScratch(dir, 1<<20), CacheSize: 1 << 20})
	if err == nil {
		p.t.Cleanup(func() { s.Close() })
	}
	return s, err
}

func (p place) open(dir string) *Store {
	s, err := p.tryOpen(dir, p.Access)
	must(p.t, err)
	return s
}

// openDirect opens a store that no fault reaches.
func (p place) openDirect() *Store {
	s, err := p.tryOpen(p.t.TempDir(), p.Direct)
	must(p.t, err)
	return s
}

func TestOnMinIO(t *testing.T) {
	s3 := remotetest.MinIO(t)
	t.Run("suite", func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) storetest.Opener {
			p, dir := newPlace(t, s3), t.TempDir()
			return func() store.Store { return p.open(dir) }
		})
	})
	for name, test := range map[string]func(*testing.T, place){
		"a service that ignores a condition is refused":    ignoredConditions,
		"servers merge beside each other and lose nothing": mergesRace,
		"a pack that was merged is not listed again":       mergedPending,
		"a stream goes on in the pack that replaced it":    streamAcrossMerge,
		"another store at the address is refused":          replacedStore,
	} {
		t.Run(name, func(t *testing.T) { test(t, newPlace(t, s3)) })
	}
}

func ignoredConditions(t *testing.T, p place) {
	for _, header := range []string{"If-Match", "If-None-Match"} {
		p.Fail(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.Header.Get(header) == "" {
				server.ServeHTTP(w, r)
			}
			w.Header().Set("ETag", `"1"`)
		})
		if _, err := p.tryOpen(t.TempDir(), p.Access); err == nil || !strings.Contains(err.Error(), "ignores If-Match") {
			t.Errorf("without %s: %v", header, err)
		}
	}
}

// commit moves a branch to a new object, and returns that.
func commit(t *testing.T, s *Store, branch string, content []byte) plumbing.Hash {
	name := plumbing.NewBranchReferenceName(branch)
	from, _ := s.Ref(t.Context(), name)
	h := storetest.Add(t, s, plumbing.BlobObject, content)[0]
	if err := s.SwapRef(t.Context(), name, from, h); err != nil {
		t.Error(err)
	}
	return h
}

// churn commits until the packs that exist now have been merged, and deleted.
func churn(t *testing.T, s *Store, size int) {
	must(t, s.Refresh(t.Context()))
	for first := s.current().Packs[0].Name; s.current().knows(first); s.merger.Wait() {
		content := make([]byte, size)
		rand.Read(content)
		commit(t, s, "churn", content)
	}
}

func mergesRace(t *testing.T, p place) {
	const servers, each = 3, 25
	content := func(server, i int) []byte { return fmt.Appendln(nil, server, i) }
	var running sync.WaitGroup
	for server := range servers {
		s := p.open(t.TempDir())
		running.Go(func() {
			for i := range each {
				commit(t, s, fmt.Sprint("b", server), content(server, i))
			}
			s.merger.Wait()
		})
	}
	running.Wait()
	s := p.open(t.TempDir())
	for n := range servers * each {
		want := content(n/each, n%each)
		if o, err := s.Read(plumbing.ComputeHash(plumbing.BlobObject, want), 100); err != nil || !bytes.Equal(o.Data, want) {
			t.Errorf("read %q: %v", want, err)
		}
	}
	commit(t, s, "last", nil)
	s.merger.Wait()
	m := s.current()
	if len(m.Packs) > minMerge {
		t.Errorf("%d packs are left", len(m.Packs))
	}
	for object := range s.s3.Client.ListObjectsIter(t.Context(), s.s3.Bucket, minio.ListObjectsOptions{Prefix: s.s3.Prefix, Recursive: true}) {
		if key := strings.TrimPrefix(object.Key, s.s3.Prefix); key != manifestKey && !m.knows(packName(strings.TrimPrefix(key, "packs/"))) {
			t.Errorf("%s was left behind", key)
		}
	}
}

// A server dies after it has listed a pack, and before its own disk says so.
func mergedPending(t *testing.T, p place) {
	dir := t.TempDir()
	s := p.open(dir)
	h := storetest.Add(t, s, plumbing.BlobObject, []byte("mine"))[0]
	must(t, errors.Join(s.Pin(h), s.SwapRef(t.Context(), "refs/heads/a", plumbing.ZeroHash, h), s.Close()))
	churn(t, p.openDirect(), 10)

	s = p.open(dir)
	commit(t, s, "a", []byte("more"))
	_, err := p.openDirect().readers()
	must(t, err)
	_, err = s.Read(h, 100)
	must(t, err)
}

type hookedWriter struct {
	bytes.Buffer
	hook func()
}

func (w *hookedWriter) Write(p []byte) (int, error) {
	w.hook()
	return w.Buffer.Write(p)
}

func streamAcrossMerge(t *testing.T, p place) {
	content, writer := make([]byte, 700<<10), p.openDirect()
	rand.Read(content)
	h := commit(t, writer, "a", content)
	var gone atomic.Bool
	p.Fail(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(w, r)
		gone.CompareAndSwap(false, w.Header().Get("Content-Type") == "application/xml" && r.Method == http.MethodGet)
	})
	out := hookedWriter{hook: sync.OnceFunc(func() { churn(t, writer, 40<<10) })}
	must(t, p.open(t.TempDir()).Stream(h, &out))
	if !bytes.Equal(out.Bytes(), content) || !gone.Load() {
		t.Errorf("got %d bytes of %d, and the pack was gone: %t", out.Len(), len(content), gone.Load())
	}
}

func replacedStore(t *testing.T, p place) {
	dir := t.TempDir()
	s := p.open(dir)
	h := commit(t, s, "a", nil)
	must(t, errors.Join(s.Pin(h), s.remove(t.Context(), manifestKey)))
	p.openDirect()
	if err := s.SwapRef(t.Context(), "refs/heads/b", plumbing.ZeroHash, h); err == nil || !strings.Contains(err.Error(), "replaced") {
		t.Errorf("a swap gave %v", err)
	}
	if _, err := p.tryOpen(dir, p.Access); err == nil || !strings.Contains(err.Error(), "not the store") {
		t.Errorf("a restart gave %v", err)
	}
}

func TestALongHistoryHasFewPacksAndCopiesLittle(t *testing.T) {
	const commits, size = 20_000, 3000
	var m manifest
	var copied int64
	most := 0
	for i := range commits {
		m.Packs = append(m.Packs, packInfo{Name: packName(fmt.Sprint(i)), Pack: size})
		most = max(most, len(m.Packs))
		merged := packInfo{Name: packName(fmt.Sprint("m", i))}
		var inputs []*packFile
		for _, p := range choose(m.Packs) {
			merged.Pack, inputs = merged.Pack+p.Pack, append(inputs, &packFile{packInfo: p})
		}
		must(t, m.replace(inputs, merged))
		copied += merged.Pack
	}
	if most > 2*minMerge || copied > 20*commits*size {
		t.Errorf("there were up to %d packs, and each byte was copied %d times", most, copied/(commits*size))
	}
}

func TestCacheStaysWithinItsSize(t *testing.T) {
	c, err := newBlockCache(pack.NewScratch(t.TempDir(), 0), 16*blockLen)
	must(t, err)
	defer c.close()
	content, requests := make([]byte, 100*blockLen+7), 0
	rand.Read(content)
	got := make([]byte, 5000)
	for at := 0; at+len(got) <= len(content); at += len(got) {
		_, err := c.readAt("p", int64(len(content)), got, int64(at), func(b []byte, offset int64) error {
			requests++
			copy(b, content[offset:])
			return nil
		})
		if err != nil || !bytes.Equal(got, content[at:at+len(got)]) {
			t.Fatalf("the bytes at %d differ: %v", at, err)
		}
	}
	if info, _ := c.file.Stat(); info.Size() > 16*blockLen || requests > 35 {
		t.Errorf("the cache has %d bytes, after %d requests", info.Size(), requests)
	}
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(`{"version":1,"id":"x","head":"refs/heads/main","refs":{"refs/heads/main":"` + strings.Repeat("a", 40) +
		`"},"packs":[{"name":"ab","pack":32,"index":1100,"headers":4}],"retired":["cd"]}`))
	f.Add([]byte(`{"version":1,"id":"x","head":"refs/heads/main","refs":{},"retired":["../wsfsd.json"]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := parseManifest(data)
		if err != nil {
			return
		}
		for _, name := range m.Retired {
			if strings.ContainsAny(string(name), "./") {
				t.Fatalf("%q would be deleted", name)
			}
		}
		again, _ := json.Marshal(m.next())
		if _, err := parseManifest(again); err != nil {
			t.Fatal(err)
		}
	})
}
