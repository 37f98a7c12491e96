package s3gw

import (
	"context"
	"errors"
	"hash"
	"io"
	"net/http"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

const (
	// window is how many bytes are borrowed from a file at once. What has been
	// borrowed cannot change, so a smaller object is always sent whole.
	window = 64 << 20
	// minSendfile is where saving the copy starts to pay for a separate write.
	minSendfile = 32 << 10
)

// content reads a range of one version of a file. It fails with vfs.ErrChanged
// rather than mix two versions.
type content struct {
	bucket bucket
	ino    vfs.Ino
	digest vfs.Digest
	rest   byteRange // not yet borrowed
	data   vfs.Data
	held   bool
}

// openContent borrows the first window. The caller closes the result.
func (b bucket) openContent(a *vfs.Attr, want byteRange) (*content, error) {
	c := &content{bucket: b, ino: a.Ino, digest: a.Digest, rest: want}
	if want.length > window {
		if err := b.fs.Hold(a.Ino); err != nil {
			return nil, err
		}
		c.held = true
	}
	if err := c.advance(); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *content) close() {
	c.data.Release()
	if c.held {
		c.bucket.fs.Release(c.ino)
	}
}

func (c *content) advance() error {
	c.data.Release()
	n := min(c.rest.length, window)
	if n == 0 {
		return nil
	}
	a, err := c.bucket.fs.Read(c.bucket.caller, c.ino, c.rest.off, int(n), &c.data)
	switch {
	case err != nil:
		return err
	case a.Digest != c.digest:
		return vfs.ErrChanged
	case uint64(c.data.Len()) != n:
		return syscall.EIO
	}
	c.rest = byteRange{c.rest.off + n, c.rest.length - n}
	return nil
}

// copyTo passes the bytes to write, in blocks. Long spans of the host's files
// go to sendfile instead, unless that is nil.
func (c *content) copyTo(ctx context.Context, buf *block, write func([]byte) error, sendfile func(*fileSection) error) error {
	for len(c.data.Spans) > 0 {
		for _, s := range c.data.Spans {
			for done := 0; done < s.Len; {
				if err := ctx.Err(); err != nil {
					return err
				}
				n, err := copyPiece(&s, done, buf, write, sendfile)
				if err != nil {
					return err
				}
				done += n
			}
		}
		if err := c.advance(); err != nil {
			return err
		}
	}
	return nil
}

// copyPiece copies some of s, from done on, and returns how much.
func copyPiece(s *vfs.Span, done int, buf *block, write func([]byte) error, sendfile func(*fileSection) error) (int, error) {
	n, off := min(s.Len-done, len(buf)), s.Off+int64(done)
	if s.Bytes != nil {
		return n, write(s.Bytes[done : done+n])
	}
	if s.File != nil && sendfile != nil && n >= minSendfile {
		if _, ok := s.File.Descriptor(); ok {
			// A piece is what the client must take within stallTimeout.
			n = min(s.Len-done, 4*len(buf))
			return n, sendfile(&fileSection{s.File, off, off + int64(n)})
		}
	}
	piece := vfs.Span{Len: n, File: s.File, Off: off}
	if err := piece.CopyTo(buf[:n]); err != nil {
		return 0, err
	}
	return n, write(buf[:n])
}

// readAll passes a range of a file to write.
func (r *request) readAll(b bucket, a *vfs.Attr, want byteRange, write func([]byte) error) error {
	c, err := b.openContent(a, want)
	if err != nil {
		return err
	}
	defer c.close()
	buf := r.gateway.blocks.Get().(*block)
	defer r.gateway.blocks.Put(buf)
	return c.copyTo(r.Context(), buf, write, nil)
}

// hashOf returns the sum of a range of a file.
func (r *request) hashOf(b bucket, a *vfs.Attr, want byteRange, h hash.Hash) ([]byte, error) {
	err := r.readAll(b, a, want, func(p []byte) error {
		h.Write(p)
		return nil
	})
	return h.Sum(nil), err
}

// errClientGone marks a failure to write a response.
var errClientGone = errors.New("the client has gone")

func asClientGone(err error) error {
	if err != nil {
		return errClientGone
	}
	return nil
}

// sendContent writes the body of a response.
func (r *request) sendContent(c *content) error {
	buf := r.gateway.blocks.Get().(*block)
	defer r.gateway.blocks.Put(buf)
	conn, plain := r.Context().Value(connKey{}).(*plainConn)
	if plain && c.data.Len() < minSendfile {
		n, err := c.data.CopyTo(buf[:])
		if err != nil {
			return err
		}
		return asClientGone(conn.gather(buf[n:], func() error {
			_, err := r.w.Write(buf[:n])
			return errors.Join(err, http.NewResponseController(r.w).Flush())
		}))
	}
	var sendfile func(*fileSection) error
	if w, ok := r.w.(io.ReaderFrom); ok && plain {
		sendfile = func(s *fileSection) error {
			r.allowWriting()
			if _, err := w.ReadFrom(s); err != nil || s.off == s.end {
				return asClientGone(err)
			}
			return io.ErrUnexpectedEOF
		}
	}
	// A client may close its half of the connection, which ends the request's context.
	return c.copyTo(context.Background(), buf, func(p []byte) error {
		r.allowWriting()
		_, err := r.w.Write(p)
		return asClientGone(err)
	}, sendfile)
}
