package s3gw

import (
	"bytes"
	"context"
	"encoding/xml"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	miniosigner "github.com/minio/minio-go/v7/pkg/signer"
	"go.uber.org/goleak"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a gateway on a loopback port, with one bucket called "work".
type fixture struct {
	t       testing.TB
	gateway *Gateway
	addr    string
	http    *http.Client
	exports *vfs.ExportTable
	admin   *testAdmin
	skew    *atomic.Int64 // of the gateway's clock

	key  vfs.Credentials // that requests are signed with
	fs   *spyFS
	tree vfs.Tree // what a mount sees
}

func newFixture(t testing.TB) *fixture { return newFixtureOn(t, vfstest.NewModel()) }

func newFixtureOn(t testing.TB, fsys vfs.FS) *fixture {
	f := &fixture{
		t: t, exports: &vfs.ExportTable{}, admin: newTestAdmin(), skew: &atomic.Int64{},
		fs: &spyFS{FS: fsys}, tree: vfs.Tree{FS: fsys, Caller: vfs.Caller{Trusted: true, Private: true}},
		http: &http.Client{Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 16}},
	}
	f.key = f.export("work", f.fs)
	f.gateway = New(Config{
		Exports: f.exports, Admin: f.admin,
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Now: func() time.Time { return time.Now().Add(time.Duration(f.skew.Load())) },
	})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	f.addr = l.Addr().String()
	served := make(chan error)
	go func() { served <- f.gateway.Serve(l) }()
	t.Cleanup(func() {
		f.http.CloseIdleConnections()
		check(t, f.gateway.Shutdown(context.Background()))
		check(t, <-served)
		equal(t, "files still held", f.fs.holds.Load(), 0)
	})
	return f
}

func (f *fixture) export(name string, fsys vfs.FS) vfs.Credentials {
	e := vfstest.Export(name, fsys)
	f.exports.Add(e)
	f.admin.add(e)
	return e.Credentials
}

// as returns f with another key.
func (f *fixture) as(key vfs.Credentials) *fixture {
	other := *f
	other.key = key
	return &other
}

func (f *fixture) minio() *minio.Core {
	c, err := minio.NewCore(f.addr, &minio.Options{
		Creds:     credentials.NewStaticV4(f.key.AccessKey, f.key.SecretKey, ""),
		Transport: f.http.Transport, Region: region, MaxRetries: 1, TrailingHeaders: true,
	})
	check(f.t, err)
	return c
}

// unsigned builds a request. A target that does not begin with a slash is in
// the bucket "work". Each header is "Name: value".
func (f *fixture) unsigned(method, target, body string, headers ...string) *http.Request {
	if !strings.HasPrefix(target, "/") {
		target = "/work/" + target
	}
	r, err := http.NewRequest(method, "http://"+f.addr+target, strings.NewReader(body))
	check(f.t, err)
	for _, h := range headers {
		name, value, _ := strings.Cut(h, ": ")
		r.Header.Set(name, value)
	}
	return r
}

func (f *fixture) sign(r *http.Request) *http.Request {
	if r.Header.Get("X-Amz-Content-Sha256") == "" {
		r.Header.Set("X-Amz-Content-Sha256", unsignedPayload)
	}
	return miniosigner.SignV4(*r, f.key.AccessKey, f.key.SecretKey, "", region)
}

type answer struct {
	t      testing.TB
	what   string
	status int
	header http.Header
	body   string
}

func (f *fixture) send(r *http.Request) answer {
	f.t.Helper()
	response, err := f.http.Do(r)
	check(f.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(f.t, err)
	return answer{f.t, r.Method + " " + r.URL.RequestURI(), response.StatusCode, response.Header, string(body)}
}

func (f *fixture) do(method, target, body string, headers ...string) answer {
	f.t.Helper()
	return f.send(f.sign(f.unsigned(method, target, body, headers...)))
}

func (f *fixture) put(key, body string, headers ...string) answer {
	f.t.Helper()
	return f.do(http.MethodPut, key, body, headers...)
}

func (f *fixture) get(key string, headers ...string) answer {
	f.t.Helper()
	return f.do(http.MethodGet, key, "", headers...)
}

func (f *fixture) head(key string, headers ...string) answer {
	f.t.Helper()
	return f.do(http.MethodHead, key, "", headers...)
}

func (f *fixture) delete(key string, headers ...string) answer {
	f.t.Helper()
	return f.do(http.MethodDelete, key, "", headers...)
}

func (a answer) is(status int) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Errorf("%.200s: status %d, want %d: %.400s", a.what, a.status, status, a.body)
	}
	return a
}

func (a answer) fails(status int, code string) {
	a.t.Helper()
	equal(a.t, a.what, decode[struct{ Code string }](a.is(status)).Code, code)
}

