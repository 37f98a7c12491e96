package protonfs_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"runtime"
	"time"

	v4 "github.com/buildbarn/go-xdr/pkg/protocols/nfsv4"
	"github.com/buildbarn/go-xdr/pkg/protocols/rpcv2"

	"github.com/wsfsd/wsfsd/protonfs/nfstest"
	"github.com/wsfsd/wsfsd/vfs"
)

// guest is an NFSv4.1 client on buildbarn's codec. All have one name and one verifier, as clones do.
type guest struct {
	f         *fixture
	conn      *nfstest.Conn
	caller    *vfs.Caller
	id        uint64
	session   [16]byte
	sequences [64]uint32
	recalls   []recall // received, and not yet taken
}

type recall struct {
	xid uint32
	v4.CbCompound4args
}

type (
	op     = v4.NfsArgop4
	status = v4.Nfsstat4
)

func (f *fixture) guest() *guest {
	g := &guest{f: f, conn: f.dial(), caller: root()}
	g.establish()
	g.ok(reclaimComplete())
	return g
}

func exchangeID() op {
	return &v4.NfsArgop4_OP_EXCHANGE_ID{OpexchangeId: v4.ExchangeId4args{
		EiaClientowner: v4.ClientOwner4{CoOwnerid: []byte("Linux NFSv4.1 guest")}, EiaStateProtect: &v4.StateProtect4A_SP4_NONE{},
		EiaClientImplId: []v4.NfsImplId4{{NiiDomain: "example.test", NiiName: "test"}},
	}}
}

func createSession(id uint64, sequence uint32) op {
	channel := v4.ChannelAttrs4{CaMaxrequestsize: 2 << 20, CaMaxresponsesize: 2 << 20, CaMaxresponsesizeCached: 8192, CaMaxoperations: 64, CaMaxrequests: 64}
	return &v4.NfsArgop4_OP_CREATE_SESSION{OpcreateSession: v4.CreateSession4args{
		CsaClientid: id, CsaSequence: sequence, CsaFlags: v4.CREATE_SESSION4_FLAG_CONN_BACK_CHAN,
		CsaForeChanAttrs: channel, CsaBackChanAttrs: channel, CsaSecParms: []v4.CallbackSecParms4{&v4.CallbackSecParms4_AUTH_SYS{}},
	}}
}

func (g *guest) establish() {
	exchanged := result[*v4.NfsResop4_OP_EXCHANGE_ID](g.expect(g.bare(exchangeID()), v4.NFS4_OK)).OpexchangeId.(*v4.ExchangeId4res_NFS4_OK).EirResok4
	created := result[*v4.NfsResop4_OP_CREATE_SESSION](g.expect(g.bare(createSession(exchanged.EirClientid, exchanged.EirSequenceid)), v4.NFS4_OK))
	g.id, g.session, g.sequences = exchanged.EirClientid, created.OpcreateSession.(*v4.CreateSession4res_NFS4_OK).CsrResok4.CsrSessionid, [64]uint32{}
}

// startOver does what Linux does on a new connection whose session is not there.
func (g *guest) startOver() {
	g.f.t.Helper()
	g.conn = g.f.dial()
	g.fails(v4.NFS4ERR_BADSESSION)
	g.expect(g.bare(&v4.NfsArgop4_OP_DESTROY_SESSION{OpdestroySession: v4.DestroySession4args{DsaSessionid: g.session}}), v4.NFS4ERR_BADSESSION)
	g.expect(g.bare(createSession(g.id, 2)), v4.NFS4ERR_STALE_CLIENTID)
	g.establish()
}

// hangUp returns once the server has closed its end.
func (g *guest) hangUp() {
	open := g.f.server.Stats().Connections
	g.conn.Close()
	for g.f.server.Stats().Connections >= open {
		runtime.Gosched()
	}
}

func (g *guest) bare(ops ...op) nfstest.Call {
	return nfstest.Call{XID: g.conn.NextXID(), Program: nfstest.NFSProgram, Version: 4, Procedure: 1, Caller: g.caller,
		Args: &v4.Compound4args{Tag: "tag", Minorversion: 1, Argarray: ops}}
}

// on returns the next request of a slot.
func (g *guest) on(slot uint32, ops ...op) nfstest.Call {
	g.sequences[slot]++
	sequence := &v4.NfsArgop4_OP_SEQUENCE{Opsequence: v4.Sequence4args{SaSessionid: g.session, SaSlotid: slot, SaSequenceid: g.sequences[slot]}}
	return g.bare(append([]op{sequence}, ops...)...)
}

