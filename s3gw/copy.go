package s3gw

import (
	"crypto/md5"
	"fmt"
	"net/url"
	"strings"

	"github.com/wsfsd/wsfsd/vfs"
)

// source is the object that a copy reads.
type source struct {
	bucket bucket
	key    string
	object
}

// parseCopySource splits [/]BUCKET/KEY[?versionId=ID].
func parseCopySource(header string) (bucketName, key string, err error) {
	escaped, version, _ := strings.Cut(header, "?versionId=")
	path, err := url.QueryUnescape(escaped) // s5cmd writes a space as a plus sign
	bucketName, key, _ = strings.Cut(strings.TrimPrefix(path, "/"), "/")
	if err != nil || bucketName == "" || key == "" {
		return "", "", errInvalidArgument.because("x-amz-copy-source must be BUCKET/KEY, percent-encoded.")
	}
	if err := checkVersion(version); err != nil {
		return "", "", err
	}
	return bucketName, key, checkKey(key)
}

// withSource runs a step on the request's source, and again if that changed meanwhile.
func (r *request) withSource(step func(*source) error) error {
	name, key, err := parseCopySource(r.header("X-Amz-Copy-Source"))
	if err != nil {
		return err
	}
	src := source{key: key}
	if src.bucket, err = r.open(name); err != nil {
		return err
	}
	return retry(func() (err error) {
		if src.object, err = src.bucket.find(key); err != nil {
			return err
		}
		if err := r.sourceConditions().check(&src.Attr, errPrecondition); err != nil {
			return err
		}
		return step(&src)
	})
}

// copyRange makes a range of src the content of d. Within a bucket it moves no bytes.
func (r *request) copyRange(d *draft, src *source, want byteRange) (vfs.Digest, error) {
	d.release()
	if src.bucket.export.Name == r.bucketName {
		digest := src.Digest
		if want.length != src.Size {
			digest = vfs.Digest{Sum: md5.Sum(fmt.Appendf(nil, "%x %d %d %d", digest.Sum, digest.Parts, want.off, want.length)), Parts: 1}
		}
		return digest, d.clone(&src.Attr, want)
	}
	sum := md5.New()
	err := r.readAll(src.bucket, &src.Attr, want, func(p []byte) error {
		sum.Write(p)
		return d.write(p)
	})
	return vfs.Digest{Sum: [md5.Size]byte(sum.Sum(nil))}, err
}

// checksumOf returns a checksum of a range of src. It reads the range only if
// the stored checksum is not the one that is wanted.
func (r *request) checksumOf(src *source, want byteRange, a algorithm) (checksum, error) {
	if stored := src.meta.checksum; a == stored.algorithm && stored.parts == 0 && want.length == src.Size {
		return stored, nil
	}
	if a == noAlgorithm {
		return checksum{}, nil
	}
	sum, err := r.hashOf(src.bucket, &src.Attr, want, a.newHash())
	return checksum{algorithm: a, sum: string(sum)}, err
}

func (r *request) copyObject() error {
	directive := r.header("X-Amz-Metadata-Directive")
	if directive != "" && directive != "COPY" && directive != "REPLACE" {
		return errInvalidArgument.because("x-amz-metadata-directive must be COPY or REPLACE.")
	}
	d, err := r.newDraft()
	if err != nil {
		return err
	}
	defer d.release()
	var (
		result object
		placed bool
	)
	err = r.withSource(func(src *source) (err error) {
		if result.meta, err = r.copiedMetadata(d, src, directive == "REPLACE"); err != nil {
			return err
		}
		placed, err = r.copyContent(d, src, &result)
		return err
	})
	if err == nil && !placed {
		err = d.publish(r.key, r.conditions())
	}
	if err != nil {
		return err
	}
	doc := r.result("CopyObjectResult")
	doc.time("LastModified", result.Mtime)
	doc.etag(result.Digest)
	doc.objectChecksum(result.meta.checksum)
	return r.reply(doc)
}

func (r *request) isSelf(src *source) bool {
	return src.bucket.export.Name == r.bucketName && src.key == r.key
}

