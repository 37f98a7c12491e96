package proto9p_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/proto9p"
	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/proto9p/internal/peer"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

// tags returns the tags of the next n replies.
func (g *guest) tags(n int) string {
	var tags []uint16
	for range n {
		r, err := g.Receive()
		g.b.ok(err)
		tags = append(tags, r.Tag)
	}
	return fmt.Sprint(tags)
}

func TestVersionIsNegotiated(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	c := peer.New(b.dial())
	b.is("attach before version", last(c.Attach(b.rw.Credentials.Path, 0)), syscall.EPROTO)
	for _, try := range []struct {
		msize         uint32
		version, want string
	}{
		{8192, "9P2000.u", "8192 unknown"},
		{1 << 30, "9P2000.L.Google.7", fmt.Sprint(proto9p.MaxMessageSize, " 9P2000.L")},
		{4096, "9P2000.L", "4096 9P2000.L"},
	} {
		r, err := c.Call(msg.Tversion, c.Body().U32(try.msize).Text(try.version))
		b.ok(err)
		equal(t, try.version, fmt.Sprint(r.U32(), " ", string(r.Text())), try.want)
	}
	b.is("tiny msize", c.Do(msg.Tversion, c.Body().U32(10).Text(msg.Version)), syscall.EINVAL)

	b.put(vfs.Root, "f", vfs.TypeRegular, strings.Repeat("x", 10000))
	root, err := c.Attach(b.rw.Credentials.Path, 0)
	b.ok(err)
	id, err := c.Open(root, p9.ReadOnly, "f")
	b.ok(err)
	r, err := c.Call(msg.Tread, c.Body().Fid(id).U64(0).U32(1<<31))
	b.ok(err)
	equal(t, "size of the reply to a read past msize", 7+len(r.Rest), 4096)
}

func TestVersionResetsTheConnection(t *testing.T) {
	gate, fsys := make(chan struct{}), newWatched()
	fsys.beforeRead = waitFor(gate)
	b := serve(t, fsys)
	b.put(vfs.Root, "f", vfs.TypeRegular, "abc")
	g, other := b.attach(b.rw), b.attach(b.rw)
	id := g.open(p9.ReadWrite, "f")
	equal(t, "lock", g.lock(id, 1, p9.WriteLock, 0, 0), p9.LockStatusOK)
	g.Queue(msg.Tread, 1, g.Body().Fid(id).U64(0).U32(3))
	g.Queue(msg.Tversion, 2, g.Body().U32(8192).Text(msg.Version))
	b.ok(g.Flush())
	b.eventually("the read waits", func() bool { return b.Stats().Deferred == 1 })
	close(gate)
	equal(t, "order", g.tags(2), "[1 2]")
	b.is("an old fid", g.getattr(g.root), syscall.EBADF)
	equal(t, "holds", fsys.holds.Load(), 0)
	equal(t, "another's lock", other.lock(other.open(p9.ReadWrite, "f"), 1, p9.WriteLock, 0, 0), p9.LockStatusOK)
}

func TestFlushIsAnsweredAfterItsRequest(t *testing.T) {
	for _, kind := range []msg.Type{msg.Tread, msg.Tfsync} {
		gate, fsys := make(chan struct{}), newWatched()
		fsys.beforeRead, fsys.beforeSync = waitFor(gate), waitFor(gate)
		b := serve(t, fsys)
		b.put(vfs.Root, "f", vfs.TypeRegular, "abc")
		g := b.attach(b.rw)
		id := g.open(p9.ReadOnly, "f")
		g.Queue(kind, 0, g.Body().Fid(id).U64(0).U32(3))
		g.Queue(msg.Tflush, 1, g.Body().U16(0))
		g.Queue(msg.Tflush, 2, g.Body().U16(1))
		g.Queue(msg.Tflush, 3, g.Body().U16(99))
		g.Queue(msg.Tgetattr, 4, g.Body().Fid(id).U64(msg.AttrBasic))
		g.Queue(msg.Tflush, 5, g.Body().U16(4))
		b.ok(g.Flush())
		equal(t, "while it waits", g.tags(3), "[3 4 5]")
		close(gate)
		equal(t, "afterwards", g.tags(3), "[0 1 2]")
	}
}

