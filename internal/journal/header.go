package journal

import (
	"encoding/binary"
	"hash/crc32"
)

const headerSize = 40

// The bounds on the two parts of a record.
const (
	MaxMeta = 1 << 30
	MaxData = 1 << 20
)

// mark is random, and starts each record of one journal. Users never see it, so
// no file that they store can pass for a record.
type mark [8]byte

func checksum(seed uint32, p []byte) uint32 {
	return crc32.Update(seed, crc32.MakeTable(crc32.Castagnoli), p)
}

// header precedes a record's metadata and file bytes.
type header struct {
	metaLen, dataLen uint32
	synced           Pos
	prev             uint32 // the sum of the header before: a record that was overwritten has no successor
	metaSum, dataSum uint32
	sum              uint32 // of the header and its position
}

func (h *header) size() int64 { return headerSize + int64(h.metaLen) + int64(h.dataLen) }

func (h *header) record(at Pos) Record {
	return Record{Data: at + headerSize + Pos(h.metaLen), End: at + Pos(h.size())}
}

func positionSeed(at Pos) uint32 { return uint32(at) ^ uint32(at>>32) }

// appendTo also sets h.sum.
func (h *header) appendTo(buf []byte, m mark, at Pos) []byte {
	start, le := len(buf), binary.LittleEndian
	buf = append(buf, m[:]...)
	buf = le.AppendUint32(le.AppendUint32(buf, h.metaLen), h.dataLen)
	buf = le.AppendUint32(le.AppendUint64(buf, uint64(h.synced)), h.prev)
	buf = le.AppendUint32(le.AppendUint32(buf, h.metaSum), h.dataSum)
	h.sum = checksum(positionSeed(at), buf[start:])
	return le.AppendUint32(buf, h.sum)
}

func parseHeader(p []byte, m mark, at Pos) (header, bool) {
	if len(p) < headerSize || mark(p) != m {
		return header{}, false
	}
	le := binary.LittleEndian
	h := header{
		metaLen: le.Uint32(p[8:]), dataLen: le.Uint32(p[12:]), synced: Pos(le.Uint64(p[16:])),
		prev: le.Uint32(p[24:]), metaSum: le.Uint32(p[28:]), dataSum: le.Uint32(p[32:]), sum: le.Uint32(p[36:]),
	}
	return h, h.sum == checksum(positionSeed(at), p[:36]) && h.metaLen <= MaxMeta && h.dataLen <= MaxData
}
