package protonfs_test

import (
	"encoding/binary"
	"io"
	"syscall"
	"testing"

	"github.com/buildbarn/go-xdr/pkg/protocols/nfsv3"
	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/protonfs/nfstest"
	"github.com/wsfsd/wsfsd/vfs"
)

// fixedFS is a root and one file, "f", and never allocates.
type fixedFS struct {
	vfs.FS
	content []byte
}

const fixedFile vfs.Ino = 3

func (f fixedFS) attr(ino vfs.Ino) vfs.Attr {
	if ino == vfs.Root {
		return vfs.Attr{Ino: ino, Mode: vfs.TypeDir | 0o755}
	}
	return vfs.Attr{Ino: ino, Mode: vfs.TypeRegular | 0o644, Nlink: 1, Size: uint64(len(f.content))}
}

func (f fixedFS) GetAttr(_ *vfs.Caller, ino vfs.Ino) (vfs.Attr, error) { return f.attr(ino), nil }

func (f fixedFS) Access(_ *vfs.Caller, ino vfs.Ino) (vfs.Access, vfs.Attr, error) {
	return vfs.MayRead, f.attr(ino), nil
}

func (f fixedFS) Lookup(_ *vfs.Caller, dir vfs.Ino, name string) (node, parent vfs.Attr, err error) {
	if name != "f" {
		return node, f.attr(dir), syscall.ENOENT
	}
	return f.attr(fixedFile), f.attr(dir), nil
}

func (f fixedFS) Read(_ *vfs.Caller, ino vfs.Ino, _ uint64, n int, out *vfs.Data) (vfs.Attr, error) {
	out.Spans = append(out.Spans, vfs.Span{Len: n, Bytes: f.content[:n]})
	return f.attr(ino), nil
}

func (f fixedFS) Write(_ *vfs.Caller, ino vfs.Ino, _ uint64, _ []byte) (vfs.Change, error) {
	return vfs.Change{Before: f.attr(ino), After: f.attr(ino)}, nil
}

func TestWarmCallsAllocateNothing(t *testing.T) {
	f := serve(t, fixedFS{content: make([]byte, 1<<20)})
	if _, _, err := f.Lookup(root(), vfs.Root, "f"); err != nil {
		t.Fatal(err)
	}
	file, conn := f.Handle(fixedFile), f.Conn()
	for name, call := range map[string]nfstest.Call{
		"GETATTR":       f.getattrCall(),
		"LOOKUP":        f.call(nfs.NFSProcedureLookup, &nfsv3.Lookup3args{What: f.at("f")}),
		"failed LOOKUP": f.call(nfs.NFSProcedureLookup, &nfsv3.Lookup3args{What: f.at("none")}),
		"ACCESS":        f.call(nfs.NFSProcedureAccess, &nfsv3.Access3args{Object: file, Access: 1}),
		"small READ":    f.call(nfs.NFSProcedureRead, &nfsv3.Read3args{File: file, Count: 4095}),
		"large READ":    f.call(nfs.NFSProcedureRead, &nfsv3.Read3args{File: file, Count: 1 << 20}),
		"WRITE":         f.writeCall(fixedFile, nfsv3.UNSTABLE),
	} {
		call.Caller = &vfs.Caller{Owner: vfs.Owner{UID: 1000}, Groups: []uint32{1, 2, 3}}
		if err := checkResult(call.Procedure, must(conn.Do(call))); err != nil {
			t.Fatal(err)
		}
		request, reply := must(call.Encode()), make([]byte, 2<<20)
		// The count is the whole process's, so it includes the server's.
		allocs := testing.AllocsPerRun(200, func() {
			must(conn.Write(request))
			must(io.ReadFull(conn, reply[:4]))
			must(io.ReadFull(conn, reply[:binary.BigEndian.Uint32(reply)&^(1<<31)]))
		})
		if allocs != 0 {
			t.Errorf("%s: %v allocations", name, allocs)
		}
	}
}
