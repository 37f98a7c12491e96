package vfs_test

import (
	"errors"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

func TestGraceHoldsLocksToItsEndAndChangesForTheRecallTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var table vfs.LockTable
		began := time.Now()
		time.AfterFunc(time.Minute, table.BeginGrace())
		if _, err := table.Set(5, vfs.Lock{Kind: vfs.WriteLock}); err != nil {
			t.Errorf("a reclaim: %v", err)
		}
		if err := table.Settle(&vfs.Caller{NoWait: true}, 6, vfs.ReadLock); !errors.Is(err, vfs.ErrWouldBlock) {
			t.Errorf("a new lock: %v", err)
		}
		if table.Leases.Break(6, nil)(); time.Since(began) != vfs.RecallTime {
			t.Errorf("a change waited %v", time.Since(began))
		}
		if err := table.Settle(&vfs.Caller{}, 6, vfs.ReadLock); err != nil || time.Since(began) != time.Minute {
			t.Errorf("a lock waited %v: %v", time.Since(began), err)
		}
	})
}

func TestWriteLockRecallsALeaseAndItsHoldersChangeDoesNot(t *testing.T) {
	var table vfs.LockTable
	recalls, caller := 0, &vfs.Caller{NoWait: true}
	lease := table.Leases.Grant(5, func() { recalls++ })
	if table.Leases.Break(5, lease) != nil || table.Settle(caller, 5, vfs.ReadLock) != nil || recalls != 0 {
		t.Error("the lease stood in the way of its holder, or of a read lock")
	}
	if err := table.Settle(caller, 5, vfs.WriteLock); !errors.Is(err, vfs.ErrWouldBlock) || recalls != 1 {
		t.Errorf("Settle: %v, after %d recalls", err, recalls)
	}
	if _, err := table.Set(5, vfs.Lock{Kind: vfs.WriteLock}); !errors.Is(err, syscall.EAGAIN) {
		t.Errorf("Set under the lease: %v", err)
	}
	lease.Return()
	if _, err := table.Set(5, vfs.Lock{Kind: vfs.WriteLock}); err != nil || !table.Holds(5, vfs.LockOwner{}) {
		t.Errorf("Set after the lease: %v", err)
	}
}
