package s3gw

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// selection is the bytes of an object that a read asks for.
type selection struct {
	objectPart
	partial   bool
	partCount int
}

// getObject is also HeadObject.
func (r *request) getObject() error {
	var (
		o    object
		want selection
		body *content
	)
	err := retry(func() (err error) {
		if o, err = r.bucket.find(r.key); err != nil {
			return err
		}
		if err := r.conditions().check(&o.Attr, errNotModified); err != nil {
			return err
		}
		if want, err = r.selectBytes(&o); err != nil {
			return err
		}
		if r.Method == http.MethodHead {
			return r.offerMD5(&o)
		}
		body, err = r.bucket.openContent(&o.Attr, want.byteRange)
		return err
	})
	if err == nil || errors.Is(err, errNotModified) {
		r.describe(&o)
	}
	if err != nil {
		return err
	}
	r.respond(r.describeSelection(&o, want))
	if body == nil {
		return nil
	}
	defer body.close()
	if err := r.sendContent(body); err != nil {
		if !errors.Is(err, errClientGone) {
			r.gateway.log.Warn("S3 download broken off", "bucket", r.bucketName, "key", r.key, "error", err)
		}
		// Only a broken connection can now tell the client that the body is not whole.
		panic(http.ErrAbortHandler)
	}
	return nil
}

func (r *request) selectBytes(o *object) (selection, error) {
	all := selection{objectPart: objectPart{byteRange{0, o.Size}, o.meta.checksum}}
	number, err := r.query.partNumber()
	switch {
	case err != nil:
		return all, err
	case number > 0 && r.Header["Range"] != nil:
		return all, errInvalidRequest.because("Cannot specify both Range header and partNumber query parameter")
	case number > 0:
		parts := o.parts()
		if number > max(len(parts), 1) {
			return all, errInvalidPart.because("The object has no such part.")
		}
		if all.partial, all.partCount = true, len(parts); len(parts) > 0 {
			all.objectPart = parts[number-1]
		}
		return all, nil
	}
	// Like S3, this ignores a header that is malformed or has several ranges.
	spec, ok := parseRange(r.header("Range"))
	if !ok || !r.rangeIsCurrent(o) {
		return all, nil
	}
	bytes, err := spec.within(o.Size)
	if err != nil {
		r.set("Content-Range", "bytes */"+strconv.FormatUint(o.Size, 10))
	}
	return selection{objectPart: objectPart{byteRange: bytes}, partial: true}, err
}

func (r *request) rangeIsCurrent(o *object) bool {
	validator := r.header("If-Range")
	if seconds, ok := secondsSince(validator, &o.Attr); ok {
		return seconds == 0
	}
	return validator == "" || isETag(validator, o.Digest)
}

func (r *request) setLastModified(o *object) {
	r.set("Last-Modified", o.Mtime.Time().UTC().Format(http.TimeFormat))
}

// describe sets the headers that are about the whole object.
func (r *request) describe(o *object) {
	r.setETag(o.Digest)
	r.setLastModified(o)
	r.set("Accept-Ranges", "bytes")
	// Every session is served from one origin, so no object may act as a page of it.
	r.set("Content-Security-Policy", "sandbox")
	r.set("X-Content-Type-Options", "nosniff")
	if _, ok := o.meta.get("content-type"); !ok {
		r.set("Content-Type", guessType(r.key))
	}
	for _, f := range o.visibleFields() {
		if strings.HasPrefix(f.name, userPrefix) {
			r.set(f.name, f.value) // boto3 gives its users the name in the case that was sent
		} else {
			r.w.Header().Set(f.name, f.value)
		}
	}
	for _, p := range r.query {
		if name, ok := strings.CutPrefix(p.name, "response-"); ok && isStoredHeader(name) && !strings.HasPrefix(name, userPrefix) {
			r.w.Header().Set(name, p.value)
		}
	}
}

// describeSelection sets the headers that are about the body, and returns the status.
func (r *request) describeSelection(o *object, s selection) int {
	r.set("Content-Length", strconv.FormatUint(s.length, 10))
	if c := s.checksum; c.algorithm != noAlgorithm && strings.EqualFold(r.header("X-Amz-Checksum-Mode"), "ENABLED") {
		r.set(c.algorithm.header(), c.String())
		r.set("x-amz-checksum-type", checksumType(o.meta.checksum.parts > 0))
	}
	if s.partCount > 0 {
		r.set("x-amz-mp-parts-count", strconv.Itoa(s.partCount))
	}
	if !s.partial || s.length == 0 {
		return http.StatusOK
	}
	r.set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", s.off, s.off+s.length-1, o.Size))
	return http.StatusPartialContent
}

func (r *request) getObjectAttributes() error {
	o, err := r.bucket.findSettled(r.key)
	if err != nil {
		return err
	}
	d := r.result("GetObjectAttributesResponse")
	asked := r.header("X-Amz-Object-Attributes")
	if strings.Contains(asked, "ETag") {
		d.text("ETag", string(appendETag(nil, o.Digest)))
	}
	if strings.Contains(asked, "Checksum") && o.meta.checksum.algorithm != noAlgorithm {
		d.open("Checksum")
		d.objectChecksum(o.meta.checksum)
		d.close("Checksum")
	}
	if parts := o.parts(); strings.Contains(asked, "ObjectParts") && parts != nil {
		if err := r.writeObjectParts(d, parts); err != nil {
			return err
		}
	}
	if strings.Contains(asked, "StorageClass") {
		d.text("StorageClass", storageClass)
	}
	if strings.Contains(asked, "ObjectSize") {
		d.number("ObjectSize", o.Size)
	}
	r.setLastModified(&o)
	return r.reply(d)
}

func (r *request) writeObjectParts(d *document, parts []objectPart) error {
	size, after, err := partPage(query{{"max-parts", r.header("X-Amz-Max-Parts")}, {"part-number-marker", r.header("X-Amz-Part-Number-Marker")}})
	if err != nil {
		return err
	}
	end := min(after+size, len(parts))
	d.open("ObjectParts")
	d.number("PartsCount", uint64(len(parts)))
	d.partPage(size, after, end, end < len(parts))
	for i := after; i < end; i++ {
		d.open("Part")
		d.number("PartNumber", uint64(i+1))
		d.number("Size", parts[i].length)
		d.checksum(parts[i].checksum)
		d.close("Part")
	}
	d.close("ObjectParts")
	return nil
}
