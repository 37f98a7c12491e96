package s3gw

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/wsfsd/wsfsd/vfs"
)

// requestedChecksums returns the kind of checksum that a new upload asks for.
func (r *request) requestedChecksums() (a algorithm, composite bool, err error) {
	if a, err = parseAlgorithm(r.header("X-Amz-Checksum-Algorithm")); err != nil {
		return a, false, err
	}
	// The other algorithms cannot be combined, and S3 has no composite CRC64NVME.
	canCombine, canCompose := a.polynomial() != 0, a != noAlgorithm && a != algorithmCRC64NVME
	switch kind := strings.ToUpper(r.header("X-Amz-Checksum-Type")); {
	case kind == "", kind == typeComposite && canCompose:
		return a, canCompose, nil
	case kind == typeFullObject && canCombine:
		return a, false, nil
	}
	return a, false, errInvalidRequest.because("That checksum type cannot be used with that algorithm.")
}

func (r *request) createMultipartUpload() (err error) {
	if isDirKey(r.key) {
		return errDirWithContent
	}
	s := uploadSettings{key: r.key, initiated: vfs.TimeOf(r.gateway.now())}
	if s.fields, err = r.requestFields(); err != nil {
		return err
	}
	if s.algorithm, s.composite, err = r.requestedChecksums(); err != nil {
		return err
	}
	// A key that cannot be written is better refused before its parts are sent.
	if _, err := r.newDraft(); err != nil {
		return err
	}
	id, err := r.bucket.createUpload(s)
	if err != nil {
		return err
	}
	if s.algorithm != noAlgorithm {
		r.set("x-amz-checksum-algorithm", s.algorithm.String())
		r.set("x-amz-checksum-type", checksumType(s.composite))
	}
	return r.reply(r.uploadResult("InitiateMultipartUploadResult", id))
}

func (r *request) uploadResult(root, id string) *document {
	d := r.result(root)
	d.text("Bucket", r.bucketName)
	d.text("Key", r.key)
	d.text("UploadId", id)
	return d
}

// openPart returns the upload and the part number that the request names.
func (r *request) openPart() (*upload, int, error) {
	number, err := r.query.partNumber()
	if number == 0 {
		return nil, 0, cmp.Or[error](err, errInvalidArgument.because("partNumber is missing."))
	}
	u, err := r.openUpload()
	return u, number, err
}

func (r *request) uploadPart() error {
	u, number, err := r.openPart()
	if err != nil {
		return err
	}
	p, err := r.openPayload(maxPartSize)
	if err != nil {
		return err
	}
	if err := p.useAlgorithm(u.algorithm); err != nil {
		return err
	}
	d := &draft{bucket: r.bucket, dir: u.dir}
	defer d.release()
	got, err := r.receiveDraft(p, d, nil)
	if err != nil {
		return err
	}
	if err := u.addPart(number, d); err != nil {
		return err
	}
	r.setETag(got.digest)
	if c := got.checksum; c.algorithm != noAlgorithm {
		r.set(c.algorithm.header(), c.String())
	}
	return r.acknowledge(http.StatusOK)
}

func (r *request) abortMultipartUpload() error {
	u, err := r.openUpload()
	if err != nil {
		return err
	}
	if err := u.remove(); err != nil {
		return err
	}
	return r.acknowledge(http.StatusNoContent)
}

// partPage returns the size of a page of parts, and the number that it starts after.
func partPage(q query) (size, after int, err error) {
	size, sizeErr := q.pageSize("max-parts")
	after, afterErr := q.count("part-number-marker", 0)
	return size, min(after, maxParts), cmp.Or(sizeErr, afterErr)
}

func (d *document) partPage(size, after, last int, truncated bool) {
	d.number("MaxParts", uint64(size))
	d.number("PartNumberMarker", uint64(after))
	d.number("NextPartNumberMarker", uint64(last))
	d.flag("IsTruncated", truncated)
}

// describe writes what both ListParts and ListMultipartUploads say of an upload.
func (u *upload) describe(d *document) {
	d.owner("Initiator")
	d.owner("Owner")
	d.text("StorageClass", storageClass)
	if u.algorithm != noAlgorithm {
		d.text("ChecksumAlgorithm", u.algorithm.String())
		d.text("ChecksumType", checksumType(u.composite))
	}
}

func (r *request) listParts() error {
	size, after, err := partPage(r.query)
	if err != nil {
		return err
	}
	u, err := r.openUpload()
	if err != nil {
		return err
	}
	b, entries := r.bucket, make([]vfs.Entry, size+1)
	got, err := b.fs.List(b.caller, u.dir, partName(after+1), vfs.WithAttrs, entries)
	if err != nil {
		return err
	}
	d, last := r.uploadResult("ListPartsResult", u.id), after
	u.describe(d)
	for _, e := range entries[:min(got.Len, size)] {
		meta, err := b.metadataOf(&e.Attr)
		if err != nil {
			return err
		}
		last, _ = strconv.Atoi(e.Name)
		d.open("Part")
		d.number("PartNumber", uint64(last))
		d.time("LastModified", e.Attr.Mtime)
		d.etag(e.Attr.Digest)
		d.number("Size", e.Attr.Size)
		d.checksum(meta.checksum)
		d.close("Part")
	}
	d.partPage(size, after, last, size > 0 && got.Len > size)
	return r.reply(d)
}

// uploadsIn returns the uploads of a span in order, with those of its marker that follow afterID.
func (b bucket) uploadsIn(s span, afterID string) ([]*upload, error) {
	var found []*upload
	lowest := s.lowest()
	err := b.eachUpload(func(u *upload, _ vfs.Time) error {
		if err := u.load(); errors.Is(err, errNoSuchUpload) {
			return nil
		} else if err != nil {
			return err
		}
		if strings.HasPrefix(u.key, s.prefix) && (u.key >= lowest || u.key == s.after && afterID != "" && u.id > afterID) {
			found = append(found, u)
		}
		return nil
	})
	slices.SortStableFunc(found, func(a, b *upload) int { return cmp.Compare(a.key, b.key) })
	return found, err
}

func (r *request) listMultipartUploads() error {
	l, err := r.beginListing("ListMultipartUploadsResult", "max-uploads", r.query.get("key-marker"))
	if err != nil {
		return err
	}
	afterID := r.query.get("upload-id-marker")
	uploads, err := r.bucket.uploadsIn(l.span, afterID)
	if err != nil {
		return err
	}
	l.text("Bucket", r.bucketName)
	l.key("Prefix", []byte(l.prefix))
	l.key("KeyMarker", []byte(l.after))
	l.text("UploadIdMarker", afterID)
	l.number("MaxUploads", uint64(l.limit))
	p, lastID := l.writeUploads(uploads)
	l.end(&p)
	if p.truncated {
		l.key("NextKeyMarker", p.last)
		l.text("NextUploadIdMarker", lastID)
	}
	return r.reply(l.document)
}

func (l listing) writeUploads(uploads []*upload) (p page, lastID string) {
	for _, u := range uploads {
		key := []byte(u.key)
		n := l.commonPrefix(key)
		if n > 0 {
			if key = key[:n]; string(key) == string(p.last) {
				continue
			}
		}
		if l.limit == 0 || !p.add(key, l.limit) {
			break
		}
		if lastID = u.id; n > 0 {
			p.prefixes, lastID = append(p.prefixes, u.key[:n]), ""
			continue
		}
		l.open("Upload")
		l.key("Key", key)
		l.text("UploadId", u.id)
		l.time("Initiated", u.initiated)
		u.describe(l.document)
		l.close("Upload")
	}
	return p, lastID
}
