package protonfs_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	v4 "github.com/buildbarn/go-xdr/pkg/protocols/nfsv4"
	"github.com/buildbarn/go-xdr/pkg/protocols/rpcv2"

	"github.com/wsfsd/wsfsd/protonfs/nfstest"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// readable is every attribute of NFSv4.1 that is not write-only.
func readable() []uint32 {
	return []uint32{^uint32(0), ^uint32(1<<(v4.FATTR4_TIME_ACCESS_SET-32) | 1<<(v4.FATTR4_TIME_MODIFY_SET-32)), 1<<12 - 1}
}

func readdir(cookie uint64, size uint32) op {
	return &v4.NfsArgop4_OP_READDIR{Opreaddir: v4.Readdir4args{Cookie: cookie, Maxcount: size, AttrRequest: readable()}}
}

func listed(res *v4.Compound4res) v4.Dirlist4 {
	return result[*v4.NfsResop4_OP_READDIR](res).Opreaddir.(*v4.Readdir4res_NFS4_OK).Resok4.Reply
}

// everyOperation returns requests, after their SEQUENCE, that succeed in order in an empty root.
func (f *fixture) everyOperation() [][]op {
	top, saveFH := f.put(vfs.Root), &v4.NfsArgop4_OP_SAVEFH{}
	mode := v4.Fattr4{Attrmask: []uint32{0, 1 << (v4.FATTR4_MODE - 32)}, AttrVals: words(0o640)}
	create := func(kind v4.Createtype4, name string) op {
		return &v4.NfsArgop4_OP_CREATE{Opcreate: v4.Create4args{Objtype: kind, Objname: name, Createattrs: mode}}
	}
	return [][]op{
		{&v4.NfsArgop4_OP_PUTROOTFH{}, getattr(readable()...), lookup(f.export.Credentials.Path[1:]), &v4.NfsArgop4_OP_GETFH{}, &v4.NfsArgop4_OP_SECINFO_NO_NAME{}},
		{top, createExclusively("f"), write(current(), "content"), &v4.NfsArgop4_OP_COMMIT{}, read(current(), 99), chmod(0o640), closeFile(current())},
		{top, lookup("f"), &v4.NfsArgop4_OP_VERIFY{Opverify: v4.Verify4args{ObjAttributes: mode}}, &v4.NfsArgop4_OP_ACCESS{Opaccess: v4.Access4args{Access: 0x3f}}},
		{top, &v4.NfsArgop4_OP_NVERIFY{Opnverify: v4.Nverify4args{ObjAttributes: mode}}, mkdir("d"), &v4.NfsArgop4_OP_LOOKUPP{}, readdir(0, 4096)},
		{top, create(&v4.Createtype4_NF4LNK{Linkdata: []byte("f")}, "s"), &v4.NfsArgop4_OP_READLINK{}, top, create(&v4.Createtype4_NF4CHR{}, "c")},
		{top, lookup("f"), saveFH, top, &v4.NfsArgop4_OP_LINK{Oplink: v4.Link4args{Newname: "l"}}, &v4.NfsArgop4_OP_RESTOREFH{}, getattr(readable()...)},
		{top, saveFH, &v4.NfsArgop4_OP_RENAME{Oprename: v4.Rename4args{Oldname: "l", Newname: "m"}}, &v4.NfsArgop4_OP_REMOVE{Opremove: v4.Remove4args{Target: "d"}}},
		{top, lookup("f"), open(writing, 0), &v4.NfsArgop4_OP_OPEN_DOWNGRADE{OpopenDowngrade: v4.OpenDowngrade4args{OpenStateid: current(), ShareAccess: 2}},
			lock(current(), 5, false), unlock(current()), freeState(current()), &v4.NfsArgop4_OP_LOCKT{Oplockt: v4.Lockt4args{Locktype: v4.READ_LT, Length: 1}}},
		{&v4.NfsArgop4_OP_TEST_STATEID{OptestStateid: v4.TestStateid4args{TsStateids: []v4.Stateid4{{}, {}}}}, top, &v4.NfsArgop4_OP_SECINFO{Opsecinfo: v4.Secinfo4args{Name: "f"}}},
	}
}

