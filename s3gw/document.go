package s3gw

import (
	"encoding/hex"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

const (
	namespace    = ` xmlns="http://s3.amazonaws.com/doc/2006-03-01/"`
	storageClass = "STANDARD"
	ownerID      = "wsfsd"
	// maxPooledDocument is above a page of ordinary keys.
	maxPooledDocument = 1 << 20
)

// document is an XML response. It is built by appending, because encoding/xml
// would be most of the cost of a listing.
type document struct {
	buf  []byte
	root string
	// urlEncoded is set by encoding-type=url.
	urlEncoded bool
	// The files of a listing mostly share one time.
	lastTime vfs.Time
	lastText []byte
}

func (g *Gateway) newDocument(root, attributes string) *document {
	d := g.documents.Get().(*document)
	*d = document{buf: d.buf[:0], root: root, lastText: d.lastText[:0]}
	d.raw(`<?xml version="1.0" encoding="UTF-8"?>` + "\n<")
	d.raw(root)
	d.raw(attributes)
	d.raw(">")
	return d
}

// result begins the document of a successful response.
func (r *request) result(root string) *document { return r.gateway.newDocument(root, namespace) }

// send ends d, and responds with it.
func (r *request) send(status int, d *document) {
	d.close(d.root)
	r.set("Content-Type", "application/xml")
	r.set("Content-Length", strconv.Itoa(len(d.buf)))
	r.respond(status)
	_, _ = r.w.Write(d.buf) // a client that has gone cannot be told
	if cap(d.buf) <= maxPooledDocument {
		r.gateway.documents.Put(d)
	}
}

// reply ends a request that succeeded.
func (r *request) reply(d *document) error {
	if !r.reads() {
		if err := r.bucket.sync(); err != nil {
			return err
		}
	}
	r.send(http.StatusOK, d)
	return nil
}

func (d *document) raw(markup string) { d.buf = append(d.buf, markup...) }

func (d *document) open(name string) { d.buf = append(append(append(d.buf, '<'), name...), '>') }

func (d *document) close(name string) { d.buf = append(append(append(d.buf, "</"...), name...), '>') }

// appendText appends s as character data. XML 1.0 has no way to write most
// control characters. Like S3 this writes references to them, and a client
// that rejects those asks again with encoding-type=url.
func appendText[S string | []byte](b []byte, s S) []byte {
	for i := range len(s) {
		switch c := s[i]; {
		case c == '<':
			b = append(b, "&lt;"...)
		case c == '>':
			b = append(b, "&gt;"...)
		case c == '&':
			b = append(b, "&amp;"...)
		case c < ' ':
			b = append(strconv.AppendUint(append(b, "&#x"...), uint64(c), 16), ';')
		default:
			b = append(b, c)
		}
	}
	return b
}

func (d *document) text(name, value string) {
	d.open(name)
	d.buf = appendText(d.buf, strings.ToValidUTF8(value, "\uFFFD"))
	d.close(name)
}

// key writes a key, or a piece of one, in the encoding that the client asked for.
func (d *document) key(name string, key []byte) {
	d.open(name)
	if d.urlEncoded {
		d.buf = appendEscaped(d.buf, key, keepSlash)
	} else {
		d.buf = appendText(d.buf, key)
	}
	d.close(name)
}

func (d *document) number(name string, n uint64) {
	d.open(name)
	d.buf = strconv.AppendUint(d.buf, n, 10)
	d.close(name)
}

func (d *document) flag(name string, value bool) { d.text(name, strconv.FormatBool(value)) }

// time writes whole seconds, as S3 does, so that a listing agrees with Last-Modified.
func (d *document) time(name string, t vfs.Time) {
	if t != d.lastTime || len(d.lastText) == 0 {
		d.lastTime, d.lastText = t, t.Time().UTC().AppendFormat(d.lastText[:0], time.RFC3339)
		d.lastText = append(d.lastText[:len(d.lastText)-1], ".000Z"...)
	}
	d.open(name)
	d.buf = append(d.buf, d.lastText...)
	d.close(name)
}

func (d *document) etag(digest vfs.Digest) {
	d.raw("<ETag>&quot;")
	d.buf = appendETag(d.buf, digest)
	d.raw("&quot;</ETag>")
}

func (d *document) checksum(c checksum) {
	if c.algorithm != noAlgorithm {
		d.text("Checksum"+c.algorithm.String(), c.String())
	}
}

// objectChecksum writes a checksum with its type.
func (d *document) objectChecksum(c checksum) {
	if d.checksum(c); c.algorithm != noAlgorithm {
		d.text("ChecksumType", checksumType(c.parts > 0))
	}
}

const ownerFields = "<ID>" + ownerID + "</ID><DisplayName>" + ownerID + "</DisplayName>"

func (d *document) owner(name string) {
	d.open(name)
	d.raw(ownerFields)
	d.close(name)
}

// appendETag appends an ETag without its quotes. Clients take 32 bare hex
// digits for an MD5, so any other digest has a suffix.
func appendETag(b []byte, d vfs.Digest) []byte {
	b = hex.AppendEncode(b, d.Sum[:])
	if d.Parts > 0 {
		b = strconv.AppendUint(append(b, '-'), uint64(d.Parts), 10)
	}
	return b
}

func (r *request) setETag(d vfs.Digest) {
	r.set("ETag", string(append(appendETag(append(make([]byte, 0, 48), '"'), d), '"')))
}
