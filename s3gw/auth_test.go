package s3gw

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	miniosigner "github.com/minio/minio-go/v7/pkg/signer"

	"github.com/wsfsd/wsfsd/vfs"
)

type closableHash struct{ hash.Hash }

func (closableHash) Close() {}

func sumOf(a algorithm, content string) string {
	h := a.newHash()
	h.Write([]byte(content))
	return base64.StdEncoding.EncodeToString(h.Sum(nil))
}

var payloadModes = []string{"hash", unsignedPayload, signedChunks, signedChunksTrailer, unsignedChunksTrailer}

// encodedPut has minio-go's signer make a PUT in a payload mode, and returns its body as sent.
func (f *fixture) encodedPut(mode, key, content string, headers ...string) (*http.Request, []byte) {
	r := f.unsigned(http.MethodPut, key, content, headers...)
	trailer := http.Header{"x-amz-checksum-crc32c": {sumOf(algorithmCRC32C, content)}}
	switch mode {
	case "hash":
		r.Header.Set("X-Amz-Content-Sha256", fmt.Sprintf("%x", sha256.Sum256([]byte(content))))
		r = f.sign(r)
	case unsignedPayload:
		r = f.sign(r)
	case unsignedChunksTrailer:
		r.Header.Set("X-Amz-Content-Sha256", mode)
		r = miniosigner.SignV4Trailer(*r, f.key.AccessKey, f.key.SecretKey, "", region, trailer)
	default:
		if mode == signedChunksTrailer {
			r.Trailer = trailer
		}
		r = miniosigner.StreamingSignV4(r, f.key.AccessKey, f.key.SecretKey, "", region, int64(len(content)), time.Now().UTC(), closableHash{sha256.New()})
	}
	body, err := io.ReadAll(r.Body)
	check(f.t, err)
	r.Trailer = nil
	return r, body
}

// serve passes a request straight to the handler, which is quick enough to try every byte.
func (f *fixture) serve(r *http.Request, body []byte) int {
	r = r.Clone(r.Context())
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	w := httptest.NewRecorder()
	f.gateway.ServeHTTP(w, r)
	return w.Code
}

func TestEveryPayloadModeStoresTheContent(t *testing.T) {
	f := newFixture(t)
	for _, mode := range payloadModes {
		for _, size := range []int{0, 1, blockSize - 1, blockSize, blockSize + 1, (pipelineDepth + 2) * blockSize} {
			content := noise(byte(size), size)
			r, body := f.encodedPut(mode, "a", content)
			r.Body, r.GetBody = io.NopCloser(bytes.NewReader(body)), nil
			f.send(r).is(200).has("ETag", md5Tag(content))
			f.get("a").gives(content).has("Content-Encoding", "")
		}
	}
}

func TestChangedOrShortBodyStoresNothing(t *testing.T) {
	f := newFixture(t)
	for _, mode := range slices.Delete(slices.Clone(payloadModes), 1, 2) {
		r, body := f.encodedPut(mode, "dir/a", "the content")
		// The line ends after the last field carry nothing.
		for i := range bytes.TrimRight(body, "\r\n") {
			changed := slices.Clone(body)
			changed[i] ^= 1
			if status := f.serve(r, changed); status/100 != 4 {
				t.Fatalf("%s: status %d for %q", mode, status, changed)
			}
			if status := f.serve(r, body[:i]); status/100 != 4 {
				t.Fatalf("%s: status %d for %q", mode, status, body[:i])
			}
		}
	}
	equal(t, "tree", f.paths(), "")
}

func TestChunksCannotBeDroppedOrReordered(t *testing.T) {
	f := newFixture(t)
	r, body := f.encodedPut(signedChunks, "a", noise(1, 6*64<<10))
	const chunk = len("10000;chunk-signature=\r\n\r\n") + 64 + 64<<10
	equal(t, "swapped", f.serve(r, slices.Concat(body[:4*chunk], body[5*chunk:6*chunk], body[4*chunk:5*chunk], body[6*chunk:])), 403)
	equal(t, "dropped", f.serve(r, slices.Concat(body[:5*chunk], body[6*chunk:])), 403)
	equal(t, "tree", f.paths(), "")
	equal(t, "intact", f.serve(r, body), 200)
}

func flip(s string, i int) string { return s[:i] + string(s[i]^1) + s[i+1:] }

