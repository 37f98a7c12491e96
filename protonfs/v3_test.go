package protonfs_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/buildbarn/go-xdr/pkg/protocols/nfsv3"
	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/protonfs/nfstest"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

func TestBadArguments(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	top, file := f.Handle(vfs.Root), f.Handle(f.file("f", "content"))
	link := f.Handle(must(f.Create(root(), vfs.Root, "l", vfs.NewNode{Mode: vfs.TypeSymlink, Data: []byte("f")})).Node.Ino)
	badTime := noAttrs()
	badTime.Mtime = &nfsv3.SetMtime_SET_TO_CLIENT_TIME{Mtime: nfsv3.Nfstime3{Nseconds: 1e9}}
	longLink := nfsv3.Symlinkdata3{SymlinkAttributes: noAttrs(), SymlinkData: strings.Repeat("t", vfs.MaxTarget+1)}
	for _, c := range []struct {
		proc nfs.NFSProcedure
		args io.WriterTo
		want nfsv3.Nfsstat3
	}{
		{nfs.NFSProcedureRead, &nfsv3.Read3args{File: link, Count: 1}, nfsv3.NFS3ERR_INVAL},
		{nfs.NFSProcedureRead, &nfsv3.Read3args{File: file, Offset: math.MaxUint64, Count: math.MaxUint32}, nfsv3.NFS3_OK},
		{nfs.NFSProcedureReadlink, &nfsv3.Readlink3args{Symlink: file}, nfsv3.NFS3ERR_INVAL},
		{nfs.NFSProcedureReadlink, &nfsv3.Readlink3args{Symlink: top}, nfsv3.NFS3ERR_INVAL},
		{nfs.NFSProcedureWrite, &nfsv3.Write3args{File: file, Offset: vfs.Append, Count: 1, Data: []byte("x")}, nfsv3.NFS3ERR_FBIG},
		{nfs.NFSProcedureWrite, &nfsv3.Write3args{File: file, Count: 2, Data: []byte("x")}, nfsv3.NFS3ERR_INVAL},
		{nfs.NFSProcedureSetAttr, &nfsv3.Setattr3args{Object: file, NewAttributes: badTime, Guard: &nfsv3.Sattrguard3_FALSE{}}, nfsv3.NFS3ERR_INVAL},
		{nfs.NFSProcedureSetAttr, &nfsv3.Setattr3args{Object: file, NewAttributes: noAttrs(), Guard: &nfsv3.Sattrguard3_TRUE{}}, nfsv3.NFS3ERR_NOT_SYNC},
		{nfs.NFSProcedureMkNod, &nfsv3.Mknod3args{Where: f.at("n"), What: &nfsv3.Mknoddata3_default{Type: nfsv3.NF3DIR}}, nfsv3.NFS3ERR_BADTYPE},
		{nfs.NFSProcedureSymlink, &nfsv3.Symlink3args{Where: f.at("n"), Symlink: longLink}, nfsv3.NFS3ERR_NAMETOOLONG},
		{nfs.NFSProcedureLookup, &nfsv3.Lookup3args{What: f.at(strings.Repeat("n", 1<<16))}, nfsv3.NFS3ERR_NAMETOOLONG},
		{nfs.NFSProcedureReadDir, &nfsv3.Readdir3args{Dir: top, Count: 110}, nfsv3.NFS3ERR_TOOSMALL},
		{nfs.NFSProcedureReadDirPlus, &nfsv3.Readdirplus3args{Dir: top, Cookie: 999}, nfsv3.NFS3ERR_TOOSMALL},
	} {
		// A failure describes its node too, or Linux would drop what it has cached.
		if reply := expect(t, f.Conn(), f.call(c.proc, c.args), c.want); len(reply.Result) < 88 {
			t.Errorf("%v sent no attributes", c.proc)
		}
	}
}

func TestCreateAppliesItsAttributesOnlyToANewFile(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	create := func(set vfs.SetAttr) vfs.Attr {
		args := nfsv3.Create3args{Where: f.at("f"), How: &nfsv3.Createhow3_UNCHECKED{ObjAttributes: nfstest.Sattr(set)}}
		expect(t, f.Conn(), f.call(nfs.NFSProcedureCreate, &args), nfsv3.NFS3_OK)
		attr, _, err := f.Lookup(root(), vfs.Root, "f")
		return must(attr, err)
	}
	const fields = vfs.FieldMode | vfs.FieldUID | vfs.FieldSize
	if got := create(vfs.SetAttr{Fields: fields | vfs.FieldMtime, Mode: 0o4750, Owner: vfs.Owner{UID: 7}, Size: 9, Mtime: 5}); got.Mode.Perm() != 0o4750 || got.UID != 7 || got.Size != 9 || got.Mtime != 5 {
		t.Errorf("made %+v", got)
	}
	if got := create(vfs.SetAttr{Fields: vfs.FieldMode}); got.Mode.Perm() != 0o4750 || got.Size != 9 {
		t.Errorf("opening it left %+v", got)
	}
	if got := create(vfs.SetAttr{Fields: fields}); got.Mode.Perm() != 0o4750 || got.UID != 7 || got.Size != 0 {
		t.Errorf("truncating it left %+v", got)
	}
}