func TestV4OperationsAgreeWithAnIndependentCodec(t *testing.T) {
	for _, fsys := range []vfs.FS{vfstest.NewModel(), coldFS{vfstest.NewModel()}} {
		f := serve(t, fsys)
		g := f.guest()
		for _, ops := range f.everyOperation() {
			same(t, "results", len(g.ok(ops...).Resarray), len(ops)+1)
		}
		tree := vfs.Tree{FS: fsys}
		same(t, "the content", string(must(tree.ReadFile("m"))), "content")
		same(t, "the target", must(tree.Readlink("s")), "f")

		a, _, _ := fsys.Lookup(root(), vfs.Root, "f")
		got := result[*v4.NfsResop4_OP_GETATTR](g.ok(f.put(vfs.Root), lookup("f"), getattr(
			1<<v4.FATTR4_TYPE|1<<v4.FATTR4_CHANGE|1<<v4.FATTR4_SIZE|1<<v4.FATTR4_ACL|1<<v4.FATTR4_FILEID,
			1<<(v4.FATTR4_MODE-32)|1<<(v4.FATTR4_NUMLINKS-32)|1<<(v4.FATTR4_OWNER-32)|1<<(v4.FATTR4_TIME_MODIFY-32),
		))).Opgetattr.(*v4.Getattr4res_NFS4_OK).Resok4.ObjAttributes
		var want bytes.Buffer
		sec, nsec := a.Mtime.Unix()
		must(v4.NF4REG.WriteTo(&want))
		for _, v := range []uint64{uint64(a.Ctime), 7, uint64(a.Ino)} {
			must(v4.WriteUint64T(&want, v))
		}
		want.Write(words(0o640, 2))
		must(v4.WriteUtf8strMixed(&want, "0"))
		must((&v4.Nfstime4{Seconds: sec, Nseconds: nsec}).WriteTo(&want))
		same(t, "the attributes", got.AttrVals, want.Bytes())
	}
}

func TestV4ListingPagesThroughEveryEntry(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	g := f.guest()
	var want, got []string
	for i := range 300 {
		want = append(want, fmt.Sprint(strings.Repeat("n", i%250), i))
		f.file(want[i], "")
	}
	for cookie, eof := uint64(0), false; !eof; {
		page := listed(g.ok(f.put(vfs.Root), readdir(cookie, 70_000)))
		for e := page.Entries; e != nil; e = e.Nextentry {
			got, cookie = append(got, e.Name), e.Cookie
		}
		eof = page.Eof
	}
	same(t, "the names", got, want)
	g.fails(v4.NFS4ERR_TOOSMALL, f.put(vfs.Root), readdir(0, 100))
}

func TestV4KeyIsTheOnlyWayIn(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	g, top, name := f.guest(), &v4.NfsArgop4_OP_PUTROOTFH{}, f.export.Credentials.Path[1:]
	same(t, "the pseudo-root", listed(g.ok(top, readdir(0, 4096))), v4.Dirlist4{Eof: true})
	g.fails(v4.NFS4ERR_ACCESS, top, lookup("main"))
	g.fails(v4.NFS4ERR_ROFS, top, mkdir("d"))
	g.fails(v4.NFS4ERR_NOENT, top, lookup(name), &v4.NfsArgop4_OP_LOOKUPP{})
	g.fails(v4.NFS4ERR_BADNAME, top, lookup(name), lookup(".."))
	g.fails(v4.NFS4ERR_STALE, f.put(vfs.Private), getattr(1))

	file := f.file("f", "")
	g.tryLock(file, v4.NFS4_OK)
	f.exports.Remove(f.export)
	g.fails(v4.NFS4ERR_STALE, f.put(file))
	f.server.Pass(1)
	_, states := f.server.Holding()
	same(t, "the state under a withdrawn key", states, 0)
}