func (r *request) copiedMetadata(d *draft, src *source, replace bool) (metadata, error) {
	meta := src.meta
	a, err := parseAlgorithm(r.header("X-Amz-Checksum-Algorithm"))
	switch {
	case err != nil:
	case replace:
		meta.fields, err = r.requestFields()
	case r.isSelf(src) && a == noAlgorithm:
		err = errInvalidRequest.because("Copying an object to itself needs x-amz-metadata-directive: REPLACE.")
	case d.replaces && src.Digest.Parts > 0 && meta.uploadID == "":
		// No S3 client chose the source's time. With it, make would miss the change.
		meta.fields = withoutMtime(meta.fields)
	default:
		meta.fields = src.visibleFields()
	}
	if err == nil && a != noAlgorithm {
		meta.parts.sums = ""
		meta.checksum, err = r.checksumOf(src, byteRange{0, src.Size}, a)
	}
	return meta, err
}

// copyContent gives result, which has its metadata, the content of src. It
// reports whether that is at the key already, and not in d.
func (r *request) copyContent(d *draft, src *source, result *object) (placed bool, err error) {
	set, fields := stamp(result.meta.fields, r.gateway.now())
	result.Mtime, result.Digest = set.Mtime, src.Digest
	if isDirKey(r.key) {
		if src.Size > 0 {
			return false, errDirWithContent
		}
		result.Digest, result.meta.checksum = dirObject(&src.Attr).Digest, checksum{}
		return true, r.putMarker(result.meta.fields)
	}
	result.meta.fields = fields
	if r.isSelf(src) {
		return true, r.replaceMetadata(&src.Attr, result.meta, set)
	}
	if result.Digest, err = r.copyRange(d, src, byteRange{0, src.Size}); err != nil {
		return false, err
	}
	return false, d.seal(nil, result.Digest, result.meta, set)
}

// replaceMetadata keeps the file, so that rclone's way of setting an mtime
// breaks no hard link and no open descriptor.
func (r *request) replaceMetadata(a *vfs.Attr, meta metadata, set vfs.SetAttr) error {
	if err := r.conditions().checkWrite(a); err != nil {
		return err
	}
	b := r.bucket
	set.IfCtime = a.Ctime
	if _, err := b.fs.SetAttr(b.caller, a.Ino, set); err != nil {
		return err
	}
	return b.setXattr(a.Ino, meta.xattr(a.Digest))
}

func (r *request) uploadPartCopy() error {
	u, number, err := r.openPart()
	if err != nil {
		return err
	}
	d := &draft{bucket: r.bucket, dir: u.dir}
	defer d.release()
	var sum checksum
	err = r.withSource(func(src *source) error {
		want, err := r.sourceRange(src.Size)
		if err != nil {
			return err
		}
		if sum, err = r.checksumOf(src, want, u.algorithm); err != nil {
			return err
		}
		digest, err := r.copyRange(d, src, want)
		if err != nil {
			return err
		}
		return d.seal(nil, digest, metadata{checksum: sum}, vfs.SetAttr{})
	})
	if err == nil {
		err = u.addPart(number, d)
	}
	if err != nil {
		return err
	}
	doc := r.result("CopyPartResult")
	doc.time("LastModified", d.node.Mtime)
	doc.etag(d.node.Digest)
	doc.checksum(sum)
	return r.reply(doc)
}

func (r *request) sourceRange(size uint64) (byteRange, error) {
	want := byteRange{0, size}
	if header := r.header("X-Amz-Copy-Source-Range"); header != "" {
		spec, ok := parseRange(header)
		if !ok || spec.first < 0 || spec.last < 0 {
			return want, errInvalidArgument.because("x-amz-copy-source-range must be bytes=FIRST-LAST.")
		}
		if uint64(spec.last) >= size {
			return want, errInvalidRange
		}
		want = byteRange{uint64(spec.first), uint64(spec.last-spec.first) + 1}
	}
	if want.length > maxPartSize {
		return want, errTooLarge
	}
	return want, nil
}
