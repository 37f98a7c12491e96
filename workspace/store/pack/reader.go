package pack

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// maxChain stops a loop of deltas. git makes no chain longer than 4,095.
const maxChain = 10000

// Reader reads the objects of one pack. It is safe for concurrent use.
type Reader struct {
	*Index
	file    io.ReaderAt
	size    int64
	scratch *Scratch
	id      uint64
	locate  func(plumbing.Hash) (int64, bool) // finds a delta's base
}

// NewReader checks that index belongs to the pack, which is size bytes long.
func NewReader(file io.ReaderAt, size int64, index *Index, scratch *Scratch) (*Reader, error) {
	var checksum plumbing.Hash
	if size < int64(headerLen+hashLen) {
		return nil, corrupt("pack is cut short")
	}
	if n, err := file.ReadAt(checksum[:], size-int64(hashLen)); n < hashLen {
		return nil, inflateError(err)
	}
	if checksum != index.checksum {
		return nil, corrupt("pack does not match its index")
	}
	return &Reader{Index: index, file: file, size: size, scratch: scratch, id: scratch.readers.Add(1), locate: index.Find}, nil
}

// entry is the header of a packed object. For a delta, Size is the delta's own.
type entry struct {
	Header
	offset, data, base int64
}

func (r *Reader) entryAt(z *inflater, offset int64) (entry, error) {
	if offset < headerLen || offset >= r.size-int64(hashLen) {
		return entry{}, corrupt("offset %d is outside the pack", offset)
	}
	z.seek(r.file, offset)
	b, err := z.raw.Peek(1 + binary.MaxVarintLen64 + hashLen)
	if err != nil && !errors.Is(err, io.EOF) || len(b) < hashLen {
		return entry{}, inflateError(err)
	}
	e := entry{Header: Header{plumbing.ObjectType(b[0] >> 4 & 7), int64(b[0] & 15)}, offset: offset}
	rest := b[1:]
	if b[0]&0x80 != 0 {
		high, n := binary.Uvarint(rest)
		if n <= 0 || high >= 1<<58 {
			return e, corrupt("bad size at offset %d", offset)
		}
		e.Size, rest = e.Size|int64(high)<<4, rest[n:]
	}
	ok := whole(e.Type)
	switch {
	case e.Type == plumbing.OFSDeltaObject:
		distance, n := baseDistance(rest)
		e.base, rest, ok = offset-distance, rest[n:], distance > 0
	case e.Type == plumbing.REFDeltaObject && len(rest) >= hashLen:
		e.base, ok = r.locate(plumbing.Hash(rest))
		rest = rest[hashLen:]
	}
	if !ok {
		return e, corrupt("bad entry at offset %d", offset)
	}
	e.data = offset + int64(len(b)-len(rest))
	return e, nil
}

// baseDistance decodes how far back a delta's base lies. It is zero if malformed.
func baseDistance(b []byte) (distance int64, n int) {
	for i, c := range b[:min(len(b), 8)] {
		distance = distance<<7 | int64(c&0x7f)
		if c&0x80 == 0 {
			return distance, i + 1
		}
		distance++
	}
	return 0, 0
}

// chain is the recipe for one object.
type chain struct {
	deltas []entry // the object itself comes first
	root   entry
	cached []byte // the root's content, if it is at hand
}

func (r *Reader) chainAt(z *inflater, offset int64) (c chain, err error) {
	for len(c.deltas) < maxChain {
		if o, ok := r.scratch.bases.Get(place{r.id, offset}); ok {
			c.root, c.cached = entry{Header: o.Header, offset: offset}, o.Data
			return c, nil
		}
		if c.root, err = r.entryAt(z, offset); err != nil || whole(c.root.Type) {
			return c, err
		}
		c.deltas, offset = append(c.deltas, c.root), c.root.base
	}
	return c, corrupt("deltas form a loop")
}

func (r *Reader) start(z *inflater, e entry) error {
	z.seek(r.file, e.data)
	return z.start()
}

// startDelta leaves z at a delta's first instruction.
func (r *Reader) startDelta(z *inflater, e entry) (base, result int64, err error) {
	if err := r.start(z, e); err != nil {
		return 0, 0, err
	}
	return deltaSizes(z.plain)
}

// Read returns the object h, which is at offset, leaving Data nil if it is larger than limit.
func (r *Reader) Read(h plumbing.Hash, offset, limit int64) (Object, error) {
	z := newInflater()
	defer z.release()
	c, err := r.chainAt(z, offset)
	if err != nil {
		return Object{}, err
	}
	header, baseSize, err := r.startTop(z, c)
	if err != nil || header.Size > limit {
		return Object{Header: header}, err
	}
	if c.isPlain() {
		data, err := r.rootData(z, c)
		if err == nil {
			err = r.checkEntry(z, h, offset)
		}
		return Object{header, data}, err
	}
	result := memoryBody(header.Size)
	err = r.rebuild(result, h, header, z, c, baseSize)
	return Object{header, result.data}, err
}

// Stream writes the object h, which is at offset, to w, in bounded memory.
func (r *Reader) Stream(h plumbing.Hash, offset int64, w io.Writer) error {
	z := newInflater()
	defer z.release()
	c, err := r.chainAt(z, offset)
	if err != nil {
		return err
	}
	if c.isPlain() {
		if err := r.streamRoot(w, z, c); err != nil {
			return err
		}
		return r.checkEntry(z, h, offset)
	}
	header, baseSize, err := r.startTop(z, c)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, maxRead)
	if err := r.rebuild(out, h, header, z, c, baseSize); err != nil {
		return err
	}
	return out.Flush()
}

