package wire

import (
	"slices"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

// Handing a sync to a worker wakes a second thread, which costs more than the
// rest of a small request. So the reader waits for a sync itself while those
// are quick, and is relieved if one is not.
const (
	// quickSync is the longest sync after which the reader waits for the next.
	quickSync = time.Millisecond
	// patience is the longest that a sync keeps the socket unread.
	patience = 5 * time.Millisecond
)

// head is what Handler.Fail needs of a request whose reply is held.
type head struct {
	msg   [HeadLen]byte
	n, op int
	tag   Tag
	state any
}

// hold moves the last reply of the batch to the job that syncs its export.
func (c *Conn) hold(r *Request) {
	i := slices.IndexFunc(c.held, func(j *job) bool { return j.export == r.sync })
	if i < 0 {
		if c.spare == nil {
			c.spare = &job{}
		}
		c.spare.export = r.sync
		i, c.held, c.spare = len(c.held), append(c.held, c.spare), nil
	}
	j, h := c.held[i], head{op: r.Op, tag: r.Tag, state: r.State}
	h.n = copy(h.msg[:], r.Msg)
	j.heads = append(j.heads, h)
	j.replies = append(j.replies, r.Out[r.start:]...)
	j.requests, j.bytes = len(j.heads), len(j.replies)
	r.Out = r.Out[:r.start]
	if j.requests >= MaxRequests || j.bytes >= batchBytes {
		c.deferHeld()
		c.awaitRoom(0)
	}
}

// deferHeld sends the syncs of this batch to workers.
func (c *Conn) deferHeld() {
	for _, j := range c.held {
		c.enqueue(j)
	}
	c.held = slices.Delete(c.held, 0, len(c.held))
}

// syncInline runs the one sync of this batch. It reports whether the calling
// goroutine is still the reader.
func (c *Conn) syncInline() bool {
	j := c.held[0]
	c.mu.Lock()
	if c.slowSync || len(c.jobs) > 0 {
		c.mu.Unlock()
		c.deferHeld()
		c.awaitRoom(0)
		return true
	}
	c.held = slices.Delete(c.held, 0, 1)
	c.addLocked(j)
	c.inline = j
	// The timer is left running, so that a run of quick syncs sets it only once.
	if !c.armed {
		c.armed = true
		if c.relief == nil {
			c.relief = time.AfterFunc(patience, c.relieve)
		} else {
			c.relief.Reset(patience)
		}
	}
	c.mu.Unlock()

	c.sync(j)

	c.mu.Lock()
	reader := c.inline == j
	if reader {
		c.inline = nil
	}
	c.mu.Unlock()
	c.complete(j)
	if reader && cap(j.replies) <= overRead {
		clear(j.heads)
		*j = job{heads: j.heads[:0], replies: j.replies[:0]}
		c.spare = j
	}
	return reader
}

// relieve takes over the reading if the reader is waiting for a sync.
func (c *Conn) relieve() {
	c.mu.Lock()
	waiting := c.inline != nil
	c.inline, c.armed = nil, false
	c.mu.Unlock()
	if waiting {
		c.read()
	}
}

// sync waits for j's export, and replaces j's replies if that fails.
func (c *Conn) sync(j *job) {
	began := time.Now()
	err := c.syncExport(j.export, &j.caller)
	slow := time.Since(began) > quickSync
	c.mu.Lock()
	c.slowSync = slow
	c.mu.Unlock()
	if err == nil {
		return
	}
	c.server.log.Error("sync failed", "session", j.export.Name, "err", err)
	r := &Request{conn: c}
	for i := range j.heads {
		h := &j.heads[i]
		r.begin(h.msg[:h.n], false)
		r.Op, r.State = h.op, h.state
		r.fail(err)
		r.finish()
	}
	j.replies = slices.Clone(r.Out)
	r.release()
}

func (c *Conn) syncExport(e *vfs.Export, caller *vfs.Caller) (err error) {
	defer func() {
		if v := recover(); v != nil {
			c.server.panicked(NoOp, v)
			err = errPanic
		}
	}()
	*caller = vfs.Caller{Owner: e.Owner, Trusted: true}
	return e.FS.Sync(caller)
}
