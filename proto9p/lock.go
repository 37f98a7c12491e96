package proto9p

import (
	"errors"
	"hash/crc32"
	"syscall"

	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/vfs"
)

// A lock belongs to a process of a connection, as with fcntl(2). Linux settles
// conflicts within the guest before it asks, and sends flock(2) as a lock on
// the whole file by whichever process made the call.

// connLocks is what a connection has in the lock tables of its trees. Every
// lock was taken through an open fid, so none outlives the fids.
type connLocks struct {
	clients map[*vfs.LockTable]vfs.ClientID
	lockers map[lockedNode]map[vfs.LockOwner]locker
	count   int // of lockers
}

type lockedNode struct {
	table *vfs.LockTable
	ino   vfs.Ino
}

// locker is how an owner took its latest lock on a node.
type locker struct {
	serial uint64 // of the fid
	whole  bool   // so it may be a flock
}

func isWhole(l *vfs.Lock) bool { return l.First == 0 && l.Last == vfs.ToEnd }

func (c *connLocks) client(table *vfs.LockTable) vfs.ClientID {
	if c.clients == nil {
		c.clients, c.lockers = map[*vfs.LockTable]vfs.ClientID{}, map[lockedNode]map[vfs.LockOwner]locker{}
	}
	if _, ok := c.clients[table]; !ok {
		c.clients[table] = table.NewClient()
	}
	return c.clients[table]
}

// set takes or drops a lock through f. With waits, the process used a call that can wait.
func (c *connLocks) set(f *file, l vfs.Lock, waits bool) error {
	node := lockedNode{f.fs.Locks(), f.ino}
	how := locker{f.serial, isWhole(&l)}
	if how.whole && l.Kind == vfs.Unlock {
		c.drop(node, l.Owner)
		// Any process that shares an open file can end its flock. Linux sends an
		// unlock for each close too, but never as a call that can wait.
		if waits {
			c.dropAll(node, func(other locker) bool { return other == how })
		}
		return nil
	}
	_, known := c.lockers[node][l.Owner]
	if !known && l.Kind == vfs.Unlock {
		return nil
	}
	if !known && c.count >= MaxLockers {
		return syscall.ENOLCK
	}
	holder, err := node.table.Set(f.ino, l)
	// The guest would have refused this, unless it changes a flock that the two processes share.
	for errors.Is(err, syscall.EAGAIN) && how.whole && c.lockers[node][holder.Owner] == how {
		c.drop(node, holder.Owner)
		holder, err = node.table.Set(f.ino, l)
	}
	if err != nil || l.Kind == vfs.Unlock {
		return err
	}
	if c.lockers[node] == nil {
		c.lockers[node] = map[vfs.LockOwner]locker{}
	}
	if !known {
		c.count++
	}
	c.lockers[node][l.Owner] = how
	return nil
}

// closed ends the locks of the owners that last locked through f.
func (c *connLocks) closed(f *file) {
	if c.count > 0 {
		c.dropAll(lockedNode{f.fs.Locks(), f.ino}, func(how locker) bool { return how.serial == f.serial })
	}
}

func (c *connLocks) dropAll(node lockedNode, match func(locker) bool) {
	for owner, how := range c.lockers[node] {
		if match(how) {
			c.drop(node, owner)
		}
	}
}

func (c *connLocks) drop(node lockedNode, owner vfs.LockOwner) {
	if _, ok := c.lockers[node][owner]; !ok {
		return
	}
	// Unlocking everything splits no range, so it cannot fail.
	_, _ = node.table.Set(node.ino, vfs.Lock{Owner: owner, Kind: vfs.Unlock, Last: vfs.ToEnd})
	c.count--
	delete(c.lockers[node], owner)
	if len(c.lockers[node]) == 0 {
		delete(c.lockers, node)
	}
}

// useToLock decodes the fields that end Tlock and Tgetlock. The owner lacks its client.
func (r *request) useToLock(id msg.Fid, kind p9.LockType) (file, vfs.Lock, error) {
	start, length, process, host := r.U64(), r.U64(), r.U32(), r.Text()
	l := vfs.Lock{First: start, Last: start + length - 1}
	if length == 0 || l.Last < start {
		l.Last = vfs.ToEnd
	}
	l.Owner.ID = uint64(crc32.ChecksumIEEE(host))<<32 | uint64(process)
	f, err := r.use(id)
	switch {
	case err != nil:
		return f, l, err
	case !f.open:
		return f, l, syscall.EBADF
	case kind == p9.ReadLock:
		l.Kind = vfs.ReadLock
	case kind == p9.WriteLock:
		l.Kind = vfs.WriteLock
	case kind != p9.Unlock:
		return f, l, syscall.EINVAL
	}
	// The table knows nothing of keys, so ask the tree whether this one was withdrawn.
	_, err = f.fs.GetAttr(&r.Caller, f.ino)
	return f, l, err
}

// lock never waits for a holder: Linux asks again. It ignores the open mode, as flock(2) does.
func (r *request) lock() error {
	id, kind, flags := r.Fid(), p9.LockType(r.U8()), r.U32()
	f, l, err := r.useToLock(id, kind)
	if err != nil {
		return err
	}
	if l.Kind == vfs.WriteLock && vfs.IsReadOnly(f.fs) {
		return syscall.EROFS
	}
	if err := f.fs.Locks().Settle(&r.Caller, f.ino, l.Kind); err != nil {
		return err
	}
	c := r.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, err := c.sameLocked(id, &f); err != nil {
		return err
	}
	l.Owner.Client = c.locks.client(f.fs.Locks())
	err = c.locks.set(&f, l, flags&msg.LockBlock != 0)
	if errors.Is(err, syscall.EAGAIN) {
		r.Out = r.out().U8(uint8(p9.LockStatusBlocked))
		return nil
	}
	r.Out = r.out().U8(uint8(p9.LockStatusOK))
	return err
}

func (r *request) getlock() error {
	id, kind := r.Fid(), p9.LockType(r.U8())
	f, l, err := r.useToLock(id, kind)
	if err != nil {
		return err
	}
	table := f.fs.Locks()
	// Linux does not say which type it asks about, so this recalls no lease.
	if err := table.Settle(&r.Caller, f.ino, vfs.ReadLock); err != nil {
		return err
	}
	r.conn.mu.Lock()
	l.Owner.Client = r.conn.locks.client(table)
	r.conn.mu.Unlock()

	holder, found := table.Test(f.ino, l)
	if l.Kind == vfs.Unlock {
		holder, found = testForLinux(table, f.ino, l)
	}
	switch {
	case !found:
		kind, holder = p9.Unlock, l
	case holder.Kind == vfs.ReadLock:
		kind = p9.ReadLock
	default:
		kind = p9.WriteLock
	}
	length := holder.Last - holder.First + 1
	if holder.Last == vfs.ToEnd {
		length = 0
	}
	r.Out = r.out().U8(uint8(kind)).U64(holder.First).U64(length).U32(uint32(holder.Owner.ID)).Text("")
	return nil
}

// testForLinux answers a Tgetlock of the type Unlock. Linux sends that in place
// of the type that it was asked about, once it has found no conflict within the
// guest. So a lock of the guest's own is none, and shows that the type was ReadLock.
func testForLinux(table *vfs.LockTable, ino vfs.Ino, l vfs.Lock) (vfs.Lock, bool) {
	for _, l.Kind = range [...]vfs.LockKind{vfs.WriteLock, vfs.ReadLock} {
		if holder, found := table.Test(ino, l); found && holder.Owner.Client != l.Owner.Client {
			return holder, true
		}
	}
	return vfs.Lock{}, false
}
