package vfs

import (
	"fmt"
	"io"
)

// File is a lent file whose bytes never change, so a front end may hand them to
// sendfile(2).
type File interface {
	io.ReaderAt
	// Descriptor returns the open descriptor, if the file is the host's.
	Descriptor() (fd int, ok bool)
	// Release ends the loan.
	Release()
}

// Span is a run of Len bytes that never change. They are in Bytes, or else in
// File at Off, or else they are a hole and read as zeros.
type Span struct {
	Len   int
	Bytes []byte
	File  File
	Off   int64
}

// Data is the result of Read: where the bytes are, rather than a copy. The zero
// value is empty. Reusing one Data keeps reads free of allocation.
type Data struct {
	Spans []Span
}

// Len returns the number of bytes.
func (d *Data) Len() int {
	n := 0
	for i := range d.Spans {
		n += d.Spans[i].Len
	}
	return n
}

// CopyTo copies the bytes to buf, which must have room, and returns their number.
func (d *Data) CopyTo(buf []byte) (int, error) {
	n := 0
	for i := range d.Spans {
		s := &d.Spans[i]
		if err := s.CopyTo(buf[n : n+s.Len]); err != nil {
			return n, err
		}
		n += s.Len
	}
	return n, nil
}

// CopyTo copies the span to buf, which is as long as it.
func (s *Span) CopyTo(buf []byte) error {
	switch {
	case s.Bytes != nil:
		copy(buf, s.Bytes)
	case s.File != nil:
		if n, err := s.File.ReadAt(buf, s.Off); n < len(buf) {
			return fmt.Errorf("read stored bytes: %w", err)
		}
	default:
		clear(buf)
	}
	return nil
}

// Release returns what was lent, and empties d.
func (d *Data) Release() { d.Truncate(0) }

// Truncate releases all but the first n spans.
func (d *Data) Truncate(n int) {
	for _, s := range d.Spans[n:] {
		if s.File != nil {
			s.File.Release()
		}
	}
	clear(d.Spans[n:])
	d.Spans = d.Spans[:n]
}
