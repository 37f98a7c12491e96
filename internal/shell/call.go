package shell

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/syntax"
)

func (sh *shell) simple(expr *syntax.CallExpr, redirs []*syntax.Redirect) {
	sh.substitution = 0
	args := sh.fields(expr.Args...)
	if len(args) == 0 {
		for _, as := range expr.Assigns {
			sh.assign(as)
		}
		sh.redirected(redirs, func() { sh.status = sh.substitution })
		return
	}
	hidden := map[string]variable{}
	for _, as := range expr.Assigns {
		sh.hide(hidden, as.Name.Value)
		sh.assign(as)
	}
	sh.redirected(redirs, func() {
		if body := sh.functions[args[0]]; body != nil {
			sh.callFunction(body, args[1:])
		} else {
			sh.status = sh.execute(args)
		}
	})
	sh.restore(hidden)
}

func (sh *shell) callFunction(body *syntax.Stmt, args []string) {
	params, loops, scope := sh.params, sh.loops, map[string]variable{}
	sh.params, sh.loops, sh.locals = args, 0, append(sh.locals, scope)
	stored := sh.paramsStored
	sh.calls, sh.paramsStored = sh.calls+1, 0
	sh.statement(body)
	sh.store(-sh.paramsStored)
	sh.calls, sh.paramsStored = sh.calls-1, stored
	sh.params, sh.loops, sh.locals, sh.jump = params, loops, sh.locals[:len(sh.locals)-1], jump{}
	sh.restore(scope)
}

func (r *run) allows(name string) bool {
	return r.commands[name].class == builtin || len(r.opts.Commands) == 0 || slices.Contains(r.opts.Commands, name)
}

func (r *run) available() string {
	return strings.Join(slices.DeleteFunc(Commands(r.opts.Write), func(name string) bool { return !r.allows(name) }), ", ")
}

// execute is the only way to a command, for a script, xargs and find alike.
func (sh *shell) execute(args []string) (status int) {
	defer sh.descend()()
	cmd, ok := sh.commands[args[0]]
	switch {
	case !ok:
		sh.complain("%s: command not found. This shell starts no programs, and has: %s", args[0], sh.available())
		return statusNotFound
	case !sh.allows(args[0]):
		sh.complain("%s: not allowed. The allowed commands are: %s", args[0], sh.available())
		return statusNotAllowed
	case cmd.class == writer && !sh.opts.Write:
		sh.complain("%s: the shell is read-only", args[0])
		return 1
	}
	c := &call{shell: sh, name: args[0], args: args[1:]}
	defer func() {
		switch v := recover().(type) {
		case nil:
		case quit:
			status = c.code
		default:
			panic(v)
		}
	}()
	if cmd.flags != rawArguments {
		var err error
		if c.flags, c.args, err = parseFlags(cmd.flags, c.args); err != nil {
			c.usage("%v", err)
		}
	}
	cmd.run(c)
	c.flush()
	return c.code
}

// spawn is execute for a command that must not change this shell or read its input.
func (c *call) spawn(args []string) int {
	c.flush()
	sub := c.fork()
	sub.stdin = nil
	status := sub.isolate(func() { sub.status = sub.execute(args) })
	if c.check(); status == statusBrokenPipe {
		panic(exit(status))
	}
	return status
}

// call is one run of a command.
type call struct {
	*shell
	name  string
	flags flags
	args  []string
	code  int    // its status so far
	out   []byte // not yet written
	input *bufio.Reader
	file  *io.SectionReader // what the present input reads, if that is a named file
	// quietly keeps problems with files out of stderr.
	quietly bool
}

// quit is the panic that ends a command early.
type quit struct{}

func (c *call) print(texts ...string) {
	for _, text := range texts {
		c.out = append(c.out, text...)
		c.flushIfFull()
	}
}

func (c *call) printf(format string, args ...any) {
	c.out = fmt.Appendf(c.out, format, args...)
	c.flushIfFull()
}

func (c *call) write(data []byte) {
	c.out = append(c.out, data...)
	c.flushIfFull()
}

func (c *call) flushIfFull() {
	if len(c.out) >= blockSize {
		c.flush()
	}
}

func (c *call) flush() {
	if c.check(); len(c.out) == 0 {
		return
	}
	_, err := c.stdout.Write(c.out)
	if c.out = c.out[:0]; errors.Is(err, syscall.EPIPE) {
		panic(exit(statusBrokenPipe))
	} else if err != nil {
		c.die(1, "write error: %s", reason(err))
	}
}

// fail reports a problem and sets the status. The command goes on.
func (c *call) fail(status int, format string, args ...any) {
	c.flush()
	fmt.Fprintf(c.stderr, "%s: %s\n", c.name, fmt.Sprintf(format, args...))
	c.code = status
}

func (c *call) die(status int, format string, args ...any) {
	c.fail(status, format, args...)
	panic(quit{})
}

// failure is the status of a command that met trouble, as GNU's has it.
func (c *call) failure() int {
	switch c.name {
	case "grep", "rg", "ls", "sort":
		return statusUsage
	}
	return 1
}

func (c *call) usage(format string, args ...any) {
	if c.commands[c.name].class == builtin || c.name == "cd" || c.name == "pwd" {
		c.die(statusUsage, format, args...)
	}
	c.die(c.failure(), format, args...)
}

// failed reports err, if there is one, as a problem with a file.
func (c *call) failed(name string, err error) bool {
	switch {
	case err == nil:
	case c.quietly:
		c.code = c.failure()
	default:
		c.fail(c.failure(), "%s: %s", name, reason(err))
	}
	return err != nil
}
