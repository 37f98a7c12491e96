package shell

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/wsfsd/wsfsd/vfs"
)

func cat(c *call) {
	number, blanks, fresh := 0, 0, true
	for name, r := range c.inputs(c.args...) {
		if len(c.flags) == 0 {
			for block := range c.blocks(r) {
				if c.write(block); name == "-" {
					c.flush()
				}
			}
			continue
		}
		for line := range c.records(r, '\n') {
			if blanks++; !fresh || line[0] != '\n' {
				blanks = 0
			}
			if blanks > 1 && c.flags.has("s") {
				continue
			}
			if fresh && c.flags.has("n", "b") && (blanks == 0 || !c.flags.has("b")) {
				number++
				c.printf("%6d\t", number)
			}
			c.showLine(line)
			fresh = line[len(line)-1] == '\n'
		}
	}
}

func (c *call) showLine(line []byte) {
	ends, tabs, controls := c.flags.has("E", "A"), c.flags.has("T", "A"), c.flags.has("v", "A")
	for _, b := range line {
		switch {
		case b == '\n' && ends:
			c.out = append(c.out, '$')
		case b == '\n', b == '\t' && !tabs, b != '\t' && !controls:
		default:
			if b >= 128 {
				c.out, b = append(c.out, "M-"...), b-128
			}
			if b < ' ' || b == 127 {
				c.out, b = append(c.out, '^'), b^64
			}
		}
		c.out = append(c.out, b)
		c.flushIfFull()
	}
}

// portion is what -n or -c asks of head and tail.
type portion struct {
	n     int
	sign  string
	bytes bool
}

func (c *call) eachPortion(do func(*bufio.Reader, portion)) {
	p := portion{n: 10}
	if name := c.flags.latest("n", "c"); name != "" {
		value := c.flags.last(name)
		digits := strings.TrimLeft(value, "+-")
		p.sign, p.bytes = value[:len(value)-len(digits)], name == "c"
		scale := 1
		if unit := strings.IndexAny(digits, "kKM"); unit > 0 && unit == len(digits)-1 {
			digits, scale = digits[:unit], map[byte]int{'k': 1 << 10, 'K': 1 << 10, 'M': 1 << 20}[digits[unit]]
		}
		p.n = min(c.natural(digits), 1<<40) * scale
	}
	gap := ""
	for name, r := range c.inputs(c.args...) {
		if style := c.flags.latest("q", "v"); style == "v" || style == "" && len(c.args) > 1 {
			if name == "-" {
				name = "standard input"
			}
			c.print(gap, "==> ", name, " <==\n")
			gap = "\n"
		}
		do(r, p)
	}
}

// front passes the first n lines or bytes to use, and reads no more.
func (c *call) front(r *bufio.Reader, p portion, use func([]byte)) {
	for p.n > 0 {
		if _, err := r.Peek(1); c.ended(err) {
			return
		}
		block, _ := r.Peek(r.Buffered())
		if p.bytes {
			block = block[:min(len(block), p.n)]
			p.n -= len(block)
		} else if i := bytes.IndexByte(block, '\n'); i >= 0 {
			block = block[:i+1]
			p.n--
		}
		use(block)
		_, _ = r.Discard(len(block))
	}
}

// back returns the last n lines or bytes, and passes all before them to use.
func (c *call) back(r *bufio.Reader, p portion, use func([]byte)) []byte {
	var kept []byte
	trim := func() {
		start := max(len(kept)-p.n, 0)
		if !p.bytes {
			start = len(kept) - len(lastLines(kept, p.n))
		}
		use(kept[:start])
		kept = kept[:copy(kept, kept[start:])]
	}
	room := 0
	for block := range c.blocks(r) {
		if len(kept)+len(block) > room {
			trim()
			if need := 2 * (len(kept) + len(block)); need > room {
				c.hold(2 * (need - room))
				room = need
			}
		}
		kept = append(kept, block...)
	}
	trim()
	return kept
}

func head(c *call) {
	c.eachPortion(func(r *bufio.Reader, p portion) {
		if p.sign == "-" {
			c.back(r, p, c.write)
		} else {
			c.front(r, p, c.write)
		}
	})
}

func tail(c *call) {
	c.eachPortion(func(r *bufio.Reader, p portion) {
		switch {
		case c.file != nil && (p.bytes || p.sign != "+"):
			_, _ = c.file.Seek(c.startOfTail(p), io.SeekStart)
		case p.sign == "+":
			p.n--
			c.front(r, p, func([]byte) {})
		default:
			defer c.releaseTo(c.held)
			c.write(c.back(r, p, func([]byte) {}))
		}
		for block := range c.blocks(r) {
			c.write(block)
		}
	})
}

// startOfTail finds the last lines or bytes of c.file without reading those before them.
func (c *call) startOfTail(p portion) int64 {
	end := c.file.Size()
	switch {
	case p.sign == "+":
		return int64(max(p.n-1, 0))
	case p.bytes || p.n == 0:
		return max(end-int64(p.n), 0)
	}
	buffer := make([]byte, 8<<10)
	for end--; end > 0; { // the last byte ends a line whatever it is
		start := max(end-int64(len(buffer)), 0)
		n, err := c.file.ReadAt(buffer[:end-start], start)
		c.ended(err)
		for i := bytes.LastIndexByte(buffer[:n], '\n'); i >= 0; i = bytes.LastIndexByte(buffer[:i], '\n') {
			if p.n--; p.n == 0 {
				return start + int64(i) + 1
			}
		}
		end = start
	}
	return 0
}

// counts are lines, words, characters and bytes.
type counts [4]int

func wc(c *call) {
	var columns []int
	for i, name := range []string{"l", "w", "m", "c"} {
		if c.flags.has(name) || len(c.flags) == 0 && name != "m" {
			columns = append(columns, i)
		}
	}
	width := 1
	if len(columns) > 1 || len(c.args) > 1 {
		width = c.countWidth()
	}
	row := func(n counts, name string) {
		for i, column := range columns {
			c.printf("%s%*d", " "[:min(i, 1)], width, n[column])
		}
		if len(c.args) > 0 {
			c.print(" ", name)
		}
		c.print("\n")
	}
	var total counts
	for name, r := range c.inputs(c.args...) {
		var n counts
		if c.file != nil && len(columns) == 1 && c.flags.has("c") {
			n[3] = int(c.file.Size())
		} else {
			n = c.countAll(r, len(c.flags) == 0 || c.flags.has("w", "m"))
		}
		row(n, name)
		for i := range n {
			total[i] += n[i]
		}
	}
	if len(c.args) > 1 {
		row(total, "total")
	}
}

// countWidth is GNU's: enough for the files' total size, and 7 for a pipe.
func (c *call) countWidth() int {
	size, least := uint64(0), 1
	if len(c.args) == 0 {
		if size = c.stdinSize; size == 0 {
			least = 7
		}
	}
	for _, name := range c.args {
		if node, err := c.stat(name, vfs.FollowAll); node.Mode.IsRegular() {
			size += node.Size
		} else if err == nil || name == "-" {
			least = 7
		}
	}
	return max(least, len(strconv.FormatUint(size, 10)))
}

func (c *call) countAll(r *bufio.Reader, words bool) (n counts) {
	inWord := false
	for block := range c.blocks(r) {
		n[0] += bytes.Count(block, []byte{'\n'})
		if n[3] += len(block); !words {
			continue
		}
		for _, b := range block {
			space := b == ' ' || '\t' <= b && b <= '\r'
			if !space && !inWord {
				n[1]++
			}
			if inWord = !space; utf8.RuneStart(b) {
				n[2]++
			}
		}
	}
	return n
}
