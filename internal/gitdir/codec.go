package gitdir

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
)

// ErrIndex means that an index is damaged, split or sparse.
var ErrIndex = errors.New("cannot read git's index")

// reader takes fields off the front of its bytes. After it fails, all are empty.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) fail() { r.rest, r.failed = nil, true }

func (r *reader) take(n int) (field []byte) {
	if n < 0 || n > len(r.rest) {
		r.fail()
		return nil
	}
	field, r.rest = r.rest[:n], r.rest[n:]
	return field
}

func (r *reader) uint(size int) (n uint64) {
	for _, b := range r.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

// text takes a string and its NUL.
func (r *reader) text() []byte {
	text := r.take(bytes.IndexByte(r.rest, 0))
	r.take(1)
	return text
}

// varint takes a number in the encoding of gitformat-pack(5)'s offsets.
func (r *reader) varint() (n int) {
	for range 4 {
		b := int(r.uint(1))
		if n = n<<7 | b&0x7f; b < 0x80 {
			return n
		}
		n++
	}
	r.fail()
	return 0
}

func appendVarint(out []byte, n int) []byte {
	encoded := []byte{byte(n & 0x7f)}
	for n >>= 7; n > 0; n >>= 7 {
		n--
		encoded = append([]byte{0x80 | byte(n&0x7f)}, encoded...)
	}
	return append(out, encoded...)
}

func appendText(out []byte, text string) []byte { return append(append(out, text...), 0) }

func appendUint32(out []byte, n int) []byte { return binary.BigEndian.AppendUint32(out, uint32(n)) }

// bitmap takes an EWAH bitmap, and calls set for each bit in it, which must be below limit.
// A marker word holds a bit, how many words repeat that bit, and how many literal words follow.
func (r *reader) bitmap(limit int, set func(i int)) {
	r.take(4)
	words, at := reader{rest: r.take(8 * int(r.uint(4)))}, 0
	r.take(4)
	word := func(w uint64) {
		for ; w != 0 && !r.failed; w &= w - 1 {
			if i := at + bits.TrailingZeros64(w); i < limit {
				set(i)
			} else {
				r.fail()
			}
		}
		at += 64
	}
	for len(words.rest) > 0 && !r.failed {
		marker := words.uint(8)
		run, literals := int(uint32(marker>>1)), int(marker>>33)
		if run > (limit-at)/64+1 || literals > len(words.rest)/8 {
			r.fail()
			return
		}
		for range run {
			word(-(marker & 1))
		}
		for range literals {
			word(words.uint(8))
		}
	}
}

// appendBitmap appends an EWAH bitmap of n bits, all in literal words.
func appendBitmap(out []byte, n int, isSet func(i int) bool) []byte {
	var words []uint64
	size := 0
	for i := range n {
		if isSet(i) {
			words, size = append(words, make([]uint64, i/64+1-len(words))...), i+1
			words[i/64] |= 1 << (i % 64)
		}
	}
	out = binary.BigEndian.AppendUint64(appendUint32(appendUint32(out, size), len(words)+1), uint64(len(words))<<33)
	for _, w := range words {
		out = binary.BigEndian.AppendUint64(out, w)
	}
	return appendUint32(out, 0)
}
