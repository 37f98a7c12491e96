package wire

import "sync"

const (
	// batchBytes is how much is read, or gathered to be written, at a time.
	batchBytes = 64 << 10
	smallSize  = batchBytes + 8<<10
	largeSize  = MaxMessage + smallSize
)

// buffers pools byte slices of two sizes.
type buffers struct{ small, large sync.Pool }

// get returns an empty slice with room for n bytes.
func (p *buffers) get(n int) []byte {
	switch {
	case n <= smallSize:
		if b, ok := p.small.Get().(*[smallSize]byte); ok {
			return b[:0]
		}
		return make([]byte, 0, smallSize)
	case n <= largeSize:
		if b, ok := p.large.Get().(*[largeSize]byte); ok {
			return b[:0]
		}
		return make([]byte, 0, largeSize)
	}
	return make([]byte, 0, n+n/2)
}

// put takes back a slice that nothing else refers to.
func (p *buffers) put(b []byte) {
	switch cap(b) {
	case smallSize:
		p.small.Put((*[smallSize]byte)(b[:smallSize]))
	case largeSize:
		p.large.Put((*[largeSize]byte)(b[:largeSize]))
	}
}
