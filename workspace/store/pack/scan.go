package pack

import (
	"bytes"
	"context"
	"crypto/sha1"
	"encoding/binary"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"

	"github.com/wsfsd/wsfsd/workspace/progress"
)

// Scan reads a pack that came without an index, as git index-pack does, in
// memory that does not grow with the size of any object. The pack must not be thin.
func Scan(ctx context.Context, file io.ReaderAt, size int64, scratch *Scratch) (*Reader, error) {
	count, checksum, err := checkFrame(file, size)
	if err != nil {
		return nil, err
	}
	s := scanner{
		Reader:  &Reader{file: file, size: size, scratch: scratch, id: scratch.readers.Add(1)},
		z:       newInflater(),
		offsets: map[plumbing.Hash]int64{},
		meter:   progress.Start(ctx, "indexing", progress.Objects, count),
	}
	defer s.z.release()
	defer s.meter.Finish()
	deltas, err := s.readEntries(ctx, count)
	if err == nil {
		err = s.resolve(ctx, deltas)
	}
	if err != nil {
		return nil, err
	}
	data, err := encodeIndex(&s.index, checksum)
	if err != nil {
		return nil, err
	}
	index, err := ParseIndex(data)
	if err != nil {
		return nil, err
	}
	return NewReader(file, size, index, scratch)
}

// checkFrame checks a pack's header and trailer.
func checkFrame(file io.ReaderAt, size int64) (count int64, checksum plumbing.Hash, err error) {
	var header [headerLen]byte
	if size < int64(headerLen+hashLen) {
		return 0, checksum, corrupt("pack is cut short")
	}
	in, sum := io.NewSectionReader(file, 0, size), sha1.New()
	if _, err = io.ReadFull(io.TeeReader(in, sum), header[:]); err == nil {
		_, err = io.CopyN(sum, in, size-int64(headerLen+hashLen))
	}
	if err == nil {
		_, err = io.ReadFull(in, checksum[:])
	}
	if err != nil {
		return 0, checksum, inflateError(err)
	}
	if !bytes.HasPrefix(header[:], []byte(packMagic)) || !bytes.Equal(sum.Sum(nil), checksum[:]) {
		return 0, checksum, corrupt("pack does not match its checksum")
	}
	return int64(binary.BigEndian.Uint32(header[len(packMagic):])), checksum, nil
}

type scanner struct {
	*Reader
	z       *inflater
	index   idxfile.Writer
	offsets map[plumbing.Hash]int64
	meter   *progress.Meter
}

func (s *scanner) found(rec record) {
	s.index.Add(rec.hash, uint64(rec.offset), rec.crc)
	s.offsets[rec.hash] = rec.offset
	s.meter.Add(1)
}

// readEntries names the whole objects, and returns the deltas.
func (s *scanner) readEntries(ctx context.Context, count int64) (deltas []record, err error) {
	s.locate = func(plumbing.Hash) (int64, bool) { return 0, true } // Bases do not matter yet.
	offset := int64(headerLen)
	for range count {
		e, err := s.entryAt(s.z, offset)
		if err != nil {
			return nil, err
		}
		rec, sum := record{offset: offset}, plumbing.NewHasher(e.Type, e.Size)
		if err := s.streamRoot(sum, s.z, chain{root: e}); err != nil {
			return nil, err
		}
		if rec.crc, err = s.entryCRC(s.z, offset); err != nil {
			return nil, err
		}
		if offset = s.z.position(); whole(e.Type) {
			rec.hash = sum.Sum()
			s.found(rec)
		} else {
			deltas = append(deltas, rec)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	if offset != s.size-int64(hashLen) {
		return nil, corrupt("pack does not end with its last object")
	}
	return deltas, nil
}

// resolve names the deltas. One whose base is named by a hash may have to wait for another round.
func (s *scanner) resolve(ctx context.Context, deltas []record) error {
	s.locate = func(h plumbing.Hash) (offset int64, ok bool) {
		offset, ok = s.offsets[h]
		return offset, ok
	}
	for len(deltas) > 0 {
		var waiting []record
		for _, rec := range deltas {
			c, err := s.chainAt(s.z, rec.offset)
			if err != nil {
				if waiting = append(waiting, rec); len(waiting) == len(deltas) {
					return err
				}
				continue
			}
			if rec.hash, err = s.hashOf(c); err != nil {
				return err
			}
			s.found(rec)
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		deltas = waiting
	}
	return nil
}

func (s *scanner) hashOf(c chain) (plumbing.Hash, error) {
	header, baseSize, err := s.startTop(s.z, c)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	sum := plumbing.NewHasher(header.Type, header.Size)
	if len(c.deltas) == 0 {
		err = s.streamRoot(sum, s.z, c)
	} else {
		err = s.applyTop(sum, s.z, c, baseSize, header.Size)
	}
	return sum.Sum(), err
}
