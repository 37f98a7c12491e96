//go:build linux

package main

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7/pkg/s3utils"
	"github.com/minio/minio-go/v7/pkg/signer"
	"golang.org/x/sync/errgroup"

	"github.com/wsfsd/wsfsd/e2e/rig"
)

const (
	bucket      = "work"
	connections = 16
	listedKeys  = 10_000
)

// s3Side is a server and a client of it.
type s3Side struct {
	peer
	accessKey, secretKey string
	client               *http.Client
}

func newS3Side(p peer, accessKey, secretKey string) s3Side {
	transport := &http.Transport{MaxIdleConnsPerHost: connections, DisableCompression: true, WriteBufferSize: 32 * kib, ReadBufferSize: 32 * kib}
	return s3Side{p, accessKey, secretKey, &http.Client{Transport: transport, Timeout: 5 * time.Minute}}
}

// body is the content of an object, with the sums that a request needs.
type body struct {
	bytes       []byte
	sha256, md5 string
}

func newBody(data []byte) *body {
	return &body{data, fmt.Sprintf("%x", sha256.Sum256(data)), fmt.Sprintf("%x", md5.Sum(data))}
}

func (s s3Side) signed(method, target, payloadSum string, payload io.Reader) *http.Request {
	request := must(http.NewRequest(method, "http://"+s.addr+"/"+bucket+target, payload))
	request.Header.Set("X-Amz-Content-Sha256", payloadSum)
	return signer.SignV4(*request, s.accessKey, s.secretKey, "", rig.Region)
}

// do sends a request and gives a reply of 200 to use.
func (s s3Side) do(request *http.Request, use func(*http.Response) error) error {
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s %s: %s", s.name, request.Method, request.URL.Path, response.Status)
	}
	return use(response)
}

const emptySum = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

func (s s3Side) put(key string, b *body) error {
	return s.do(s.signed(http.MethodPut, "/"+s3utils.EncodePath(key), b.sha256, bytes.NewReader(b.bytes)), func(r *http.Response) error {
		if !strings.Contains(r.Header.Get("ETag"), b.md5) {
			return fmt.Errorf("%s: wrong ETag for %s", s.name, key)
		}
		return nil
	})
}

// matcher is a Writer that takes only the bytes that it expects.
type matcher struct{ rest []byte }

func (m *matcher) Write(p []byte) (int, error) {
	var ok bool
	if m.rest, ok = bytes.CutPrefix(m.rest, p); !ok {
		return 0, fmt.Errorf("wrong bytes, %d from the end", len(m.rest))
	}
	return len(p), nil
}

// fetcher signs a GET or a HEAD once, and returns the function that sends it.
func (s s3Side) fetcher(method, key string, want []byte) func() error {
	request := s.signed(method, "/"+s3utils.EncodePath(key), emptySum, nil)
	return func() error {
		return s.do(request, func(r *http.Response) error {
			if r.ContentLength != int64(len(want)) {
				return fmt.Errorf("%s: wrong length of %s", s.name, key)
			}
			_, err := io.CopyBuffer(&matcher{want}, r.Body, make([]byte, min(len(want), 256*kib)))
			return err
		})
	}
}

func (s s3Side) list(prefix string) (keys int) {
	next := regexp.MustCompile(`<NextContinuationToken>([^<]+)<`)
	for query := (url.Values{"list-type": {"2"}, "prefix": {prefix}}); query != nil; {
		check(s.do(s.signed(http.MethodGet, "?"+s3utils.QueryEncode(query), emptySum, nil), func(r *http.Response) error {
			page, err := io.ReadAll(r.Body)
			keys += bytes.Count(page, []byte("<Key>"))
			if token := next.FindSubmatch(page[max(bytes.Index(page, []byte("<NextCont")), 0):]); token != nil {
				query.Set("continuation-token", string(token[1]))
			} else {
				query = nil
			}
			return err
		}))
	}
	return keys
}

// parallel runs op on several connections for as long as more says, and returns how often.
func parallel(more func(int) bool, op func(i int) error) int {
	var started, done atomic.Int64
	var group errgroup.Group
	for range connections {
		group.Go(func() (err error) {
			for i := started.Add(1) - 1; err == nil && more(int(i)); i = started.Add(1) - 1 {
				err = op(int(i))
				done.Add(1)
			}
			return err
		})
	}
	check(group.Wait())
	return int(done.Load())
}

