package s3gw

import "encoding/binary"

// A record is the stored form of metadata and of uploads: a version byte, then
// numbers as uvarints and strings with their length before them. A mount can
// write any bytes there, so a record is checked like any other input.
const recordVersion = 1

type recordWriter []byte

func newRecord() recordWriter { return append(make(recordWriter, 0, 128), recordVersion) }

func (w *recordWriter) number(n uint64) { *w = binary.AppendUvarint(*w, n) }

func (w *recordWriter) text(s string) {
	w.number(uint64(len(s)))
	*w = append(*w, s...)
}

func (w *recordWriter) flag(set bool) {
	if set {
		w.number(1)
	} else {
		w.number(0)
	}
}

// recordReader gives zeros once it is bad.
type recordReader struct {
	rest string
	bad  bool
}

func openRecord(stored string) recordReader {
	if stored == "" || stored[0] != recordVersion {
		return recordReader{bad: true}
	}
	return recordReader{rest: stored[1:]}
}

// number reads a number that is at most limit.
func (r *recordReader) number(limit uint64) uint64 {
	n, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 || n > limit {
		*r = recordReader{bad: true}
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *recordReader) text() string {
	n := r.number(uint64(len(r.rest)))
	if n > uint64(len(r.rest)) {
		*r = recordReader{bad: true}
		return ""
	}
	s := r.rest[:n]
	r.rest = r.rest[n:]
	return s
}

func (r *recordReader) flag() bool { return r.number(1) == 1 }

func (r *recordReader) algorithm() algorithm { return algorithm(r.number(uint64(algorithmCount - 1))) }

// ok reports whether the record was whole, with nothing after it.
func (r *recordReader) ok() bool { return !r.bad && r.rest == "" }
