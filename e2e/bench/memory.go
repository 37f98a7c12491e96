//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/wsfsd/wsfsd/internal/statedir"
)

const megabyte = 1e6

func (s server) resident() float64 { return float64(memoryOf(s.PID(), "VmRSS")) }

// heap returns the bytes that are live after a collection.
func (s server) heap() float64 {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", statedir.Dir(s.State()).Socket())
	}}}
	response := must(client.Get("http://wsfsd/debug/pprof/heap?gc=1&debug=1")) //nolint:bodyclose // it cannot see through must
	defer response.Body.Close()
	_, rest, _ := strings.Cut(string(must(io.ReadAll(response.Body))), "# HeapAlloc = ")
	return must(strconv.ParseFloat(strings.Fields(rest)[0], 64))
}

func (s server) diskUse() (total float64) {
	check(filepath.WalkDir(s.State(), func(_ string, entry fs.DirEntry, err error) error {
		if info, infoErr := entry.Info(); err == nil && infoErr == nil {
			total += float64(info.Size())
		}
		return err
	}))
	return total
}

func memoryRows(b *bench) {
	const files, streamSize = 100_000, 10 << 30
	s := b.serve("", b.cloneRepo())
	time.Sleep(2 * time.Second)
	idle := s.resident()
	b.limit("idle", "MB resident", idle/megabyte, 40)
	if row := "1,000 idle sessions"; b.wants(row) {
		for i := range 1000 {
			s.run("new", fmt.Sprint("idle-", i))
		}
		b.limit(row, "MB more resident", (s.resident()-idle)/megabyte, 50)
	}
	if row := "a touched file"; b.wants(row) {
		c, before := b.dialP9(s.asPeer(s.Listen.P9, s.begin("touch"))), s.heap()
		fill(c, "many", files, noise(100))
		b.limit(row, "bytes of heap", (s.heap()-before)/files, 600)
	}

	bulk := noise(bulkSize)
	for _, protocol := range []string{"nfs3", "9p", "s3"} {
		row := "10 GiB in and out over " + protocol
		if !b.wants(row) {
			continue
		}
		check(b.scope(func() {
			s := b.serve("", b.cloneRepo())
			key := s.begin(bucket, "--quota", "11GiB")
			switch protocol {
			case "nfs3":
				stream(b.dialNFS(s.asPeer(s.Listen.NFS, key)), bulk, streamSize)
			case "9p":
				stream(b.dialP9(s.asPeer(s.Listen.P9, key)), bulk, streamSize)
			default:
				newS3Side(s.asPeer(s.Listen.S3, key), key.S3.AccessKey, key.S3.SecretKey).stream(bulk, streamSize)
			}
			b.limit(row, "MB resident at the peak", float64(memoryOf(s.PID(), "VmHWM"))/megabyte, 256)
		}))
	}
}

func stream(c fileClient, data []byte, size int) {
	c.create("big")
	store(c, "big", data, size)
	ops := reads(c, "big", data, size)
	c.pipe().run(ops, 16, upTo(len(ops)))
}

// stream uploads in parts, since one PUT is at most 5 GiB.
func (s s3Side) stream(data []byte, size int) {
	var id string
	check(s.do(s.signed(http.MethodPost, "/big?uploads=", emptySum, nil), func(r *http.Response) error {
		reply, err := io.ReadAll(r.Body)
		_, id, _ = strings.Cut(string(reply), "<UploadId>")
		id, _, _ = strings.Cut(id, "<")
		return err
	}))
	part, parts := newBody(data), "<CompleteMultipartUpload>"
	ignore := func(*http.Response) error { return nil }
	for i := range size / len(data) {
		check(s.do(s.signed(http.MethodPut, fmt.Sprintf("/big?partNumber=%d&uploadId=%s", i+1, id), part.sha256, bytes.NewReader(data)), ignore))
		parts += fmt.Sprintf("<Part><PartNumber>%d</PartNumber><ETag>%s</ETag></Part>", i+1, part.md5)
	}
	list := newBody([]byte(parts + "</CompleteMultipartUpload>"))
	check(s.do(s.signed(http.MethodPost, "/big?uploadId="+id, list.sha256, bytes.NewReader(list.bytes)), ignore))
	check(s.do(s.signed(http.MethodGet, "/big", emptySum, nil), func(r *http.Response) (err error) {
		for i := 0; i < size/len(data) && err == nil; i++ {
			_, err = io.CopyN(&matcher{data}, r.Body, int64(len(data)))
		}
		return err
	}))
}

func forkRows(b *bench) {
	const row = "100 forks of 100,000 written files"
	if !b.wants(row) {
		return
	}
	s := b.serve("", b.cloneRepo())
	fill(b.dialP9(s.asPeer(s.Listen.P9, s.begin("parent"))), "node_modules", 100_000, noise(kib))
	// Each measure follows a restart and the snapshot after it, so that like is compared with like.
	settled := func() (memory, disk float64) {
		s.restart()
		time.Sleep(4 * time.Second)
		s.restart()
		return s.heap(), s.diskUse()
	}
	memory, disk := settled()
	args := []string{"fork", "parent"}
	for i := range 100 {
		args = append(args, fmt.Sprint("fork-", i))
	}
	b.limit(row, "ms", float64(once(0, func() { s.run(args...) }).wall)/1e6, 1000)
	b.limit(row, "MB more heap", (s.heap()-memory)/megabyte, 50)
	b.limit(row, "MB more disk", (s.diskUse()-disk)/megabyte, 10)

	// Closing a session with enough bytes forces a snapshot that holds the forks.
	c := b.dialP9(s.asPeer(s.Listen.P9, s.begin("brief")))
	stream(c, noise(mib), bulkSize)
	s.run("close", "brief", "--discard")
	time.Sleep(4 * time.Second)
	memoryAfter, diskAfter := settled()
	b.limit(row+", after a restart", "MB more heap", (memoryAfter-memory)/megabyte, 50)
	b.limit(row+", after a restart", "MB more disk", (diskAfter-disk)/megabyte, 10)
}
