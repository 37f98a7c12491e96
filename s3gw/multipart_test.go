package s3gw

import (
	"crypto/md5"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/wsfsd/wsfsd/vfs"
)

func (f *fixture) beginUpload(key string, headers ...string) string {
	f.t.Helper()
	return decode[struct {
		ID string `xml:"UploadId"`
	}](f.do(http.MethodPost, key+"?uploads", "", headers...).is(200)).ID
}

func (f *fixture) putPart(key, id string, number int, content string, headers ...string) answer {
	f.t.Helper()
	return f.put(fmt.Sprintf("%s?partNumber=%d&uploadId=%s", key, number, id), content, headers...)
}

func completion(etags ...string) string {
	body := "<CompleteMultipartUpload>"
	for i, etag := range etags {
		body += fmt.Sprintf("<Part><PartNumber>%d</PartNumber><ETag>%s</ETag></Part>", i+1, etag)
	}
	return body + "</CompleteMultipartUpload>"
}

func (f *fixture) completeUpload(key, id string, etags ...string) answer {
	f.t.Helper()
	return f.do(http.MethodPost, key+"?uploadId="+id, completion(etags...))
}

// storedUploads counts the uploads that have a directory.
func (f *fixture) storedUploads() int {
	dir, _, err := f.fs.Lookup(&f.tree.Caller, vfs.Private, uploadsDir)
	check(f.t, err)
	return int(dir.Nlink) - 2
}

func TestUploadAppearsWholeOrNotAtAll(t *testing.T) {
	f := newFixture(t)
	first, id := noise(1, minPartSize), f.beginUpload("d/a", "X-Amz-Meta-Colour: red")
	f.putPart("d/a", id, 1, "replaced").is(200)
	tail := f.putPart("d/a", id, 2, "tail").is(200).etag()
	f.completeUpload("d/a", id, md5Tag("replaced"), tail).fails(400, "EntityTooSmall")
	head := f.putPart("d/a", id, 1, first).is(200).etag()

	f.putPart("other", id, 1, "x").fails(404, "NoSuchUpload")
	f.putPart("d/a", "..", 1, "x").fails(404, "NoSuchUpload")
	f.putPart("d/a", id, 10001, "x").fails(400, "InvalidArgument")
	f.completeUpload("d/a", id).fails(400, "MalformedXML")
	f.completeUpload("d/a", id, md5Tag("replaced"), tail).fails(400, "InvalidPart")
	f.completeUpload("d/a", id, head, tail, tail).fails(400, "InvalidPart")
	f.do(http.MethodPost, "d/a?uploadId="+id, strings.Replace(completion(head, head), ">2<", ">1<", 1)).fails(400, "InvalidPartOrder")
	f.do(http.MethodPost, "d/a?uploadId="+id, completion(head, tail), "If-Match: *").fails(404, "NoSuchKey")
	equal(t, "what a mount sees", f.paths(), "")

	f.fs.written.Store(0)
	for range 2 {
		f.do(http.MethodPost, "d/a?uploadId="+id, completion(head, strings.Trim(tail, `"`)), "If-None-Match: *").is(200)
	}
	equal(t, "bytes moved", f.fs.written.Load()+f.fs.read.Load(), 0)
	equal(t, "uploads left", f.storedUploads(), 0)
	f.putPart("d/a", id, 3, "late").fails(404, "NoSuchUpload")

	a, b := md5.Sum([]byte(first)), md5.Sum([]byte("tail"))
	f.get("d/a").gives(first+"tail").has("X-Amz-Meta-Colour", "red").has("ETag", fmt.Sprintf(`"%x-2"`, md5.Sum(slices.Concat(a[:], b[:]))))
	f.get("d/a?partNumber=2").is(206).gives("tail").has("X-Amz-Mp-Parts-Count", "2")
	f.get("d/a?partNumber=3").fails(400, "InvalidPart")
	parts := decode[struct {
		Sizes []int `xml:"ObjectParts>Part>Size"`
	}](f.get("d/a?attributes", "X-Amz-Object-Attributes: ObjectParts"))
	equal(t, "sizes", fmt.Sprint(parts.Sizes), "[5242880 4]")
	f.edit("d/a", "edit")
	f.get("d/a?partNumber=2").fails(400, "InvalidPart")
}

func TestCopiesShareContent(t *testing.T) {
	f := newFixture(t)
	content := noise(1, minPartSize+10)
	etag := f.put("a", content, "Content-Type: a/b").is(200).etag()
	f.fs.written.Store(0)
	f.put("b", "", "X-Amz-Copy-Source: work/a", "X-Amz-Copy-Source-If-None-Match: "+etag).fails(412, "PreconditionFailed")
	f.put("b", "", "X-Amz-Copy-Source: work/a?versionId=null", "X-Amz-Copy-Source-If-Match: "+etag).is(200)
	id := f.beginUpload("c")
	copyPart := func(number int, spec string) answer {
		return f.putPart("c", id, number, "", "X-Amz-Copy-Source: /work/a", "X-Amz-Copy-Source-Range: bytes="+spec)
	}
	copyPart(1, "0-").fails(400, "InvalidArgument")
	copyPart(1, "0-99999999").fails(416, "InvalidRange")
	type result struct{ ETag string }
	f.completeUpload("c", id, decode[result](copyPart(1, "10-5242889")).ETag, decode[result](copyPart(2, "0-9")).ETag).is(200)
	equal(t, "bytes moved", f.fs.written.Load()+f.fs.read.Load(), 0)

	f.edit("a", "changed")
	f.get("b").gives(content).has("ETag", etag).has("Content-Type", "a/b")
	f.get("c").gives(content[10:] + content[:10])
	f.put("b%20%2B", "", "X-Amz-Copy-Source: work/b").is(200)
	f.put("d", "", "X-Amz-Copy-Source: work/b+%2B", "X-Amz-Checksum-Algorithm: SHA1").is(200)
	f.head("d", "X-Amz-Checksum-Mode: ENABLED").has("X-Amz-Checksum-Sha1", sumOf(algorithmSHA1, content))
}

