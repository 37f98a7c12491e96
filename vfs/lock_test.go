package vfs_test

import (
	"errors"
	"math/rand/v2"
	"syscall"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
)

// lockBytes is a model of one file's locks, a byte at a time. The last byte
// stands for all from there to the end.
type lockBytes [12]map[vfs.LockOwner]vfs.LockKind

func (m *lockBytes) each(l vfs.Lock) []map[vfs.LockOwner]vfs.LockKind {
	return m[l.First : min(l.Last, uint64(len(m)-1))+1]
}

func (m *lockBytes) conflicts(l vfs.Lock) bool {
	for _, holders := range m.each(l) {
		for owner, kind := range holders {
			if owner != l.Owner && l.Kind != vfs.Unlock && kind != vfs.Unlock && (kind == vfs.WriteLock || l.Kind == vfs.WriteLock) {
				return true
			}
		}
	}
	return false
}

// isWhole reports whether l is held, and could be no longer.
func (m *lockBytes) isWhole(l vfs.Lock) bool {
	for _, holders := range m.each(l) {
		if holders[l.Owner] != l.Kind {
			return false
		}
	}
	return (l.First == 0 || m[l.First-1][l.Owner] != l.Kind) && (l.Last == vfs.ToEnd || m[l.Last+1][l.Owner] != l.Kind)
}

func TestLocksAgreeWithAModelOfEachByte(t *testing.T) {
	var table vfs.LockTable
	var files [2]lockBytes
	for i := range files {
		for j := range files[i] {
			files[i][j] = map[vfs.LockOwner]vfs.LockKind{}
		}
	}
	random := rand.New(rand.NewPCG(1, 0))
	clients := []vfs.ClientID{table.NewClient(), table.NewClient()}
	for step := range 50000 {
		ino, last := vfs.Ino(random.IntN(len(files))), uint64(len(files[0])-1)
		l := vfs.Lock{Owner: vfs.LockOwner{Client: clients[random.IntN(2)], ID: random.Uint64N(2)}, Kind: vfs.LockKind(random.IntN(3))}
		l.First = random.Uint64N(last + 1)
		if l.Last = l.First + random.Uint64N(4); l.Last >= last {
			l.Last = vfs.ToEnd
		}
		model := &files[ino]
		tested, found := table.Test(ino, l)
		held, err := table.Set(ino, l)
		switch want := model.conflicts(l); {
		case found != want, errors.Is(err, syscall.EAGAIN) != want, held != tested:
			t.Fatalf("step %d, %+v: Test gave %+v, %v and Set %+v, %v; want a conflict: %v", step, l, tested, found, held, err, want)
		case want && (!model.isWhole(held) || held.Owner == l.Owner || held.First > l.Last || held.Last < l.First):
			t.Fatalf("step %d: %+v is not a whole lock in the way of %+v", step, held, l)
		case !want:
			for _, holders := range model.each(l) {
				holders[l.Owner] = l.Kind
			}
		}
		if random.IntN(50) == 0 {
			table.DropClient(l.Owner.Client)
			for _, holders := range append(files[0][:], files[1][:]...) {
				delete(holders, vfs.LockOwner{Client: l.Owner.Client, ID: 0})
				delete(holders, vfs.LockOwner{Client: l.Owner.Client, ID: 1})
			}
		}
	}
}

func TestLockTableIsBounded(t *testing.T) {
	var table vfs.LockTable
	owner := vfs.LockOwner{Client: table.NewClient()}
	set := func(ino vfs.Ino, kind vfs.LockKind, first, last uint64) error {
		_, err := table.Set(ino, vfs.Lock{Owner: owner, Kind: kind, First: first, Last: last})
		return err
	}
	for _, empty := range []func(){func() { table.DropClient(owner.Client) }, table.Clear, func() {}} {
		for ino := range vfs.Ino(vfs.MaxLocks) {
			is(t, set(ino, vfs.WriteLock, 0, 9), nil)
		}
		is(t, set(0, vfs.WriteLock, 20, 29), syscall.ENOLCK)
		is(t, set(0, vfs.Unlock, 4, 5), syscall.ENOLCK) // it would split the range
		is(t, set(0, vfs.WriteLock, 10, 19), nil)       // it joins the range
		is(t, set(1, vfs.Unlock, 0, vfs.ToEnd), nil)
		is(t, set(0, vfs.Unlock, 4, 5), nil)
		empty()
	}
	is(t, set(0, vfs.ReadLock, 1, 0), syscall.EINVAL)
}
