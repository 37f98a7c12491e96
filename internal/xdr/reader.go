// Package xdr reads and writes the External Data Representation of RFC 4506,
// in place and without allocating.
package xdr

import "encoding/binary"

// Reader decodes a message. After the first item that is short, too long or
// out of range, every method returns zero and Bad reports it, so a caller
// checks once, before it acts on what it read.
type Reader struct {
	buf []byte
	off int
	bad bool
}

// NewReader returns a Reader whose results point into msg.
func NewReader(msg []byte) Reader { return Reader{buf: msg} }

// Bad reports whether any item failed to decode.
func (r *Reader) Bad() bool { return r.bad }

// Fail marks the message as bad.
func (r *Reader) Fail() { r.off, r.bad = len(r.buf), true }

// Rest returns the bytes that have not been read.
func (r *Reader) Rest() []byte { return r.buf[r.off:] }

// Uint32 reads an unsigned integer.
func (r *Reader) Uint32() uint32 {
	rest := r.buf[r.off:]
	if len(rest) < 4 {
		r.Fail()
		return 0
	}
	r.off += 4
	return binary.BigEndian.Uint32(rest)
}

// Uint64 reads an unsigned hyper integer.
func (r *Reader) Uint64() uint64 {
	rest := r.buf[r.off:]
	if len(rest) < 8 {
		r.Fail()
		return 0
	}
	r.off += 8
	return binary.BigEndian.Uint64(rest)
}

// UpTo reads an enumeration or a count that is at most limit.
func (r *Reader) UpTo(limit uint32) uint32 {
	v := r.Uint32()
	if v > limit {
		r.Fail()
		return 0
	}
	return v
}

// Bool reads a boolean.
func (r *Reader) Bool() bool { return r.UpTo(1) == 1 }

// Opaque reads variable-length data of at most limit bytes.
func (r *Reader) Opaque(limit uint32) []byte { return r.Fixed(int(r.UpTo(limit))) }

// Fixed reads fixed-length data of n bytes.
func (r *Reader) Fixed(n int) []byte {
	rest := r.buf[r.off:]
	if r.bad || n > len(rest)-Pad(n) {
		r.Fail()
		return nil
	}
	r.off += n + Pad(n)
	return rest[:n:n]
}

// Pad returns the number of zeros that follow n bytes of data.
func Pad(n int) int { return -n & 3 }
