// Package varint reads and writes the fields of the log's and the snapshot's records.
package varint

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed is the error of a Reader that met bytes no Writer wrote.
var ErrMalformed = errors.New("malformed record")

// Writer appends fields to Buf.
type Writer struct{ Buf []byte }

// Uint appends a number that is usually small.
func (w *Writer) Uint(v uint64) { w.Buf = binary.AppendUvarint(w.Buf, v) }

// Fixed appends a number in eight bytes.
func (w *Writer) Fixed(v uint64) { w.Buf = binary.LittleEndian.AppendUint64(w.Buf, v) }

// Raw appends bytes whose length the reader knows.
func (w *Writer) Raw(p []byte) { w.Buf = append(w.Buf, p...) }

// String appends a length and the bytes.
func (w *Writer) String(s string) {
	w.Uint(uint64(len(s)))
	w.Buf = append(w.Buf, s...)
}

// Reader takes fields off the front of Buf. After the first error every field is zero.
type Reader struct {
	Buf []byte
	Err error
}

// Fail records that a field made no sense.
func (r *Reader) Fail() { r.Buf, r.Err = nil, ErrMalformed }

// More reports whether any bytes are left.
func (r *Reader) More() bool { return len(r.Buf) > 0 }

// Uint reads what Writer.Uint wrote.
func (r *Reader) Uint() uint64 {
	v, n := binary.Uvarint(r.Buf)
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.Buf = r.Buf[n:]
	return v
}

// Count reads the number of things that follow, each of a byte or more.
func (r *Reader) Count() int {
	n := r.Uint()
	if n > uint64(len(r.Buf)) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Fixed reads what Writer.Fixed wrote.
func (r *Reader) Fixed() uint64 {
	var b [8]byte
	r.Raw(b[:])
	return binary.LittleEndian.Uint64(b[:])
}

// Raw fills p.
func (r *Reader) Raw(p []byte) {
	if len(r.Buf) < len(p) {
		r.Fail()
		return
	}
	r.Buf = r.Buf[copy(p, r.Buf):]
}

// String reads what Writer.String wrote.
func (r *Reader) String() string {
	n := r.Count()
	s := string(r.Buf[:n])
	r.Buf = r.Buf[n:]
	return s
}
