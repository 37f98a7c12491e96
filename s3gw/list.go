package s3gw

import (
	"encoding/base64"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wsfsd/wsfsd/vfs"
)

// listing is a request for a page of keys, and its answer so far.
type listing struct {
	span
	*document
}

// beginListing reads the parameters that all listings share, and echoes most of them.
func (r *request) beginListing(root, limitParam, after string) (listing, error) {
	limit, err := r.query.pageSize(limitParam)
	s := span{prefix: r.query.get("prefix"), delimiter: r.query.get("delimiter"), after: after, limit: limit}
	encoding := r.query.get("encoding-type")
	switch {
	case err != nil:
		return listing{}, err
	case encoding != "" && encoding != "url":
		return listing{}, errInvalidArgument.because("The only encoding-type is url.")
	case !utf8.ValidString(s.prefix), !utf8.ValidString(s.delimiter), !utf8.ValidString(after):
		return listing{}, errInvalidArgument.because("A prefix, a delimiter and a marker must be valid UTF-8.")
	}
	d := r.result(root)
	if d.urlEncoded = encoding != ""; d.urlEncoded {
		d.text("EncodingType", encoding)
	}
	if s.delimiter != "" {
		d.key("Delimiter", []byte(s.delimiter))
	}
	return listing{s, d}, nil
}

// end writes what follows the entries.
func (l listing) end(p *page) {
	for _, prefix := range p.prefixes {
		l.open("CommonPrefixes")
		l.key("Prefix", []byte(prefix))
		l.close("CommonPrefixes")
	}
	l.flag("IsTruncated", p.truncated)
}

// listEntries writes a page of objects, each as an element that ends with extra.
func (r *request) listEntries(l listing, element, extra string) (page, error) {
	l.text("Name", r.bucketName)
	l.number("MaxKeys", uint64(l.limit))
	tail := "<StorageClass>" + storageClass + "</StorageClass>" + extra + "</" + element + ">"
	p, err := r.walk(l.span, func(key []byte, a *vfs.Attr) {
		l.open(element)
		l.key("Key", key)
		l.time("LastModified", a.Mtime)
		l.etag(a.Digest)
		l.number("Size", a.Size)
		l.raw(tail)
	})
	l.end(&p)
	return p, err
}

const ownerElement = "<Owner>" + ownerFields + "</Owner>"

func (r *request) listObjects() error {
	l, err := r.beginListing("ListBucketResult", "max-keys", r.query.get("marker"))
	if err != nil {
		return err
	}
	// In this version alone, boto3 does not decode the prefix.
	if strings.ContainsFunc(l.prefix, func(c rune) bool { return unicode.IsControl(c) && c != '\n' && c != '\t' }) {
		l.key("Prefix", []byte(l.prefix))
	} else {
		l.text("Prefix", l.prefix)
	}
	l.key("Marker", []byte(l.after))
	p, err := r.listEntries(l, "Contents", ownerElement)
	if err != nil {
		return err
	}
	if p.truncated {
		l.key("NextMarker", p.last)
	}
	return r.reply(l.document)
}

func (r *request) listObjectsV2() error {
	startAfter := r.query.get("start-after")
	token, hasToken := r.query.find("continuation-token")
	after, err := base64.RawURLEncoding.DecodeString(token)
	switch {
	case r.query.get("list-type") != "2":
		return errInvalidArgument.because("The only list-type is 2.")
	case err != nil, !utf8.ValidString(startAfter):
		return errInvalidArgument.because("The continuation token or start-after is malformed.")
	case token == "":
		after = []byte(startAfter)
	}
	l, err := r.beginListing("ListBucketResult", "max-keys", string(after))
	if err != nil {
		return err
	}
	l.key("Prefix", []byte(l.prefix))
	if hasToken {
		l.text("ContinuationToken", token)
	}
	if startAfter != "" {
		l.key("StartAfter", []byte(startAfter))
	}
	extra := ""
	if r.query.get("fetch-owner") == "true" {
		extra = ownerElement
	}
	p, err := r.listEntries(l, "Contents", extra)
	if err != nil {
		return err
	}
	l.number("KeyCount", uint64(p.count))
	if p.truncated {
		l.text("NextContinuationToken", base64.RawURLEncoding.EncodeToString(p.last))
	}
	return r.reply(l.document)
}

// listObjectVersions answers as a bucket that never had versioning does.
func (r *request) listObjectVersions() error {
	l, err := r.beginListing("ListVersionsResult", "max-keys", r.query.get("key-marker"))
	if err != nil {
		return err
	}
	l.key("Prefix", []byte(l.prefix))
	l.key("KeyMarker", []byte(l.after))
	l.text("VersionIdMarker", r.query.get("version-id-marker"))
	p, err := r.listEntries(l, "Version", "<VersionId>null</VersionId><IsLatest>true</IsLatest>"+ownerElement)
	if err != nil {
		return err
	}
	if p.truncated {
		l.key("NextKeyMarker", p.last)
		l.text("NextVersionIdMarker", "null")
	}
	return r.reply(l.document)
}
