package protonfs_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"syscall"
	"testing"

	"github.com/buildbarn/go-xdr/pkg/protocols/nfsv3"
	"github.com/buildbarn/go-xdr/pkg/protocols/rpcv2"
	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/protonfs/nfstest"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

func words(values ...uint32) []byte { return must(binary.Append(nil, binary.BigEndian, values)) }

func record(msg []byte) []byte { return append(words(1<<31|uint32(len(msg))), msg...) }

func acceptStat(reply nfstest.Reply) rpcv2.AcceptStat {
	return reply.Body.(*rpcv2.ReplyBody_MSG_ACCEPTED).Areply.ReplyData.GetStat()
}

func TestRPCRefusals(t *testing.T) {
	conn := serve(t, vfstest.NewModel()).Conn()
	const nfsACL, nlm, portmap = 100227, 100021, 100000
	header := func(program, version, proc uint32, auth ...uint32) []byte {
		return append(words(7, 0, 2, program, version, proc), words(auth...)...)
	}
	for name, c := range map[string]struct{ call, reply []byte }{
		"NULL":            {header(nfstest.NFSProgram, 3, 0, 0, 0, 0, 0), words(0, 0, 0, 0)},
		"NFSACL":          {header(nfsACL, 3, 0, 0, 0, 0, 0), words(0, 0, 0, 1)},
		"NLM":             {header(nlm, 4, 0, 0, 0, 0, 0), words(0, 0, 0, 1)},
		"portmap":         {header(portmap, 2, 3, 0, 0, 0, 0), words(0, 0, 0, 1)},
		"NFSv2":           {header(nfstest.NFSProgram, 2, 0, 0, 0, 0, 0), words(0, 0, 0, 2, 3, 4)},
		"NFSv5":           {header(nfstest.NFSProgram, 5, 1, 0, 0, 0, 0), words(0, 0, 0, 2, 3, 4)},
		"MOUNTv1":         {header(nfstest.MountProgram, 1, 0, 0, 0, 0, 0), words(0, 0, 0, 2, 3, 3)},
		"NFS procedure":   {header(nfstest.NFSProgram, 3, 22, 0, 0, 0, 0), words(0, 0, 0, 3)},
		"MOUNT procedure": {header(nfstest.MountProgram, 3, 6, 0, 0, 0, 0), words(0, 0, 0, 3)},
		"RPC version":     {words(7, 0, 3, nfstest.NFSProgram, 3, 0, 0, 0, 0, 0), words(1, 0, 2, 2)},
		"GSS":             {header(nfstest.NFSProgram, 3, 0, 6, 0, 0, 0), words(1, 1, 5)},
		"huge credential": {header(nfstest.NFSProgram, 3, 0, 1, 1<<31), words(1, 1, 1)},
		"many groups":     {header(nfstest.NFSProgram, 3, 0, 1, 20, 0, 0, 0, 0, 17, 0, 0), words(1, 1, 1)},
		"no verifier":     {header(nfstest.NFSProgram, 3, 0, 0, 0), words(1, 1, 3)},
		"huge handle":     {header(nfstest.NFSProgram, 3, 1, 0, 0, 0, 0, 1<<31), words(0, 0, 0, 4)},
	} {
		must(conn.Write(record(c.call)))
		var got bytes.Buffer
		must(must(conn.Receive()).Body.WriteTo(&got))
		if !bytes.Equal(got.Bytes(), c.reply) {
			t.Errorf("%s: got %x, want %x", name, got.Bytes(), c.reply)
		}
	}
}

func TestTruncatedArgumentsDoNothing(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	calls := f.allCalls()
	before := must(f.GetAttr(root(), vfs.Root))
	for _, call := range calls {
		var args bytes.Buffer
		must(call.Args.WriteTo(&args))
		for n := range args.Len() {
			call.Args = bytes.NewReader(args.Bytes()[:n])
			if got := acceptStat(must(f.Conn().Do(call))); got != rpcv2.GARBAGE_ARGS {
				t.Fatalf("procedure %d, %d of %d bytes: got RPC status %d", call.Procedure, n, args.Len(), got)
			}
		}
	}
	if after := must(f.GetAttr(root(), vfs.Root)); after != before {
		t.Errorf("the root changed from %+v to %+v", before, after)
	}
	for _, call := range calls {
		expect(t, f.Conn(), call, nfsv3.NFS3_OK)
	}
}

func TestACallInFragments(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	call := f.getattrCall()
	msg := must(call.Encode())[4:]
	must(f.Conn().Write(slices.Concat(words(10), msg[:10], words(0), record(msg[10:]))))
	expectReply(t, call, must(f.Conn().Receive()), nfsv3.NFS3_OK)
}

func TestWhatIsNotRPCEndsTheConnection(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	for _, stream := range [][]byte{record(words(1, 0, 2)), record(words(1, 2, 2, 0, 0, 0)), []byte("GET / HTTP/1.1\r\n\r\n")} {
		conn := f.dial()
		must(conn.Write(stream))
		if _, err := conn.Receive(); !errors.Is(err, io.EOF) {
			t.Errorf("after %q: got %v, want EOF", stream, err)
		}
	}
}

func TestACallWithNoCredentialIsNobodys(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	must(f.GetAttr(root(), vfs.Root))
	if _, err := f.Create(nil, vfs.Root, "f", vfs.NewNode{Mode: vfs.TypeRegular}); !errors.Is(err, syscall.EACCES) {
		t.Errorf("got %v, want EACCES", err)
	}
}

// FuzzCall sends any arguments to any procedure, and any bytes as a whole message.
func FuzzCall(f *testing.F) {
	// Fixed, so that the handles in a saved input stay good.
	start := func(t testing.TB) (*fixture, []nfstest.Call) {
		s := serve(t, vfstest.NewModel())
		s.FS = s.mount(&vfs.Export{FS: s.export.FS, Credentials: vfs.Key{}.Credentials("main")})
		return s, s.allCalls()
	}
	s, calls := start(f)
	for _, call := range append(calls, mountCall(nfs.MountProcMount, nfstest.Dirpath(vfs.Key{}.Credentials("main").Path+"/f"))) {
		f.Add(must(call.Encode())[4:])
	}
	s.stop()

	s, _ = start(f)
	f.Fuzz(func(t *testing.T, msg []byte) {
		const headerLen = 24
		if len(msg) < headerLen || len(msg) > vfs.MaxWrite {
			return
		}
		msg = slices.Concat(msg[:4], words(uint32(rpcv2.CALL)), msg[8:])
		must(s.Conn().Write(record(msg)))
		reply, err := s.Conn().Receive()
		if err != nil || reply.XID != binary.BigEndian.Uint32(msg) || s.server.Stats().Panics > 0 {
			t.Fatalf("got %+v, %v, after %d panics", reply, err, s.server.Stats().Panics)
		}
		program, version, proc := binary.BigEndian.Uint32(msg[12:]), binary.BigEndian.Uint32(msg[16:]), binary.BigEndian.Uint32(msg[20:])
		if reply.Body.GetStat() == rpcv2.MSG_ACCEPTED && acceptStat(reply) == rpcv2.SUCCESS && program == nfstest.NFSProgram && version == 3 && proc > 0 {
			// The codec cannot decode a name that is not ASCII.
			listing := proc == uint32(nfs.NFSProcedureReadlink) || proc == uint32(nfs.NFSProcedureReadDir) || proc == uint32(nfs.NFSProcedureReadDirPlus)
			if err := checkResult(proc, reply); err != nil && !listing {
				t.Fatal(err)
			}
		}
	})
}