func TestV4RefusesRequestsThatAreOutOfOrder(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	g, top := f.guest(), f.put(vfs.Root)
	g.expect(g.bare(top), v4.NFS4ERR_OP_NOT_IN_SESSION)
	g.expect(g.bare(exchangeID(), top), v4.NFS4ERR_NOT_ONLY_OP)
	g.fails(v4.NFS4ERR_SEQUENCE_POS, &v4.NfsArgop4_OP_SEQUENCE{})
	g.fails(v4.NFS4ERR_NOFILEHANDLE, chmod(0))
	g.fails(v4.NFS4ERR_NOTSUPP, &v4.NfsArgop4_OP_RENEW{})
	g.fails(v4.NFS4ERR_OP_ILLEGAL, top, &v4.NfsArgop4_OP_SEEK{})
	g.fails(v4.NFS4ERR_COMPLETE_ALREADY, reclaimComplete())
	g.expect(g.on(1, slices.Repeat([]op{top}, 64)...), v4.NFS4ERR_TOO_MANY_OPS)
	g.expect(g.on(1), v4.NFS4ERR_SEQ_MISORDERED)
	old := g.bare()
	old.Args.(*v4.Compound4args).Minorversion = 0
	g.expect(old, v4.NFS4ERR_MINOR_VERS_MISMATCH)

	big := f.put(f.file("big", strings.Repeat("x", 1<<20)))
	g.fails(v4.NFS4ERR_REP_TOO_BIG, big, read(v4.Stateid4{}, 1<<20), read(v4.Stateid4{}, 1<<20), read(v4.Stateid4{}, 1<<20))
}

func TestV4RetryGetsTheFirstReply(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	g := f.guest()
	call := g.on(0, f.put(vfs.Root), mkdir("d"), getattr(readable()...))
	first := g.expect(call, v4.NFS4_OK)
	same(t, "the retry", g.expect(call, v4.NFS4_OK), first)
	g.hangUp()
	g.conn = f.dial()
	same(t, "the retry on a new connection", g.expect(call, v4.NFS4_OK), first)
	g.sequences[0]--
	g.fails(v4.NFS4ERR_SEQ_FALSE_RETRY, f.put(vfs.Root), mkdir("other"))
}

func TestV4ReplyToAChangeWaitsForItsSync(t *testing.T) {
	fsys := newSlowFS()
	f := serve(t, fsys)
	g := f.guest()
	top, file := f.put(vfs.Root), f.put(f.file("f", ""))
	fsys.syncs.shut.Store(true)
	for _, ops := range [][]op{
		{top, mkdir("d")}, {top, createExclusively("x")}, {file, chmod(0o600)}, {file, &v4.NfsArgop4_OP_COMMIT{}},
		{file, &v4.NfsArgop4_OP_WRITE{Opwrite: v4.Write4args{Stable: v4.DATA_SYNC4, Data: []byte("x")}}},
	} {
		send(g.conn, g.on(1, ops...))
		<-fsys.syncs.arrived
		same(t, "the results that came first", len(g.ok().Resarray), 1)
		fsys.syncs.opened <- nil
		same(t, "the results that waited", len(g.receive(v4.NFS4_OK).Resarray), 3)
	}
}

func TestV4RequestThatWaitsHalfWayRepeatsNothing(t *testing.T) {
	fsys := newSlowFS()
	f := serve(t, fsys)
	g, file := f.guest(), f.file("f", strings.Repeat("x", 20_000))
	remove := &v4.NfsArgop4_OP_REMOVE{Opremove: v4.Remove4args{Target: "f"}}
	call := g.on(1, f.put(file), read(v4.Stateid4{}, 1<<20), f.put(vfs.Root), remove, mkdir("d"))
	fsys.creates.shut.Store(true)
	send(g.conn, call)
	<-fsys.creates.arrived
	g.expect(call, v4.NFS4ERR_DELAY)
	fsys.creates.opened <- nil
	same(t, "the bytes read", len(result[*v4.NfsResop4_OP_READ](g.receive(v4.NFS4_OK)).Opread.(*v4.Read4res_NFS4_OK).Resok4.Data), 20_000)
	g.expect(call, v4.NFS4ERR_RETRY_UNCACHED_REP)
}

