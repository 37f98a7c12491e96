package shell

import (
	"bytes"
	"cmp"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
)

func uniq(c *call) {
	if len(c.args) > 1 {
		c.usage("it takes one file: redirect its output with >")
	}
	same := bytes.Equal
	if c.flags.has("i") {
		same = bytes.EqualFold
	}
	var first []byte
	n := 0
	finish := func() {
		if n == 0 || n == 1 && c.flags.has("d") || n > 1 && c.flags.has("u") {
			return
		}
		if c.flags.has("c") {
			c.printf("%7d ", n)
		}
		c.write(first)
		c.print("\n")
	}
	for _, r := range c.inputs(c.args...) {
		for line := range c.records(r, '\n') {
			if line = chomp(line, '\n'); n == 0 || !same(first, line) {
				finish()
				first, n = append(first[:0], line...), 0
			}
			n++
		}
	}
	finish()
}

// selection parses a list such as 1,3-5,8-, and returns whether it picks a position.
func (c *call) selection(list string) func(int) bool {
	var ranges [][2]int
	c.hold(itemCost * strings.Count(list, ","))
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		r := [2]int{c.natural(cmp.Or(from, "1")), c.natural(cmp.Or(to, strconv.Itoa(math.MaxInt)))}
		if from+to == "" || r[0] == 0 || r[0] > r[1] {
			c.usage("invalid range %q: positions count from 1", item)
		}
		ranges = append(ranges, r)
	}
	complement := c.flags.has("complement")
	return func(i int) bool {
		return slices.ContainsFunc(ranges, func(r [2]int) bool { return r[0] <= i && i <= r[1] }) != complement
	}
}

func cut(c *call) {
	byField, delimiter := c.flags.has("f"), []byte(cmp.Or(c.flags.last("d"), "\t"))
	switch {
	case byField == c.flags.has("c"):
		c.usage("it takes one of -f, -c and -b")
	case !byField && c.flags.has("d", "s", "output-delimiter"):
		c.usage("a delimiter goes with -f")
	case len(delimiter) != 1:
		c.usage("the delimiter must be one character")
	}
	picks, joint := c.selection(c.flags.last("f")+c.flags.last("c")), cmp.Or(c.flags.last("output-delimiter"), string(delimiter))
	for _, r := range c.inputs(c.args...) {
		for line := range c.records(r, '\n') {
			switch line = chomp(line, '\n'); {
			case !byField:
				for i := range line {
					if picks(i + 1) {
						c.write(line[i : i+1])
					}
				}
			case bytes.Contains(line, delimiter):
				i, gap := 0, ""
				for field := range bytes.SplitSeq(line, delimiter) {
					if i++; picks(i) {
						c.print(gap)
						c.write(field)
						gap = joint
					}
				}
			case c.flags.has("s"):
				continue
			default:
				c.write(line)
			}
			c.print("\n")
		}
	}
}

func basename(c *call) {
	name := c.next()
	if name != "" {
		name = path.Base(name)
	}
	c.print(cmp.Or(strings.TrimSuffix(name, c.nextOrEmpty()), name), "\n")
	if len(c.args) > 0 {
		c.out = nil
		c.usage("extra operand %q", c.args[0])
	}
}

func dirname(c *call) {
	for _, name := range append([]string{c.next()}, c.args...) {
		dir, _ := path.Split(strings.TrimRight(name, "/"))
		if dir = strings.TrimRight(dir, "/"); dir == "" && path.IsAbs(name) {
			dir = "/"
		}
		c.print(cmp.Or(dir, "."), "\n")
	}
}

func seq(c *call) {
	first, step := 1, 1
	if len(c.args) > 1 {
		first = c.integer(c.next())
	}
	if len(c.args) > 1 {
		step = c.integer(c.next())
	}
	last := c.integer(c.next())
	if step == 0 || len(c.args) > 0 {
		c.usage("it takes [FIRST [STEP]] LAST, and a STEP that is not zero")
	}
	for n := first; cmp.Compare(n, last) != cmp.Compare(step, 0); n += step {
		c.out = strconv.AppendInt(c.out, int64(n), 10)
		if c.print("\n"); n+step > n != (step > 0) {
			return
		}
	}
}
