package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

// printer is -printf, with a format whose backslashes have been interpreted.
func (f *finder) printer(format string) predicate {
	f.acts = true
	var pieces []func(*found) string
	for format != "" {
		f.hold(2 * itemCost)
		text, rest, directive := strings.Cut(format, "%")
		pieces = append(pieces, func(*found) string { return text })
		if format = rest; directive {
			n := min(len(rest), 1)
			if strings.HasPrefix(rest, "T@") {
				n = 2
			}
			pieces, format = append(pieces, f.directive(rest[:n])), rest[n:]
		}
	}
	return func(at *found) bool {
		for _, piece := range pieces {
			f.print(piece(at))
		}
		return true
	}
}

func (f *finder) directive(name string) func(*found) string {
	if name == "s" || name == "m" || name == "T@" {
		f.detail = vfs.WithAttrs
	}
	switch name {
	case "%":
		return func(*found) string { return "%" }
	case "p":
		return func(at *found) string { return at.path }
	case "f":
		return func(at *found) string { return at.name }
	case "P":
		return func(at *found) string {
			parts := strings.Split(at.path, "/")
			return strings.Join(parts[len(parts)-at.depth:], "/")
		}
	case "h":
		return func(at *found) string {
			if i := strings.LastIndexByte(at.path, '/'); i >= 0 {
				return at.path[:i]
			}
			return "."
		}
	case "d":
		return func(at *found) string { return strconv.Itoa(at.depth) }
	case "y":
		return func(at *found) string { return typeLetter(at.node.Mode) }
	case "s":
		return func(at *found) string { return strconv.FormatUint(at.node.Size, 10) }
	case "m":
		return func(at *found) string { return fmt.Sprintf("%o", at.node.Mode.Perm()) }
	case "T@":
		return func(at *found) string {
			return fmt.Sprintf("%d.%09d0", at.node.Mtime/vfs.Time(time.Second), at.node.Mtime%vfs.Time(time.Second))
		}
	}
	f.usage("unknown directive %%%s: -printf takes %%p %%P %%f %%h %%d %%y %%s %%m %%T@", name)
	return nil
}

// deleter is -delete, which is rm by another name.
func (f *finder) deleter() predicate {
	f.acts, f.depthFirst = true, true
	if !f.opts.Write || !f.allows("rm") {
		f.usage("-delete needs a shell that can write and run rm")
	}
	return func(at *found) bool {
		if at.path == "." {
			return true
		}
		path, err := f.removable(at.path)
		if err == nil {
			err = f.tree.Remove(path)
		}
		return !f.failed("cannot delete '"+at.path+"'", err)
	}
}

// execArguments returns the command at the front of args, and the ";" or "+" that ends it.
func execArguments(args []string) (command []string, end string) {
	for i, arg := range args {
		if arg == ";" || arg == "+" && i > 0 && args[i-1] == "{}" {
			return args[:i], arg
		}
	}
	return args, ""
}

func (f *finder) executor() predicate {
	f.acts = true
	command, end := execArguments(f.args)
	if end == "" || len(command) == 0 {
		f.usage(`-exec needs a command that ends in \; or {} +`)
	}
	if f.args = f.args[len(command)+1:]; end == ";" {
		return func(at *found) bool { return f.spawn(f.substituted(command, "{}", at.path)) == 0 }
	}
	var batch []string
	launch := func() {
		if len(batch) > 0 && f.spawn(slices.Concat(command[:len(command)-1], batch)) != 0 {
			f.code = 1
		}
		f.store(-sizeOf(batch))
		batch = batch[:0]
	}
	f.pending = append(f.pending, launch)
	return func(at *found) bool {
		f.store(itemCost + len(at.path))
		if batch = append(batch, at.path); len(batch) == maxBatch {
			launch()
		}
		return true
	}
}