func TestSyncedWritesWaitForTheSync(t *testing.T) {
	var failing atomic.Bool
	fsys := newWatched()
	fsys.beforeSync = func(c *vfs.Caller) error {
		if c.NoWait {
			return vfs.ErrWouldBlock
		}
		if failing.Load() {
			return errors.New("the disk is gone")
		}
		return nil
	}
	b := serve(t, fsys)
	b.put(vfs.Root, "f", vfs.TypeRegular, "")
	g := b.attach(b.rw)
	plain, synced := g.open(p9.WriteOnly, "f"), g.open(p9.WriteOnly|msg.OpenDataSync, "f")
	b.ok(g.write(synced, 0, "x"))
	failing.Store(true)
	b.ok(g.write(plain, 0, "x"))
	b.is("O_DSYNC write", g.write(synced, 0, "x"), syscall.EIO)
	b.is("fsync", g.Do(msg.Tfsync, g.Body().Fid(plain).U32(0)), syscall.EIO)
}

func TestPanicOrSurpriseEndsOnlyThatRequest(t *testing.T) {
	for name, step := range map[string]func(*vfs.Caller) error{
		"panic": func(*vfs.Caller) error { panic("broken") },
		"panic on a worker": func(c *vfs.Caller) error {
			if c.NoWait {
				return vfs.ErrWouldBlock
			}
			panic("broken")
		},
		"wrapped errno": func(*vfs.Caller) error { return fmt.Errorf("open pack: %w", syscall.ENOENT) },
	} {
		fsys := newWatched()
		fsys.beforeRead = step
		b := serve(t, fsys)
		b.put(vfs.Root, "f", vfs.TypeRegular, "abc")
		g := b.attach(b.rw)
		id := g.open(p9.ReadOnly, "f")
		b.is(name, g.Do(msg.Tread, g.Body().Fid(id).U64(0).U32(3)), syscall.EIO)
		b.ok(g.getattr(id))
		equal(t, "errors logged", b.problems.Load(), 1)
	}
}

func TestStalledClientDelaysNoOther(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	b.put(vfs.Root, "f", vfs.TypeRegular, strings.Repeat("x", 1<<20))
	stalled, other := b.attach(b.rw), b.attach(b.rw)
	id := stalled.open(p9.ReadOnly, "f")
	const count = 200
	for tag := range uint16(count) {
		stalled.Queue(msg.Tread, tag, stalled.Body().Fid(id).U64(0).U32(1<<20))
	}
	b.ok(stalled.Flush())
	for range 200 {
		b.ok(other.getattr(other.root))
	}
	if n := b.Stats().Requests["read"]; n > count/2 {
		t.Errorf("%d MiB were read for a client that takes none", n)
	}
	for range count {
		r, err := stalled.Receive()
		b.ok(err)
		equal(t, "bytes", len(r.Rest), 4+1<<20)
	}
}

func TestDisconnectFreesEverything(t *testing.T) {
	fsys := newWatched()
	b := serve(t, fsys)
	g := b.attach(b.rw)
	b.ok(last(g.Attach(b.rw.Credentials.Path, 1000)))
	g.open(p9.ReadOnly)
	equal(t, "clients", b.rw.Clients.Load(), 1)
	g.Close()
	b.eventually("the client is gone", func() bool { return b.rw.Clients.Load() == 0 })
	equal(t, "holds", fsys.holds.Load(), 0)
}

func TestFidsAreCheckedAndLimited(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	b.put(vfs.Root, "d", vfs.TypeDir, "")
	g := b.attach(b.rw)
	taken := g.walk()
	b.is("a fid in use", g.Do(msg.Twalk, g.Body().Fid(g.root).Fid(taken).U16(0)), syscall.EBADF)
	r, err := g.Call(msg.Twalk, g.Body().Fid(g.root).Fid(1000).U16(2).Text("d").Text("absent"))
	b.ok(err)
	equal(t, "names walked", r.U16(), 1)
	b.is("the fid of a partial walk", g.getattr(1000), syscall.EBADF)
	b.is("a short message", g.Do(msg.Tmkdir, g.Body().Fid(g.root).Text("e").U32(0o755)), syscall.EPROTO)
	b.is("an unknown message", g.Do(200, nil), syscall.EOPNOTSUPP)

	g = b.attach(b.rw)
	for made := 1; made < proto9p.MaxFids; {
		n := min(4096, proto9p.MaxFids-made)
		for range n {
			g.Queue(msg.Twalk, 0, g.Body().Fid(g.root).Fid(g.NewFid()).U16(0))
		}
		b.ok(g.Flush())
		g.tags(n)
		made += n
	}
	b.is("one fid too many", last(g.Walk(g.root)), syscall.EMFILE)
	b.ok(g.Clunk(g.root + 1))
	g.walk()
}

