package proto9p_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hugelgupf/p9/p9"
	"go.uber.org/goleak"

	"github.com/wsfsd/wsfsd/proto9p"
	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/proto9p/internal/peer"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

// patience bounds a test that would otherwise hang.
const patience = time.Minute

func deadline() time.Time { return time.Now().Add(patience) }

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// bed is a server with one tree, under a read-write key and a read-only one.
type bed struct {
	testing.TB
	*proto9p.Server
	fs       vfs.FS
	exports  vfs.ExportTable
	rw, ro   *vfs.Export
	addr     string
	problems errorCount
}

// errorCount is a log that counts errors.
type errorCount struct{ atomic.Int32 }

func (e *errorCount) Write(p []byte) (int, error) {
	e.Add(1)
	return len(p), nil
}

func serve(t testing.TB, fsys vfs.FS) *bed {
	t.Helper()
	b := &bed{TB: t, fs: fsys, rw: vfstest.Export("work", fsys), ro: vfstest.Export("work", vfs.ReadOnly(fsys))}
	b.rw.Owner = vfs.Owner{UID: 500, GID: 600}
	b.exports.Add(b.rw)
	b.exports.Add(b.ro)
	b.Server = proto9p.NewServer(&b.exports, slog.New(slog.NewTextHandler(&b.problems, &slog.HandlerOptions{Level: slog.LevelError})))
	l, err := net.Listen("tcp", "127.0.0.1:0")
	b.ok(err)
	b.addr = l.Addr().String()
	served := make(chan error)
	go func() { served <- b.Serve(l) }()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		b.ok(b.Shutdown(ctx))
		b.ok(<-served)
	})
	return b
}

func (b *bed) ok(err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}

func (b *bed) is(what string, got, want error) {
	b.Helper()
	if !errors.Is(got, want) {
		b.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (b *bed) eventually(what string, done func() bool) {
	b.Helper()
	for end := deadline(); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(end) {
			b.Fatal("gave up waiting until " + what)
		}
	}
}

func (b *bed) dial() net.Conn {
	conn, err := net.Dial("tcp", b.addr)
	b.ok(err)
	b.ok(conn.SetDeadline(deadline()))
	b.Cleanup(func() { conn.Close() })
	return conn
}

// stock attaches with the client of package p9.
func (b *bed) stock(aname string) (p9.File, error) {
	client, err := p9.NewClient(b.dial(), p9.WithMessageSize(1<<20))
	b.ok(err)
	return client.Attach(aname)
}

// guest is a bare client that has attached as root.
type guest struct {
	*peer.Client
	b    *bed
	root msg.Fid
}

func (b *bed) attach(e *vfs.Export) *guest {
	g := &guest{Client: peer.New(b.dial()), b: b}
	b.ok(g.Version())
	var err error
	g.root, err = g.Attach(e.Credentials.Path, 0)
	b.ok(err)
	return g
}

func (g *guest) walk(names ...string) msg.Fid {
	g.b.Helper()
	id, err := g.Walk(g.root, names...)
	g.b.ok(err)
	return id
}

func (g *guest) open(flags p9.OpenFlags, names ...string) msg.Fid {
	g.b.Helper()
	id, err := g.Open(g.root, flags, names...)
	g.b.ok(err)
	return id
}

func (g *guest) getattr(id msg.Fid) error {
	return g.Do(msg.Tgetattr, g.Body().Fid(id).U64(msg.AttrBasic))
}

func (g *guest) write(id msg.Fid, off uint64, data string) error {
	return g.Do(msg.Twrite, g.Body().Fid(id).U64(off).Data([]byte(data)))
}

// put makes a node behind the server's back.
func (b *bed) put(dir vfs.Ino, name string, kind vfs.Mode, data string) vfs.Ino {
	made, err := b.fs.Create(&vfs.Caller{}, dir, name, vfs.NewNode{Mode: kind | 0o755, Data: []byte(data)})
	b.ok(err)
	return made.Node.Ino
}

func (b *bed) content(ino vfs.Ino) string {
	var data vfs.Data
	defer data.Release()
	_, err := b.fs.Read(&vfs.Caller{}, ino, 0, 8<<20, &data)
	b.ok(err)
	buf := make([]byte, data.Len())
	_, err = data.CopyTo(buf)
	b.ok(err)
	return string(buf)
}

// watched is a model that counts holds, and lets a test step in before some calls.
type watched struct {
	vfs.FS
	holds      atomic.Int32
	beforeRead func(*vfs.Caller) error
	beforeSync func(*vfs.Caller) error
}

func newWatched() *watched { return &watched{FS: vfstest.NewModel()} }

func (w *watched) Hold(ino vfs.Ino) error {
	err := w.FS.Hold(ino)
	if err == nil {
		w.holds.Add(1)
	}
	return err
}

func (w *watched) Release(ino vfs.Ino) {
	w.holds.Add(-1)
	w.FS.Release(ino)
}

func (w *watched) Read(c *vfs.Caller, ino vfs.Ino, off uint64, n int, out *vfs.Data) (vfs.Attr, error) {
	if w.beforeRead != nil {
		if err := w.beforeRead(c); err != nil {
			return vfs.Attr{}, err
		}
	}
	return w.FS.Read(c, ino, off, n, out)
}

func (w *watched) Sync(c *vfs.Caller) error {
	if w.beforeSync != nil {
		return w.beforeSync(c)
	}
	return nil
}

// waitFor returns a step that would block until gate is closed.
func waitFor(gate <-chan struct{}) func(*vfs.Caller) error {
	return func(c *vfs.Caller) error {
		if c.NoWait {
			return vfs.ErrWouldBlock
		}
		<-gate
		return nil
	}
}
