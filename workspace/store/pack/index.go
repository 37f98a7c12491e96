package pack

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"runtime"
	"sort"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	indexMagic  = "\xfftOc\x00\x00\x00\x02"
	fanoutLen   = 256 * 4
	largeOffset = 1 << 31
)

// Index is a version 2 pack index, searched in place. Its methods keep it
// reachable while they run, so a cleanup on it may unmap its bytes.
type Index struct {
	fanout, names, crcs, offsets, large []byte
	checksum                            plumbing.Hash
}

// ParseIndex takes constant time, and keeps data.
func ParseIndex(data []byte) (*Index, error) {
	rest, ok := bytes.CutPrefix(data, []byte(indexMagic))
	if !ok || len(rest) < fanoutLen+2*hashLen {
		return nil, corrupt("not a version 2 pack index")
	}
	take := func(n int) (part []byte) {
		part, rest = rest[:n], rest[n:]
		return part
	}
	x := &Index{fanout: take(fanoutLen)}
	for b := range 256 {
		if lo, hi := x.bucket(byte(b)); lo > hi {
			return nil, corrupt("pack index is out of order")
		}
	}
	_, n := x.bucket(255)
	if n > (len(rest)-2*hashLen)/(hashLen+8) {
		return nil, corrupt("pack index is cut short")
	}
	x.names, x.crcs, x.offsets = take(n*hashLen), take(n*4), take(n*4)
	x.large = take(len(rest) - 2*hashLen)
	x.checksum = plumbing.Hash(take(hashLen))
	return x, nil
}

func (x *Index) len() int { return len(x.crcs) / 4 }

func (x *Index) bucket(first byte) (lo, hi int) {
	if first > 0 {
		lo = int(binary.BigEndian.Uint32(x.fanout[4*int(first-1):]))
	}
	return lo, int(binary.BigEndian.Uint32(x.fanout[4*int(first):]))
}

func (x *Index) name(i int) []byte { return x.names[i*hashLen:][:hashLen] }

// offset is negative if the index is damaged.
func (x *Index) offset(i int) int64 {
	small := binary.BigEndian.Uint32(x.offsets[4*i:])
	if small < largeOffset {
		return int64(small)
	}
	at := 8 * int(small-largeOffset)
	if at+8 > len(x.large) {
		return -1
	}
	return int64(binary.BigEndian.Uint64(x.large[at:]))
}

// seek returns the position of the first name that is not below h.
func (x *Index) seek(h plumbing.Hash) int {
	lo, hi := x.bucket(h[0])
	return lo + sort.Search(hi-lo, func(i int) bool { return bytes.Compare(x.name(lo+i), h[:]) >= 0 })
}

// Position returns an object's place in the order of All.
func (x *Index) Position(h plumbing.Hash) (i int, ok bool) {
	defer runtime.KeepAlive(x)
	i = x.seek(h)
	return i, i < x.len() && plumbing.Hash(x.name(i)) == h
}

// All yields each object and its offset, in order of name.
func (x *Index) All() iter.Seq2[plumbing.Hash, int64] {
	return func(yield func(plumbing.Hash, int64) bool) {
		defer runtime.KeepAlive(x)
		for i := range x.len() {
			if !yield(plumbing.Hash(x.name(i)), x.offset(i)) {
				return
			}
		}
	}
}

// Find returns where an object begins in the pack.
func (x *Index) Find(h plumbing.Hash) (offset int64, ok bool) {
	defer runtime.KeepAlive(x)
	i, ok := x.Position(h)
	if !ok {
		return 0, false
	}
	return x.offset(i), true
}

func (x *Index) hasCRC(h plumbing.Hash, crc uint32) bool {
	defer runtime.KeepAlive(x)
	i := x.seek(h)
	return i < x.len() && binary.BigEndian.Uint32(x.crcs[4*i:]) == crc
}

// Match returns up to two objects whose names begin with the hex digits of prefix.
func (x *Index) Match(prefix string) []plumbing.Hash {
	defer runtime.KeepAlive(x)
	var found []plumbing.Hash
	for i := x.seek(plumbing.NewHash(prefix + "0")); i < x.len() && len(found) < 2; i++ {
		if !strings.HasPrefix(hex.EncodeToString(x.name(i)), prefix) {
			break
		}
		found = append(found, plumbing.Hash(x.name(i)))
	}
	return found
}

// records lists the entries in the pack's order.
func (x *Index) records() []record {
	defer runtime.KeepAlive(x)
	all := make([]record, x.len())
	for i := range all {
		all[i] = record{plumbing.Hash(x.name(i)), x.offset(i), binary.BigEndian.Uint32(x.crcs[4*i:])}
	}
	sort.Slice(all, func(i, j int) bool { return all[i].offset < all[j].offset })
	return all
}