func TestV4WarmRequestsAllocateNothing(t *testing.T) {
	f := serve(t, &openFS{fixedFS: fixedFS{content: make([]byte, 1<<20)}})
	g, top, file := f.guest(), f.put(vfs.Root), f.put(fixedFile)
	id, attrs := opened(g.ok(file, open(writing, 0))).Stateid, getattr(0x0010011a, 0x00b0a23a) // those that Linux asks for
	for name, ops := range map[string][]op{
		"GETATTR":       {file, attrs},
		"LOOKUP":        {top, lookup("f"), &v4.NfsArgop4_OP_GETFH{}, attrs},
		"failed LOOKUP": {top, lookup("none")},
		"ACCESS":        {file, &v4.NfsArgop4_OP_ACCESS{}, attrs},
		"small READ":    {file, read(id, 4095)},
		"large READ":    {file, read(id, 1<<20)},
		"WRITE":         {file, write(id, "x"), attrs},
	} {
		request, reply := must(g.on(0, ops...).Encode()), make([]byte, 2<<20)
		sequence := request[bytes.Index(request, g.session[:])+len(g.session):]
		g.sequences[0]--
		allocs := testing.AllocsPerRun(200, func() {
			g.sequences[0]++
			binary.BigEndian.PutUint32(sequence, g.sequences[0])
			must(g.conn.Write(request))
			must(io.ReadFull(g.conn, reply[:4]))
			must(io.ReadFull(g.conn, reply[:binary.BigEndian.Uint32(reply)&^(1<<31)]))
		})
		if got := status(binary.BigEndian.Uint32(reply[24:])); allocs != 0 || got != v4.NFS4_OK && name != "failed LOOKUP" {
			t.Errorf("%s: %v allocations, status %d", name, allocs, got)
		}
	}
}

// openFS is a fixedFS whose file can be opened.
type openFS struct {
	fixedFS
	locks vfs.LockTable
}

func (*openFS) Hold(vfs.Ino) error      { return nil }
func (*openFS) Release(vfs.Ino)         {}
func (f *openFS) Locks() *vfs.LockTable { return &f.locks }

// FuzzCompound sends a count of operations, and those, behind a SEQUENCE that is in order.
func FuzzCompound(f *testing.F) {
	start := func(t testing.TB) *fixture {
		s := serve(t, vfstest.NewModel())
		s.export = &vfs.Export{FS: s.export.FS, Credentials: vfs.Key{}.Credentials("main")}
		s.FS = s.mount(s.export)
		return s
	}
	s := start(f)
	for _, ops := range append(s.everyOperation(), []op{exchangeID(), createSession(1, 1)}) {
		var args bytes.Buffer
		for _, op := range ops {
			must(op.WriteTo(&args))
		}
		f.Add(uint8(len(ops)), args.Bytes())
	}
	var top bytes.Buffer
	must(s.put(vfs.Root).WriteTo(&top))
	const name, value = 'n' << 24, 'v' << 24
	f.Add(uint8(5), append(top.Bytes(), words(73, 0, 1, name, 1, value, 72, 1, name, 74, 0, 0, 4096, 75, 1, name)...)) // RFC 8276
	s.stop()

	s = start(f)
	g := s.guest()
	// A new connection has no back channel, so no request waits for a recall.
	g.hangUp()
	g.conn = s.dial()
	f.Fuzz(func(t *testing.T, count uint8, args []byte) {
		g.sequences[0]++
		call := g.bare()
		call.Args = bytes.NewReader(slices.Concat(words(0, 2, uint32(count%32)+1, uint32(v4.OP_SEQUENCE)), g.session[:],
			words(g.sequences[0], 0, 0, uint32(count>>7)), args[:min(len(args), vfs.MaxWrite)]))
		reply, err := g.conn.Do(call)
		if err != nil || acceptStat(reply) != rpcv2.SUCCESS || s.server.Stats().Panics > 0 {
			t.Fatalf("got %+v, %v, after %d panics", reply, err, s.server.Stats().Panics)
		}
		// The codec knows no extended attributes, and no names but UTF-8.
		opaque := slices.ContainsFunc([]uint32{uint32(v4.OP_READDIR), 72, 73, 74, 75}, func(op uint32) bool { return bytes.Contains(args, words(op)) })
		if _, err := nfstest.Decode(reply, readCompound); err != nil && !opaque {
			t.Fatal(err)
		}
	})
}

func readCompound(r io.Reader) (res v4.Compound4res, n int64, err error) {
	n, err = res.ReadFrom(r)
	return res, n, err
}
