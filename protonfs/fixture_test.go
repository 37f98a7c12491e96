package protonfs_test

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/buildbarn/go-xdr/pkg/protocols/nfsv3"
	nfs "github.com/willscott/go-nfs"
	"go.uber.org/goleak"

	"github.com/wsfsd/wsfsd/protonfs"
	"github.com/wsfsd/wsfsd/protonfs/nfstest"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func root() *vfs.Caller { return &vfs.Caller{} }

// must returns v, for a step whose failure is not what the test is about.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// fixture is a running server and a mount of its first export.
type fixture struct {
	*nfstest.FS
	t       testing.TB
	exports vfs.ExportTable
	export  *vfs.Export
	server  *protonfs.Server
	addr    string
	stop    func()
}

func serve(t testing.TB, fsys vfs.FS) *fixture {
	f := &fixture{t: t, export: vfstest.Export("main", fsys)}
	f.exports.Add(f.export)
	f.start()
	t.Cleanup(func() { f.stop() })
	f.FS = f.mount(f.export)
	return f
}

func (f *fixture) start() {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	server, served := protonfs.NewServer(&f.exports, nil), make(chan error)
	go func() { served <- server.Serve(l) }()
	f.server, f.addr = server, l.Addr().String()
	f.stop = sync.OnceFunc(func() {
		if err := server.Shutdown(context.Background()); err != nil {
			f.t.Errorf("Shutdown: %v", err)
		}
		if err := <-served; err != nil {
			f.t.Errorf("Serve: %v", err)
		}
	})
}

func (f *fixture) restart() {
	f.stop()
	f.start()
	if err := f.Reconnect(f.addr); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) mount(e *vfs.Export) *nfstest.FS {
	f.exports.Add(e)
	client := must(nfstest.Mount(f.addr, e.Credentials.Path))
	f.t.Cleanup(func() { client.Close() })
	return client
}

func (f *fixture) dial() *nfstest.Conn {
	conn := must(nfstest.Dial(f.addr))
	f.t.Cleanup(func() { conn.Close() })
	return conn
}

// file makes a file in the root.
func (f *fixture) file(name, content string) vfs.Ino {
	ino := must(f.Create(root(), vfs.Root, name, vfs.NewNode{Mode: vfs.TypeRegular | 0o644})).Node.Ino
	must(f.Write(root(), ino, 0, []byte(content)))
	return ino
}

func (f *fixture) at(name string) nfsv3.Diropargs3 {
	return nfsv3.Diropargs3{Dir: f.Handle(vfs.Root), Name: name}
}

func (f *fixture) call(proc nfs.NFSProcedure, args io.WriterTo) nfstest.Call {
	return f.Conn().NFS(root(), proc, args)
}

func (f *fixture) do(proc nfs.NFSProcedure, args io.WriterTo) nfstest.Reply {
	return must(f.Conn().Do(f.call(proc, args)))
}

func (f *fixture) mkdirCall(name string) nfstest.Call {
	return f.call(nfs.NFSProcedureMkDir, &nfsv3.Mkdir3args{Where: f.at(name), Attributes: noAttrs()})
}

func (f *fixture) getattrCall() nfstest.Call {
	return f.call(nfs.NFSProcedureGetAttr, &nfsv3.Getattr3args{Object: f.Handle(vfs.Root)})
}