func (a answer) gives(body string) answer {
	a.t.Helper()
	if a.status/100 != 2 || a.body != body {
		a.t.Errorf("%s: %d %.200q, want %.200q", a.what, a.status, a.body, body)
	}
	return a
}

func (a answer) has(header, value string) answer {
	a.t.Helper()
	equal(a.t, a.what+": "+header, a.header.Get(header), value)
	return a
}

func (a answer) etag() string { return a.header.Get("ETag") }

func decode[T any](a answer) (doc T) {
	a.t.Helper()
	if err := xml.Unmarshal([]byte(a.body), &doc); err != nil {
		a.t.Errorf("%s: %v in %.200q", a.what, err, a.body)
	}
	return doc
}

// paths returns all that a mount sees, with a slash after each directory.
func (f *fixture) paths() string {
	var all []string
	check(f.t, f.tree.Walk(".", vfs.NamesOnly, func(path string, node vfs.Attr) error {
		if node.Mode.IsDir() {
			path += "/"
		}
		all = append(all, path)
		return nil
	}))
	return strings.Join(all, " ")
}

func (f *fixture) stat(path string) vfs.Attr {
	f.t.Helper()
	a, err := f.tree.Lstat(path)
	check(f.t, err)
	return a
}

// edit writes into a file as a mount does.
func (f *fixture) edit(path, text string) {
	_, err := f.tree.FS.Write(&f.tree.Caller, f.stat(path).Ino, 0, []byte(text))
	check(f.t, err)
}

func (f *fixture) setAttr(path string, set vfs.SetAttr) {
	_, err := f.tree.FS.SetAttr(&f.tree.Caller, f.stat(path).Ino, set)
	check(f.t, err)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got: %v\nwant: %v", what, got, want)
	}
}

func noise(seed byte, n int) string {
	var b bytes.Buffer
	_, _ = io.CopyN(&b, rand.NewChaCha8([32]byte{seed}), int64(n)) // neither can fail
	return b.String()
}

// spyFS counts the work that the gateway asks for, and lets a test step in.
type spyFS struct {
	vfs.FS
	read, written, listed, holds atomic.Int64
	unsynced, withdrawn          atomic.Bool
	// beforeLink runs once, before the next Link. Its error is that call's.
	beforeLink atomic.Pointer[func() error]
}

func (s *spyFS) onLink(do func() error) { s.beforeLink.Store(&do) }

func (s *spyFS) Read(c *vfs.Caller, ino vfs.Ino, off uint64, n int, out *vfs.Data) (vfs.Attr, error) {
	s.read.Add(int64(n))
	return s.FS.Read(c, ino, off, n, out)
}

func (s *spyFS) Write(c *vfs.Caller, ino vfs.Ino, off uint64, data []byte) (vfs.Change, error) {
	s.written.Add(int64(len(data)))
	return s.FS.Write(c, ino, off, data)
}

func (s *spyFS) List(c *vfs.Caller, dir vfs.Ino, from string, detail vfs.Detail, out []vfs.Entry) (vfs.Page, error) {
	page, err := s.FS.List(c, dir, from, detail, out)
	s.listed.Add(int64(page.Len) + 1)
	return page, err
}

func (s *spyFS) Create(c *vfs.Caller, dir vfs.Ino, name string, n vfs.NewNode) (vfs.Created, error) {
	made, err := s.FS.Create(c, dir, name, n)
	if s.written.Add(int64(len(n.Data))); err == nil && n.How == vfs.Nameless {
		s.holds.Add(1)
	}
	return made, err
}

func (s *spyFS) Link(c *vfs.Caller, ino, dir vfs.Ino, name string, replace vfs.Version) (vfs.Attr, vfs.Change, error) {
	if do := s.beforeLink.Swap(nil); do != nil {
		if err := (*do)(); err != nil {
			return vfs.Attr{}, vfs.Change{}, err
		}
	}
	s.unsynced.Store(true)
	return s.FS.Link(c, ino, dir, name, replace)
}

func (s *spyFS) Remove(c *vfs.Caller, dir vfs.Ino, name string, kind vfs.Removal, only vfs.Version) (vfs.Change, error) {
	s.unsynced.Store(true)
	return s.FS.Remove(c, dir, name, kind, only)
}

func (s *spyFS) Sync(c *vfs.Caller) error {
	s.unsynced.Store(false)
	return s.FS.Sync(c)
}

func (s *spyFS) GetAttr(c *vfs.Caller, ino vfs.Ino) (vfs.Attr, error) {
	if s.withdrawn.Load() {
		return vfs.Attr{}, syscall.ESTALE
	}
	return s.FS.GetAttr(c, ino)
}

func (s *spyFS) Hold(ino vfs.Ino) error {
	s.holds.Add(1)
	return s.FS.Hold(ino)
}

func (s *spyFS) Release(ino vfs.Ino) {
	s.holds.Add(-1)
	s.FS.Release(ino)
}
