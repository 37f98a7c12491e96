package protonfs_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	v4 "github.com/buildbarn/go-xdr/pkg/protocols/nfsv4"

	"github.com/wsfsd/wsfsd/protonfs"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

// leasedFS recalls leases before a change of a file, as a session does.
type leasedFS struct{ *vfstest.Model }

func (f leasedFS) Write(c *vfs.Caller, ino vfs.Ino, off uint64, data []byte) (vfs.Change, error) {
	if err := f.Locks().Leases.Recall(c, ino); err != nil {
		return vfs.Change{}, err
	}
	return f.Model.Write(c, ino, off, data)
}

func (f leasedFS) SetAttr(c *vfs.Caller, ino vfs.Ino, set vfs.SetAttr) (vfs.Change, error) {
	if err := f.Locks().Leases.Recall(c, ino); err != nil {
		return vfs.Change{}, err
	}
	return f.Model.SetAttr(c, ino, set)
}

// held reports whether a change of the file would wait, and recalls its delegations.
func (f *fixture) held(ino vfs.Ino) bool { return f.export.FS.Locks().Leases.Break(ino, nil) != nil }

func TestV4OpensAndShareReservations(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	a, b, file := f.guest(), f.guest(), f.put(f.file("f", "data"))
	first := opened(a.ok(file, open(reading, v4.OPEN4_SHARE_DENY_WRITE))).Stateid
	a.fails(v4.NFS4ERR_OPENMODE, file, write(first, "x"))
	b.fails(v4.NFS4ERR_SHARE_DENIED, file, open(writing, 0))
	b.fails(v4.NFS4ERR_LOCKED, file, write(v4.Stateid4{}, "x"))
	b.fails(v4.NFS4ERR_BAD_STATEID, file, read(first, 1))
	a.fails(v4.NFS4ERR_BAD_STATEID, f.put(f.file("other", "")), read(first, 1))
	second := opened(a.ok(file, open(writing, 0))).Stateid
	a.fails(v4.NFS4ERR_OLD_STATEID, file, closeFile(first))
	a.ok(file, chmod(0o666), closeFile(second))

	b.caller = &vfs.Caller{Owner: vfs.Owner{UID: 1000, GID: 1000}}
	id := opened(b.ok(file, open(writing, 0))).Stateid
	a.ok(file, chmod(0o600))
	b.ok(file, write(id, "x"), read(id, 1))
	b.fails(v4.NFS4ERR_ACCESS, file, open(reading, 0))
	b.fails(v4.NFS4ERR_ACCESS, file, reopen(reading, 0))
	b.fails(v4.NFS4ERR_PERM, file, write(id, "x"), chmod(0o666))
}

func TestV4UnlinkedFileOpensByHandleOnlyForItsRemover(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	remover, other, file := f.guest(), f.guest(), f.put(f.file("f", "data"))
	remover.ok(file, open(writing, 0))
	id := opened(other.ok(file, open(writing, 0))).Stateid
	remover.ok(f.put(vfs.Root), &v4.NfsArgop4_OP_REMOVE{Opremove: v4.Remove4args{Target: "f"}}, file, open(reading, 0))
	other.fails(v4.NFS4ERR_STALE, file, open(reading, 0))
	other.ok(file, read(id, 4))
}

func TestV4ExclusiveCreateHasOneWinnerAmongClones(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	a, b, top := f.guest(), f.guest(), f.put(vfs.Root)
	a.ok(top, createExclusively("lock"))
	b.fails(v4.NFS4ERR_EXIST, top, createExclusively("lock"))
	a.ok(top, createExclusively("lock"))
	f.restart()
	a.startOver()
	a.ok(top, createExclusively("lock"))
}

func TestV4ClonesKeepTheirOwnState(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	original, file := f.guest(), f.file("f", "")
	id := opened(original.tryLock(file, v4.NFS4_OK)).Stateid

	booted := f.guest()
	booted.tryLock(file, v4.NFS4ERR_DENIED)
	snapshot := *original // with its session
	snapshot.startOver()
	snapshot.fails(v4.NFS4ERR_NO_GRACE, f.put(file), reopen(writing, 0), lock(current(), 0, true))
	snapshot.tryLock(file, v4.NFS4ERR_DENIED)

	// One that is behind is not the original, even when that has hung up.
	stale := *original
	original.ok()
	original.ok()
	original.hangUp()
	stale.startOver()
	original.conn = f.dial()
	original.ok(f.put(file), closeFile(id))
	booted.tryLock(file, v4.NFS4_OK)
}

