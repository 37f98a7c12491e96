package msg

import (
	"encoding/binary"

	"github.com/hugelgupf/p9/p9"
)

// Decoder reads fields. Past the end it gives zeros, and sets Short.
type Decoder struct {
	Rest  []byte
	Short bool
}

// Bytes returns the next n bytes, in place.
func (d *Decoder) Bytes(n uint32) []byte {
	if uint64(n) > uint64(len(d.Rest)) {
		d.Rest, d.Short = nil, true
		return nil
	}
	b := d.Rest[:n]
	d.Rest = d.Rest[n:]
	return b
}

// U8 reads one byte.
func (d *Decoder) U8() uint8 {
	if b := d.Bytes(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

// U16 reads two bytes.
func (d *Decoder) U16() uint16 {
	if b := d.Bytes(2); len(b) == 2 {
		return binary.LittleEndian.Uint16(b)
	}
	return 0
}

// U32 reads four bytes.
func (d *Decoder) U32() uint32 {
	if b := d.Bytes(4); len(b) == 4 {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

// U64 reads eight bytes.
func (d *Decoder) U64() uint64 {
	if b := d.Bytes(8); len(b) == 8 {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Fid reads a fid.
func (d *Decoder) Fid() Fid { return Fid(d.U32()) }

// Text returns the bytes of a string, in place.
func (d *Decoder) Text() []byte { return d.Bytes(uint32(d.U16())) }

// QID reads a qid.
func (d *Decoder) QID() p9.QID {
	return p9.QID{Type: p9.QIDType(d.U8()), Version: d.U32(), Path: d.U64()}
}

// Encoder appends fields.
type Encoder []byte

// U8 appends one byte.
func (e Encoder) U8(v uint8) Encoder { return append(e, v) }

// U16 appends two bytes.
func (e Encoder) U16(v uint16) Encoder { return binary.LittleEndian.AppendUint16(e, v) }

// U32 appends four bytes.
func (e Encoder) U32(v uint32) Encoder { return binary.LittleEndian.AppendUint32(e, v) }

// U64 appends eight bytes.
func (e Encoder) U64(v uint64) Encoder { return binary.LittleEndian.AppendUint64(e, v) }

// Fid appends a fid.
func (e Encoder) Fid(f Fid) Encoder { return e.U32(uint32(f)) }

// Text appends a string of less than 64 KiB.
func (e Encoder) Text(s string) Encoder { return append(e.U16(uint16(len(s))), s...) }

// Data appends bytes after their count.
func (e Encoder) Data(b []byte) Encoder { return append(e.U32(uint32(len(b))), b...) }

// QID appends a qid.
func (e Encoder) QID(q p9.QID) Encoder { return e.U8(uint8(q.Type)).U32(q.Version).U64(q.Path) }