func TestMultipartChecksumsAgreeWithAClient(t *testing.T) {
	f := newFixture(t)
	content := noise(1, minPartSize+12345)
	for kind, want := range map[minio.ChecksumType]string{
		minio.ChecksumFullObjectCRC32: sumOf(algorithmCRC32, content), minio.ChecksumFullObjectCRC32C: sumOf(algorithmCRC32C, content),
		minio.ChecksumCRC64NVME: sumOf(algorithmCRC64NVME, content),
		minio.ChecksumCRC32C:    "-2", minio.ChecksumSHA1: "-2", minio.ChecksumSHA256: "-2",
	} {
		// The client works out the object's checksum too, and the gateway refuses one that differs.
		_, err := f.minio().Client.PutObject(t.Context(), "work", "a", strings.NewReader(content), int64(len(content)),
			minio.PutObjectOptions{PartSize: minPartSize, Checksum: kind})
		check(t, err)
		if got := f.get("a", "X-Amz-Checksum-Mode: ENABLED").gives(content).header.Get(kind.Key()); !strings.HasSuffix(got, want) {
			t.Errorf("%v: got %q, want %q", kind, got, want)
		}
	}
	id := f.beginUpload("b", "X-Amz-Checksum-Algorithm: SHA256")
	f.putPart("b", id, 1, "x", "X-Amz-Checksum-Crc32: "+sumOf(algorithmCRC32, "x")).fails(400, "InvalidRequest")
	etag := f.putPart("b", id, 1, "x").is(200).etag()
	f.do(http.MethodPost, "b?uploadId="+id, completion(etag), "X-Amz-Checksum-Sha256: "+sumOf(algorithmSHA256, "y")).fails(400, "BadDigest")
	f.head("b").is(404)
}

func TestMetadataOfTheLargestUploadFits(t *testing.T) {
	var sizes recordWriter
	for range maxParts {
		sizes.Uint(maxPartSize)
	}
	o := object{Attr: vfs.Attr{Size: maxParts * maxPartSize}, meta: metadata{
		uploadID: strings.Repeat("0", uploadIDLength), checksum: checksum{algorithmSHA256, noise(1, 32), maxParts},
		parts: partTable{string(sizes.Buf), noise(2, 32*maxParts)}, fields: slices.Repeat([]field{{userPrefix + "a", ""}}, maxMetadataBytes/12),
	}}
	stored := o.meta.xattr(o.Digest).Value
	o.meta = decodeMetadata(stored, o.Digest)
	if len(stored) > vfs.MaxXattrValue || len(o.parts()) != maxParts {
		t.Errorf("%d bytes hold %d parts", len(stored), len(o.parts()))
	}
}

func TestUploadsAndPartsAreListedInPages(t *testing.T) {
	f := newFixture(t)
	c := f.minio()
	ids := map[string]string{}
	for i, key := range []string{"b", "a/2", "b", "a/1", "c"} {
		ids[f.beginUpload(key)] = fmt.Sprint(key, "#", i)
	}
	for delimiter, want := range map[string]string{"": "a/1#3 a/2#1 b#0 b#2 c#4", "/": "a/ b#0 b#2 c#4"} {
		var got []string
		for page := (minio.ListMultipartUploadsResult{IsTruncated: true}); page.IsTruncated; {
			var err error
			page, err = c.ListMultipartUploads(t.Context(), "work", "", page.NextKeyMarker, page.NextUploadIDMarker, delimiter, 1)
			check(t, err)
			for _, u := range page.Uploads {
				got = append(got, ids[u.UploadID])
			}
			for _, p := range page.CommonPrefixes {
				got = append(got, p.Prefix)
			}
		}
		equal(t, "uploads", strings.Join(got, " "), want)
	}

	id := f.beginUpload("p")
	for _, number := range []int{10000, 2, 10} {
		f.putPart("p", id, number, "x").is(200)
	}
	var got []string
	for page := (minio.ListObjectPartsResult{IsTruncated: true}); page.IsTruncated; {
		var err error
		page, err = c.ListObjectParts(t.Context(), "work", "p", id, page.NextPartNumberMarker, 2)
		check(t, err)
		for _, p := range page.ObjectParts {
			got = append(got, fmt.Sprint(p.PartNumber))
		}
	}
	equal(t, "parts", strings.Join(got, " "), "2 10 10000")
	f.delete("p?uploadId=" + id).is(204)
	f.delete("p?uploadId="+id).fails(404, "NoSuchUpload")
}

func TestUploadsExpire(t *testing.T) {
	f := newFixture(t)
	e, _ := f.exports.ByAccessKey(f.key.AccessKey)
	check(t, f.gateway.ExpireUploads(e))
	id := f.beginUpload("a")
	f.putPart("a", id, 1, "x").is(200)
	for _, step := range []struct {
		age  time.Duration
		left int
	}{{uploadLifetime - time.Hour, 1}, {uploadLifetime + time.Hour, 0}} {
		f.skew.Store(int64(step.age))
		check(t, f.gateway.ExpireUploads(e))
		equal(t, "uploads after "+step.age.String(), f.storedUploads(), step.left)
	}
}
