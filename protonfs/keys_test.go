package protonfs_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"syscall"
	"testing"

	"github.com/buildbarn/go-xdr/pkg/protocols/mount"
	"github.com/buildbarn/go-xdr/pkg/protocols/nfsv3"
	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/protonfs/nfstest"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

func mountCall(proc nfs.MountProcedure, args io.WriterTo) nfstest.Call {
	return nfstest.Call{Program: nfstest.MountProgram, Version: 3, Procedure: uint32(proc), Caller: root(), Args: args}
}

func TestAWrongPathTellsNothing(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	path, other := f.export.Credentials.Path, vfs.NewKey().Credentials("main").Path
	for _, wrong := range []string{"", "/", "/main", other, other + "/sub", path[:len(path)-1], path + "0", "/x/.." + path} {
		if _, err := f.Conn().Mount(wrong); !errors.Is(err, syscall.EACCES) {
			t.Errorf("MNT %q: got %v, want EACCES", wrong, err)
		}
	}
	if list := must(nfstest.Decode(must(f.Conn().Do(mountCall(nfs.MountProcExport, nil))), mount.ReadExports)); list != nil {
		t.Errorf("EXPORT lists %+v", list)
	}
	if list := must(nfstest.Decode(must(f.Conn().Do(mountCall(nfs.MountProcDump, nil))), mount.ReadMountlist)); list != nil {
		t.Errorf("DUMP lists %+v", list)
	}
}

func TestMountASubdirectory(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	f.file("file", "")
	a := must(f.Create(root(), vfs.Root, "a", vfs.NewNode{Mode: vfs.TypeDir | 0o755})).Node.Ino
	b := must(f.Create(root(), a, "b", vfs.NewNode{Mode: vfs.TypeDir | 0o755})).Node.Ino
	must(f.Create(root(), vfs.Root, "link", vfs.NewNode{Mode: vfs.TypeSymlink, Data: []byte("a")}))
	for below, want := range map[string]vfs.Ino{"/": vfs.Root, "/../..": vfs.Root, "/a": a, "//a/./b/": b} {
		if got := must(f.Conn().Mount(f.export.Credentials.Path + below)); !bytes.Equal(got.Data, f.Handle(want).Data) {
			t.Errorf("MNT of %q gave another directory", below)
		}
	}
	for below, want := range map[string]error{"/none/a": syscall.ENOENT, "/file": syscall.ENOTDIR, "/link": syscall.ENOTDIR} {
		if _, err := f.Conn().Mount(f.export.Credentials.Path + below); !errors.Is(err, want) {
			t.Errorf("MNT of %q: got %v, want %v", below, err, want)
		}
	}
}

func TestTheFormatOfAHandle(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	want := slices.Concat([]byte{1}, f.export.Credentials.Handle[:], []byte{0, 0, 0, 0, 0, 0, 0, 1})
	if got := f.Handle(vfs.Root).Data; !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestAHandleWithAnUnknownSecretOpensNothing(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	calls := f.allCalls()
	f.exports.Remove(f.export)
	f.mount(vfstest.Export("main", f.export.FS))
	for _, call := range calls {
		reply := expect(t, f.Conn(), call, nfsv3.NFS3ERR_STALE)
		if len(bytes.Trim(reply.Result[4:], "\x00")) > 0 {
			t.Errorf("procedure %d sent attributes", call.Procedure)
		}
	}
}

func TestMalformedHandles(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	good := f.Handle(vfs.Root).Data
	withIno := func(ino vfs.Ino) []byte { return binary.BigEndian.AppendUint64(slices.Clone(good[:17]), uint64(ino)) }
	for _, c := range []struct {
		handle []byte
		want   nfsv3.Nfsstat3
	}{
		{nil, nfsv3.NFS3ERR_BADHANDLE},
		{good[:24], nfsv3.NFS3ERR_BADHANDLE},
		{append([]byte{2}, good[1:]...), nfsv3.NFS3ERR_BADHANDLE},
		{withIno(vfs.Private), nfsv3.NFS3ERR_STALE},
		{withIno(999), nfsv3.NFS3ERR_STALE},
	} {
		expect(t, f.Conn(), f.call(nfs.NFSProcedureGetAttr, &nfsv3.Getattr3args{Object: nfsv3.NfsFh3{Data: c.handle}}), c.want)
	}
}

func TestExportsStayApart(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	file := f.file("f", "secret")
	export := vfstest.Export("other", vfstest.NewModel())
	other := f.mount(export)

	borrowed := nfsv3.NfsFh3{Data: slices.Concat(other.Handle(vfs.Root).Data[:17], f.Handle(file).Data[17:])}
	expect(t, f.Conn(), f.call(nfs.NFSProcedureRead, &nfsv3.Read3args{File: borrowed, Count: 6}), nfsv3.NFS3ERR_STALE)
	there := nfsv3.Diropargs3{Dir: other.Handle(vfs.Root), Name: "g"}
	expect(t, f.Conn(), f.call(nfs.NFSProcedureRename, &nfsv3.Rename3args{From: f.at("f"), To: there}), nfsv3.NFS3ERR_XDEV)
	expect(t, f.Conn(), f.call(nfs.NFSProcedureLink, &nfsv3.Link3args{File: f.Handle(file), Link: there}), nfsv3.NFS3ERR_XDEV)

	res := must(nfstest.Decode(f.do(nfs.NFSProcedureGetAttr, &nfsv3.Getattr3args{Object: there.Dir}), nfsv3.ReadGetattr3res))
	if got := res.(*nfsv3.Getattr3res_NFS3_OK).Resok.ObjAttributes.Fsid; got != export.Credentials.FSID {
		t.Errorf("got the fsid %x, want %x", got, export.Credentials.FSID)
	}
}

func TestAReadOnlyKeyChangesNothing(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	f.file("f", "content")
	f.FS = f.mount(vfstest.Export("main", vfs.ReadOnly(f.export.FS)))
	file, _, err := f.Lookup(root(), vfs.Root, "f")
	if err != nil {
		t.Fatal(err)
	}
	for _, call := range append(f.changeCalls(file.Ino), f.writeCall(file.Ino, nfsv3.UNSTABLE)) {
		expect(t, f.Conn(), call, nfsv3.NFS3ERR_ROFS)
	}
	var data vfs.Data
	if got := must(f.Read(root(), file.Ino, 0, 99, &data)); got != file || string(data.Spans[0].Bytes) != "content" {
		t.Errorf("the file is now %+v, %+v", got, data)
	}
}

func TestClientsCountsConnections(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	must(f.GetAttr(root(), vfs.Root))
	expect(t, f.dial(), f.getattrCall(), nfsv3.NFS3_OK)
	if _, err := f.dial().Mount("/wrong"); err == nil {
		t.Fatal("mounted a wrong path")
	}
	if n := f.export.Clients.Load(); n != 2 {
		t.Errorf("got %d clients, want 2", n)
	}
	f.stop()
	if n := f.export.Clients.Load(); n != 0 {
		t.Errorf("got %d clients after Shutdown", n)
	}
	if got := f.server.Stats().Requests; got["getattr"] != 2 || got["mnt"] != 2 || len(got) != 2 {
		t.Errorf("counted the requests %v", got)
	}
}
