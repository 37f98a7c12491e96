package vfs

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAChangeWaitsForALeaseButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var table LeaseTable
		recalls := 0
		polite, silent := table.Grant(7, func() { recalls++ }), table.Grant(7, func() { recalls++ })
		if table.Break(8, nil) != nil {
			t.Error("another node has to wait")
		}
		start, wait := time.Now(), table.Break(7, nil)
		if table.Break(7, nil) == nil || recalls != 2 || table.Grant(7, nil) != nil {
			t.Errorf("after %d recalls the node is not held off", recalls)
		}
		polite.Return()
		wait()
		if time.Since(start) != RecallTime || polite.Revoked() || !silent.Revoked() || table.Break(7, nil) != nil {
			t.Errorf("waited %v", time.Since(start))
		}
		time.Sleep(contested)
		if table.Grant(7, nil) == nil {
			t.Error("the node never takes a lease again")
		}
	})
}