// changeCalls returns one call of each procedure that must not run twice. They
// succeed in this order, in a root that has a file called "f".
func (f *fixture) changeCalls(file vfs.Ino) []nfstest.Call {
	ctime := must(f.GetAttr(root(), file)).Ctime.Time()
	guard := &nfsv3.Sattrguard3_TRUE{ObjCtime: nfsv3.Nfstime3{Seconds: uint32(ctime.Unix()), Nseconds: uint32(ctime.Nanosecond())}}
	return []nfstest.Call{
		f.call(nfs.NFSProcedureSetAttr, &nfsv3.Setattr3args{Object: f.Handle(file), NewAttributes: noAttrs(), Guard: guard}),
		f.call(nfs.NFSProcedureCreate, &nfsv3.Create3args{Where: f.at("g"), How: &nfsv3.Createhow3_GUARDED{ObjAttributes: noAttrs()}}),
		f.exclusiveCall("x", 1),
		f.mkdirCall("d"),
		f.call(nfs.NFSProcedureSymlink, &nfsv3.Symlink3args{Where: f.at("s"), Symlink: nfsv3.Symlinkdata3{SymlinkAttributes: noAttrs(), SymlinkData: "f"}}),
		f.call(nfs.NFSProcedureMkNod, &nfsv3.Mknod3args{Where: f.at("p"), What: &nfsv3.Mknoddata3_NF3FIFO{PipeAttributes: noAttrs()}}),
		f.call(nfs.NFSProcedureLink, &nfsv3.Link3args{File: f.Handle(file), Link: f.at("l")}),
		f.call(nfs.NFSProcedureRename, &nfsv3.Rename3args{From: f.at("l"), To: f.at("m")}),
		f.call(nfs.NFSProcedureRemove, &nfsv3.Remove3args{Object: f.at("m")}),
		f.call(nfs.NFSProcedureRmDir, &nfsv3.Rmdir3args{Object: f.at("d")}),
	}
}

func (f *fixture) exclusiveCall(name string, verifier byte) nfstest.Call {
	return f.call(nfs.NFSProcedureCreate, &nfsv3.Create3args{Where: f.at(name), How: &nfsv3.Createhow3_EXCLUSIVE{Verf: [8]byte{verifier}}})
}

func (f *fixture) writeCall(file vfs.Ino, how nfsv3.StableHow) nfstest.Call {
	return f.call(nfs.NFSProcedureWrite, &nfsv3.Write3args{File: f.Handle(file), Count: 1, Stable: how, Data: []byte("x")})
}

// stableCalls adds to changeCalls the others that are answered after a sync.
func (f *fixture) stableCalls(file vfs.Ino) []nfstest.Call {
	return append(f.changeCalls(file), f.writeCall(file, nfsv3.DATA_SYNC), f.writeCall(file, nfsv3.FILE_SYNC),
		f.call(nfs.NFSProcedureCommit, &nfsv3.Commit3args{File: f.Handle(file)}))
}

// otherCalls returns one call of each procedure that stableCalls leaves out.
func (f *fixture) otherCalls(file, link vfs.Ino) []nfstest.Call {
	top := f.Handle(vfs.Root)
	return []nfstest.Call{
		f.getattrCall(),
		f.call(nfs.NFSProcedureLookup, &nfsv3.Lookup3args{What: f.at("f")}),
		f.call(nfs.NFSProcedureAccess, &nfsv3.Access3args{Object: top, Access: 0x3f}),
		f.call(nfs.NFSProcedureRead, &nfsv3.Read3args{File: f.Handle(file), Count: 4096}),
		f.call(nfs.NFSProcedureReadlink, &nfsv3.Readlink3args{Symlink: f.Handle(link)}),
		f.call(nfs.NFSProcedureReadDir, &nfsv3.Readdir3args{Dir: top, Count: 4096}),
		f.call(nfs.NFSProcedureReadDirPlus, &nfsv3.Readdirplus3args{Dir: top, Dircount: 4096, Maxcount: 4096}),
		f.call(nfs.NFSProcedureFSStat, &nfsv3.Fsstat3args{Fsroot: top}),
		f.call(nfs.NFSProcedureFSInfo, &nfsv3.Fsinfo3args{Fsroot: top}),
		f.call(nfs.NFSProcedurePathConf, &nfsv3.Pathconf3args{Object: top}),
	}
}

// allCalls makes a file and a symlink, and returns calls of every procedure, which succeed in order.
func (f *fixture) allCalls() []nfstest.Call {
	file := f.file("f", "content")
	link := must(f.Create(root(), vfs.Root, "link", vfs.NewNode{Mode: vfs.TypeSymlink, Data: []byte("f")})).Node.Ino
	return append(f.stableCalls(file), f.otherCalls(file, link)...)
}

