package s3gw

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// discard is a ResponseWriter that costs nothing.
type discard struct {
	header http.Header
	status int
}

func (d *discard) Header() http.Header         { return d.header }
func (d *discard) WriteHeader(status int)      { d.status = status }
func (d *discard) Write(p []byte) (int, error) { return len(p), nil }

// BenchmarkHandler measures the gateway's own work, without net/http or a disk.
func BenchmarkHandler(b *testing.B) {
	f := newFixture(b)
	small := noise(1, 4<<10)
	for i := range 1000 {
		f.put(fmt.Sprintf("dir/file-%04d", i), small).is(200)
	}
	put := func(content string) *http.Request {
		r, _ := f.encodedPut("hash", "dir/new", content)
		return r
	}
	large := noise(2, 64<<20)
	for _, c := range []struct {
		name    string
		request *http.Request
		body    string
	}{
		{"head", f.sign(f.unsigned(http.MethodHead, "dir/file-0001", "")), ""},
		{"get-4KiB", f.sign(f.unsigned(http.MethodGet, "dir/file-0001", "")), ""},
		{"list-1000", f.sign(f.unsigned(http.MethodGet, "?list-type=2&encoding-type=url", "")), ""},
		{"put-4KiB", put(small), small},
		{"put-64MiB", put(large), large},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			w := &discard{header: http.Header{}}
			for b.Loop() {
				c.request.Body = io.NopCloser(strings.NewReader(c.body))
				if f.gateway.ServeHTTP(w, c.request); w.status != http.StatusOK {
					b.Fatal(w.status)
				}
			}
		})
	}
}
