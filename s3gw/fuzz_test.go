package s3gw

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
)

// FuzzUnsignedRequest feeds whole requests from someone who has no secret.
func FuzzUnsignedRequest(f *testing.F) {
	const scope = "KEY/20270102/r/s3/aws4_request"
	f.Add("GET /work/a HTTP/1.1\r\nHost: h\r\nX-Amz-Date: 20270102T000000Z\r\nAuthorization: AWS4-HMAC-SHA256 Credential=" + scope + ",SignedHeaders=host;x-amz-date,Signature=00\r\n\r\n")
	f.Add("PUT /work/a?X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=" + scope + "&X-Amz-Date=20270102T000000Z&X-Amz-Expires=9&X-Amz-SignedHeaders=host&X-Amz-Signature=00 HTTP/1.1\r\nHost: h\r\n\r\n")
	f.Add("GET /work?acl&AWSAccessKeyId=KEY&Expires=9999999999&Signature=AA&x-amz-a=b HTTP/1.1\r\nHost: h\r\n\r\n")
	exports := &vfs.ExportTable{}
	exports.Add(&vfs.Export{Name: "work", Credentials: vfs.Credentials{AccessKey: "KEY", SecretKey: "secret"}})
	g := New(Config{Exports: exports, Now: vfs.Time(1798848000e9).Time})
	f.Fuzz(func(t *testing.T, raw string) {
		r, err := http.ReadRequest(bufio.NewReader(strings.NewReader(raw)))
		if err != nil {
			return
		}
		w := httptest.NewRecorder()
		if g.ServeHTTP(w, r); w.Code != 400 && w.Code != 403 {
			t.Errorf("status %d", w.Code)
		}
	})
}

// FuzzSignedRequest reaches the decoders behind the signature: keys, queries, headers and XML.
func FuzzSignedRequest(f *testing.F) {
	f.Add("GET", "d/a", "partNumber=1", "Range: bytes=1-", "")
	f.Add("GET", "", "list-type=2&prefix=d/&delimiter=a&continuation-token=ZA&max-keys=1", "If-Match: *", "")
	f.Add("GET", "", "uploads&key-marker=u&delimiter=/", "A: b", "")
	f.Add("PUT", "d/b", "", "X-Amz-Copy-Source: /work/d%2Fa?versionId=null", "")
	f.Add("PUT", "u", "partNumber=2&uploadId=ID", "X-Amz-Content-Sha256: "+unsignedChunksTrailer, "1\r\na\r\n0\r\n\r\n")
	f.Add("PUT", "d/a", "acl", "X-Amz-Meta-Mtime: 1.5", "<A><AccessControlList><Grant/></AccessControlList></A>")
	f.Add("POST", "", "delete", "Content-Md5: AA", "<Delete><Object><Key>d/a</Key></Object></Delete>")
	f.Add("POST", "u", "uploadId=ID", "X-Amz-Checksum-Crc32: AAAA", completion(md5Tag("part")))
	f.Fuzz(func(t *testing.T, method, key, query, header, body string) {
		fx := newFixture(t)
		fx.put("d/a", "content").is(200)
		id := fx.beginUpload("u")
		fx.putPart("u", id, 1, "part").is(200)
		r := fx.unsigned(http.MethodGet, "", "", header)
		r.Method, r.URL.Path, r.URL.RawQuery = method, "/work/"+key, strings.ReplaceAll(query, "=ID", "="+id)
		delete(r.Header, "") // no server passes that on
		if status := fx.serve(fx.sign(r), []byte(body)); status == 500 || status == 503 {
			t.Errorf("status %d", status)
		}
	})
}

func FuzzChunks(f *testing.F) {
	f.Add([]byte("3\r\nabc\r\n0\r\nx-amz-checksum-crc32:AAAA\n\r\n\r\n"))
	f.Add([]byte("3;chunk-signature=00\r\nabc\r\n0;chunk-signature=00\r\nx-amz-trailer-signature:00\r\n\r\n"))
	f.Add([]byte("7fffffffffffffff\r\na"))
	f.Fuzz(func(t *testing.T, body []byte) {
		if _, err := io.ReadAll(newChunkReader(bytes.NewReader(body), &signer{key: []byte("secret")}, true, "")); err == nil {
			t.Error("forged chunks were accepted")
		}
		c := newChunkReader(bytes.NewReader(body), nil, true, "x-amz-checksum-crc32")
		if content, err := io.ReadAll(c); len(content) > len(body) || err == nil && c.trailer == "" {
			t.Errorf("content %q, trailer %q", content, c.trailer)
		}
	})
}

func FuzzRecords(f *testing.F) {
	meta := metadata{[]field{{"content-type", "a/b"}}, checksum{algorithmCRC32, "1234", 2}, partTable{"\x01\x02", "abcdefgh"}, "id"}
	f.Add(meta.xattr(vfs.Digest{}).Value)
	f.Add((&uploadSettings{key: "a", algorithm: algorithmSHA1, fields: meta.fields}).encode())
	f.Fuzz(func(t *testing.T, stored string) {
		o := object{vfs.Attr{Size: 3}, decodeMetadata(stored, vfs.Digest{})}
		for _, p := range o.parts() {
			if p.off+p.length > o.Size {
				t.Errorf("part %+v", p)
			}
		}
		if again := decodeMetadata(o.meta.xattr(o.Digest).Value, o.Digest); len(again.fields) != len(o.meta.fields) || again.checksum.sum != o.meta.checksum.sum {
			t.Errorf("%+v became %+v", o.meta, again)
		}
		if s, ok := decodeUploadSettings(stored); ok {
			if again, _ := decodeUploadSettings(s.encode()); !reflect.DeepEqual(again, s) {
				t.Errorf("%+v became %+v", s, again)
			}
		}
	})
}

func FuzzHeaderValues(f *testing.F) {
	for _, seed := range []string{"bytes=1-2", "bytes=-3", "-1.000000001", "2027-01-02T03:04:05.6Z", "/b/a%20b?versionId=null", "a<\r&é"} {
		f.Add(seed, uint64(10))
	}
	f.Fuzz(func(t *testing.T, text string, n uint64) {
		if spec, ok := parseRange(text); ok {
			if r, err := spec.within(n >> 1); err == nil && (r.length == 0 || r.off+r.length > n>>1) {
				t.Errorf("range %+v", r)
			}
		}
		given, _ := parseMtime(text)
		for _, mtime := range []vfs.Time{given, vfs.Time(n)} {
			if again, ok := parseMtime(formatMtime(mtime)); !ok || again != mtime {
				t.Errorf("mtime %d became %d", mtime, again)
			}
		}
		if _, key, err := parseCopySource(text); err == nil && strings.Contains("/"+key+"/", "/../") {
			t.Errorf("source %q", key)
		}
		if again, _ := url.QueryUnescape(string(appendEscaped(nil, text, keepSlash))); again != text {
			t.Errorf("escaped as %q", again)
		}
		var again string
		if xml.Unmarshal(append(appendText([]byte("<a>"), text), "</a>"...), &again) == nil && again != text {
			t.Errorf("XML text became %q", again)
		}
	})
}
