package shell

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/wsfsd/wsfsd/vfs"
)

// Limit names what stopped a script.
type Limit string

// The limits.
const (
	LimitTime   Limit = "time"
	LimitMemory Limit = "memory"
	LimitDepth  Limit = "depth"
	LimitOutput Limit = "output"
)

const (
	// maxDepth bounds how deeply statements, calls and expressions nest.
	maxDepth = 1000
	// maxDropped is how much a script may print past the cut. Until then it
	// runs on, so that it finishes its changes and has its true status.
	maxDropped = 256 << 20

	itemCost  = 64      // the bytes that keeping one more string takes
	frameCost = 2 << 10 // the stack that one level of nesting takes
)

type limitError struct {
	limit   Limit
	message string
}

func (e *limitError) Error() string { return e.message }

// halt is the panic that unwinds a goroutine once the run's context has ended.
type halt struct{}

// run is what all the subshells of one script share.
type run struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	tree     vfs.Tree
	opts     Options
	commands map[string]command
	used     atomic.Int64 // bytes
	share    share
	output   output
}

// check halts if the run is over. Every loop that a script can prolong calls it.
func (r *run) check() {
	if r.ctx.Err() != nil {
		panic(halt{})
	}
}

func (r *run) stop(limit Limit, format string, args ...any) {
	r.cancel(&limitError{limit, fmt.Sprintf(format, args...)})
	panic(halt{})
}

// charge accounts for n bytes that are about to be used, or that were freed if n is negative.
func (r *run) charge(n int) {
	switch used := r.used.Add(int64(n)); {
	case n <= 0:
	case used > int64(r.opts.Memory):
		r.stop(LimitMemory, "it needs more than the memory limit of %g MiB", float64(r.opts.Memory)/(1<<20))
	case used > unbudgeted:
		r.reserve()
	}
}

// hold charges n bytes until the current statement ends.
func (sh *shell) hold(n int) {
	sh.held += n
	sh.charge(n)
}

// releaseTo frees what was held since sh.held was mark.
func (sh *shell) releaseTo(mark int) { sh.hold(mark - sh.held) }

// descend enters a level of nesting. The caller defers the result.
func (sh *shell) descend() (ascend func()) {
	sh.check()
	if sh.depth >= maxDepth {
		sh.stop(LimitDepth, "its statements and calls nest more than %d deep", maxDepth)
	}
	mark := sh.held
	sh.hold(frameCost)
	sh.depth++
	return func() {
		sh.depth--
		sh.releaseTo(mark)
	}
}

// stoppable ends a long cp or rm when the run ends.
type stoppable struct {
	vfs.FS
	ctx context.Context
}

func (s stoppable) Create(c *vfs.Caller, dir vfs.Ino, name string, node vfs.NewNode) (vfs.Created, error) {
	if err := s.ctx.Err(); err != nil {
		return vfs.Created{}, err
	}
	return s.FS.Create(c, dir, name, node)
}

func (s stoppable) Remove(c *vfs.Caller, dir vfs.Ino, name string, kind vfs.Removal, only vfs.Version) (vfs.Change, error) {
	if err := s.ctx.Err(); err != nil {
		return vfs.Change{}, err
	}
	return s.FS.Remove(c, dir, name, kind, only)
}

// output keeps the start of what a script prints.
type output struct {
	mu             sync.Mutex
	stdout, stderr []byte
	room           int // characters
	dropped        int // bytes
}

// outputStream writes to the output's stdout or stderr.
type outputStream struct {
	run  *run
	kept *[]byte
}

func (s outputStream) Write(p []byte) (int, error) {
	o := &s.run.output
	o.mu.Lock()
	defer o.mu.Unlock()
	n := 0
	for ; n < len(p) && o.room > 0; o.room-- {
		_, size := utf8.DecodeRune(p[n:])
		n += size
	}
	*s.kept = append(*s.kept, p[:n]...)
	if o.dropped += len(p) - n; o.dropped > maxDropped {
		s.run.stop(LimitOutput, "it printed more than %d MiB past the output limit", maxDropped>>20)
	}
	return len(p), nil
}

func (o *output) result(status, limit int) Result {
	r := Result{Stdout: o.stdout, Stderr: o.stderr, Status: status, Truncated: o.dropped > 0}
	if r.Truncated {
		r.note("the output was cut after %d characters, and %d more bytes were dropped: narrow it with head, tail or grep", limit, o.dropped)
	}
	return r
}

// capture collects output in memory, at its shell's expense.
type capture struct {
	mu    sync.Mutex
	owner *shell // waits while others write
	data  []byte
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.owner.hold(2 * len(p)) // the slice grows by copying
	c.data = append(c.data, p...)
	return len(p), nil
}
