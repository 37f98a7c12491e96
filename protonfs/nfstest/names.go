package nfstest

import (
	"errors"
	"io"

	"github.com/buildbarn/go-xdr/pkg/protocols/nfsv3"
	"github.com/buildbarn/go-xdr/pkg/runtime"

	"github.com/wsfsd/wsfsd/vfs"
)

// The generated codec takes only ASCII for a string, and a name is any bytes.
// So the messages that hold one are put together here, from the codec's parts.

// text is a string of any bytes.
type text string

func (t text) WriteTo(w io.Writer) (int64, error) {
	return runtime.WriteVariableLengthOpaque(w, maxReply, []byte(t))
}

// sequence is items one after another.
type sequence []io.WriterTo

func (s sequence) WriteTo(w io.Writer) (total int64, err error) {
	for _, item := range s {
		n, err := item.WriteTo(w)
		if total += n; err != nil {
			return total, err
		}
	}
	return total, nil
}

// where returns a diropargs3.
func (f *FS) where(dir vfs.Ino, name string) io.WriterTo {
	handle := f.Handle(dir)
	return sequence{&handle, text(name)}
}

// decoder counts bytes and gathers errors over several items.
type decoder struct {
	io.Reader
	n   int64
	err error
}

func next[T any](d *decoder, read func(io.Reader) (T, int64, error)) T {
	v, n, err := read(d)
	d.n, d.err = d.n+n, errors.Join(d.err, err)
	return v
}

func readText(r io.Reader) (string, int64, error) {
	b, n, err := runtime.ReadVariableLengthOpaque(r, vfs.MaxTarget)
	return string(b), n, err
}

// textResult is the result of READLINK, READDIR or READDIRPLUS.
type textResult struct {
	status  nfsv3.Nfsstat3
	attr    nfsv3.PostOpAttr
	target  string
	entries []nfsv3.Entryplus3
	eof     bool
}

func (t textResult) GetStatus() nfsv3.Nfsstat3 { return t.status }

func readTextResult(r io.Reader, body func(*decoder, *textResult)) (res textResult, n int64, err error) {
	d := &decoder{Reader: r}
	res.status, res.attr = nfsv3.Nfsstat3(next(d, runtime.ReadInt)), next(d, nfsv3.ReadPostOpAttr)
	if res.status == nfsv3.NFS3_OK {
		body(d, &res)
	}
	return res, d.n, d.err
}

func readLink(r io.Reader) (textResult, int64, error) {
	return readTextResult(r, func(d *decoder, res *textResult) { res.target = next(d, readText) })
}

func readListing(detail vfs.Detail) func(io.Reader) (textResult, int64, error) {
	body := func(d *decoder, res *textResult) {
		next(d, nfsv3.ReadUint64) // cookieverf
		for next(d, runtime.ReadBool) && d.err == nil {
			e := nfsv3.Entryplus3{Fileid: next(d, nfsv3.ReadFileid3), Name: next(d, readText), Cookie: next(d, nfsv3.ReadCookie3)}
			if detail == vfs.WithAttrs {
				e.NameAttributes, e.NameHandle = next(d, nfsv3.ReadPostOpAttr), next(d, nfsv3.ReadPostOpFh3)
			}
			res.entries = append(res.entries, e)
		}
		res.eof = next(d, runtime.ReadBool)
	}
	return func(r io.Reader) (textResult, int64, error) { return readTextResult(r, body) }
}
