package wire

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
)

// stable echoes, after a sync if the message begins with "change".
func stable(fsys *syncer) func(*Conn, *Request) error {
	export := &vfs.Export{FS: fsys}
	return func(c *Conn, r *Request) error {
		if strings.HasPrefix(Borrow(r.Msg), "change") {
			r.AfterSync(export)
		}
		return echo(c, r)
	}
}

func TestBatchSharesOneSync(t *testing.T) {
	results := make(chan error)
	fsys := &syncer{wait: func() error { return <-results }}
	c := serve(t, stable(fsys)).dial()
	c.send("change 1", "a", "change 2", "change 3", "b")
	c.expect("a", "b")
	c.ping() // so the reader was relieved
	results <- nil
	c.expect("change 1", "change 2", "change 3")
	equal(t, "syncs", fsys.syncs.Load(), 1)

	c.send("change 4", "change 5")
	results <- errors.New("the disk is gone")
	c.expect("failed change 4", "failed change 5")
}

func TestChangeDuringASyncWaitsForItsOwn(t *testing.T) {
	began := make(chan chan struct{})
	b := serve(t, stable(&syncer{wait: func() error {
		end := make(chan struct{})
		began <- end
		<-end
		return nil
	}}))
	c := b.dial()
	c.send("change 1")
	first := <-began
	c.send("change 2")
	second := <-began
	close(first)
	c.expect("change 1")
	c.ping()
	close(second)
	c.expect("change 2")
}

func TestPanicInASyncFailsItsReplies(t *testing.T) {
	c := serve(t, stable(&syncer{wait: func() error { panic("broken") }})).dial()
	c.send("change")
	c.expect("failed change")
	c.ping()
}

func TestHeldRepliesAreBounded(t *testing.T) {
	gate := make(chan struct{})
	fsys := &syncer{wait: func() error { <-gate; return nil }}
	b := serve(t, stable(fsys))
	c, flood := b.dial(), slices.Repeat([]string{"change"}, 8*MaxRequests)
	c.send(flood...)
	b.eventually("a sync waits", func() bool { return fsys.syncs.Load() > 0 })
	b.dial().ping()
	if n := b.Stats().Requests["any"]; n > 2*MaxRequests {
		t.Errorf("%d requests were read", n)
	}
	close(gate)
	c.expect(flood...)
}

func TestQuickSyncAllocatesNothing(t *testing.T) {
	b := serve(t, stable(&syncer{wait: func() error { return nil }}))
	c, request := b.dial(), fragment("change", true)
	reply := make([]byte, len(request))
	equal(t, "allocations", testing.AllocsPerRun(500, func() {
		_, err := c.Write(request)
		b.ok(err)
		_, err = io.ReadFull(c.Conn, reply)
		b.ok(err)
	}), 0)
}