func TestV4StateEndsWithItsClient(t *testing.T) {
	model := vfstest.NewModel()
	f := serve(t, model)
	gone, paused, idle, file, other := f.guest(), f.guest(), f.guest(), f.file("f", ""), f.file("other", "")
	locked := func(ino vfs.Ino) bool {
		_, found := model.Locks().Test(ino, vfs.Lock{Kind: vfs.ReadLock})
		return found
	}
	gone.tryLock(file, v4.NFS4_OK)
	paused.tryLock(other, v4.NFS4_OK)
	id := opened(idle.ok(f.put(file), open(writing, 0))).Stateid
	gone.hangUp()

	f.server.Pass(protonfs.LeaseTime / 2)
	same(t, "locked within the lease", locked(file), true)
	f.server.Pass(protonfs.LeaseTime)
	same(t, "locked after the lease", []bool{locked(file), locked(other)}, []bool{false, true})
	f.server.Pass(protonfs.PausedTime)
	same(t, "locked by the paused guest", locked(other), false)
	paused.fails(v4.NFS4ERR_BADSESSION)
	idle.ok(f.put(file), write(id, "x"))

	destroy := &v4.NfsArgop4_OP_DESTROY_CLIENTID{OpdestroyClientid: v4.DestroyClientid4args{DcaClientid: idle.id}}
	idle.expect(idle.bare(destroy), v4.NFS4ERR_CLIENTID_BUSY)
	idle.ok(&v4.NfsArgop4_OP_DESTROY_SESSION{OpdestroySession: v4.DestroySession4args{DsaSessionid: idle.session}})
	idle.expect(idle.bare(destroy), v4.NFS4_OK)
	clients, states := f.server.Holding()
	same(t, "clients, states and holds", []int{clients, states, model.Holds()}, []int{0, 0, 0})
}

func TestV4ClientsWithNoKeyMakeRoom(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	keyed := f.guest()
	keyed.ok(f.put(vfs.Root))
	for range protonfs.MaxClients/4 + 1 {
		g := &guest{f: f, conn: f.dial()}
		for name := range byte(4) {
			call := exchangeID().(*v4.NfsArgop4_OP_EXCHANGE_ID)
			call.OpexchangeId.EiaClientowner.CoOwnerid = []byte{name}
			g.expect(g.bare(call), v4.NFS4_OK)
		}
		g.conn.Close()
	}
	if clients, _ := f.server.Holding(); clients > protonfs.MaxClients {
		t.Errorf("%d clients", clients)
	}
	keyed.ok()
	f.guest()
}

func TestV4DelegationIsRecalledUntilItComesBack(t *testing.T) {
	f := serve(t, leasedFS{vfstest.NewModel()})
	holder, writer, file := f.guest(), f.guest(), f.file("f", "old")
	id := holder.delegated(file)
	holder.ok(f.put(file), chmod(0o600), read(id, 3))
	same(t, "recalls for the holder's own change", len(holder.recalls), 0)

	send(writer.conn, writer.on(0, f.put(file), open(writing, 0), write(current(), "new")))
	same(t, "the recall", holder.recalled(v4.NFS4ERR_BADHANDLE), id)
	same(t, "the second recall", holder.recalled(v4.NFS4_OK), id)
	holder.ok(f.put(file), openWith(reading, 0, &v4.Openflag4_default{}, &v4.OpenClaim4_CLAIM_DELEG_CUR_FH{OcDelegateStateid: id}))
	same(t, "the content before the return", string(must(vfs.Tree{FS: f.export.FS}.ReadFile("f"))), "old")
	holder.ok(f.put(file), delegReturn(id))
	writer.receive(v4.NFS4_OK)

	busy := f.file("busy", "")
	writer.ok(f.put(busy), open(writing, 0))
	same(t, "the delegation of a file with a writer", opened(holder.ok(f.put(busy), open(reading, 0))).Delegation.GetDelegationType(), v4.OPEN_DELEGATE_NONE)
}

func TestV4RecallFollowsAClientToItsNewConnection(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	g, file := f.guest(), f.file("f", "")
	id := g.delegated(file)
	g.hangUp()
	f.held(file)
	g.conn = f.dial()
	same(t, "the flags", g.flags(), v4.SEQ4_STATUS_CB_PATH_DOWN)
	g.expect(g.bare(&v4.NfsArgop4_OP_BIND_CONN_TO_SESSION{OpbindConnToSession: v4.BindConnToSession4args{BctsaSessid: g.session, BctsaDir: v4.CDFC4_FORE_OR_BOTH}}), v4.NFS4_OK)
	same(t, "the recall", g.recalled(v4.NFS4_OK), id)
	same(t, "the flags", g.flags(), 0)
}

func TestV4ReturnGetsPastTheChangesThatWaitForIt(t *testing.T) {
	const changes, waiting = 40, 12
	f := serve(t, coldFS{leasedFS{vfstest.NewModel()}})
	g, file := f.guest(), f.file("f", "")
	id := g.delegated(file)
	for slot := range uint32(changes) {
		send(g.conn, g.on(slot+1, f.put(file), write(v4.Stateid4{}, "x")))
	}
	for range changes - waiting {
		g.receive(v4.NFS4ERR_DELAY)
	}
	g.recalled(v4.NFS4_OK)
	send(g.conn, g.on(0, f.put(vfs.Root), lookup("f"), delegReturn(id))) // which needs a worker
	for range waiting + 1 {
		g.receive(v4.NFS4_OK)
	}
}

