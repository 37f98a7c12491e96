package patch

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/klauspost/compress/zlib"
)

// literalEncoder writes whole contents as the hunks of a binary patch. It keeps
// its compressor, which costs more to make than a small file does to compress.
type literalEncoder struct {
	deflate *zlib.Writer
	lines   base85Lines
}

func (e *literalEncoder) write(out *bufio.Writer, s *Side) error {
	r, size, err := s.open()
	if err != nil {
		return err
	}
	defer r.Close()
	if e.deflate == nil {
		if e.deflate, err = zlib.NewWriterLevel(nil, zlib.BestSpeed); err != nil {
			return err
		}
	}
	e.lines = base85Lines{out: out}
	e.deflate.Reset(&e.lines)

	fmt.Fprintf(out, "literal %d\n", size)
	if _, err := io.CopyN(e.deflate, r, size); err != nil {
		return fmt.Errorf("copy %d bytes: %w", size, err)
	}
	if err := expectEnd(r, size); err != nil {
		return err
	}
	if err := e.deflate.Close(); err != nil {
		return err
	}
	if err := e.lines.flush(); err != nil {
		return err
	}
	return out.WriteByte('\n')
}

// base85Lines writes git's lines of up to 52 bytes: a letter for the length, and
// five digits for every four bytes. The digits are not those of encoding/ascii85.
type base85Lines struct {
	out     *bufio.Writer
	pending [52]byte
	n       int
	line    [1 + 65 + 1]byte
}

func (l *base85Lines) Write(data []byte) (int, error) {
	for done := 0; done < len(data); {
		n := copy(l.pending[l.n:], data[done:])
		l.n, done = l.n+n, done+n
		if l.n == len(l.pending) {
			if err := l.flush(); err != nil {
				return done, err
			}
		}
	}
	return len(data), nil
}

func (l *base85Lines) flush() error {
	const (
		lengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
		digits  = "0123456789" + lengths + "!#$%&()*+-;<=>?@^_`{|}~"
	)
	if l.n == 0 {
		return nil
	}
	clear(l.pending[l.n:])
	line := append(l.line[:0], lengths[l.n-1])
	for i := 0; i < l.n; i += 4 {
		v := binary.BigEndian.Uint32(l.pending[i:])
		line = append(line, digits[v/(85*85*85*85)], digits[v/(85*85*85)%85], digits[v/(85*85)%85], digits[v/85%85], digits[v%85])
	}
	l.n = 0
	_, err := l.out.Write(append(line, '\n'))
	return err
}
