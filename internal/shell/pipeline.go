package shell

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"sync"
	"syscall"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// blockSize is how much a command reads or writes at a time.
	blockSize = 64 << 10
	pipeSize  = 4 * blockSize
	// stageCost pays for a pipe and the buffers at its ends. It also bounds the goroutines.
	stageCost = 2*pipeSize + 4*blockSize
)

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

// pipeline runs both sides in subshells. A longer pipeline is nested in one side.
func (sh *shell) pipeline(cmd *syntax.BinaryCmd) {
	sh.hold(stageCost)
	p := &pipe{}
	p.changed.L = &p.mu
	left, right := sh.fork(), sh.fork()
	left.stdout, right.stdin, right.stdinSize = p, bufio.NewReaderSize(p, blockSize), 0
	if cmd.Op == syntax.PipeAll {
		left.stderr = p
	}
	var writing sync.WaitGroup
	var leftStatus int
	writing.Go(func() {
		defer p.end(&p.writerGone)
		leftStatus = left.isolate(func() { left.statement(cmd.X) })
	})
	sh.status = right.isolate(func() { right.statement(cmd.Y) })
	p.end(&p.readerGone)
	writing.Wait()
	sh.check()
	if sh.status == 0 && sh.settings["pipefail"] {
		sh.status = leftStatus
	}
}

// pipe is a bounded buffer. A stage that halts ends its side, which wakes the other.
type pipe struct {
	mu                     sync.Mutex
	changed                sync.Cond
	data                   bytes.Buffer
	writerGone, readerGone bool
}

func (p *pipe) end(side *bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	*side = true
	p.changed.Broadcast()
}

// Write fails only once the pipe is full, so a short output never loses a race with head.
func (p *pipe) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for chunk := range slices.Chunk(data, blockSize) {
		for p.data.Len() >= pipeSize || p.readerGone && p.data.Len() >= blockSize {
			if p.readerGone {
				return 0, syscall.EPIPE
			}
			p.changed.Wait()
		}
		p.data.Write(chunk)
		p.changed.Broadcast()
	}
	return len(data), nil
}

func (p *pipe) Read(buf []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.data.Len() == 0 {
		if p.writerGone {
			return 0, io.EOF
		}
		p.changed.Wait()
	}
	p.changed.Broadcast()
	return p.data.Read(buf)
}
