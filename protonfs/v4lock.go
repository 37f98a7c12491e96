package protonfs

import (
	"errors"
	"math"
	"slices"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

// locker is one owner's byte-range locks under one open. The ranges are in the tree's table.
type locker struct {
	state
	open  *open
	owner vfs.LockOwner
}

func (l *locker) holds() bool { return l.export.FS.Locks().Holds(l.ino, l.owner) }

func (l *locker) release() {
	// Unlocking everything splits no range, so it cannot fail.
	_, _ = l.export.FS.Locks().Set(l.ino, vfs.Lock{Owner: l.owner, Kind: vfs.Unlock, Last: vfs.ToEnd})
	l.open.lockers = slices.DeleteFunc(l.open.lockers, func(other *locker) bool { return other == l })
}

// readLockKind reads an nfs_lock_type4. A client that is willing to wait asks again.
func (x *compound) readLockKind() vfs.LockKind {
	const read, write, readOrWait, writeOrWait = 1, 2, 3, 4
	switch x.in.Uint32() {
	case read, readOrWait:
		return vfs.ReadLock
	case write, writeOrWait:
		return vfs.WriteLock
	}
	x.in.Fail()
	return vfs.Unlock
}

func (x *compound) readRange(kind vfs.LockKind) vfs.Lock {
	first, length := x.in.Uint64(), x.in.Uint64()
	if length == math.MaxUint64 {
		return vfs.Lock{Kind: kind, First: first, Last: vfs.ToEnd}
	}
	if length == 0 || first+length < first {
		x.refuse(syscall.EINVAL)
	}
	return vfs.Lock{Kind: kind, First: first, Last: first + length - 1}
}

// denied describes the lock in the way. Who holds it is none of this client's business.
func (x *compound) denied(l vfs.Lock) error {
	length := l.Last - l.First + 1
	if l.Last == vfs.ToEnd {
		length = math.MaxUint64
	}
	x.out.Uint64(l.First)
	x.out.Uint64(length)
	x.out.Uint32(uint32(l.Kind)) // The two kinds have the same numbers.
	x.out.Uint64(0)
	x.out.String("")
	return errDenied
}

// settle waits until a new lock on the current file can be judged.
func (x *compound) settle(kind vfs.LockKind) error {
	n := x.current.node
	if x.server.grace.covers(n.export, recordLocks) {
		return errGrace
	}
	return n.export.FS.Locks().Settle(&x.caller, n.ino, kind)
}

func (x *compound) lock() error {
	kind, reclaim := x.readLockKind(), x.in.Bool()
	lock, newOwner := x.readRange(kind), x.in.Bool()
	var owner ownerName
	if newOwner {
		x.in.Uint32() // Sessions have replaced the sequence numbers and the client's ID.
	}
	id := x.readStateID()
	x.in.Uint32()
	if newOwner {
		x.in.Uint64()
		owner = x.readOwnerName()
	}
	if err := x.argsError(); err != nil {
		return err
	}
	if err := x.prepareLock(kind, reclaim); err != nil {
		return err
	}

	cl := x.client
	cl.mu.Lock()
	defer cl.mu.Unlock()
	l, isNew, err := x.lockerLocked(id, newOwner, owner)
	if err != nil {
		return err
	}
	if kind == vfs.WriteLock && l.open.access&shareWrite == 0 {
		return errOpenMode
	}
	switch holder, err := l.set(lock); {
	case errors.Is(err, syscall.EAGAIN) && reclaim:
		return errReclaimConflict
	case errors.Is(err, syscall.EAGAIN):
		return x.denied(holder)
	case err != nil:
		return err
	case isNew:
		l.open.lockers = append(l.open.lockers, l)
		cl.keepLocked(l)
	default:
		l.id.advance()
	}
	x.putStateID(l.id)
	return nil
}

func (x *compound) prepareLock(kind vfs.LockKind, reclaim bool) error {
	switch export := x.current.export; {
	case kind == vfs.WriteLock && vfs.IsReadOnly(export.FS):
		return errOpenMode
	case reclaim && !x.server.grace.awaits(x.client.id.lineage(), export):
		return errNoGrace
	case reclaim:
		return nil
	}
	if err := x.settle(kind); err != nil {
		return err
	}
	return x.record(recordLocks)
}

func (l *locker) set(lock vfs.Lock) (holder vfs.Lock, err error) {
	lock.Owner = l.owner
	if holder, err = l.export.FS.Locks().Set(l.ino, lock); errors.Is(err, syscall.ENOLCK) {
		err = syscall.ENOSPC
	}
	return holder, err
}

// lockerLocked finds the locker that id names, or else owner's under the open that id names.
func (x *compound) lockerLocked(id stateID, byOpen bool, owner ownerName) (l *locker, isNew bool, err error) {
	cl, n := x.client, x.current.node
	if !byOpen {
		l, err = findOnLocked[*locker](cl, id, n)
		return l, false, err
	}
	o, err := findOnLocked[*open](cl, id, n)
	if err != nil {
		return nil, false, err
	}
	for _, l := range o.lockers {
		if l.owner.ID == uint64(owner) {
			return l, false, nil
		}
	}
	s, err := cl.newStateLocked(n)
	return &locker{s, o, cl.lockOwnerLocked(n.export, owner)}, true, err
}

func (cl *client) lockOwnerLocked(e *vfs.Export, owner ownerName) vfs.LockOwner {
	return vfs.LockOwner{Client: cl.tenancyLocked(e).locks, ID: uint64(owner)}
}

func (x *compound) lockT() error {
	lock := x.readRange(x.readLockKind())
	x.in.Uint64() // the client
	owner, n := x.readOwnerName(), x.current.node
	if err := x.argsError(); err != nil {
		return err
	}
	if err := x.describe(); err != nil {
		return err
	}
	if err := regularFile(&x.attr); err != nil {
		return err
	}
	if err := x.settle(lock.Kind); err != nil {
		return err
	}
	x.client.mu.Lock()
	defer x.client.mu.Unlock()
	lock.Owner = x.client.lockOwnerLocked(n.export, owner)
	if holder, found := n.export.FS.Locks().Test(n.ino, lock); found {
		return x.denied(holder)
	}
	return nil
}

func (x *compound) lockU() error {
	x.readLockKind()
	x.in.Uint32() // the owner's sequence number
	id, lock := x.readStateID(), x.readRange(vfs.Unlock)
	if err := x.argsError(); err != nil {
		return err
	}
	x.client.mu.Lock()
	defer x.client.mu.Unlock()
	l, err := findOnLocked[*locker](x.client, id, x.current.node)
	if err != nil {
		return err
	}
	if _, err := l.set(lock); err != nil {
		return err
	}
	l.id.advance()
	x.putStateID(l.id)
	return nil
}
