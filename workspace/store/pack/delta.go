package pack

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"github.com/wsfsd/wsfsd/workspace/internal/tempfile"
)

// body is an object's content, in memory or in a temporary file. It is written
// once, flushed, and then read.
type body struct {
	size int64
	data []byte
	file *os.File
	out  *bufio.Writer
	buf  []byte
}

func (s *Scratch) newBody(size int64) (*body, error) {
	if size <= s.inline {
		return memoryBody(size), nil
	}
	file, err := tempfile.New(s.dir)
	if err != nil {
		return nil, err
	}
	return &body{size: size, file: file, out: bufio.NewWriterSize(file, maxRead), buf: make([]byte, maxRead)}, nil
}

func memoryBody(size int64) *body { return &body{size: size, data: make([]byte, 0, size)} }

func (b *body) Write(p []byte) (int, error) {
	if b.file != nil {
		return b.out.Write(p)
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

func (b *body) flush() error {
	if b.file == nil {
		return nil
	}
	return b.out.Flush()
}

func (b *body) close() {
	if b != nil && b.file != nil {
		b.file.Close()
	}
}

func (b *body) copyTo(w io.Writer, offset, n int64) error {
	if b.file == nil {
		_, err := w.Write(b.data[offset : offset+n])
		return err
	}
	for end := offset + n; offset < end; offset += maxRead {
		part := b.buf[:min(end-offset, maxRead)]
		if _, err := b.file.ReadAt(part, offset); err != nil {
			return err
		}
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// deltaSizes reads the two lengths that begin a delta.
func deltaSizes(delta *bufio.Reader) (base, result int64, err error) {
	from, err1 := binary.ReadUvarint(delta)
	to, err2 := binary.ReadUvarint(delta)
	if err := errors.Join(err1, err2); err != nil {
		return 0, 0, inflateError(err)
	}
	if from|to >= 1<<62 {
		return 0, 0, corrupt("delta is too large")
	}
	return int64(from), int64(to), nil
}

// applyDelta follows a delta's instructions until it has written size bytes to w.
func applyDelta(w io.Writer, base *body, delta *bufio.Reader, size int64) error {
	for size > 0 {
		op, err := delta.ReadByte()
		if err != nil {
			return inflateError(err)
		}
		offset, n := int64(0), int64(op)
		copies := op&0x80 != 0
		if copies {
			if offset, n, err = copyOperands(op, delta); err != nil {
				return err
			}
		}
		if n == 0 || n > size || copies && offset+n > base.size {
			return corrupt("delta instruction is out of range")
		}
		if copies {
			err = base.copyTo(w, offset, n)
		} else {
			err = insert(w, delta, int(n))
		}
		if err != nil {
			return err
		}
		size -= n
	}
	return nil
}

// copyOperands reads four bytes of offset and three of length. The bits of op say which are present.
func copyOperands(op byte, delta *bufio.Reader) (offset, n int64, err error) {
	var operands int64
	for i := range 7 {
		if op&(1<<i) != 0 {
			b, err := delta.ReadByte()
			if err != nil {
				return 0, 0, inflateError(err)
			}
			operands |= int64(b) << (8 * i)
		}
	}
	if n = operands >> 32; n == 0 {
		n = 1 << 16
	}
	return operands & (1<<32 - 1), n, nil
}

func insert(w io.Writer, delta *bufio.Reader, n int) error {
	literal, err := delta.Peek(n)
	if err != nil {
		return inflateError(err)
	}
	if _, err := w.Write(literal); err != nil {
		return err
	}
	_, err = delta.Discard(n)
	return err
}