// read returns the body of the next reply, or nil after it has put a callback in g.recalls.
func (g *guest) read() []byte {
	var mark uint32
	must(0, g.conn.SetReadDeadline(time.Now().Add(time.Minute)))
	must(0, binary.Read(g.conn, binary.BigEndian, &mark))
	var body bytes.Buffer
	must(io.CopyN(&body, g.conn, int64(mark&^(1<<31))))
	var msg rpcv2.RpcMsg
	must(msg.ReadFrom(&body))
	if _, isCall := msg.Body.(*rpcv2.RpcMsgBody_CALL); !isCall {
		return body.Bytes()
	}
	r := recall{xid: msg.Xid}
	must(r.ReadFrom(&body))
	g.recalls = append(g.recalls, r)
	return nil
}

func (g *guest) receive(want status) *v4.Compound4res {
	g.f.t.Helper()
	var body []byte
	for body == nil {
		body = g.read()
	}
	var res v4.Compound4res
	if n, err := res.ReadFrom(bytes.NewReader(body)); err != nil || int(n) != len(body) || res.Status != want || res.Tag != "tag" {
		g.f.t.Fatalf("got status %d after %d operations, want %d (%d of %d bytes: %v)", res.Status, len(res.Resarray), want, n, len(body), err)
	}
	return &res
}

func (g *guest) expect(call nfstest.Call, want status) *v4.Compound4res {
	g.f.t.Helper()
	send(g.conn, call)
	return g.receive(want)
}

func (g *guest) fails(want status, ops ...op) *v4.Compound4res {
	g.f.t.Helper()
	return g.expect(g.on(0, ops...), want)
}

func (g *guest) ok(ops ...op) *v4.Compound4res {
	g.f.t.Helper()
	return g.fails(v4.NFS4_OK, ops...)
}

// flags renews the lease, and returns what the server has to say.
func (g *guest) flags() uint32 {
	return result[*v4.NfsResop4_OP_SEQUENCE](g.ok()).Opsequence.(*v4.Sequence4res_NFS4_OK).SrResok4.SrStatusFlags
}

// recalled waits for a recall, and answers it with a status.
func (g *guest) recalled(answer status) v4.Stateid4 {
	g.f.t.Helper()
	if len(g.recalls) == 0 && g.read() != nil {
		g.f.t.Fatal("got a reply in place of a recall")
	}
	r := g.recalls[0]
	g.recalls = g.recalls[1:]
	reply := bytes.NewBuffer(words(r.xid, 1, 0, 0, 0, 0))
	must((&v4.CbCompound4res{Status: answer, Resarray: []v4.NfsCbResop4{
		&v4.NfsCbResop4_OP_CB_SEQUENCE{Opcbsequence: &v4.CbSequence4res_NFS4_OK{}},
		&v4.NfsCbResop4_OP_CB_RECALL{Opcbrecall: v4.CbRecall4res{Status: answer}},
	}}).WriteTo(reply))
	must(g.conn.Write(record(reply.Bytes())))
	return r.Argarray[1].(*v4.NfsCbArgop4_OP_CB_RECALL).Opcbrecall.Stateid
}

// result returns the last result of a type.
func result[R v4.NfsResop4](res *v4.Compound4res) (found R) {
	for _, each := range res.Resarray {
		if r, ok := each.(R); ok {
			found = r
		}
	}
	return found
}

func (f *fixture) put(ino vfs.Ino) op {
	top := f.Handle(vfs.Root).Data
	handle := binary.BigEndian.AppendUint64(bytes.Clone(top[:len(top)-8]), uint64(ino))
	return &v4.NfsArgop4_OP_PUTFH{Opputfh: v4.Putfh4args{Object: handle}}
}

func reclaimComplete() op { return &v4.NfsArgop4_OP_RECLAIM_COMPLETE{} }

func lookup(name string) op { return &v4.NfsArgop4_OP_LOOKUP{Oplookup: v4.Lookup4args{Objname: name}} }

func getattr(mask ...uint32) op {
	return &v4.NfsArgop4_OP_GETATTR{Opgetattr: v4.Getattr4args{AttrRequest: mask}}
}