func noAttrs() nfsv3.Sattr3 { return nfstest.Sattr(vfs.SetAttr{}) }

func decodeError[R any](read func(io.Reader) (R, int64, error)) func(nfstest.Reply) error {
	return func(reply nfstest.Reply) error {
		_, err := nfstest.Decode(reply, read)
		return err
	}
}

// checkResult decodes a reply as the result of an NFS procedure other than NULL.
func checkResult(proc uint32, reply nfstest.Reply) error {
	return []func(nfstest.Reply) error{
		decodeError(nfsv3.ReadGetattr3res), decodeError(nfsv3.ReadSetattr3res), decodeError(nfsv3.ReadLookup3res),
		decodeError(nfsv3.ReadAccess3res), decodeError(nfsv3.ReadReadlink3res), decodeError(nfsv3.ReadRead3res),
		decodeError(nfsv3.ReadWrite3res), decodeError(nfsv3.ReadCreate3res), decodeError(nfsv3.ReadMkdir3res),
		decodeError(nfsv3.ReadSymlink3res), decodeError(nfsv3.ReadMknod3res), decodeError(nfsv3.ReadRemove3res),
		decodeError(nfsv3.ReadRmdir3res), decodeError(nfsv3.ReadRename3res), decodeError(nfsv3.ReadLink3res),
		decodeError(nfsv3.ReadReaddir3res), decodeError(nfsv3.ReadReaddirplus3res), decodeError(nfsv3.ReadFsstat3res),
		decodeError(nfsv3.ReadFsinfo3res), decodeError(nfsv3.ReadPathconf3res), decodeError(nfsv3.ReadCommit3res),
	}[proc-1](reply)
}

func statusOf(reply nfstest.Reply) nfsv3.Nfsstat3 {
	return nfsv3.Nfsstat3(binary.BigEndian.Uint32(reply.Result))
}

// expect makes a call, and requires a well-formed result with that status.
func expect(t testing.TB, conn *nfstest.Conn, call nfstest.Call, want nfsv3.Nfsstat3) nfstest.Reply {
	t.Helper()
	return expectReply(t, call, must(conn.Do(call)), want)
}

func expectReply(t testing.TB, call nfstest.Call, reply nfstest.Reply, want nfsv3.Nfsstat3) nfstest.Reply {
	t.Helper()
	proc := nfs.NFSProcedure(call.Procedure)
	if reply.XID != call.XID {
		t.Fatalf("%v: got the reply to another call", proc)
	}
	if err := checkResult(call.Procedure, reply); err != nil {
		t.Fatalf("%v: %v", proc, err)
	}
	if got := statusOf(reply); got != want {
		t.Fatalf("%v: got status %d, want %d", proc, got, want)
	}
	return reply
}

func send(conn *nfstest.Conn, calls ...nfstest.Call) { must(0, conn.Send(calls...)) }

// gate makes the calls that pass through it wait, while it is shut.
type gate struct {
	shut    atomic.Bool
	arrived chan struct{}
	opened  chan error
}

func newGate() *gate { return &gate{arrived: make(chan struct{}), opened: make(chan error)} }

func (g *gate) pass(c *vfs.Caller) error {
	switch {
	case !g.shut.Load():
		return nil
	case c.NoWait:
		return vfs.ErrWouldBlock
	}
	g.arrived <- struct{}{}
	return <-g.opened
}

// slowFS is a model whose syncs and creations can be held up.
type slowFS struct {
	vfs.FS
	syncs, creates *gate
}

func newSlowFS() slowFS { return slowFS{vfstest.NewModel(), newGate(), newGate()} }

func (s slowFS) Sync(c *vfs.Caller) error { return s.syncs.pass(c) }

func (s slowFS) Create(c *vfs.Caller, dir vfs.Ino, name string, n vfs.NewNode) (vfs.Created, error) {
	if err := s.creates.pass(c); err != nil {
		return vfs.Created{}, err
	}
	return s.FS.Create(c, dir, name, n)
}
