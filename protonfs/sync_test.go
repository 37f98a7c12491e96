package protonfs_test

import (
	"errors"
	"fmt"
	"syscall"
	"testing"

	"github.com/buildbarn/go-xdr/pkg/protocols/nfsv3"
	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/protonfs/nfstest"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

func TestStableCallsAreAnsweredAfterTheSync(t *testing.T) {
	fsys := newSlowFS()
	f := serve(t, fsys)
	file := f.file("f", "")
	fsys.syncs.shut.Store(true)
	for _, call := range f.stableCalls(file) {
		send(f.Conn(), call)
		<-fsys.syncs.arrived
		expect(t, f.Conn(), f.getattrCall(), nfsv3.NFS3_OK) // which overtakes it
		fsys.syncs.opened <- nil
		expectReply(t, call, must(f.Conn().Receive()), nfsv3.NFS3_OK)
	}
	expect(t, f.Conn(), f.writeCall(file, nfsv3.UNSTABLE), nfsv3.NFS3_OK)
}

func TestAFailedSyncFailsTheCallAndItsDuplicate(t *testing.T) {
	for cause, want := range map[error]nfsv3.Nfsstat3{
		errors.New("the disk broke"):           nfsv3.NFS3ERR_IO,
		fmt.Errorf("sync: %w", syscall.ENOSPC): nfsv3.NFS3ERR_NOSPC,
	} {
		fsys := newSlowFS()
		f := serve(t, fsys)
		calls := f.stableCalls(f.file("f", ""))
		fsys.syncs.shut.Store(true)
		for _, call := range calls {
			for range 2 {
				send(f.Conn(), call)
				<-fsys.syncs.arrived
				fsys.syncs.opened <- cause
				expectReply(t, call, must(f.Conn().Receive()), want)
			}
		}
	}
}

func TestABatchSharesOneSync(t *testing.T) {
	fsys := newSlowFS()
	f := serve(t, fsys)
	calls := f.stableCalls(f.file("f", ""))
	fsys.syncs.shut.Store(true)
	send(f.Conn(), calls...)
	<-fsys.syncs.arrived
	fsys.syncs.opened <- nil
	for _, call := range calls {
		expectReply(t, call, must(f.Conn().Receive()), nfsv3.NFS3_OK)
	}
}

func TestTheWriteVerifierChangesWithTheServer(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	file := f.file("f", "")
	write := func(how, want nfsv3.StableHow) [8]byte {
		ok := must(nfstest.Decode(must(f.Conn().Do(f.writeCall(file, how))), nfsv3.ReadWrite3res)).(*nfsv3.Write3res_NFS3_OK).Resok
		if ok.Committed != want {
			t.Errorf("a WRITE that asked for stability %d got %d", how, ok.Committed)
		}
		return ok.Verf
	}
	commit := func() [8]byte {
		reply := f.do(nfs.NFSProcedureCommit, &nfsv3.Commit3args{File: f.Handle(file)})
		return must(nfstest.Decode(reply, nfsv3.ReadCommit3res)).(*nfsv3.Commit3res_NFS3_OK).Resok.Verf
	}
	first := write(nfsv3.UNSTABLE, nfsv3.UNSTABLE)
	if write(nfsv3.DATA_SYNC, nfsv3.FILE_SYNC) != first || commit() != first {
		t.Error("the verifier changed with no restart")
	}
	f.restart()
	if commit() == first {
		t.Error("the verifier outlived a restart")
	}
}

type panickingFS struct{ vfs.FS }

func (panickingFS) Create(*vfs.Caller, vfs.Ino, string, vfs.NewNode) (vfs.Created, error) {
	panic("a fault in the tree")
}

func TestAPanicEndsOnlyItsCall(t *testing.T) {
	f := serve(t, panickingFS{vfstest.NewModel()})
	call := f.mkdirCall("d")
	expect(t, f.Conn(), call, nfsv3.NFS3ERR_IO)
	expect(t, f.Conn(), call, nfsv3.NFS3ERR_IO)
	expect(t, f.Conn(), f.getattrCall(), nfsv3.NFS3_OK)
}