func TestAUserWritesTheReadOnlyFileThatItMade(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	user := &vfs.Caller{Owner: vfs.Owner{UID: 1000, GID: 1000}}
	must(f.SetAttr(root(), vfs.Root, vfs.SetAttr{Fields: vfs.FieldMode, Mode: 0o777}))
	file := must(f.Create(user, vfs.Root, "object", vfs.NewNode{How: vfs.Verify, Mode: vfs.TypeRegular})).Node.Ino
	must(f.SetAttr(user, file, vfs.SetAttr{Fields: vfs.FieldMode | vfs.FieldAtimeNow | vfs.FieldMtimeNow, Mode: 0o444}))
	if got := must(f.Write(user, file, 0, []byte("blob"))).After; got.Size != 4 || got.Mode.Perm() != 0o444 || got.UID != 1000 {
		t.Errorf("got %+v", got)
	}
}

func TestTimesOutsideTheProtocolAreClamped(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	must(f.export.FS.SetAttr(root(), vfs.Root, vfs.SetAttr{Fields: vfs.FieldAtime | vfs.FieldMtime, Atime: -1, Mtime: vfs.Unix(1<<33, 0)}))
	if got := must(f.GetAttr(root(), vfs.Root)); got.Atime != 0 || got.Mtime != vfs.Unix(math.MaxUint32, 999999999) {
		t.Errorf("got %v and %v", got.Atime.Time(), got.Mtime.Time())
	}
}

func TestTransfersOfTheAdvertisedSize(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	top := f.Handle(vfs.Root)
	info := must(nfstest.Decode(f.do(nfs.NFSProcedureFSInfo, &nfsv3.Fsinfo3args{Fsroot: top}), nfsv3.ReadFsinfo3res)).(*nfsv3.Fsinfo3res_NFS3_OK).Resok
	if info.Rtpref != 1<<20 || info.Wtpref != 1<<20 || info.Maxfilesize != vfs.MaxFileSize || info.TimeDelta.Nseconds != 1 || info.Properties != 0x1b {
		t.Errorf("FSINFO gave %+v", info)
	}
	conf := must(nfstest.Decode(f.do(nfs.NFSProcedurePathConf, &nfsv3.Pathconf3args{Object: top}), nfsv3.ReadPathconf3res)).(*nfsv3.Pathconf3res_NFS3_OK).Resok
	if conf.NameMax != vfs.MaxName || conf.Linkmax != vfs.MaxLinks || !conf.NoTrunc || conf.CaseInsensitive {
		t.Errorf("PATHCONF gave %+v", conf)
	}
	if got, want := must(f.StatFS(root())), must(f.export.FS.StatFS(root())); got != want {
		t.Errorf("FSSTAT gave %+v, want %+v", got, want)
	}

	file, content := f.file("f", ""), make([]byte, 3+info.Wtmax)
	must(rand.NewChaCha8([32]byte{}).Read(content[3:]))
	must(f.Write(root(), file, 3, content[3:]))
	reply := f.do(nfs.NFSProcedureRead, &nfsv3.Read3args{File: f.Handle(file), Count: math.MaxUint32})
	if ok := must(nfstest.Decode(reply, nfsv3.ReadRead3res)).(*nfsv3.Read3res_NFS3_OK).Resok; ok.Eof || !bytes.Equal(ok.Data, content[:info.Rtmax]) {
		t.Errorf("read %d bytes, eof %v", len(ok.Data), ok.Eof)
	}
}

func TestAListingFillsItsReplyAndSurvivesChanges(t *testing.T) {
	model := vfstest.NewModel()
	f := serve(t, model)
	add := func(name string) { must(model.Create(root(), vfs.Root, name, vfs.NewNode{Mode: vfs.TypeRegular})) }
	want := []string{".", ".."}
	for i := range 3000 {
		want = append(want, fmt.Sprint("stays-", i))
		add(want[len(want)-1])
		add(fmt.Sprint("goes-", i))
	}
	const maxcount, largestEntry = 64 << 10, 160
	var got []string
	args := nfsv3.Readdirplus3args{Dir: f.Handle(vfs.Root), Dircount: maxcount, Maxcount: maxcount}
	for eof := false; !eof; {
		reply := f.do(nfs.NFSProcedureReadDirPlus, &args)
		list := must(nfstest.Decode(reply, nfsv3.ReadReaddirplus3res)).(*nfsv3.Readdirplus3res_NFS3_OK).Resok.Reply
		eof = list.Eof
		if size := len(reply.Result) - 4; size > maxcount || !eof && size < maxcount-2*largestEntry {
			t.Fatalf("a reply of %d bytes, for a maxcount of %d", size, maxcount)
		}
		for e := list.Entries; e != nil; e = e.Nextentry {
			if args.Cookie = e.Cookie; strings.HasPrefix(e.Name, "goes-") {
				must(model.Remove(root(), vfs.Root, e.Name, vfs.Unlink, vfs.Version{}))
				add("new-" + e.Name)
			} else if !strings.HasPrefix(e.Name, "new-") {
				got = append(got, e.Name)
			}
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("listed %d of the %d names that stayed", len(got), len(want))
	}
}