func s3Rows(b *bench) {
	s := b.serve("", b.cloneRepo())
	key := s.begin(bucket, "--at", "bulk")
	sides := []s3Side{newS3Side(s.asPeer(s.Listen.S3, key), key.S3.AccessKey, key.S3.SecretKey)}
	for _, name := range b.peers("rclone-s3", "minio", "seaweedfs") {
		side := newS3Side(b.startPeer(name, b.tempDir("")), "peer-access", "peer-secret")
		side.name = strings.TrimSuffix(name, "-s3")
		side.awaitBucket()
		sides = append(sides, side)
	}
	row := func(name string, g goal, prepare func(s3Side) func() int) {
		if !b.wants(name) {
			return
		}
		var contenders []contender
		for _, s := range sides {
			work := prepare(s)
			contenders = append(contenders, contender{s.name, s.pid, func() sample { return timed(s.pid, work) }})
		}
		b.compare(name, g, contenders...)
	}
	// A peer has no base files, so it is given the same ones by PUT.
	have := func(s s3Side, key string, data []byte) {
		if s.name != "wsfsd" || strings.HasPrefix(key, "written/") {
			check(s.put(key, newBody(data)))
		}
	}

	var small []treeFile
	for _, f := range b.repository().files {
		if f.size >= 3*kib && f.size <= 5*kib && len(small) < 400 {
			small = append(small, f)
		}
	}
	bulk := newBody(noise(bulkSize))
	for _, kind := range [][2]string{{"base", ""}, {"written", "written/"}} {
		for _, method := range []string{http.MethodGet, http.MethodHead} {
			g := map[string]goal{http.MethodGet: {times: 2}, http.MethodHead: {times: 1}}[method]
			if method == http.MethodGet && kind[0] == "base" {
				g.headline = "S3 4 KiB GET"
			}
			row("4 KiB "+method+", "+kind[0], g, func(s s3Side) func() int {
				var ops []func() error
				for _, f := range small {
					have(s, kind[1]+f.path, b.content(f))
					ops = append(ops, s.fetcher(method, kind[1]+f.path, b.content(f)))
				}
				return func() int { return parallel(during(roundTime), func(i int) error { return ops[i%len(ops)]() }) }
			})
		}
		row("64 MiB GET, "+kind[0], goal{times: 2}, func(s s3Side) func() int {
			have(s, kind[1]+bulkName, bulk.bytes)
			get := s.fetcher(http.MethodGet, kind[1]+bulkName, bulk.bytes)
			return func() int { check(get()); check(get()); return 2 }
		})
	}
	page := newBody(noise(4 * kib))
	row("4 KiB PUT", goal{times: 2, headline: "S3 4 KiB PUT"}, func(s s3Side) func() int {
		var last atomic.Int64
		return func() int {
			return parallel(during(roundTime), func(int) error { return s.put(fmt.Sprint("put/", last.Add(1)), page) })
		}
	})
	row("64 MiB PUT", goal{times: 1}, func(s s3Side) func() int {
		return func() int { check(s.put("put/"+bulkName, bulk)); return 1 }
	})
	row("list 10,000 keys", goal{times: 2}, func(s s3Side) func() int {
		tiny := newBody([]byte("x"))
		for first := 0; first < listedKeys; first += 100 {
			check(s.put(fmt.Sprintf("list/%d/%d", first/100, first), tiny)) // makes the folder, which some peers cannot do twice at once
			parallel(upTo(99), func(i int) error { return s.put(fmt.Sprintf("list/%d/%d", first/100, first+1+i), tiny) })
		}
		return func() int {
			expect(s.list("list/") == listedKeys, "%s lists the wrong number of keys", s.name)
			return 1
		}
	})
}

// awaitBucket makes the bucket, on a peer that may take requests before it is ready.
func (s s3Side) awaitBucket() {
	var err error
	for range 300 {
		_ = s.do(s.signed(http.MethodPut, "", emptySum, nil), func(*http.Response) error { return nil })
		if err = s.put("ready", newBody([]byte("x"))); err == nil {
			return
		}
		time.Sleep(200 * time.Millisecond)
	}
	check(err)
}