func TestChangedHeaderPathOrQueryStoresNothing(t *testing.T) {
	f := newFixture(t)
	signed, body := f.encodedPut("hash", "a%20b?x-id=PutObject", "content", "X-Amz-Meta-Colour: deep   red", "Cache-Control: none")
	presigned := miniosigner.PreSignV4(*f.unsigned(http.MethodPut, "a%20b?x-amz-meta-colour=red", ""), f.key.AccessKey, f.key.SecretKey, "", "eu-west-1", 60)
	v2 := miniosigner.PreSignV2(*f.unsigned(http.MethodPut, "a%20b", "", "X-Amz-Meta-Colour: red"), f.key.AccessKey, f.key.SecretKey, 60, false)
	v2.Header.Del("Expires") // left by the signer, and no part of the URL
	for _, r := range []*http.Request{signed, presigned, v2} {
		refuse := func(what string, change func(*http.Request)) {
			changed := r.Clone(t.Context())
			change(changed)
			if status := f.serve(changed, body); status/100 != 4 {
				t.Fatalf("status %d for a changed %s: %s %v", status, what, changed.URL, changed.Header)
			}
		}
		for name, values := range r.Header {
			for i := range values[0] {
				refuse(name, func(c *http.Request) { c.Header[name][0] = flip(values[0], i) })
			}
		}
		for i := range r.URL.RawQuery {
			refuse("query", func(c *http.Request) { c.URL.RawQuery = flip(r.URL.RawQuery, i) })
		}
		for i := range r.URL.Path {
			refuse("path", func(c *http.Request) { c.URL.Path = flip(r.URL.Path, i) })
		}
		refuse("method", func(c *http.Request) { c.Method = http.MethodDelete })
		refuse("set of headers", func(c *http.Request) { c.Header.Set("X-Amz-Copy-Source", "work/other") })
		equal(t, "tree", f.paths(), "")
		equal(t, "intact", f.serve(r, body), 200)
		if colour := f.get("a%20b").gives("content").header.Get("X-Amz-Meta-Colour"); !strings.HasSuffix(colour, "red") {
			t.Errorf("metadata: %q", colour)
		}
		f.delete("a%20b").is(204)
	}
}

// An underscore sorts after the capitals and before the small letters.
func TestSignatureV2SortsHeadersInLowerCase(t *testing.T) {
	f := newFixture(t)
	put := f.unsigned(http.MethodPut, "a", "", "X-Amz-Meta-_id: 7", "X-Amz-Meta-Name: seven")
	f.send(miniosigner.PreSignV2(*put, f.key.AccessKey, f.key.SecretKey, 60, false)).is(200)
	f.get("a").has("X-Amz-Meta-_id", "7")
}

func TestWrongKeysAreRefused(t *testing.T) {
	f := newFixture(t)
	f.get("/work").is(200)
	f.send(f.unsigned(http.MethodGet, "/work", "")).fails(403, "AccessDenied")
	f.as(vfs.NewKey().Credentials("work")).get("/work").fails(403, "InvalidAccessKeyId")
	f.as(vfs.Credentials{AccessKey: f.key.AccessKey, SecretKey: "wrong"}).get("/work").fails(403, "SignatureDoesNotMatch")
	f.as(vfs.Credentials{AccessKey: f.admin.key.AccessKey, SecretKey: f.key.SecretKey}).get("/").fails(403, "SignatureDoesNotMatch")
	f.send(miniosigner.SignV2(*f.unsigned(http.MethodGet, "/work", ""), f.key.AccessKey, f.key.SecretKey, false)).fails(400, "InvalidRequest")
}

func TestSignaturesExpire(t *testing.T) {
	f := newFixture(t)
	f.put("a", "x").is(200)
	request := func() http.Request { return *f.unsigned(http.MethodGet, "a?response-content-type=a/b", "") }
	v4 := miniosigner.PreSignV4(request(), f.key.AccessKey, f.key.SecretKey, "", region, 3600)
	v2 := miniosigner.PreSignV2(request(), f.key.AccessKey, f.key.SecretKey, 3600, false)
	f.send(miniosigner.PreSignV4(request(), f.key.AccessKey, f.key.SecretKey, "", region, 604801)).fails(400, "AuthorizationQueryParametersError")

	f.skew.Store(int64(10 * time.Minute))
	f.get("a").gives("x")
	f.skew.Store(int64(50 * time.Minute))
	f.get("a").fails(403, "RequestTimeTooSkewed")
	f.send(v4).gives("x").has("Content-Type", "a/b")
	f.send(v2).gives("x").has("Content-Type", "a/b")
	f.skew.Store(int64(61 * time.Minute))
	f.send(v4).fails(403, "AccessDenied")
	f.send(v2).fails(403, "AccessDenied")
	f.skew.Store(int64(-16 * time.Minute))
	f.get("a").fails(403, "RequestTimeTooSkewed")
	f.send(v4).fails(403, "AccessDenied")
}
