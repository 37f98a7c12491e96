package proto9p_test

import (
	"errors"
	"syscall"
	"testing"

	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/proto9p/internal/peer"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

// FuzzRequests sends a script of requests, each a type and a counted body. The
// fids 1, 2 and 3 are the root, an open file and the open root.
func FuzzRequests(f *testing.F) {
	var e msg.Encoder
	add := func(steps ...msg.Encoder) {
		var script []byte
		for _, s := range steps {
			script = msg.Encoder(script).U8(s[0]).Text(string(s[1:]))
		}
		f.Add(script)
	}
	op := func(kind msg.Type, id msg.Fid) msg.Encoder { return e.U8(uint8(kind)).Fid(id) }
	add(op(msg.Twalk, 1).Fid(4).U16(1).Text("f"), op(msg.Tlopen, 4).U32(2), op(msg.Trename, 4).Fid(1).Text("g"), op(msg.Tremove, 4))
	add(op(msg.Twrite, 2).U64(5).Data([]byte("abc")), op(msg.Tread, 2).U64(0).U32(100), op(msg.Tfsync, 2), op(msg.Tclunk, 2))
	add(op(msg.Tmkdir, 1).Text("d").U32(0o755).U32(0), op(msg.Treaddir, 3).U64(0).U32(100), op(msg.Tunlinkat, 1).Text("d").U32(msg.RemoveDir))
	add(op(msg.Tsymlink, 1).Text("l").Text("f").U32(0), op(msg.Twalk, 1).Fid(1).U16(1).Text("l"), op(msg.Treadlink, 1))
	add(op(msg.Tmknod, 1).Text("c").U32(0o20600).U32(1).U32(2).U32(0), op(msg.Tlink, 1).Fid(2).Text("h"), op(msg.Trenameat, 1).Text("c").Fid(1).Text("h"))
	add(op(msg.Tlcreate, 1).Text("n").U32(2).U32(0o644).U32(0), op(msg.Tgetattr, 1).U64(0), op(msg.Tstatfs, 1))
	add(op(msg.Tsetattr, 2).U32(0x1ff).U32(0).U32(0).U32(0).U64(9).U64(1).U64(2).U64(3).U64(4))
	add(op(msg.Txattrcreate, 1).Text("user.a").U64(1).U32(0), op(msg.Twrite, 1).U64(0).Data([]byte("v")), op(msg.Tclunk, 1),
		op(msg.Txattrwalk, 3).Fid(4).Text("user.a"), op(msg.Tread, 4).U64(0).U32(9))
	add(op(msg.Tlock, 2).U8(1).U32(0).U64(0).U64(9).U32(1).Text("h"), op(msg.Tgetlock, 2).U8(2).U64(0).U64(0).U32(2).Text("h"))
	add(op(msg.Tflush, 0), op(msg.Tversion, 8192).Text(msg.Version), op(msg.Tattach, 1).Fid(msg.NoFid).Text("").Text("/x").U32(0))

	b := serve(f, vfstest.NewModel())
	client, export := peer.New(b.dial()), vfstest.Export("fuzz", nil)
	f.Fuzz(func(t *testing.T, script []byte) {
		fsys := newWatched()
		local := &bed{TB: t, fs: fsys}
		ino := local.put(vfs.Root, "f", vfs.TypeRegular, "content")
		export.FS = fsys
		b.exports.Add(export)
		defer b.exports.Remove(export)
		g := &guest{Client: client, b: local}
		local.ok(g.SetDeadline(deadline()))
		local.ok(g.Version())
		root, err := g.Attach(export.Credentials.Path, 0)
		local.ok(err)
		g.root = root
		g.open(p9.ReadWrite, "f")
		g.open(p9.ReadOnly)
		for d := (msg.Decoder{Rest: script}); len(d.Rest) > 0; {
			var errno syscall.Errno
			if err := g.Do(msg.Type(d.U8()), d.Text()); err != nil && !errors.As(err, &errno) {
				t.Fatal(err)
			}
		}
		local.ok(g.Version())
		_, locked := fsys.Locks().Test(ino, vfs.Lock{Kind: vfs.WriteLock, Last: vfs.ToEnd})
		equal(t, "a lock is left", locked, false)
		equal(t, "holds left", fsys.holds.Load(), 0)
		equal(t, "errors logged", b.problems.Load(), 0)
	})
}