func TestXattrFidsAreLimited(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	g := b.attach(b.rw)
	create := func(id msg.Fid, size uint64) error {
		return g.Do(msg.Txattrcreate, g.Body().Fid(id).Text("user.a").U64(size).U32(0))
	}
	b.is("a huge value", create(g.walk(), 1<<40), syscall.E2BIG)
	first := g.walk()
	b.ok(create(first, vfs.MaxXattrValue))
	var err error
	for range proto9p.MaxXattrBytes / vfs.MaxXattrValue {
		err = create(g.walk(), vfs.MaxXattrValue)
	}
	b.is("past the limit", err, syscall.ENOMEM)
	b.is("storing a value that was not all written", g.Clunk(first), syscall.EINVAL)
	b.ok(create(g.walk(), vfs.MaxXattrValue))
}

func TestKeysDoNotMixOnOneConnection(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	b.put(vfs.Root, "f", vfs.TypeRegular, "")
	mine := vfstest.Export("mine", vfstest.NewModel())
	b.exports.Add(mine)
	g := b.attach(b.ro)
	dir, err := g.Attach(mine.Credentials.Path, 0)
	b.ok(err)
	f := g.walk("f")
	b.is("link", g.Do(msg.Tlink, g.Body().Fid(dir).Fid(f).Text("g")), syscall.EXDEV)
	b.is("rename", g.Do(msg.Trenameat, g.Body().Fid(g.root).Text("f").Fid(dir).Text("g")), syscall.EXDEV)
	b.is("xattr", g.Do(msg.Txattrcreate, g.Body().Fid(f).Text("user.a").U64(0).U32(0)), syscall.EROFS)
}

// fixed is a tree that allocates nothing: every name is one file.
type fixed struct {
	vfs.FS
	content []byte
}

func (*fixed) GetAttr(_ *vfs.Caller, ino vfs.Ino) (vfs.Attr, error) {
	return vfs.Attr{Ino: ino, Mode: vfs.TypeDir}, nil
}

func (*fixed) Lookup(_ *vfs.Caller, _ vfs.Ino, name string) (node, parent vfs.Attr, err error) {
	if name == "absent" {
		return node, parent, syscall.ENOENT
	}
	return vfs.Attr{Ino: vfs.Root, Mode: vfs.TypeRegular}, parent, nil
}

func (f *fixed) Read(_ *vfs.Caller, _ vfs.Ino, _ uint64, n int, out *vfs.Data) (vfs.Attr, error) {
	out.Spans = append(out.Spans, vfs.Span{Len: n, Bytes: f.content[:n]})
	return vfs.Attr{}, nil
}

func (*fixed) Write(*vfs.Caller, vfs.Ino, uint64, []byte) (vfs.Change, error) {
	return vfs.Change{}, nil
}

func TestWarmRequestsAllocateNothing(t *testing.T) {
	b := serve(t, &fixed{vfstest.NewModel(), make([]byte, 1<<20)})
	g := b.attach(b.rw)
	id := g.open(p9.ReadWrite, "f")
	bulk := msg.Encoder(nil).Fid(id).U64(0).Data(make([]byte, 1<<20))
	for name, do := range map[string]func(){
		"getattr":        func() { b.ok(g.getattr(id)) },
		"walk and clunk": func() { b.ok(g.Clunk(g.walk("some-directory", "some-file"))) },
		"failed walk":    func() { _, _ = g.Walk(g.root, "absent") },
		"open and clunk": func() { b.ok(g.Clunk(g.open(p9.ReadOnly, "f"))) },
		"small read":     func() { b.ok(g.Do(msg.Tread, g.Body().Fid(id).U64(0).U32(4096))) },
		"large read":     func() { b.ok(g.Do(msg.Tread, g.Body().Fid(id).U64(0).U32(1<<20))) },
		"large write":    func() { b.ok(g.Do(msg.Twrite, bulk)) },
	} {
		equal(t, name, testing.AllocsPerRun(100, do), 0)
	}
}
