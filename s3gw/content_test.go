package s3gw

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

// hostFile is a vfs.File on the disk.
type hostFile struct {
	*os.File
	loans, copied atomic.Int64
}

func (h *hostFile) Descriptor() (int, bool) { return int(h.Fd()), true }
func (h *hostFile) Release()                { h.loans.Add(-1) }

func (h *hostFile) ReadAt(p []byte, off int64) (int, error) {
	h.copied.Add(int64(len(p)))
	return h.File.ReadAt(p, off)
}

// lendingFS takes the bytes of every read from one file.
type lendingFS struct {
	vfs.FS
	disk *hostFile
}

func (l lendingFS) Read(c *vfs.Caller, ino vfs.Ino, off uint64, n int, out *vfs.Data) (vfs.Attr, error) {
	l.disk.loans.Add(1)
	out.Spans = append(out.Spans, vfs.Span{Len: n, File: l.disk, Off: int64(off)})
	return l.GetAttr(c, ino)
}

func TestLentFilesAreSentWithoutACopy(t *testing.T) {
	content, path := noise(1, 9<<20), filepath.Join(t.TempDir(), "bytes")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	file, err := os.Open(path)
	check(t, err)
	disk := &hostFile{File: file}
	t.Cleanup(func() {
		equal(t, "loans", disk.loans.Load(), 0)
		file.Close()
	})
	f := newFixtureOn(t, lendingFS{vfstest.NewModel(), disk})
	f.put("a", content).is(200)
	f.get("a").gives(content)
	f.get("a", "Range: bytes=70001-").gives(content[70001:])
	f.get("a", "Range: bytes=5-9").gives(content[5:10])
	if copied := disk.copied.Load(); copied > 4096 {
		t.Errorf("%d bytes were copied", copied)
	}
	equal(t, "connections", f.gateway.Stats().Accepted, 1)
}

func TestDownloadNeverMixesTwoVersions(t *testing.T) {
	f := newFixture(t)
	download := func(size uint64, meanwhile func()) (int64, error) {
		f.put("big", "old").is(200)
		f.setAttr("big", vfs.SetAttr{Fields: vfs.FieldSize, Size: size})
		response, err := f.http.Do(f.sign(f.unsigned(http.MethodGet, "big", "")))
		check(t, err)
		defer response.Body.Close()
		meanwhile()
		return io.Copy(io.Discard, response.Body)
	}
	n, err := download(window+1, func() { f.put("big", "new").is(200) })
	if n != window+1 || err != nil {
		t.Errorf("replaced meanwhile: %d bytes, %v", n, err)
	}
	if n, err = download(window+1, func() { f.edit("big", "new") }); err == nil {
		t.Errorf("edited meanwhile: %d bytes and no error", n)
	}
}
