package shell

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
)

// inputs yields each named file, or stdin for "-" and for none. It reports those that cannot be opened.
func (c *call) inputs(names ...string) iter.Seq2[string, *bufio.Reader] {
	if len(names) == 0 {
		names = []string{"-"}
	}
	return func(yield func(string, *bufio.Reader) bool) {
		for _, name := range names {
			if !c.withInput(name, yield) {
				return
			}
		}
	}
}

func (c *call) withInput(name string, use func(string, *bufio.Reader) bool) bool {
	path := name
	if name == "-" {
		path = "/dev/stdin"
	}
	r, release, err := c.open(path)
	if c.failed(name, err) {
		return true
	}
	defer release()
	c.file, _ = r.(*io.SectionReader)
	if stdin, ok := r.(*bufio.Reader); ok {
		return use(name, stdin)
	}
	if c.input == nil {
		c.hold(blockSize)
		c.input = bufio.NewReaderSize(nil, blockSize)
	}
	c.input.Reset(r)
	return use(name, c.input)
}

// ended reports whether a read found the end. Any other error ends the command.
func (c *call) ended(err error) bool {
	if c.check(); err != nil && !errors.Is(err, io.EOF) {
		c.die(c.failure(), "read error: %s", reason(err))
	}
	return err != nil
}

// records yields an input's lines with their delimiter, which the last may lack.
// Each is valid until the next.
func (c *call) records(r *bufio.Reader, delimiter byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var long []byte
		paid := 0
		for {
			line, err := r.ReadSlice(delimiter)
			if full := errors.Is(err, bufio.ErrBufferFull); full || len(long) > 0 {
				if need := 2 * (len(long) + len(line)); need > paid {
					c.hold(need - paid)
					paid = need
				}
				if long = append(long, line...); full {
					c.check()
					continue
				}
				line, long = long, long[:0]
			}
			if end := c.ended(err); len(line) > 0 && !yield(line) || end {
				return
			}
		}
	}
}

// blocks yields an input as it arrives. Each block is valid until the next.
func (c *call) blocks(r *bufio.Reader) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for {
			if _, err := r.Peek(1); c.ended(err) {
				return
			}
			block, _ := r.Peek(r.Buffered())
			if _, _ = r.Discard(len(block)); !yield(block) {
				return
			}
		}
	}
}

func (c *call) readAll(r *bufio.Reader) []byte {
	all := capture{owner: c.shell}
	for block := range c.blocks(r) {
		_, _ = all.Write(block)
	}
	return all.data
}

func chomp(line []byte, delimiter byte) []byte {
	if n := len(line); n > 0 && line[n-1] == delimiter {
		return line[:n-1]
	}
	return line
}

func lastLines(text []byte, n int) []byte {
	start := len(text)
	for ; n > 0 && start > 0; n-- {
		start = bytes.LastIndexByte(text[:start-1], '\n') + 1
	}
	return text[start:]
}
