package proto9p_test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

const (
	granted = p9.LockStatusOK
	blocked = p9.LockStatusBlocked
)

// tlock gives every guest one hostname, as clones have.
func (g *guest) tlock(id msg.Fid, pid uint32, kind p9.LockType, flags uint32, start, length uint64) (p9.LockStatus, error) {
	r, err := g.Call(msg.Tlock, g.Body().Fid(id).U8(uint8(kind)).U32(flags).U64(start).U64(length).U32(pid).Text("clone"))
	return p9.LockStatus(r.U8()), err
}

func (g *guest) lock(id msg.Fid, pid uint32, kind p9.LockType, start, length uint64) p9.LockStatus {
	status, err := g.tlock(id, pid, kind, 0, start, length)
	g.b.ok(err)
	return status
}

func (g *guest) getlock(id msg.Fid, pid uint32, kind p9.LockType) string {
	r, err := g.Call(msg.Tgetlock, g.Body().Fid(id).U8(uint8(kind)).U64(0).U64(0).U32(pid).Text("clone"))
	g.b.ok(err)
	return fmt.Sprint(p9.LockType(r.U8()), r.U64(), r.U64(), r.U32())
}

// twoGuests returns two connections that each have one file open.
func twoGuests(t *testing.T) (one, two *guest, first, second msg.Fid) {
	b := serve(t, vfstest.NewModel())
	b.put(vfs.Root, "f", vfs.TypeRegular, "")
	one, two = b.attach(b.rw), b.attach(b.rw)
	return one, two, one.open(p9.ReadWrite, "f"), two.open(p9.ReadWrite, "f")
}

func TestClonedGuestsKeepTheirOwnLocks(t *testing.T) {
	one, two, a, b := twoGuests(t)
	equal(t, "first", one.lock(a, 7, p9.WriteLock, 10, 5), granted)
	equal(t, "the clone's same process", two.lock(b, 7, p9.ReadLock, 14, 1), blocked)
	equal(t, "the next byte", two.lock(b, 7, p9.WriteLock, 15, 0), granted)
	equal(t, "the clone's unlock", two.lock(b, 7, p9.Unlock, 0, 0), granted)
	equal(t, "holder", two.getlock(b, 7, p9.ReadLock), "WriteLock 10 5 7")
	equal(t, "holder, asked as Linux does", two.getlock(b, 7, p9.Unlock), "WriteLock 10 5 7")
	one.Close()
	two.b.eventually("the lock is dropped", func() bool { return two.lock(b, 7, p9.WriteLock, 0, 0) == granted })
}

func TestLocksBelongToProcesses(t *testing.T) {
	g, other, first, outside := twoGuests(t)
	second := g.open(p9.ReadWrite, "f")
	equal(t, "first", g.lock(first, 1, p9.ReadLock, 0, 10), granted)
	equal(t, "another process", g.lock(second, 2, p9.WriteLock, 0, 10), blocked)
	equal(t, "what the guest has checked", g.getlock(second, 2, p9.Unlock), "Unlock 0 0 2")
	equal(t, "a child's close", g.lock(first, 2, p9.Unlock, 0, 0), granted)
	equal(t, "after a child's close", other.lock(outside, 1, p9.WriteLock, 0, 0), blocked)
	equal(t, "through another fid", g.lock(second, 1, p9.WriteLock, 0, 10), granted)
	g.b.ok(g.Clunk(first)) // late, as after munmap
	equal(t, "after an old fid's clunk", other.lock(outside, 1, p9.ReadLock, 0, 0), blocked)
	g.b.ok(g.Clunk(second))
	equal(t, "after the last clunk", other.lock(outside, 1, p9.WriteLock, 0, 0), granted)
}

func TestFlockIsSharedWithChildren(t *testing.T) {
	g, other, shared, outside := twoGuests(t)
	equal(t, "parent", g.lock(shared, 1, p9.ReadLock, 0, 0), granted)
	equal(t, "a child makes it exclusive", g.lock(shared, 2, p9.WriteLock, 0, 0), granted)
	equal(t, "outsider", other.lock(outside, 1, p9.ReadLock, 0, 0), blocked)
	g.b.ok(last(g.tlock(shared, 3, p9.Unlock, msg.LockBlock, 0, 0)))
	equal(t, "after another child's LOCK_UN", other.lock(outside, 1, p9.WriteLock, 0, 0), granted)
}

func TestReadOnlyKeyTakesNoWriteLock(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	b.put(vfs.Root, "f", vfs.TypeRegular, "")
	g := b.attach(b.ro)
	id := g.open(p9.ReadOnly, "f")
	b.is("write lock", last(g.tlock(id, 1, p9.WriteLock, 0, 0, 0)), syscall.EROFS)
	equal(t, "read lock", g.lock(id, 1, p9.ReadLock, 0, 0), granted)
}
