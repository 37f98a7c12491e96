package xdr

import (
	"encoding/binary"
	"slices"
)

// Writer appends items to Buf.
type Writer struct{ Buf []byte }

// Uint32 writes an unsigned integer.
func (w *Writer) Uint32(v uint32) { w.Buf = binary.BigEndian.AppendUint32(w.Buf, v) }

// Uint64 writes an unsigned hyper integer.
func (w *Writer) Uint64(v uint64) { w.Buf = binary.BigEndian.AppendUint64(w.Buf, v) }

// Bool writes a boolean.
func (w *Writer) Bool(v bool) {
	var n uint32
	if v {
		n = 1
	}
	w.Uint32(n)
}

// String writes a string.
func (w *Writer) String(s string) {
	w.Uint32(uint32(len(s)))
	w.Buf = append(w.Buf, s...)
	w.Pad(len(s))
}

// Opaque writes variable-length data.
func (w *Writer) Opaque(b []byte) {
	w.Uint32(uint32(len(b)))
	w.Fixed(b)
}

// Fixed writes fixed-length data.
func (w *Writer) Fixed(b []byte) {
	w.Buf = append(w.Buf, b...)
	w.Pad(len(b))
}

// Pad writes the zeros that follow n bytes of data.
func (w *Writer) Pad(n int) { w.Buf = append(w.Buf, "\x00\x00\x00"[:Pad(n)]...) }

// Extend adds n bytes and returns them. The caller must fill them all.
func (w *Writer) Extend(n int) []byte {
	start := len(w.Buf)
	if cap(w.Buf)-start < n {
		w.Buf = slices.Grow(w.Buf, n)
	}
	w.Buf = w.Buf[:start+n]
	return w.Buf[start:]
}

// StringSize returns the number of bytes that String writes.
func StringSize(s string) int { return 4 + len(s) + Pad(len(s)) }
