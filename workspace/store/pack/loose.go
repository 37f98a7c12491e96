package pack

import (
	"bytes"
	"io"
	"strconv"

	"github.com/go-git/go-git/v5/plumbing"
)

// ReadLoose reads a loose object's file, leaving Data nil if it is larger than limit.
func ReadLoose(file io.ReaderAt, limit int64) (o Object, err error) {
	z := newInflater()
	defer z.release()
	if o.Header, err = z.startLoose(file); err != nil || o.Size > limit {
		return o, err
	}
	o.Data, err = z.readAll(o.Size)
	return o, err
}

// StreamLoose writes the content of a loose object's file to w.
func StreamLoose(file io.ReaderAt, w io.Writer) error {
	z := newInflater()
	defer z.release()
	header, err := z.startLoose(file)
	if err != nil {
		return err
	}
	return z.copyAll(w, header.Size)
}

func (z *inflater) startLoose(file io.ReaderAt) (Header, error) {
	z.seek(file, 0)
	z.expect(32 << 10)
	if err := z.start(); err != nil {
		return Header{}, err
	}
	line, err := z.plain.ReadSlice(0)
	if err != nil {
		return Header{}, inflateError(err)
	}
	name, digits, _ := bytes.Cut(line[:len(line)-1], []byte(" "))
	kind, _ := plumbing.ParseObjectType(string(name))
	size, err := strconv.ParseUint(string(digits), 10, 62)
	if err != nil || !whole(kind) {
		return Header{}, corrupt("bad object header")
	}
	return Header{kind, int64(size)}, nil
}

func whole(t plumbing.ObjectType) bool { return t >= plumbing.CommitObject && t <= plumbing.TagObject }
