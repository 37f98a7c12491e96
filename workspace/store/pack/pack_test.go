package pack

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/internal/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// gitPack has git pack the history of one file, which gives chains of deltas.
func gitPack(t testing.TB, lines int, config ...string) (data, index []byte) {
	dir := t.TempDir()
	testenv.Git(t, dir, "init")
	random := rand.New(rand.NewPCG(1, 2))
	text := make([]string, lines)
	for range 8 {
		for i := range text {
			if text[i] == "" || random.IntN(lines) < 3 || i == 0 {
				text[i] = fmt.Sprintln(random.Uint64())
			}
		}
		must(t, os.WriteFile(dir+"/file", []byte(strings.Join(text, "")), 0o644))
		testenv.Git(t, dir, "add", ".")
		testenv.Git(t, dir, "commit", "-m", "edit")
	}
	testenv.Git(t, dir, append(config, "repack", "-adf", "--window=1")...)
	paths, _ := filepath.Glob(dir + "/.git/objects/pack/*.pack")
	data, errData := os.ReadFile(paths[0])
	index, errIndex := os.ReadFile(strings.TrimSuffix(paths[0], "pack") + "idx")
	must(t, errors.Join(errData, errIndex))
	return data, index
}

func open(data, index []byte, scratch *Scratch) (*Reader, error) {
	x, err := ParseIndex(index)
	if err != nil {
		return nil, err
	}
	return NewReader(bytes.NewReader(data), int64(len(data)), x, scratch)
}

func TestReadsDeltasOfGit(t *testing.T) {
	for _, offsets := range []string{"true", "false"} {
		data, index := gitPack(t, 10000, "-c", "repack.useDeltaBaseOffset="+offsets)
		for _, memory := range []int64{0, 64 << 20} { // With none, each base goes to a file.
			r, err := open(data, index, NewScratch(t.TempDir(), memory))
			must(t, err)
			if err := NewBuilder(r.scratch).AddPack(r); err == nil {
				t.Fatal("the pack has no deltas")
			}
			var readers sync.WaitGroup
			for _, rec := range r.records() {
				readers.Go(func() {
					var streamed bytes.Buffer
					stat, errStat := r.Read(rec.hash, rec.offset, -1)
					o, errRead := r.Read(rec.hash, rec.offset, 1<<20)
					err := errors.Join(errStat, errRead, r.Stream(rec.hash, rec.offset, &streamed))
					if err != nil || plumbing.ComputeHash(o.Type, o.Data) != rec.hash || stat.Header != o.Header || !bytes.Equal(streamed.Bytes(), o.Data) {
						t.Errorf("object %s is wrong: %v", rec.hash, err)
					}
				})
			}
			readers.Wait()
		}
	}
}

func TestDamageIsNeverServed(t *testing.T) {
	data, index := gitPack(t, 30)
	x, err := ParseIndex(index)
	must(t, err)
	for at := headerLen; at < len(data)-hashLen; at += 3 {
		data[at] ^= 4
		r, err := NewReader(bytes.NewReader(data), int64(len(data)), x, NewScratch("", 1<<20))
		must(t, err)
		for _, rec := range r.records() {
			o, err := r.Read(rec.hash, rec.offset, 1<<20)
			if errors.Is(err, io.EOF) || err == nil && o.Data != nil && plumbing.ComputeHash(o.Type, o.Data) != rec.hash {
				t.Fatalf("damage at %d gave a wrong %s, or %v", at, o.Type, err)
			}
		}
		data[at] ^= 4
	}
}

func TestDeltaMustGiveItsHash(t *testing.T) {
	data, index := gitPack(t, 100)
	r, err := open(data, index, NewScratch("", 1<<20))
	must(t, err)
	deltas := 0
	for _, rec := range r.records() {
		e, err := r.entryAt(newInflater(), rec.offset)
		if must(t, err); whole(e.Type) {
			continue
		}
		deltas++
		_, err = r.Read(plumbing.Hash{1}, rec.offset, 1<<20)
		if !errors.Is(err, ErrCorrupt) || !errors.Is(r.Stream(plumbing.Hash{1}, rec.offset, io.Discard), ErrCorrupt) {
			t.Errorf("another object was taken for %s: %v", rec.hash, err)
		}
	}
	if deltas == 0 {
		t.Fatal("the pack has no deltas")
	}
}

func TestGitIndexesOurPackAlike(t *testing.T) {
	dir := t.TempDir()
	b := NewBuilder(NewScratch(dir, 0))
	defer b.Close()
	b.buffered = maxBuffered - 2*blockLen // so that it spills
	var writers sync.WaitGroup
	for i := range 200 {
		writers.Go(func() {
			data := make([]byte, i*i)
			_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(data)
			if err := b.AddBytes(plumbing.ComputeHash(plumbing.BlobObject, data), plumbing.BlobObject, data); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	var out bytes.Buffer
	checksum, err := b.WritePack(&out)
	must(t, errors.Join(err, os.WriteFile(dir+"/p.pack", out.Bytes(), 0o644)))
	testenv.Git(t, dir, "index-pack", "p.pack")
	want, errWant := os.ReadFile(dir + "/p.idx")
	got, err := b.Index(checksum)
	if err := errors.Join(err, errWant); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("the index differs from git's: %v", err)
	}
	for i, content := range []string{"1", "123"} {
		if err := b.Add(plumbing.Hash{byte(i)}, Header{plumbing.BlobObject, 2}, strings.NewReader(content)); err == nil {
			t.Errorf("%d bytes were taken for 2", len(content))
		}
	}
}

func FuzzReader(f *testing.F) {
	data, index := gitPack(f, 20)
	f.Add(data, index)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data, index []byte) {
		r, err := open(data, index, NewScratch(dir, 1<<20))
		if err != nil {
			return
		}
		for _, rec := range r.records() {
			r.Match(rec.hash.String()[:3])
			if o, err := r.Read(rec.hash, rec.offset, 1<<16); err == nil && o.Data != nil && int64(len(o.Data)) != o.Size {
				t.Fatalf("got %d bytes of %d", len(o.Data), o.Size)
			}
		}
	})
}

func FuzzDelta(f *testing.F) {
	f.Add([]byte("\x0a\x07\x91\x02\x04\x03abc"))
	f.Fuzz(func(t *testing.T, delta []byte) {
		r := bufio.NewReader(bytes.NewReader(delta))
		var out bytes.Buffer
		_, size, err := deltaSizes(r)
		if err == nil && applyDelta(&out, &body{size: 10, data: []byte("0123456789")}, r, size) == nil && int64(out.Len()) != size {
			t.Fatalf("got %d bytes of %d", out.Len(), size)
		}
	})
}

func FuzzLoose(f *testing.F) {
	f.Add("blob 3\x00abc")
	f.Add("tree 99999999999\x00")
	f.Fuzz(func(t *testing.T, plain string) {
		var file bytes.Buffer
		z := zlib.NewWriter(&file)
		_, err := io.WriteString(z, plain)
		must(t, errors.Join(err, z.Close()))
		if o, err := ReadLoose(bytes.NewReader(file.Bytes()), 1<<16); err == nil && o.Data != nil && !strings.HasSuffix(plain, "\x00"+string(o.Data)) {
			t.Fatalf("got %q", o.Data)
		}
	})
}
