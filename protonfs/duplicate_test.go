package protonfs_test

import (
	"bytes"
	"net"
	"testing"

	"github.com/buildbarn/go-xdr/pkg/protocols/nfsv3"

	"github.com/wsfsd/wsfsd/protonfs/nfstest"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

func TestADuplicateGetsTheFirstReply(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	calls := f.changeCalls(f.file("f", ""))
	conn := f.dial()
	var first [][]byte
	for _, call := range calls {
		first = append(first, expect(t, conn, call, nfsv3.NFS3_OK).Result)
	}
	for range 3 { // on the same connection, then after each of two reconnects
		for i, call := range calls {
			if again := expect(t, conn, call, nfsv3.NFS3_OK); !bytes.Equal(again.Result, first[i]) {
				t.Errorf("procedure %d gave another result", call.Procedure)
			}
		}
		hangUp(conn)
		conn = f.dial()
	}
}

// hangUp returns once the server has seen the end of a connection.
func hangUp(conn *nfstest.Conn) {
	must(0, conn.Conn.(*net.TCPConn).CloseWrite())
	if reply, err := conn.Receive(); err == nil {
		panic(reply)
	}
}

func TestOneXIDWithOtherArgumentsIsAnotherCall(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	a, b := f.mkdirCall("a"), f.mkdirCall("b")
	b.XID = a.XID
	expect(t, f.Conn(), a, nfsv3.NFS3_OK)
	expect(t, f.Conn(), b, nfsv3.NFS3_OK)
	expect(t, f.Conn(), f.mkdirCall("b"), nfsv3.NFS3ERR_EXIST)
}

func TestOnlyOneCloneWins(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	winner, loser := f.dial(), f.dial()
	const exist, noent = nfsv3.NFS3ERR_EXIST, nfsv3.NFS3ERR_NOENT
	lost := []nfsv3.Nfsstat3{nfsv3.NFS3ERR_NOT_SYNC, exist, exist, exist, exist, exist, exist, noent, noent, noent}
	calls := f.changeCalls(f.file("f", ""))
	for i, call := range calls {
		for range 2 {
			expect(t, winner, call, nfsv3.NFS3_OK)
			expect(t, loser, call, lost[i])
		}
	}
	hangUp(loser)
	loser = f.dial()
	for i, call := range calls {
		expect(t, loser, call, lost[i])
	}
}

func TestACloneDoesNotInheritFromOneThatRanBesideIt(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	winner, loser := f.dial(), f.dial()
	expect(t, winner, f.getattrCall(), nfsv3.NFS3_OK)
	expect(t, loser, f.getattrCall(), nfsv3.NFS3_OK)
	calls := []nfstest.Call{f.mkdirCall("d"), f.exclusiveCall("x", 1)}
	for _, call := range calls {
		expect(t, winner, call, nfsv3.NFS3_OK)
	}
	hangUp(winner)
	for _, call := range calls {
		expect(t, loser, call, nfsv3.NFS3ERR_EXIST)
	}
}

func TestOfTwoClonesThatResendOneInherits(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	original, call := f.dial(), f.mkdirCall("d")
	expect(t, original, call, nfsv3.NFS3_OK)
	hangUp(original)
	expect(t, f.dial(), call, nfsv3.NFS3_OK)
	expect(t, f.dial(), call, nfsv3.NFS3ERR_EXIST)
}

func TestAnExclusiveCreateHasOneWinnerWhoMayAskAgain(t *testing.T) {
	for name, otherVerifier := range map[string]byte{"two clients": 2, "two clones": 1} {
		t.Run(name, func(t *testing.T) {
			f := serve(t, vfstest.NewModel())
			conns := [2]*nfstest.Conn{f.dial(), f.dial()}
			calls := [2]nfstest.Call{f.exclusiveCall("lock", 1), f.exclusiveCall("lock", otherVerifier)}
			send(conns[0], calls[0])
			send(conns[1], calls[1])
			replies := [2]nfstest.Reply{must(conns[0].Receive()), must(conns[1].Receive())}
			won := 0
			if statusOf(replies[0]) != nfsv3.NFS3_OK {
				won = 1
			}
			expectReply(t, calls[won], replies[won], nfsv3.NFS3_OK)
			expectReply(t, calls[1-won], replies[1-won], nfsv3.NFS3ERR_EXIST)
			expect(t, conns[won], calls[won], nfsv3.NFS3_OK)
			expect(t, conns[1-won], calls[1-won], nfsv3.NFS3ERR_EXIST)
		})
	}
}

func TestTheVerifierOutlivesTheXIDAndTheServer(t *testing.T) {
	f := serve(t, vfstest.NewModel())
	expect(t, f.Conn(), f.exclusiveCall("lock", 1), nfsv3.NFS3_OK)
	expect(t, f.Conn(), f.exclusiveCall("lock", 1), nfsv3.NFS3_OK)
	f.restart()
	expect(t, f.Conn(), f.exclusiveCall("lock", 2), nfsv3.NFS3ERR_EXIST)
	expect(t, f.Conn(), f.exclusiveCall("lock", 1), nfsv3.NFS3_OK)
}

func TestADuplicateOfACallThatStillWaits(t *testing.T) {
	fsys := newSlowFS()
	f := serve(t, fsys)
	first, call := f.dial(), f.mkdirCall("d")
	fsys.creates.shut.Store(true)
	send(first, call)
	<-fsys.creates.arrived
	fsys.creates.shut.Store(false)

	// On the same connection it is dropped, so the next reply is GETATTR's.
	send(first, call)
	expect(t, first, f.getattrCall(), nfsv3.NFS3_OK)

	first.Close()
	second := f.dial()
	send(second, call)
	expect(t, second, f.getattrCall(), nfsv3.NFS3_OK)
	fsys.creates.opened <- nil
	expectReply(t, call, must(second.Receive()), nfsv3.NFS3_OK)
}
