package protonfs

import (
	"iter"
	"math/bits"

	"github.com/wsfsd/wsfsd/internal/xdr"
)

// attribute is the number of an NFSv4 attribute.
type attribute uint8

// bitmap is a set of attributes.
type bitmap [2]uint64

// maxBitmapWords bounds a bitmap as it is decoded.
const maxBitmapWords = 16

func bitmapOf(attrs ...attribute) (b bitmap) {
	for _, a := range attrs {
		b[a/64] |= 1 << (a % 64)
	}
	return b
}

func (b bitmap) and(o bitmap) bitmap     { return bitmap{b[0] & o[0], b[1] & o[1]} }
func (b bitmap) without(o bitmap) bitmap { return bitmap{b[0] &^ o[0], b[1] &^ o[1]} }
func (b bitmap) empty() bool             { return b == bitmap{} }

// all yields the attributes in the order of their values on the wire.
func (b bitmap) all() iter.Seq[attribute] {
	return func(yield func(attribute) bool) {
		for i, word := range b {
			for ; word != 0; word &= word - 1 {
				if !yield(attribute(i*64 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// readBitmap folds any attribute past the last that a bitmap holds into that one, which is not supported either.
func readBitmap(r *xdr.Reader) (b bitmap) {
	for i := range r.UpTo(maxBitmapWords) {
		if word := uint64(r.Uint32()); i < 4 {
			b[i/2] |= word << (i % 2 * 32)
		} else if word != 0 {
			b[1] |= 1 << 63
		}
	}
	return b
}

func (b bitmap) put(w *xdr.Writer) {
	words := (bits.Len64(b[0]) + 31) / 32
	if b[1] != 0 {
		words = 2 + (bits.Len64(b[1])+31)/32
	}
	w.Uint32(uint32(words))
	for i := range words {
		w.Uint32(uint32(b[i/2] >> (i % 2 * 32)))
	}
}
