package shell

import (
	"path"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/syntax"

	"github.com/wsfsd/wsfsd/vfs"
)

// leave is exit and return.
func leave(c *call) {
	c.code = c.number(c.status) & 0xff
	switch {
	case c.name == "exit":
		panic(exit(c.code))
	case c.calls == 0:
		c.usage("can only return from a function or a sourced script")
	}
	c.jump.returning = true
}

// leaveLoop is break and continue.
func leaveLoop(c *call) {
	c.jump = jump{loops: min(max(c.number(1), 1), c.loops), resume: c.name == "continue"}
}

func set(c *call) {
	names := map[string]string{"e": "errexit", "u": "nounset", "f": "noglob"}
	for len(c.args) > 0 && len(c.args[0]) > 1 && strings.ContainsAny(c.args[0][:1], "-+") && c.args[0] != "--" {
		arg := c.next()
		for _, letter := range arg[1:] {
			name := names[string(letter)]
			if letter == 'o' {
				name = c.next()
			}
			if name != "errexit" && name != "nounset" && name != "noglob" && name != "pipefail" {
				c.usage("unknown option %s %s: it takes -e, -u, -f and -o pipefail", arg, name)
			}
			c.settings[name] = arg[0] == '-'
		}
	}
	if c.accept("--") || len(c.args) > 0 {
		c.store(sizeOf(c.args) - c.paramsStored)
		c.params, c.paramsStored = c.args, sizeOf(c.args)
	}
}

func shopt(c *call) {
	for _, name := range c.args {
		if !c.flags.has("s", "u") || name != "globstar" && name != "nullglob" && name != "dotglob" && name != "nocaseglob" {
			c.usage("it takes -s or -u, and globstar, nullglob, dotglob or nocaseglob")
		}
		c.settings[name] = c.flags.has("s")
	}
}

func shift(c *call) {
	if n := c.number(1); n < 0 || n > len(c.params) {
		c.code = 1
	} else {
		c.params = c.params[n:]
	}
}

func unset(c *call) {
	for _, name := range c.args {
		switch {
		case c.flags.has("f"):
			delete(c.functions, name)
		case !syntax.ValidName(name):
			c.fail(1, "%s: only a whole variable can be unset", name)
		case c.vars[name].ReadOnly:
			c.fail(1, "%s: readonly variable", name)
		default:
			c.put(name, variable{})
		}
	}
}

func eval(c *call) {
	c.source(strings.Join(c.args, " "))
	c.code = c.status
}

func sourceFile(c *call) {
	for _, r := range c.inputs(c.next()) {
		if len(c.args) > 0 {
			defer func(params []string) { c.params = params }(c.params)
			c.params = c.args
		}
		c.calls++
		c.source(string(c.readAll(r)))
		c.calls--
		c.code, c.jump.returning = c.status, false
	}
}

func runCommand(c *call) {
	if c.flags.has("v") {
		describeCommands(c)
	} else if len(c.args) > 0 {
		c.code = c.execute(c.args)
	}
}

// describeCommands is type, which and command -v.
func describeCommands(c *call) {
	for _, name := range c.args {
		cmd, known := c.commands[name]
		switch isFunction := c.functions[name] != nil; {
		case !isFunction && (!known || !c.allows(name) || cmd.class == writer && !c.opts.Write):
			if c.code = 1; c.name == "type" {
				c.fail(1, "%s: not found", name)
			}
		case c.name != "type":
			c.print(name, "\n")
		case isFunction:
			c.print(name, " is a function\n")
		default:
			c.print(name, " is a shell builtin\n")
		}
	}
}

func pwd(c *call) { c.print(c.dir, "\n") }

func cd(c *call) {
	name := c.vars["HOME"].Str
	switch {
	case len(c.args) > 1:
		c.die(1, "too many arguments")
	case c.accept("-"):
		if name = c.vars["OLDPWD"].Str; name == "" {
			c.die(1, "OLDPWD not set")
		}
		c.print(name, "\n")
	case len(c.args) == 1:
		name = c.args[0]
	}
	dir := path.Clean(name)
	if !path.IsAbs(name) {
		dir = path.Join(c.dir, name)
	}
	node, err := c.stat(dir, vfs.FollowAll)
	if err == nil && !node.Mode.IsDir() {
		err = syscall.ENOTDIR
	}
	if !c.failed(name, err) {
		c.setString("OLDPWD", c.dir)
		c.setString("PWD", dir)
		c.dir = dir
	}
}
