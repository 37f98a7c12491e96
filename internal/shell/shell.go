// Package shell runs bash scripts on a vfs.Tree, with its own ls, grep, find and
// the like. It starts no process, and knows nothing of the host.
//
// mvdan.cc/sh parses a script and expands its words. Its interpreter is not used,
// because a script shares this process with a server: that interpreter opens the
// host's pipes and files, has no hook that could bound its variables, and runs
// pipelines on goroutines whose panics nobody can recover.
//
// A script is unwound by a panic, since the expander's callbacks cannot all fail.
// exit ends a subshell and halt ends the run. Neither leaves the package.
package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

// Root is where the tree appears.
const Root = "/workspace"

// The default limits.
const (
	DefaultOutput  = 30_000
	DefaultTimeout = 30 * time.Second
	DefaultMemory  = 128 << 20
)

// The statuses that the shell itself gives.
const (
	statusUsage      = 2
	statusTimeout    = 124
	statusNotAllowed = 126
	statusNotFound   = 127
	statusKilled     = 137
	statusBrokenPipe = 141
)

// ErrOptions means that Options cannot be used.
var ErrOptions = errors.New("bad shell options")

// Options says what a script may do. The zero value is read-only, with the default limits.
type Options struct {
	Write bool
	// Commands, unless empty, are the only ones that may run besides the
	// language's own, such as echo, test and read.
	Commands []string
	Output   int // characters kept of stdout and stderr together
	Timeout  time.Duration
	Memory   int     // bytes in variables, expansions and the commands' buffers
	Budget   *Budget // shared with other scripts; it may be nil
}

// Result is how a script ended.
type Result struct {
	Stdout, Stderr []byte
	Status         int
	Truncated      bool  // the output was cut, and Stderr says so
	Limit          Limit // that stopped the script, if one did
}

// Run runs a script and makes its changes durable. What goes wrong in the script,
// its syntax included, is in the Result. Errors: ErrOptions, and those of ctx and Sync.
func Run(ctx context.Context, tree vfs.Tree, script string, opts Options) (Result, error) {
	r, err := newRun(tree, opts)
	if err != nil {
		return Result{}, err
	}
	timed, release := context.WithTimeoutCause(ctx, r.opts.Timeout,
		&limitError{LimitTime, fmt.Sprintf("it ran for longer than the time limit of %v", r.opts.Timeout)})
	defer release()
	r.ctx, r.cancel = context.WithCancelCause(timed)
	defer r.cancel(nil)
	defer r.giveBack()

	if !vfs.IsReadOnly(r.tree.FS) {
		r.tree.FS = stoppable{r.tree.FS, r.ctx}
	}
	top := newShell(r)
	status := top.isolate(func() { top.source(script) })
	cause := context.Cause(r.ctx)
	result := r.output.result(status, r.opts.Output)
	if stop, ok := errors.AsType[*limitError](cause); ok {
		result.Limit, result.Status = stop.limit, statusKilled
		if stop.limit == LimitTime {
			result.Status = statusTimeout
		}
	}
	if cause != nil {
		result.Status = cmp.Or(result.Status, 1)
		result.note("the script was stopped: %v", cause)
	}
	if r.share.refused && result.Limit == LimitTime {
		result.note("it was waiting for memory that other scripts hold: run it again")
	}
	if opts.Write {
		err = tree.Sync()
	}
	return result, cmp.Or(ctx.Err(), err)
}

func newRun(tree vfs.Tree, opts Options) (*run, error) {
	if opts.Output < 0 || opts.Timeout < 0 || opts.Memory < 0 {
		return nil, fmt.Errorf("%w: a limit is negative", ErrOptions)
	}
	opts.Output, opts.Timeout, opts.Memory = cmp.Or(opts.Output, DefaultOutput), cmp.Or(opts.Timeout, DefaultTimeout), cmp.Or(opts.Memory, DefaultMemory)
	if !opts.Write {
		tree.FS = vfs.ReadOnly(tree.FS)
	}
	r := &run{tree: tree, opts: opts, commands: commandTable()}
	r.output.room = opts.Output
	for _, name := range opts.Commands {
		if _, ok := r.commands[name]; !ok {
			return nil, fmt.Errorf("%w: there is no command %q, only %s", ErrOptions, name, strings.Join(Commands(true), ", "))
		}
	}
	return r, nil
}

// Commands lists the commands that a script has besides the language's own.
func Commands(write bool) (names []string) {
	for name, c := range commandTable() {
		if c.class == reader || c.class == writer && write {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// note adds a line of the shell's own, which is never cut.
func (r *Result) note(format string, args ...any) {
	if n := len(r.Stderr); n > 0 && r.Stderr[n-1] != '\n' {
		r.Stderr = append(r.Stderr, '\n')
	}
	r.Stderr = fmt.Appendf(r.Stderr, "sh: "+format+"\n", args...)
}