// isPlain reports whether the object is read from one entry of the pack.
func (c chain) isPlain() bool { return len(c.deltas) == 0 && c.cached == nil }

// checkEntry compares the entry that z has just inflated with the index's CRC.
// zlib's own checksum misses some single flipped bits.
func (r *Reader) checkEntry(z *inflater, h plumbing.Hash, offset int64) error {
	crc, err := r.entryCRC(z, offset)
	if err == nil && !r.hasCRC(h, crc) {
		return corrupt("object does not match its checksum")
	}
	return err
}

// entryCRC returns the CRC of the entry that z has just inflated.
func (r *Reader) entryCRC(z *inflater, offset int64) (crc uint32, err error) {
	for end := z.position(); offset < end; offset += maxRead {
		part := z.buf[:min(end-offset, maxRead)]
		if n, err := r.file.ReadAt(part, offset); n < len(part) {
			return 0, inflateError(err)
		}
		crc = crc32.Update(crc, crc32.IEEETable, part)
	}
	return crc, nil
}

// HasDeltas reports whether any entry is a delta.
func (r *Reader) HasDeltas() bool {
	z := newInflater()
	defer z.release()
	return slices.ContainsFunc(r.records(), func(rec record) bool {
		e, err := r.entryAt(z, rec.offset)
		return err == nil && !whole(e.Type)
	})
}

// startTop returns the object's header. If it is a delta, that stays open in z
// while its base is built, so it is inflated once.
func (r *Reader) startTop(z *inflater, c chain) (header Header, baseSize int64, err error) {
	if header = c.root.Header; len(c.deltas) > 0 {
		baseSize, header.Size, err = r.startDelta(z, c.deltas[0])
	}
	return header, baseSize, err
}

// rebuild writes an object from deltas or the cache of bases, and checks its hash:
// the entries that it came from are known only by offset, so their CRCs are not at hand.
func (r *Reader) rebuild(w io.Writer, h plumbing.Hash, header Header, top *inflater, c chain, baseSize int64) (err error) {
	sum := sha1.New()
	fmt.Fprintf(sum, "%s %d\x00", header.Type, header.Size)
	if w = io.MultiWriter(w, sum); len(c.deltas) == 0 {
		err = r.streamRoot(w, top, c)
	} else {
		err = r.applyTop(w, top, c, baseSize, header.Size)
	}
	if err == nil && !bytes.Equal(sum.Sum(nil), h[:]) {
		return corrupt("object does not match its hash")
	}
	return err
}

func (r *Reader) rootData(z *inflater, c chain) ([]byte, error) {
	if c.cached != nil {
		return c.cached, nil
	}
	if err := r.start(z, c.root); err != nil {
		return nil, err
	}
	return z.readAll(c.root.Size)
}

func (r *Reader) streamRoot(w io.Writer, z *inflater, c chain) error {
	if c.cached != nil {
		_, err := io.Copy(w, bytes.NewReader(c.cached))
		return err
	}
	if err := r.start(z, c.root); err != nil {
		return err
	}
	return z.copyAll(w, c.root.Size)
}

// applyTop writes the result of c's first delta, which top has started, to w.
func (r *Reader) applyTop(w io.Writer, top *inflater, c chain, baseSize, size int64) error {
	z := newInflater()
	defer z.release()
	base, err := r.rootBody(z, c)
	defer func() { base.close() }()
	for i := len(c.deltas) - 1; i > 0 && err == nil; i-- {
		previous := base
		base, err = r.nextBody(z, previous, c.deltas[i])
		previous.close()
		if err == nil {
			r.remember(c.deltas[i].offset, c.root.Type, base)
		}
	}
	if err != nil {
		return err
	}
	return top.patch(w, base, baseSize, size)
}

// rootBody may return a body with an error. The caller closes it.
func (r *Reader) rootBody(z *inflater, c chain) (b *body, err error) {
	if c.root.Size <= r.scratch.inline {
		b = &body{size: c.root.Size}
		if b.data, err = r.rootData(z, c); err == nil && c.cached == nil {
			r.remember(c.root.offset, c.root.Type, b)
		}
		return b, err
	}
	if b, err = r.scratch.newBody(c.root.Size); err != nil {
		return nil, err
	}
	return b, errors.Join(r.streamRoot(b, z, c), b.flush())
}

// nextBody may return a body with an error. The caller closes it.
func (r *Reader) nextBody(z *inflater, base *body, delta entry) (*body, error) {
	baseSize, size, err := r.startDelta(z, delta)
	if err != nil {
		return nil, err
	}
	b, err := r.scratch.newBody(size)
	if err != nil {
		return nil, err
	}
	return b, errors.Join(z.patch(b, base, baseSize, size), b.flush())
}

func (z *inflater) patch(w io.Writer, base *body, baseSize, size int64) error {
	if baseSize != base.size {
		return corrupt("delta does not fit its base")
	}
	if err := applyDelta(w, base, z.plain, size); err != nil {
		return err
	}
	return z.finish()
}

func (r *Reader) remember(offset int64, t plumbing.ObjectType, b *body) {
	if b.file == nil {
		r.scratch.bases.Put(place{r.id, offset}, Object{Header{t, b.size}, b.data}, b.size)
	}
}
