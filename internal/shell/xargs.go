package shell

import (
	"bufio"
	"iter"
	"slices"
	"strings"
)

// maxBatch is how many arguments xargs and find give a command at once.
const maxBatch = 1 << 14

func xargs(c *call) {
	if len(c.args) == 0 {
		c.args = []string{"echo"}
	}
	size, mark := max(c.count("n", maxBatch), 1), c.flags.last("I")
	var batch []string
	ran, held := false, 0
	launch := func(args []string) {
		switch status := c.spawn(args); status {
		case 0:
		case statusNotAllowed, statusNotFound:
			c.code = status
			panic(quit{})
		default:
			c.code = 123
		}
		c.hold(-held)
		batch, ran, held = batch[:0], true, 0
	}
	for _, r := range c.inputs() {
		for item := range c.items(r) {
			if mark != "" {
				launch(c.substituted(c.args, mark, item))
				continue
			}
			c.hold(itemCost + len(item))
			held += itemCost + len(item)
			if batch = append(batch, item); len(batch) == size {
				launch(slices.Concat(c.args, batch))
			}
		}
	}
	if len(batch) > 0 || !ran && mark == "" && !c.flags.has("r") {
		launch(slices.Concat(c.args, batch))
	}
}

// substituted returns args with each mark replaced by item.
func (c *call) substituted(args []string, mark, item string) []string {
	defer c.releaseTo(c.held)
	out := make([]string, len(args))
	for i, arg := range args {
		c.hold(len(arg) + strings.Count(arg, mark)*len(item))
		out[i] = strings.ReplaceAll(arg, mark, item)
	}
	return out
}

// items splits an input as xargs does.
func (c *call) items(r *bufio.Reader) iter.Seq[string] {
	delimiter, exact := byte('\n'), c.flags.has("0", "d")
	if exact {
		delimiter = (escapes(c.flags.last("d")) + "\x00")[0]
	}
	return func(yield func(string) bool) {
		for record := range c.records(r, delimiter) {
			line := string(chomp(record, delimiter))
			if exact && !yield(line) {
				return
			}
			for !exact {
				if line = strings.TrimLeft(line, blanks); line == "" {
					break
				}
				var item string
				if item, line = c.unquote(line); !yield(item) {
					return
				}
			}
		}
	}
}

// unquote takes one item from a line: a word, or with -I all of it.
func (c *call) unquote(line string) (item, rest string) {
	var out []byte
	whole := c.flags.has("I")
	for ; line != "" && (whole || strings.IndexByte(blanks, line[0]) < 0); line = line[1:] {
		switch b := line[0]; {
		case b == '\'' || b == '"':
			end := strings.IndexByte(line[1:], b) + 1
			if end == 0 {
				c.usage("unmatched quote: use -0 or -d '\\n' for names that hold one")
			}
			out, line = append(out, line[1:end]...), line[end:]
		case b == '\\' && len(line) > 1:
			out, line = append(out, line[1]), line[1:]
		default:
			out = append(out, b)
		}
	}
	return string(out), line
}
