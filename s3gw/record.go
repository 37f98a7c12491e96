package s3gw

import "github.com/wsfsd/wsfsd/internal/varint"

// A record is the stored form of metadata and of uploads: a version, then
// varint's fields. A mount can write any bytes there, so a record is checked
// like any other input.
const recordVersion = 1

type recordWriter struct{ varint.Writer }

func newRecord() recordWriter {
	return recordWriter{varint.Writer{Buf: append(make([]byte, 0, 128), recordVersion)}}
}

func (w *recordWriter) flag(set bool) {
	if set {
		w.Uint(1)
	} else {
		w.Uint(0)
	}
}

type recordReader struct{ varint.Reader }

func readFields(fields string) recordReader { return recordReader{varint.Reader{Buf: []byte(fields)}} }

func openRecord(stored string) recordReader {
	r := readFields(stored)
	if r.Uint() != recordVersion {
		r.Fail()
	}
	return r
}

// upTo reads a number that is at most limit.
func (r *recordReader) upTo(limit uint64) uint64 {
	n := r.Uint()
	if n > limit {
		r.Fail()
		return 0
	}
	return n
}

func (r *recordReader) flag() bool { return r.upTo(1) == 1 }

func (r *recordReader) algorithm() algorithm { return algorithm(r.upTo(uint64(algorithmCount - 1))) }

// ok reports whether the record was whole, with nothing after it.
func (r *recordReader) ok() bool { return r.Err == nil && !r.More() }
