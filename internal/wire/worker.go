package wire

import (
	"slices"

	"github.com/wsfsd/wsfsd/vfs"
)

// job is work that has left the reader: a request to handle again, or else
// finished replies that wait for a sync.
type job struct {
	requests, bytes int // its share of the limits

	msg   []byte
	tag   Tag
	state any
	busy  bool

	export  *vfs.Export
	caller  vfs.Caller
	replies []byte
	heads   []head

	// followers are written after the job's own reply. Conn.mu guards them.
	followers []follower
}

type follower struct {
	tag   Tag
	reply []byte
}

func (j *job) answersLocked(tag Tag) bool {
	return j.tag == tag ||
		slices.ContainsFunc(j.heads, func(h head) bool { return h.tag == tag }) ||
		slices.ContainsFunc(j.followers, func(f follower) bool { return f.tag == tag })
}

// deferRequest sends a request that would block to a worker.
func (c *Conn) deferRequest(r *Request) {
	c.server.deferred.Add(1)
	j := &job{requests: 1, bytes: len(r.Msg), tag: r.Tag, state: r.State, busy: r.busy}
	if j.bytes > MaxMessage/2 {
		j.bytes = largeSize
	}
	c.awaitRoom(j.bytes)
	if j.bytes == largeSize {
		j.msg = c.server.buffers.get(largeSize)
	}
	j.msg = append(j.msg, r.Msg...)
	c.enqueue(j)
}

// awaitRoom pauses the reader until the limits allow a request of n more bytes
// to wait. It comes between two replies of the batch.
func (c *Conn) awaitRoom(n int) {
	c.mu.Lock()
	full := c.fullLocked(n)
	c.mu.Unlock()
	if !full {
		return
	}
	c.batch.flush()
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.fullLocked(n) {
		c.changed.Wait()
	}
}

func (c *Conn) fullLocked(n int) bool {
	return len(c.jobs) > 0 &&
		(c.requests >= MaxRequests || c.bytes+n > MaxConnBytes || c.server.bytes.Load()+int64(n) > MaxBytes)
}

func (c *Conn) awaitIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.jobs) > 0 || len(c.pushes) > 0 {
		c.changed.Wait()
	}
}

func (c *Conn) addLocked(j *job) {
	c.jobs = append(c.jobs, j)
	c.chargeLocked(j.requests, j.bytes)
}

func (c *Conn) chargeLocked(requests, bytes int) {
	c.requests += requests
	c.bytes += bytes
	c.server.bytes.Add(int64(bytes))
}

func (c *Conn) enqueue(j *job) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.addLocked(j)
	if c.workers == MaxConnWorkers {
		c.queue = append(c.queue, j)
		return
	}
	c.workers++
	c.handedOff = true
	c.server.running.Go(func() { c.work(j) })
}

// work runs j, and then whatever is queued.
func (c *Conn) work(j *job) {
	r := &Request{conn: c}
	defer r.release()
	for ; j != nil; j = c.nextJob() {
		slot := c.takeSlot()
		switch {
		case c.closed.Load():
		case j.export != nil:
			c.sync(j)
		default:
			c.retry(j, r)
		}
		<-slot
		r.flush()
		c.complete(j)
	}
}

// takeSlot waits for the right to run a job. Receiving from the result ends it.
func (c *Conn) takeSlot() <-chan struct{} {
	select {
	case c.ownSlot <- struct{}{}:
		return c.ownSlot
	case c.server.slots <- struct{}{}:
		return c.server.slots
	}
}

func (c *Conn) nextJob() *job {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) == 0 {
		c.workers--
		return nil
	}
	j := c.queue[0]
	c.queue = slices.Delete(c.queue, 0, 1)
	return j
}

func (c *Conn) retry(j *job, r *Request) {
	r.begin(j.msg, false)
	r.State, r.busy = j.state, j.busy
	if err := r.handle(); err != nil {
		c.server.log.Debug("closing a connection", "client", c.RemoteAddr(), "err", err)
		r.discard()
		c.Close()
		return
	}
	r.finish()
}

// complete writes what was held behind j, and ends it.
func (c *Conn) complete(j *job) {
	c.send(j.replies, nil)
	c.server.buffers.put(j.msg)
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := 0; i < len(j.followers); i++ { //nolint:intrange // more can come during a write
		reply := j.followers[i].reply
		c.mu.Unlock()
		c.send(reply, nil)
		c.mu.Lock()
	}
	i := slices.Index(c.jobs, j)
	c.jobs = slices.Delete(c.jobs, i, i+1)
	c.chargeLocked(-j.requests, -j.bytes)
	c.changed.Broadcast()
}

// follow moves the last reply of the batch behind the job that it follows.
func (c *Conn) follow(r *Request) {
	reply := r.Out[r.start:]
	c.deferHeld()
	c.mu.Lock()
	// The newest, because a client may reuse a tag before its old job has ended.
	for _, j := range slices.Backward(c.jobs) {
		if j.answersLocked(r.follow) {
			j.followers = append(j.followers, follower{r.Tag, slices.Clone(reply)})
			j.requests++
			c.chargeLocked(1, 0)
			r.Out = r.Out[:r.start]
			break
		}
	}
	c.mu.Unlock()
	c.awaitRoom(0)
}
