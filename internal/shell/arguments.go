package shell

import (
	"slices"
	"strconv"
	"strings"
)

// accept consumes the next argument if it is one of words.
func (c *call) accept(words ...string) bool {
	if len(c.args) == 0 || !slices.Contains(words, c.args[0]) {
		return false
	}
	c.args = c.args[1:]
	return true
}

// next consumes an argument.
func (c *call) next() string {
	if len(c.args) == 0 {
		c.usage("an argument is missing at the end")
	}
	arg := c.args[0]
	c.args = c.args[1:]
	return arg
}

func (c *call) nextOrEmpty() string {
	if len(c.args) == 0 {
		return ""
	}
	return c.next()
}

// operands returns the arguments, of which there must be one.
func (c *call) operands() []string {
	if len(c.args) == 0 {
		c.usage("missing operand")
	}
	return c.args
}

// number returns a builtin's optional argument.
func (c *call) number(otherwise int) int {
	if len(c.args) == 0 {
		return otherwise
	}
	return c.integer(c.args[0])
}

// count returns a flag's value, which must not be negative.
func (c *call) count(name string, otherwise int) int {
	if !c.flags.has(name) {
		return otherwise
	}
	return c.natural(c.flags.last(name))
}

func (c *call) natural(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		c.usage("invalid number %q", text)
	}
	return n
}

func (c *call) integer(text string) int {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		c.usage("%q is not a whole number", text)
	}
	return n
}