func TestV4SilentClientLosesItsDelegations(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	other := vfstest.Export("other", vfstest.NewModel())
	otherFile := must(f.mount(other).Create(root(), vfs.Root, "f", vfs.NewNode{Mode: vfs.TypeRegular | 0o644})).Node.Ino
	g, file := f.guest(), f.file("f", "")
	id := g.delegated(file)
	f.server.Pass(protonfs.LeaseTime + 1)
	same(t, "held after the lease", f.held(file), false)
	same(t, "the flags", g.flags(), v4.SEQ4_STATUS_RECALLABLE_STATE_REVOKED)
	g.fails(v4.NFS4ERR_DELEG_REVOKED, f.put(file), read(id, 1))
	g.ok(freeState(id))
	same(t, "the flags", g.flags(), 0)

	// One recall that runs out of time costs it the rest.
	g.delegated(file)
	g.ok(&v4.NfsArgop4_OP_PUTROOTFH{}, lookup(other.Credentials.Path[1:]), lookup("f"), open(reading, 0))
	same(t, "delegated", other.FS.Locks().Leases.Break(otherFile, nil) != nil, true)
	other.FS.Locks().Leases.RevokeAll()
	same(t, "the flags", g.flags(), v4.SEQ4_STATUS_RECALLABLE_STATE_REVOKED)
	same(t, "held after a revocation", f.held(file), false)
}

// recovering restarts the server with its records in dir.
func (f *fixture) recovering(dir string, others ...*vfs.Export) {
	f.restart()
	must(0, f.server.Recover(dir, append(others, f.export)))
}

func TestV4GraceIsForOneTreeAndEndsWithItsClients(t *testing.T) {
	f, dir := serve(t, vfstest.NewModel()), filepath.Join(t.TempDir(), "clients")
	other := vfstest.Export("other", vfstest.NewModel())
	f.exports.Add(other)
	inGrace := func(e *vfs.Export) bool {
		return errors.Is(e.FS.Locks().Settle(&vfs.Caller{NoWait: true}, vfs.Root, vfs.ReadLock), vfs.ErrWouldBlock)
	}
	file, second := f.file("f", ""), f.file("second", "")
	f.recovering(dir, other)
	same(t, "in grace at the first start", inGrace(f.export), false)
	holder, rival := f.guest(), f.guest()
	holder.tryLock(file, v4.NFS4_OK)

	for range 2 {
		f.recovering(dir, other)
		same(t, "in grace", []bool{inGrace(f.export), inGrace(other)}, []bool{true, false})
		rival.startOver()
		rival.fails(v4.NFS4ERR_NO_GRACE, f.put(file), reopen(writing, 0), lock(current(), 0, true))
		rival.ok(reclaimComplete())
		rival.tryLock(file, v4.NFS4ERR_GRACE)
		holder.startOver()
		holder.ok(f.put(file), reopen(writing, 0), lock(current(), 0, true), reclaimComplete())
		same(t, "in grace after the reclaim", inGrace(f.export) || f.held(file), false)
	}
	rival.tryLock(file, v4.NFS4ERR_DENIED)
	rival.ok(f.put(second), open(reading, v4.OPEN4_SHARE_DENY_WRITE))

	// Those that come too late have lost what they had, even after another restart.
	f.recovering(dir, other)
	f.guest().fails(v4.NFS4ERR_GRACE, f.put(second), open(writing, 0))
	f.server.Pass(protonfs.GraceTime + 1)
	same(t, "in grace after its time", inGrace(f.export), false)
	same(t, "the records", len(must(os.ReadDir(dir))), 0)
	f.recovering(dir, other)
	holder.startOver()
	holder.fails(v4.NFS4ERR_NO_GRACE, f.put(file), reopen(writing, 0), lock(current(), 0, true))
}

func TestV4ReadOnlyKeyTakesNothingFromWriters(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	f.file("f", "")
	readOnly := vfstest.Export("main", vfs.ReadOnly(f.export.FS))
	f.exports.Add(readOnly)
	g, top := f.guest(), []op{&v4.NfsArgop4_OP_PUTROOTFH{}, lookup(readOnly.Credentials.Path[1:]), lookup("f")}
	g.fails(v4.NFS4ERR_ROFS, append(top, open(writing, 0))...)
	g.fails(v4.NFS4ERR_ROFS, append(top, open(reading, v4.OPEN4_SHARE_DENY_WRITE))...)
	g.fails(v4.NFS4ERR_OPENMODE, append(top, open(reading, 0), lock(current(), 0, false))...)
}

func TestV4WithoutARecordLocksWorkAndNothingIsDelegated(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	f.recovering(filepath.Join(t.TempDir(), "missing", "clients"))
	g, file := f.guest(), f.file("f", "")
	same(t, "the delegation", opened(g.ok(f.put(file), open(reading, 0))).Delegation.GetDelegationType(), v4.OPEN_DELEGATE_NONE)
	g.tryLock(file, v4.NFS4_OK)
}