func mkdir(name string) op {
	return &v4.NfsArgop4_OP_CREATE{Opcreate: v4.Create4args{Objtype: &v4.Createtype4_NF4DIR{}, Objname: name}}
}

func read(id v4.Stateid4, count uint32) op {
	return &v4.NfsArgop4_OP_READ{Opread: v4.Read4args{Stateid: id, Count: count}}
}

func write(id v4.Stateid4, data string) op {
	return &v4.NfsArgop4_OP_WRITE{Opwrite: v4.Write4args{Stateid: id, Data: []byte(data)}}
}

func chmod(mode uint32) op {
	return &v4.NfsArgop4_OP_SETATTR{Opsetattr: v4.Setattr4args{ObjAttributes: v4.Fattr4{Attrmask: []uint32{0, 1 << (v4.FATTR4_MODE - 32)}, AttrVals: words(mode)}}}
}

func closeFile(id v4.Stateid4) op {
	return &v4.NfsArgop4_OP_CLOSE{Opclose: v4.Close4args{OpenStateid: id}}
}

func delegReturn(id v4.Stateid4) op {
	return &v4.NfsArgop4_OP_DELEGRETURN{Opdelegreturn: v4.Delegreturn4args{DelegStateid: id}}
}

func freeState(id v4.Stateid4) op {
	return &v4.NfsArgop4_OP_FREE_STATEID{OpfreeStateid: v4.FreeStateid4args{FsaStateid: id}}
}

const (
	reading = v4.OPEN4_SHARE_ACCESS_READ
	writing = v4.OPEN4_SHARE_ACCESS_BOTH
)

func openWith(access, deny uint32, how v4.Openflag4, claim v4.OpenClaim4) op {
	return &v4.NfsArgop4_OP_OPEN{Opopen: v4.Open4args{ShareAccess: access, ShareDeny: deny, Owner: v4.StateOwner4{Owner: []byte("owner")}, Openhow: how, Claim: claim}}
}

func open(access, deny uint32) op {
	return openWith(access, deny, &v4.Openflag4_default{}, &v4.OpenClaim4_CLAIM_FH{})
}

func reopen(access, deny uint32) op {
	return openWith(access, deny, &v4.Openflag4_default{}, &v4.OpenClaim4_CLAIM_PREVIOUS{})
}

func createExclusively(name string) op {
	return openWith(writing, 0, &v4.Openflag4_OPEN4_CREATE{How: &v4.Createhow4_EXCLUSIVE4_1{}}, &v4.OpenClaim4_CLAIM_NULL{File: name})
}

func opened(res *v4.Compound4res) v4.Open4resok {
	return result[*v4.NfsResop4_OP_OPEN](res).Opopen.(*v4.Open4res_NFS4_OK).Resok4
}

// delegated opens a file, which must be delegated, and closes it.
func (g *guest) delegated(ino vfs.Ino) v4.Stateid4 {
	g.f.t.Helper()
	d, ok := opened(g.ok(g.f.put(ino), open(reading, 0), closeFile(current()))).Delegation.(*v4.OpenDelegation4_OPEN_DELEGATE_READ)
	if !ok {
		g.f.t.Fatal("the file was not delegated")
	}
	return d.Read.Stateid
}

// current stands for the stateid of the operation before.
func current() v4.Stateid4 { return v4.Stateid4{Seqid: 1} }

// lock takes a write lock from an offset to the end.
func lock(open v4.Stateid4, from uint64, reclaim bool) op {
	return &v4.NfsArgop4_OP_LOCK{Oplock: v4.Lock4args{
		Locktype: v4.WRITE_LT, Reclaim: reclaim, Offset: from, Length: math.MaxUint64,
		Locker: &v4.Locker4_TRUE{OpenOwner: v4.OpenToLockOwner4{OpenStateid: open, LockOwner: v4.StateOwner4{Owner: []byte("process")}}},
	}}
}

func unlock(id v4.Stateid4) op {
	return &v4.NfsArgop4_OP_LOCKU{Oplocku: v4.Locku4args{Locktype: v4.WRITE_LT, LockStateid: id, Length: math.MaxUint64}}
}

// tryLock opens a file and locks all of it.
func (g *guest) tryLock(ino vfs.Ino, want status) *v4.Compound4res {
	g.f.t.Helper()
	return g.fails(want, g.f.put(ino), open(writing, 0), lock(current(), 0, false))
}
