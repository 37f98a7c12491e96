package s3gw

import (
	"crypto/md5"
	"errors"
	"strconv"
	"strings"

	"github.com/wsfsd/wsfsd/vfs"
)

type completeRequest struct {
	Parts []claimedPart `xml:"Part"`
}

type claimedPart struct {
	PartNumber int
	ETag       string

	ChecksumCRC32, ChecksumCRC32C, ChecksumCRC64NVME, ChecksumSHA1, ChecksumSHA256 string
}

// matches reports whether all that the client says of a part is true.
func (c *claimedPart) matches(part *object) bool {
	sum := part.meta.checksum
	for a, claimed := range [algorithmCount]string{"", c.ChecksumCRC32, c.ChecksumCRC32C, c.ChecksumCRC64NVME, c.ChecksumSHA1, c.ChecksumSHA256} {
		if claimed != "" && (algorithm(a) != sum.algorithm || claimed != sum.String()) {
			return false
		}
	}
	return isETag(c.ETag, part.Digest)
}

func (r *request) completeMultipartUpload() error {
	doc, err := readXML[completeRequest](r)
	if err != nil {
		return err
	}
	if len(doc.Parts) == 0 || len(doc.Parts) > maxParts {
		return errMalformedXML.because("An upload has 1 to 10000 parts.")
	}
	var result object
	err = retry(func() error {
		u, err := r.openUpload()
		if err == nil {
			result, err = r.complete(u, doc.Parts)
		}
		return err
	})
	// A client repeats a request whose answer it lost, or was slow to get.
	if errors.Is(err, errNoSuchUpload) || errors.Is(err, errPrecondition) {
		if o, _ := r.bucket.findSettled(r.key); o.meta.uploadID != "" && o.meta.uploadID == r.query.get("uploadId") {
			result, err = o, nil
		}
	}
	if err != nil {
		return err
	}
	scheme := "http://"
	if r.TLS != nil {
		scheme = "https://"
	}
	d := r.result("CompleteMultipartUploadResult")
	d.text("Location", string(appendEscaped([]byte(scheme+r.Host), r.URL.Path, keepSlash)))
	d.text("Bucket", r.bucketName)
	d.text("Key", r.key)
	d.etag(result.Digest)
	d.objectChecksum(result.meta.checksum)
	return r.reply(d)
}

func (r *request) complete(u *upload, claims []claimedPart) (object, error) {
	parts, err := u.findParts(claims)
	if err != nil {
		return object{}, err
	}
	result, err := r.combine(u, parts)
	if err != nil {
		return object{}, err
	}
	d, err := r.newDraft()
	if err != nil {
		return object{}, err
	}
	defer d.release()
	for i := range parts {
		if err := d.clone(&parts[i].Attr, byteRange{0, parts[i].Size}); err != nil {
			return object{}, err
		}
	}
	var set vfs.SetAttr
	set, result.meta.fields = stamp(u.fields, r.gateway.now())
	if err := d.seal(nil, result.Digest, result.meta, set); err != nil {
		return object{}, err
	}
	if err := d.publish(r.key, r.conditions()); err != nil {
		return object{}, err
	}
	// The object is in place, so the request has succeeded. The parts will expire.
	if err := u.remove(); err != nil {
		r.gateway.log.Warn("S3 upload not cleaned up", "bucket", r.bucketName, "key", r.key, "error", err)
	}
	return result, nil
}

func (u *upload) findParts(claims []claimedPart) ([]object, error) {
	for i := range len(claims) - 1 {
		if claims[i].PartNumber >= claims[i+1].PartNumber {
			return nil, errInvalidPartOrder
		}
	}
	parts := make([]object, len(claims))
	for i := range claims {
		c, part := &claims[i], &parts[i]
		var err error
		if part.Attr, err = u.bucket.lookup(u.dir, partName(c.PartNumber)); err == nil {
			part.meta, err = u.bucket.metadataOf(&part.Attr)
		}
		if absent(err) || err == nil && !c.matches(part) {
			if err = u.load(); err == nil {
				err = errInvalidPart
			}
		}
		if err != nil {
			return nil, err
		}
	}
	for i := range len(parts) - 1 {
		if parts[i].Size < minPartSize {
			return nil, errPartTooSmall
		}
	}
	return parts, nil
}

// combine derives the size, the digest and the metadata of the object from
// those of its parts, and checks them against the request.
func (r *request) combine(u *upload, parts []object) (o object, err error) {
	var sizes recordWriter
	digests := md5.New()
	for i := range parts {
		o.Size += parts[i].Size
		sizes.Uint(parts[i].Size)
		digests.Write(parts[i].Digest.Sum[:])
	}
	o.Digest = vfs.Digest{Sum: [md5.Size]byte(digests.Sum(nil)), Parts: uint16(len(parts))}
	o.meta = metadata{uploadID: u.id, parts: partTable{sizes: string(sizes.Buf)}}
	if size := r.header("X-Amz-Mp-Object-Size"); size != "" && size != strconv.FormatUint(o.Size, 10) {
		return o, errInvalidRequest.because("x-amz-mp-object-size is not the sum of the parts' sizes.")
	}

	a, claimed, err := r.claimedChecksum()
	kind := strings.ToUpper(r.header("X-Amz-Checksum-Type"))
	switch {
	case err != nil, u.algorithm == noAlgorithm && a == noAlgorithm:
		return o, err
	case u.algorithm == noAlgorithm:
		// The upload named no algorithm, but the claim can be checked if its parts had this one.
		u.algorithm, u.composite = a, a.polynomial() == 0 || kind == typeComposite || strings.Contains(claimed, "-")
	case a != noAlgorithm && a != u.algorithm, kind != "" && kind != checksumType(u.composite):
		return o, errBadDigest.because("The checksum is not of the kind that the upload began with.")
	}
	if o.meta.checksum, o.meta.parts.sums, err = combineChecksums(u.algorithm, u.composite, parts); err != nil {
		return o, err
	}
	// minio-go leaves the count of parts out.
	if full := o.meta.checksum.String(); claimed != "" && claimed != full && claimed+"-"+strconv.Itoa(len(parts)) != full {
		return o, errBadDigest
	}
	return o, nil
}

// combineChecksums returns an object's checksum, and those of its parts end to end.
func combineChecksums(a algorithm, composite bool, parts []object) (checksum, string, error) {
	whole := checksum{algorithm: a}
	var sums []byte
	for i := range parts {
		c := parts[i].meta.checksum
		if c.algorithm != a {
			return checksum{}, "", errInvalidRequest.because("A part has no " + a.String() + " checksum.")
		}
		if sums = append(sums, c.sum...); !composite {
			whole.sum = a.concatCRC(whole.sum, c.sum, parts[i].Size)
		}
	}
	if composite {
		h := a.newHash()
		h.Write(sums)
		whole.sum, whole.parts = string(h.Sum(nil)), len(parts)
	}
	return whole, string(sums), nil
}
