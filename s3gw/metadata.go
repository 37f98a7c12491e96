package s3gw

import (
	"cmp"
	"mime"
	"path"
	"slices"
	"strings"

	"github.com/wsfsd/wsfsd/vfs"
)

const (
	metadataXattr    = "user.wsfsd.s3"
	maxMetadataBytes = 8 << 10
	userPrefix       = "x-amz-meta-"
	binaryType       = "application/octet-stream"
)

// field is a stored header. Its name is in lower case.
type field struct{ name, value string }

// metadata is what S3 keeps beside an object's content.
type metadata struct {
	fields []field // in order of name

	// The rest is about the content, and is void once a mount changes that.
	checksum checksum
	parts    partTable
	uploadID string // of the upload that made the object
}

// isStoredHeader reports whether a header, named in lower case, lasts with an object.
func isStoredHeader(name string) bool {
	switch name {
	case "cache-control", "content-disposition", "content-encoding", "content-language", "content-type", "expires":
		return true
	}
	return strings.HasPrefix(name, userPrefix)
}

func (f field) describesContent() bool {
	return f.name == "content-encoding" || f.name == rcloneMD5Field || f.name == s3cmdField
}

func (m *metadata) get(name string) (string, bool) {
	for _, f := range m.fields {
		if f.name == name {
			return f.value, true
		}
	}
	return "", false
}

func (m *metadata) describesContent() bool {
	return m.checksum.algorithm != noAlgorithm || m.uploadID != "" || slices.ContainsFunc(m.fields, field.describesContent)
}

// guessType returns the content type of an object that has none stored.
func guessType(key string) string { return cmp.Or(mime.TypeByExtension(path.Ext(key)), binaryType) }

// requestFields returns the request's headers that last with the object.
func (r *request) requestFields() ([]field, error) {
	var fields []field
	total := 0
	for name := range r.Header {
		if name[0] != 'C' && name != "Expires" && !strings.HasPrefix(name, "X-Amz-Meta-") {
			continue
		}
		f := field{strings.ToLower(name), r.header(name)}
		if f.name == "content-encoding" {
			f.value = withoutChunked(f.value)
		}
		if !isStoredHeader(f.name) || f.value == "" && !strings.HasPrefix(f.name, userPrefix) ||
			f == (field{"content-type", binaryType}) && guessType(r.key) == binaryType {
			continue
		}
		if total += len(f.name) + len(f.value); total > maxMetadataBytes {
			return nil, errMetadataTooLarge
		}
		fields = append(fields, f)
	}
	slices.SortFunc(fields, func(a, b field) int { return cmp.Compare(a.name, b.name) })
	return fields, nil
}

// withoutChunked removes the coding that belongs to the request and not to the object.
func withoutChunked(codings string) string {
	kept := slices.DeleteFunc(strings.Split(codings, ","), func(c string) bool { return strings.TrimSpace(c) == "aws-chunked" })
	return strings.TrimSpace(strings.Join(kept, ","))
}

func (w *recordWriter) fields(fields []field) {
	w.Uint(uint64(len(fields)))
	for _, f := range fields {
		w.String(f.name)
		w.String(f.value)
	}
}

func (r *recordReader) fields() (fields []field) {
	for range r.Count() {
		if f := (field{r.String(), r.String()}); isStoredHeader(f.name) {
			fields = append(fields, f)
		}
	}
	return fields
}

// xattr returns the stored form of m, for content with that digest. Its value
// is "" if there is nothing to store.
func (m *metadata) xattr(digest vfs.Digest) vfs.Xattr {
	bound := m.describesContent()
	if !bound && len(m.fields) == 0 {
		return vfs.Xattr{Name: metadataXattr}
	}
	w := newRecord()
	w.fields(m.fields)
	if w.flag(bound); bound {
		w.String(string(digest.Sum[:]))
		w.Uint(uint64(digest.Parts))
		w.Uint(uint64(m.checksum.algorithm))
		w.String(m.checksum.sum)
		w.Uint(uint64(m.checksum.parts))
		w.String(m.uploadID)
		w.String(m.parts.sizes)
		// The checksums of thousands of parts do not fit, and nothing depends on them.
		if len(w.Buf)+len(m.parts.sums)+8 <= vfs.MaxXattrValue {
			w.String(m.parts.sums)
		} else {
			w.String("")
		}
	}
	return vfs.Xattr{Name: metadataXattr, Value: string(w.Buf)}
}

// decodeMetadata returns what still holds for content with that digest.
func decodeMetadata(stored string, digest vfs.Digest) metadata {
	r := openRecord(stored)
	m := metadata{fields: r.fields()}
	current := false
	if r.flag() {
		sum, parts := r.String(), r.upTo(maxParts)
		current = sum == string(digest.Sum[:]) && parts == uint64(digest.Parts)
		m.checksum = checksum{r.algorithm(), r.String(), int(r.upTo(maxParts))}
		m.uploadID = r.String()
		m.parts = partTable{r.String(), r.String()}
	}
	switch {
	case !r.ok(), len(m.checksum.sum) != m.checksum.algorithm.size():
		return metadata{}
	case !current:
		return metadata{fields: slices.DeleteFunc(m.fields, field.describesContent)}
	}
	return m
}

func (b bucket) metadataOf(a *vfs.Attr) (metadata, error) {
	stored, err := b.xattr(a.Ino, metadataXattr)
	return decodeMetadata(stored, a.Digest), err
}

// partTable is the parts that an object was made from. It stays packed, since
// few reads ask for a part.
type partTable struct {
	sizes string // uvarints
	sums  string // raw checksums, end to end; may be empty
}

// objectPart is a piece of an object.
type objectPart struct {
	byteRange
	checksum checksum
}

// parts returns the object's parts, or nil if it was not uploaded in parts.
func (o *object) parts() []objectPart {
	var parts []objectPart
	sizes, sums := readFields(o.meta.parts.sizes), o.meta.parts.sums
	a, off := o.meta.checksum.algorithm, uint64(0)
	for sizes.More() {
		p := objectPart{byteRange: byteRange{off, sizes.upTo(o.Size - off)}}
		if len(sums) >= a.size() {
			p.checksum, sums = checksum{algorithm: a, sum: sums[:a.size()]}, sums[a.size():]
		}
		parts, off = append(parts, p), off+p.length
	}
	if !sizes.ok() || off != o.Size {
		return nil
	}
	return parts
}
