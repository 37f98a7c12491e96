package pack

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zlib"
)

const (
	firstRead = 2 << 10
	maxRead   = 64 << 10
)

// source reads forwards. Where a zlib stream ends is unknown until it has been
// inflated, so the length of each read is a guess.
type source struct {
	file   io.ReaderAt
	offset int64
	next   int64
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.file.ReadAt(p[:min(int64(len(p)), s.next)], s.offset)
	s.offset += int64(n)
	s.next = min(2*s.next, maxRead)
	if n > 0 {
		err = nil
	}
	return n, err
}

// inflater decodes one zlib stream at a time.
type inflater struct {
	source source
	raw    *bufio.Reader // the compressed bytes
	zlib   io.ReadCloser
	plain  *bufio.Reader // the inflated bytes
	buf    [maxRead]byte
}

var inflaters = sync.Pool{New: func() any {
	return &inflater{raw: bufio.NewReaderSize(nil, maxRead), plain: bufio.NewReaderSize(nil, 4<<10)}
}}

func newInflater() *inflater { return inflaters.Get().(*inflater) }

func (z *inflater) release() {
	z.source.file = nil
	inflaters.Put(z)
}

// seek moves raw, keeping what it has buffered if the offset lies within that.
func (z *inflater) seek(file io.ReaderAt, offset int64) {
	buffered := int64(z.raw.Buffered())
	if skip := offset - (z.source.offset - buffered); z.source.file != nil && skip >= 0 && skip < buffered {
		_, _ = z.raw.Discard(int(skip))
		return
	}
	z.source = source{file: file, offset: offset, next: firstRead}
	z.raw.Reset(&z.source)
}

// position returns the offset of the next byte of raw.
func (z *inflater) position() int64 { return z.source.offset - int64(z.raw.Buffered()) }

// expect sizes the next read for a stream that inflates to size bytes.
func (z *inflater) expect(size int64) { z.source.next = min(max(size/2, firstRead), maxRead) }

// start begins the stream at raw's position.
func (z *inflater) start() (err error) {
	if z.zlib == nil {
		z.zlib, err = zlib.NewReader(z.raw)
	} else {
		err = z.zlib.(zlib.Resetter).Reset(z.raw, nil)
	}
	if err != nil {
		z.zlib = nil
		return inflateError(err)
	}
	z.plain.Reset(z.zlib)
	return nil
}

// finish requires the stream to end here, which also checks its checksum.
func (z *inflater) finish() error {
	switch _, err := z.plain.ReadByte(); {
	case err == nil:
		return corrupt("object is longer than its header says")
	case !errors.Is(err, io.EOF):
		return inflateError(err)
	}
	return nil
}

// readAll returns the rest of the stream, which must be size bytes.
func (z *inflater) readAll(size int64) ([]byte, error) {
	z.expect(size)
	data := make([]byte, size)
	if _, err := io.ReadFull(z.plain, data); err != nil {
		return nil, inflateError(err)
	}
	return data, z.finish()
}

// copyAll writes the rest of the stream, which must be size bytes, to w.
func (z *inflater) copyAll(w io.Writer, size int64) error {
	z.expect(size)
	buf := make([]byte, min(size, 256<<10))
	for size > 0 {
		n, err := io.ReadFull(z.plain, buf[:min(size, int64(len(buf)))])
		if err != nil {
			return inflateError(err)
		}
		if _, err := w.Write(buf[:n]); err != nil {
			return err
		}
		size -= int64(n)
	}
	return z.finish()
}

// inflateError never returns io.EOF, which a caller could take for the end of a file.
func inflateError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return corrupt("object is cut short")
	}
	return fmt.Errorf("inflate: %w", err)
}
