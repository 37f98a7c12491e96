package wire

import "errors"

var errBadLength = errors.New("a message has an impossible length")

// overRead is how far a read goes past the end of a large message. It finds the
// next message's length, and leaves little to move to the front of the buffer.
const overRead = 4 << 10

// inbox cuts a stream into messages, in place.
type inbox struct {
	buf    []byte
	start  int // of the fragments joined so far
	joined int // their length
	next   int // the first byte not yet parsed
	lack   int // bytes that the fragment at next still needs, if known
}

// message returns the next whole message. It is valid until space is called.
func (in *inbox) message(p Protocol) (msg []byte, ok bool, err error) {
	for in.lack = 0; len(in.buf)-in.next >= PrefixLen; {
		n, last := p.ParsePrefix([PrefixLen]byte(in.buf[in.next:]))
		if n < 0 || n > MaxMessage-in.joined {
			return nil, false, errBadLength
		}
		body := in.next + PrefixLen
		if body+n > len(in.buf) {
			in.lack = body + n - len(in.buf)
			break
		}
		if in.joined == 0 {
			in.start = body
		} else {
			copy(in.buf[in.start+in.joined:], in.buf[body:body+n])
		}
		in.joined += n
		in.next = body + n
		if last {
			end := in.start + in.joined
			in.joined = 0
			return in.buf[in.start:end:end], true, nil
		}
	}
	return nil, false, nil
}

// unread returns the number of bytes that no message has returned.
func (in *inbox) unread() int { return in.joined + len(in.buf) - in.next }

// space moves what is unread to the front, and returns where to read more.
func (in *inbox) space(pool *buffers) []byte {
	old, have := in.buf, in.unread()
	if need := have + in.lack + overRead; need > cap(old) {
		in.buf = pool.get(need)
	}
	in.buf = in.buf[:have]
	// Both copies are free when the bytes are in place already.
	copy(in.buf, old[in.start:in.start+in.joined])
	copy(in.buf[in.joined:], old[in.next:])
	in.start, in.next = 0, in.joined
	if cap(old) != cap(in.buf) {
		pool.put(old)
	}
	return in.buf[have:min(cap(in.buf), have+max(in.lack+overRead, smallSize))]
}

// filled records that n bytes were read into space.
func (in *inbox) filled(n int) { in.buf = in.buf[:len(in.buf)+n] }

func (in *inbox) release(pool *buffers) {
	pool.put(in.buf)
	*in = inbox{}
}
