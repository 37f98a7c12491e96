package workspace

import (
	"bufio"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

func TestLargeDeltaTakesBoundedMemory(t *testing.T) { checkLargeDelta(t, 24<<20) }

// checkLargeDelta reads two blobs of about size bytes, of which git stores one as a delta.
func checkLargeDelta(t *testing.T, size int) {
	r := newRepo(t, nil)
	r.git("config", "core.bigFileThreshold", "2g")
	r.git("config", "core.compression", "1")
	block := make([]byte, 4<<10)
	for _, name := range []string{"a", "b"} {
		f, err := os.Create(r.dir + "/" + name)
		must(t, err)
		out, random := bufio.NewWriter(f), rand.NewChaCha8([32]byte{})
		for range size / len(block) {
			_, _ = random.Read(block[:512])
			_, _ = out.Write(block)
		}
		_, _ = out.WriteString(name)
		must(t, errors.Join(out.Flush(), f.Close()))
	}
	r.commit(nil)
	r.git("repack", "-ad")
	if !strings.Contains(r.git("cat-file", "--batch-all-objects", "--batch-check=%(deltabase)"), r.git("rev-parse", "HEAD:a")) &&
		!strings.Contains(r.git("cat-file", "--batch-all-objects", "--batch-check=%(deltabase)"), r.git("rev-parse", "HEAD:b")) {
		t.Fatal("git made no delta")
	}
	w := r.open()
	hashes := []Hash{r.hash("HEAD:a"), r.hash("HEAD:b")}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, h := range hashes {
		n, err := w.BlobSize(h)
		must(t, err)
		content, err := w.OpenBlob(h)
		must(t, err)
		sum := plumbing.NewHasher(plumbing.BlobObject, n)
		_, err = io.Copy(sum, content)
		if err := errors.Join(err, content.Close()); err != nil || sum.Sum() != h {
			t.Fatalf("blob %s is wrong: %v", h, err)
		}
	}
	runtime.ReadMemStats(&after)
	allocated := after.TotalAlloc - before.TotalAlloc
	if t.Logf("allocated %d KiB", allocated>>10); allocated > 8<<20 {
		t.Fail()
	}
}

func TestDiskCacheIsBoundedAndLoansOutliveEviction(t *testing.T) {
	t.Parallel()
	content := files{}
	for _, name := range []string{"a", "b", "c", "d"} {
		content[name] = strings.Repeat(name, 2<<20)
	}
	dir := t.TempDir()
	cache, err := NewCache(dir, 1<<20, 5<<20)
	must(t, err)
	r := newRepo(t, content)
	w := open(t, Options{Store: r.dir, Cache: cache})
	loan, err := w.Blob(r.hash("HEAD:a"))
	must(t, err)
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() { wantHead(t, w, content) })
	}
	readers.Wait()
	if named, _ := os.ReadDir(dir); cache.files.size > 5<<20 || len(named) > 0 {
		t.Errorf("the cache holds %d bytes and %d names", cache.files.size, len(named))
	}
	must(t, cache.Close())
	last := []byte{0}
	if _, err := loan.File.ReadAt(last, loan.Size-1); err != nil || last[0] != 'a' {
		t.Fatalf("the loan reads %q, %v", last, err)
	}
	loan.File.Release()
	if _, err := loan.File.ReadAt(last, 0); !errors.Is(err, os.ErrClosed) {
		t.Fatalf("after its last release the file gives %v", err)
	}
}
